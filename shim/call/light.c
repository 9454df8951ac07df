#include "call/light.h"

#include "call/outer.h"
#include "record/python.h"

/* Recording a call costs under a hundredth of this. */
#define SLOW_WORK_NS (200 * CS_US)

/* Recording a wait that is further from the last costs a thousandth or two of the time between them. */
#define DENSE_WAITS_NS (2 * CS_MS)

/* Whether a library's call, or a wait, is to be recorded for itself, in a window or outside one. */
static CS_INLINE bool stands_out(const struct cs_call *call)
{
    return call->duration_ns >= (call->key.role == CS_ROLE_WORK ? SLOW_WORK_NS : CS_SLOW_CHATTER_NS) ||
           call->is_explained || call->key.status || call->key.flags & CS_KEY_WAITED ||
           (call->key.role == CS_ROLE_WAIT && !call->thread->lane->windows.waits_are_dense);
}

/* Making a descriptor or choosing a device may load a library at first. Once that has been quick, it may pass too. */
static void let_chatter_pass(struct cs_call *call)
{
    struct cs_slot *slot = call->slot;
    bool is_chatter = slot->role == CS_ROLE_DESCRIBE || slot->role == CS_ROLE_QUERY;

    if (is_chatter && cs_has_manner(slot, CS_MANNER_BARE) && !call->key.status &&
        call->duration_ns < CS_SLOW_CHATTER_NS && cs_counts_in(slot, &cs_calls_beneath))
        __atomic_store_n(&slot->counter, cs_counter_for(&cs_calls_to_pass), __ATOMIC_RELAXED);
}

/* The wait after a copy that is always recorded is recorded too, since the pause that follows is tied to both. */
static CS_INLINE void pace_waits(struct cs_windows *windows, const struct cs_call *call)
{
    if (call->key.role == CS_ROLE_WAIT) {
        windows->waits_are_dense =
            call->duration_ns < CS_SLOW_CHATTER_NS && call->start_ns - windows->last_wait_ns < DENSE_WAITS_NS;
        windows->last_wait_ns = call->start_ns;
    } else if (call->key.role == CS_ROLE_COPY && !windows->is_passable) {
        windows->waits_are_dense = false;
    }
}

static enum cs_standing standing_of(const struct cs_call *call)
{
    if (call->has_nested || (cs_role_is_setup(call->key.role) && call->duration_ns >= CS_SLOW_NESTED_NS))
        return CS_SETS_UP;
    return call->slot->is_glanced && stands_out(call) ? CS_STANDS_ALONE : CS_STANDS_FOR_OTHERS;
}

static __attribute__((noinline)) void record_watched(struct cs_call *call)
{
    struct cs_thread *thread = call->thread;
    struct cs_timed_call times = cs_call_times(call);

    /* Whatever it launched, it counts as one call, as when it is glanced at. */
    if (call->slot->is_glanced)
        cs_calls_to_pass = 0;
    if (cs_windows_weigh(thread->lane, &times, standing_of(call)))
        cs_call_record(call);
    else
        cs_lane_drop_held(thread->lane);
    cs_lane_set_running(thread->lane, 0, 0);
    let_chatter_pass(call);
    cs_windows_resume(thread->lane, thread->awaits_work);
}

CS_HOT __attribute__((noinline)) void cs_light_record(struct cs_call *call)
{
    struct cs_lane *lane = call->thread->lane;

    pace_waits(&lane->windows, call);
    if (cs_is_glancing(&lane->windows) && !stands_out(call)) {
        cs_windows_end_glance(&lane->windows);
        cs_lane_set_running(lane, 0, 0);
        return;
    }
    if (cs_is_glancing(&lane->windows)) {
        cs_windows_suspend(lane, false, call->start_ns);
        call->python = cs_python_fingerprint();
    }
    record_watched(call);
}
