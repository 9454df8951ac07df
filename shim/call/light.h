/* An outermost call under --light.
 *
 * Between windows, a library's call is only glanced at: it is timed, and what it launches passes unseen. Set-up makes a
 * call slow, or shows in a call beneath it. Only then is the call decoded and recorded, as if it had been watched.
 * So it is with a wait, while waits come thick and fast and find the GPU idle. */
#pragma once

#include "decode/decoders.h"

static inline bool cs_counts_in(const struct cs_slot *slot, const int64_t *calls)
{
    return __atomic_load_n(&slot->counter, __ATOMIC_RELAXED) == cs_counter_for(calls);
}

/* Before the call. Returns whether it is only glanced at. */
static CS_INLINE bool cs_light_begin(struct cs_call *call)
{
    struct cs_lane *lane = call->thread->lane;
    const struct cs_slot *slot = call->slot;
    bool is_sampled = slot->is_glanced && __atomic_load_n(&slot->api_id, __ATOMIC_RELAXED) && !cs_any_capture() &&
                      (slot->role != CS_ROLE_WAIT || lane->windows.waits_are_dense);

    if (is_sampled && cs_windows_glance(&lane->windows))
        return true;
    is_sampled |= cs_calls_to_pass < 0 && (slot->way >= CS_WAY_IF_SMALL || cs_counts_in(slot, &cs_calls_to_pass));
    cs_windows_suspend(lane, is_sampled, 0);
    return false;
}

/* After it. */
void cs_light_record(struct cs_call *call);
