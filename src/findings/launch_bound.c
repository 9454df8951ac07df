/* The work is too small to keep the GPU fed. */
#include "findings/rule.h"

#define LEAST_WORK 500
#define LONGEST_INTERVAL_NS (200 * CS_US)

/* What the least kernel takes on the device, and what a wait takes on an idle one. */
#define LEAST_KERNEL_NS (3 * CS_US)
#define EMPTY_WAIT_NS (10 * CS_US)

/* Each wait finds some backlog. If the GPU is slower than the host, that is as long as it took to queue. */
#define MOST_BACKLOG 0.25

struct feeding {
    uint64_t work;
    uint64_t host_ns;
    uint64_t device_ns;
};

static double backlog_ns_per_launch(const struct cs_summary *calls)
{
    return cs_ratio(cs_excess(calls->drain_ns, calls->drains * EMPTY_WAIT_NS), calls->queued);
}

/* A window with no wait in it is judged by the next wait, which finds whatever backlog the window left. */
static struct feeding find_starved_windows(const struct cs_model *model)
{
    const struct cs_summary *witness = NULL;
    struct feeding starved = {0};

    for (unsigned i = CS_MAX_WINDOWS; i--;) {
        const struct cs_window *window = &model->windows[i];
        uint64_t work = window->work.calls;
        uint64_t span_ns = cs_excess(window->all.last_ns, window->all.first_ns + window->overhead_ns);
        witness = window->all.queued ? &window->all : witness;
        if (!work || 2 * window->graph_launches > work || window->feeding_ns < span_ns / 2 ||
            window->feeding_ns / work > LONGEST_INTERVAL_NS || !(witness || model->device.covers_steady))
            continue;
        if (!model->device.covers_steady && cs_ratio(cs_ahead_ns(&window->waits), span_ns) >= CS_AHEAD_SHARE)
            continue;
        uint64_t host_ns = MIN(window->feeding_ns, span_ns), device_ns = window->device_busy_ns;
        if (!model->device.covers_steady)
            device_ns = cs_whole((double)work * backlog_ns_per_launch(witness));
        if (cs_ratio(device_ns, host_ns) > (model->device.covers_steady ? 2 * MOST_BACKLOG : MOST_BACKLOG))
            continue;
        starved.work += work;
        starved.host_ns += host_ns;
        starved.device_ns += MAX(device_ns, model->device.covers_steady ? 0 : work * LEAST_KERNEL_NS);
    }
    return starved;
}

static uint64_t launches(const struct cs_findings *findings, const struct cs_key *key, const struct cs_summary *calls)
{
    (void)findings;
    return cs_role_is_work(key->role) && !(key->flags & CS_KEY_BORROWED) ? calls->total_ns + calls->near_ns : 0;
}

void cs_find_launch_bound(struct cs_findings *findings)
{
    const struct cs_model *model = findings->model;
    struct feeding starved = find_starved_windows(model);
    /* Batching does the same arithmetic in fewer, fuller kernels, but the launches' least time goes as well. */
    uint64_t floor_ns = starved.work * LEAST_KERNEL_NS;
    uint64_t saving_ns = cs_excess(starved.host_ns, MAX(cs_excess(starved.device_ns, floor_ns), starved.host_ns / 20));

    if (starved.work < LEAST_WORK || !cs_matters(findings, saving_ns, 0.25))
        return;
    struct cs_tally tally = cs_tally(findings, launches, 1);
    struct cs_finding *finding = cs_add_finding(findings, CS_LAUNCH_BOUND, tally.key, starved.host_ns, saving_ns);
    finding->title = cs_copy("The work comes in pieces too small to keep the GPU busy");
    cs_append(&finding->evidence, "%s launches and library calls, one every %s, fill %.0f%% of the steady state.",
              CS_NUMBER(starved.work), CS_TIME(starved.host_ns / starved.work),
              cs_percent_of_steady(findings, starved.host_ns));
    if (model->device.covers_steady)
        cs_append(&finding->evidence, " The GPU is busy for only %.0f%% of that time.",
                  100 * cs_ratio(starved.device_ns, starved.host_ns));
    else
        cs_append(&finding->evidence,
                  " Whenever the host waits, the GPU has next to nothing left to do, so the host sets "
                  "the pace. The saving is the most that batching could win; --gpu-time measures the GPU's side.");
    cs_append(&finding->fix,
              "Do more in each call: batch the samples, which takes more GPU memory. Or replay the step as a "
              "CUDA graph%s, which needs fixed shapes. Work this small may also be faster on the CPU.",
              CS_ADVICE(findings, "", [CS_PYTORCH] = " (torch.cuda.graph)"));
}
