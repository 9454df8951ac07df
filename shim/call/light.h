/* An outermost call under --light.
 *
 * Between windows, a library's call is only glanced at: it is timed, and what it launches passes unseen. Set-up makes a
 * call slow, or shows in a call beneath it. Only then is the call decoded and recorded, as if it had been watched.
 * So it is with a wait, while waits come thick and fast and find the GPU idle. */
#pragma once

#include "decode/decoders.h"

/* Recording a call costs under a hundredth of this. */
#define CS_SLOW_WORK_NS (200 * CS_US)

/* Recording a wait that is further from the last costs a thousandth or two of the time between them. */
#define CS_DENSE_WAITS_NS (2 * CS_MS)

static CS_INLINE bool cs_may_glance_at(const struct cs_slot *slot, const struct cs_windows *windows)
{
    return !(CS_RARELY(!slot->is_glanced) || CS_RARELY(!__atomic_load_n(&slot->api_id, __ATOMIC_RELAXED)) ||
             CS_RARELY(cs_any_capture()) || (CS_RARELY(slot->role == CS_ROLE_WAIT) && !windows->waits_are_dense));
}

static CS_INLINE bool cs_comes_soon(const struct cs_windows *windows, const struct cs_call *wait)
{
    return wait->start_ns - windows->last_wait_ns < CS_DENSE_WAITS_NS;
}

/* Whether a library's call, or a wait, is to be recorded for itself, in a window or outside one. */
static CS_INLINE bool cs_stands_out(const struct cs_windows *windows, const struct cs_call *call)
{
    return call->duration_ns >= (call->key.role == CS_ROLE_WORK ? CS_SLOW_WORK_NS : CS_SLOW_CHATTER_NS) ||
           call->is_explained || call->key.status || call->key.flags & CS_KEY_WAITED ||
           (CS_RARELY(call->key.role == CS_ROLE_WAIT) && !cs_comes_soon(windows, call));
}

/* After a call that was glanced at. Returns false, and changes nothing, if it is to be recorded. */
static CS_INLINE bool cs_light_end_glance(struct cs_lane *lane, const struct cs_call *call)
{
    if (CS_RARELY(cs_stands_out(&lane->windows, call)))
        return false;
    if (CS_RARELY(call->key.role == CS_ROLE_WAIT))
        lane->windows.last_wait_ns = call->start_ns;
    cs_windows_end_glance(&lane->windows);
    cs_lane_set_running(lane, 0, 0);
    return true;
}

enum cs_treatment { CS_PASSED, CS_GLANCED_AT, CS_WATCHED };

/* Before a call that the assembly did not let by. */
enum cs_treatment cs_light_choose(struct cs_lane *lane, const struct cs_slot *slot);

/* After one that was watched, or that stands out. */
void cs_light_record(struct cs_call *call);
