/* A query in a loop takes real time. */
#include "findings/rule.h"

#define SLOW_NS (20 * CS_US)
#define LEAST_QUERIES 20

static uint64_t cost(const struct cs_findings *findings, const struct cs_key *key, const struct cs_summary *calls)
{
    (void)findings;
    return key->role == CS_ROLE_QUERY && calls->total_ns / calls->calls >= SLOW_NS ? calls->total_ns : 0;
}

void cs_find_slow_query(struct cs_findings *findings)
{
    struct cs_tally tally = cs_tally(findings, cost, LEAST_QUERIES);

    if (!tally.key || !cs_matters(findings, tally.cost_ns, 0.05))
        return;
    struct cs_finding *finding = cs_add_finding(findings, CS_SLOW_QUERY, tally.key, tally.cost_ns, tally.cost_ns);
    const char *api = cs_api_name(findings->model, tally.key);
    finding->title = cs_format("%s is asked in a loop, and is slow to answer", api);
    cs_append(&finding->evidence, "%s calls of %s each take %.0f%% of the steady state.", CS_NUMBER(tally.sum.calls),
              CS_TIME(tally.cost_ns / tally.sum.calls), cs_percent_of_steady(findings, tally.cost_ns));
    cs_mention_other_sites(finding, &tally);
    finding->fix = cs_copy("Ask once, before the loop, and keep the answer. If it can change, ask less often.");
}
