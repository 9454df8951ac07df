/* Under COLDSPOT_LIGHT, which of a lane's calls are watched, and how many each then stands for.
 *
 * Only passable calls, such as launches, may go unseen. The assembly lets them by while cs_calls_to_pass lasts. Then a
 * short window of them is timed, and weighted to stand for those before it. Windows are measured in calls, so no
 * thread, timer or launcher is needed. */
#pragma once

#include "arch/entry.h"
#include "record/folder.h"

/* Each passable call takes one off, nested or not. One that finds none left is timed. */
extern __thread int64_t cs_calls_to_pass;

/* The same for calls that pass only beneath one that is glanced at, and for those that never pass. */
extern __thread int64_t cs_calls_beneath, cs_no_calls;

/* How far one of the three lies from the thread pointer, which is the same in every thread. */
static inline int32_t cs_counter_for(const int64_t *calls)
{
    return (int32_t)((uintptr_t)calls - cs_thread_pointer());
}

struct cs_windows {
    bool is_on;
    bool is_passable;     /* the call in progress */
    bool is_opening;      /* the next passable call only marks the start of a window */
    bool waits_are_dense; /* the latest was quick, and came soon after the one before */
    uint32_t credit;      /* passable calls that are to be watched whatever the cycle says */
    int64_t until_window; /* in passable calls; inside a window, less than 0 */
    int64_t left_in_window;
    int64_t stride;       /* the most calls that pass between two readings of the clock */
    int64_t granted;      /* what cs_calls_to_pass was last set to */
    int64_t set_aside;    /* what it was before the call that is being glanced at, or 0 */
    uint32_t cycles;      /* with a weight, counted up to the last doubling */
    uint32_t weight;      /* of the calls in the coming window */
    uint32_t last_weight; /* 0 after a call that is not recorded */
    uint64_t last_end_ns;
    uint64_t last_wait_ns;
    double call_ns; /* a passable call and its gap, lately */
    uint64_t random;
};

struct cs_lane;

void cs_windows_start(struct cs_windows *windows, uint64_t now_ns);

static inline bool cs_is_glancing(const struct cs_windows *windows)
{
    return windows->set_aside;
}

/* Before a library's call between windows. Lets all that can pass beneath it. */
static inline void cs_windows_glance(struct cs_windows *windows)
{
    windows->set_aside = cs_calls_to_pass;
    cs_calls_to_pass = cs_calls_beneath = INT64_MAX;
}

/* It counts as one call that passed. */
static inline void cs_windows_end_glance(struct cs_windows *windows)
{
    cs_calls_to_pass = windows->set_aside - 1;
    cs_calls_beneath = windows->set_aside = 0;
}

/* Before an outermost call that is watched, and when the thread ends; it ends any glance. Nothing is passed from then
 * until cs_windows_resume(). With a time of 0, the clock is read if need be. */
void cs_windows_suspend(struct cs_lane *lane, bool is_passable, uint64_t now_ns);

/* Straight after that. If no window is due and nothing has earned a look, calls pass again, this one first. */
bool cs_windows_go_on(struct cs_lane *lane);

enum cs_standing {
    CS_STANDS_FOR_OTHERS, /* if it is passable */
    CS_STANDS_ALONE,      /* such a call is always seen */
    CS_SETS_UP,           /* so is this: something in it was cold and slow */
};

/* After the call. Returns false if it is not to be recorded. */
bool cs_windows_weigh(struct cs_lane *lane, const struct cs_timed_call *call, enum cs_standing standing);

/* After it has been recorded. awaits_work says that the work for some set-up is still to come. */
void cs_windows_resume(struct cs_lane *lane, bool awaits_work);
