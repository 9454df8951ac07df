#include "record/windows.h"

#include "format/clock.h"
#include "record/lane.h"

#define WINDOW_CALLS 12
#define STRIDE_NS (8 * CS_MS)
#define MOST_MEAN_WEIGHT 64

/* A cycle is one stride at first. The longer the run, the smaller the share of it that an estimate needs. */
#define CYCLES_A_DOUBLING 256
#define MOST_DOUBLINGS 3

/* A longer gap or call than this shows in the length of a stride, so it need not be scaled. */
#define LONG_NS CS_UNSCALED_NS

/* Watching a call costs a few thousandths of this, so each such stretch of a gap or of a call pays for one. */
#define CREDIT_NS (200 * CS_US)

/* The start-up is over once this many calls have followed the latest set-up. */
#define MOST_CREDIT 16384U

/* After that, a pause buys no more than this: the request that follows it should be no slower than any other. */
#define MOST_LATER_CREDIT 4U

/* Enough to reach the work that a later set-up was for. */
#define CREDIT_AFTER_SETUP 4U

#define CALLS_IN_MEAN 64

__thread int64_t cs_calls_to_pass, cs_calls_beneath, cs_no_calls;

void cs_windows_start(struct cs_windows *windows, uint64_t now_ns)
{
    *windows = (struct cs_windows){
        .is_on = true,
        .credit = MOST_CREDIT,
        .left_in_window = WINDOW_CALLS,
        .weight = 1,
        .last_weight = 1,
        .last_end_ns = now_ns,
        .random = now_ns,
    };
}

static void earn(struct cs_windows *windows, uint64_t ns)
{
    uint32_t most = cs_folding_has_begun() ? MAX(windows->credit, MOST_LATER_CREDIT) : MOST_CREDIT;

    windows->credit = (uint32_t)MIN(windows->credit + ns / CREDIT_NS, most);
}

/* Their time is known only together. What they cannot explain is a pause, if it is long. */
static void account_for_unseen(struct cs_lane *lane, int64_t calls, uint64_t now_ns)
{
    struct cs_windows *windows = &lane->windows;
    uint64_t excess_ns = cs_excess(now_ns, windows->last_end_ns + (uint64_t)((double)calls * windows->call_ns));
    uint64_t pause_ns = excess_ns >= LONG_NS ? excess_ns : 0;

    cs_lane_leave_out(lane, now_ns, pause_ns);
    earn(windows, pause_ns);
    windows->last_end_ns = now_ns;
    windows->last_weight = 0;
}

void cs_windows_suspend(struct cs_lane *lane, bool is_passable, uint64_t now_ns)
{
    struct cs_windows *windows = &lane->windows;
    int64_t passed = windows->granted - (cs_is_glancing(windows) ? windows->set_aside : MAX(cs_calls_to_pass, 0));
    bool ran_out = cs_calls_to_pass < 0;

    windows->is_passable = is_passable;
    cs_calls_to_pass = cs_calls_beneath = windows->granted = windows->set_aside = 0;
    windows->until_window -= passed;
    if (passed) {
        windows->is_opening = ran_out || !windows->until_window;
        account_for_unseen(lane, passed, now_ns ? now_ns : cs_now_ns());
    }
}

static uint32_t random_below(struct cs_windows *windows, uint32_t limit)
{
    return (uint32_t)(cs_mix(1, ++windows->random) % limit);
}

/* The distance between windows is random to the call, so they keep in step with no loop. */
static void plan_cycle(struct cs_lane *lane)
{
    struct cs_windows *windows = &lane->windows;
    uint32_t mean = (uint32_t)MIN((double)STRIDE_NS / WINDOW_CALLS / MAX(windows->call_ns, 1), MOST_MEAN_WEIGHT);
    unsigned doublings = windows->cycles / CYCLES_A_DOUBLING;
    uint32_t half = (mean << doublings) / 2;

    windows->weight = mean < 4 ? 1 : (mean << doublings) - half + random_below(windows, 2 * half + 1);
    windows->stride = (int64_t)((windows->weight >> doublings) + 1) * WINDOW_CALLS;
    windows->left_in_window += WINDOW_CALLS;
    windows->until_window += (int64_t)windows->weight * WINDOW_CALLS;
    if (windows->weight == 1)
        return;
    windows->cycles += doublings < MOST_DOUBLINGS;
    windows->until_window += (int64_t)random_below(windows, WINDOW_CALLS + 1) - WINDOW_CALLS / 2;
    cs_lane_begin_weighing(lane);
}

/* The first call after passed ones may be the driver's, beneath a runtime's that was passed. So it is left out. */
static uint32_t take_turn(struct cs_windows *windows, int64_t calls)
{
    if (windows->is_opening && (!windows->last_weight || !windows->credit)) {
        windows->is_opening = false;
        windows->until_window -= calls;
        return 0;
    }
    if (windows->credit || windows->until_window > 0) {
        windows->credit -= windows->credit > 0;
        return 1;
    }
    windows->until_window -= calls;
    windows->left_in_window -= calls;
    return windows->weight;
}

bool cs_windows_weigh(struct cs_lane *lane, const struct cs_timed_call *call, enum cs_standing standing)
{
    struct cs_windows *windows = &lane->windows;
    int64_t calls = 1 - MIN(cs_calls_to_pass, 0);
    uint64_t gap_ns = cs_excess(call->start_ns, windows->last_end_ns);
    uint32_t weight = windows->is_passable ? take_turn(windows, calls) : 1;
    uint32_t gap_weight = weight > 1 ? weight : windows->last_weight;

    if (standing != CS_STANDS_FOR_OTHERS || call->duration_ns >= LONG_NS)
        weight = 1;
    else if (windows->is_passable && weight && gap_ns < LONG_NS)
        windows->call_ns += ((double)(gap_ns + call->duration_ns) - (double)calls * windows->call_ns) / CALLS_IN_MEAN;
    earn(windows, gap_ns);
    earn(windows, call->duration_ns);
    if (standing == CS_SETS_UP && !cs_folding_has_begun())
        windows->credit = MOST_CREDIT;
    windows->last_weight = weight;
    windows->last_end_ns = cs_end_of(call);
    if (!weight)
        cs_lane_leave_out(lane, cs_end_of(call), gap_ns >= LONG_NS ? gap_ns : 0);
    else if (lane->folder)
        cs_folder_weigh(lane->folder, weight, gap_ns >= LONG_NS ? 1 : gap_weight);
    return weight;
}

static void grant(struct cs_windows *windows)
{
    cs_calls_to_pass = windows->granted = windows->credit ? 0 : MIN(MAX(windows->until_window, 0), windows->stride);
}

bool cs_windows_go_on(struct cs_lane *lane)
{
    struct cs_windows *windows = &lane->windows;

    if (!windows->is_passable)
        return false;
    grant(windows);
    windows->is_opening &= !windows->granted;
    return windows->granted;
}

void cs_windows_resume(struct cs_lane *lane, bool awaits_work)
{
    struct cs_windows *windows = &lane->windows;

    if (awaits_work && !windows->is_passable)
        windows->credit = MAX(windows->credit, CREDIT_AFTER_SETUP);
    if (windows->left_in_window <= 0)
        plan_cycle(lane);
    grant(windows);
}
