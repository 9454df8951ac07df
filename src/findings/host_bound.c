/* In the steady state, the GPU idles while the host does something else. */
#include "findings/rule.h"

/* How long the GPU goes on after the host's last launch, going by the waits that came right after one. A host that
 * keeps waiting for older work, with newer work queued behind it, is ahead of the GPU by more than any gap. */
static bool find_backlog(const struct cs_model *model, uint64_t *backlog_ns)
{
    struct cs_summary all = {0}, waits = {0};

    for (unsigned i = 0; i < CS_MAX_WINDOWS; i++) {
        cs_summary_add(&all, &model->windows[i].all);
        cs_summary_add(&waits, &model->windows[i].waits);
    }
    *backlog_ns = cs_whole(cs_ratio(all.drain_ns, all.drains));
    return all.drains > 0 && cs_ratio(cs_ahead_ns(&waits), model->steady_ns) < CS_AHEAD_SHARE;
}

static uint64_t away(const struct cs_findings *findings, const struct cs_key *key, const struct cs_summary *calls)
{
    (void)findings, (void)key;
    return calls->away_ns;
}

/* A gap after a wait is certainly idle. Any other is idle only once the backlog is done, if that is known at all. */
static uint64_t idle_ns(const struct cs_model *model, const struct cs_summary *calls)
{
    uint64_t backlog_ns, uncertain_ns = cs_excess(calls->away_ns, calls->drained_ns);

    if (model->device.covers_steady)
        return MIN(calls->away_ns, cs_excess(model->steady_ns, model->device.steady_busy_ns));
    if (!find_backlog(model, &backlog_ns))
        return calls->drained_ns;
    double uncertain_calls = (double)calls->away_calls * cs_ratio(uncertain_ns, calls->away_ns);
    return calls->drained_ns + cs_excess(uncertain_ns, cs_whole(uncertain_calls * (double)backlog_ns));
}

void cs_find_host_bound(struct cs_findings *findings)
{
    struct cs_tallies tallies = cs_tally_by_site(findings, away, CS_LEAST_CALLS);
    struct cs_tally recurring = {0};

    CS_EACH(site, tallies.by_site) {
        if (site->sum.away_calls < CS_LEAST_CALLS)
            continue;
        if (!recurring.sites++)
            recurring = (struct cs_tally){.key = site->key, .key_ns = site->cost_ns, .sum = {0}, .sites = 1};
        cs_summary_add(&recurring.sum, &site->sum);
        recurring.cost_ns += site->cost_ns;
    }
    free(tallies.by_site.items);
    uint64_t saving_ns = cs_excess(idle_ns(findings->model, &recurring.sum), cs_saving_of(findings, CS_SYNC_STALL));
    if (!recurring.key || !cs_matters(findings, saving_ns, 0.25))
        return;
    struct cs_finding *finding = cs_add_finding(findings, CS_HOST_BOUND, recurring.key, recurring.cost_ns, saving_ns);
    finding->title = cs_copy("The GPU is idle while the host does something else");
    cs_append(&finding->evidence,
              "%s times, %s passes with no CUDA call before this line gives the GPU work again. That "
              "leaves it idle for %.0f%% of the steady state.",
              CS_NUMBER(recurring.sum.away_calls), CS_TIME(recurring.cost_ns / recurring.sum.away_calls),
              cs_percent_of_steady(findings, saving_ns));
    cs_mention_other_sites(finding, &recurring);
    cs_append(&finding->fix,
              "Look at what runs before this line, such as loading data, and do it ahead of time or on other "
              "cores%s. Batches in waiting take host memory. If the program is only waiting for requests, "
              "there is nothing to win.",
              CS_ADVICE(findings, "", [CS_PYTORCH] = ": DataLoader(num_workers=N)"));
}
