/* An outermost call under --light.
 *
 * Between windows, a library's call is only glanced at: it is timed, and what it launches passes unseen. Set-up makes a
 * call slow, or shows in a call beneath it. Only then is the call decoded and recorded, as if it had been watched. */
#pragma once

#include "decode/decoders.h"

/* Before the call. Returns whether it is only glanced at. */
static CS_INLINE bool cs_light_begin(struct cs_call *call)
{
    struct cs_lane *lane = call->thread->lane;
    const struct cs_slot *slot = call->slot;
    bool is_sampled = slot->is_glanced && __atomic_load_n(&slot->api_id, __ATOMIC_RELAXED) && !cs_any_capture();

    if (is_sampled && cs_windows_glance(&lane->windows))
        return true;
    is_sampled |= cs_calls_to_pass < 0 && __atomic_load_n(&slot->way, __ATOMIC_RELAXED) >= CS_WAY_PASSABLE;
    cs_windows_suspend(lane, is_sampled, 0);
    return false;
}

/* After it. */
void cs_light_record(struct cs_call *call);
