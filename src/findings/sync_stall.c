/* A wait keeps host work from overlapping GPU work. */
#include "findings/rule.h"

/* A shorter wait is the cost of asking, and removing it frees no overlap. */
#define LEAST_WAIT_NS (50 * CS_US)

/* The time in a wait is not the saving. A wait costs only the host work that could have run beneath it. */
static uint64_t overlap_lost_ns(const struct cs_findings *findings, const struct cs_key *key,
                                const struct cs_summary *calls)
{
    uint64_t blocked_ns = cs_blocked_ns(&findings->bus, key, calls);

    return blocked_ns / calls->calls >= LEAST_WAIT_NS ? MIN(calls->overlap_ns, blocked_ns) : 0;
}

void cs_find_sync_stall(struct cs_findings *findings)
{
    struct cs_tally tally = cs_tally(findings, overlap_lost_ns, CS_LEAST_CALLS);

    if (!tally.key || !cs_matters(findings, tally.cost_ns, 0.1))
        return;
    struct cs_finding *finding =
        cs_add_finding(findings, CS_SYNC_STALL, tally.key, MAX(tally.sum.total_ns, tally.cost_ns), tally.cost_ns);
    finding->title = cs_copy("A wait makes the host and the GPU take turns");
    cs_append(&finding->evidence,
              "%s waits of %s each. After each, the GPU is idle for at least %s of host work that could "
              "have run meanwhile.",
              CS_NUMBER(tally.sum.calls), CS_TIME(tally.sum.total_ns / tally.sum.calls),
              CS_TIME(tally.cost_ns / tally.sum.calls));
    cs_mention_other_sites(finding, &tally);
    cs_append(
        &finding->fix, "%s This works only where the host's next work does not need the result.",
        CS_ADVICE(
            findings,
            "Do the host's next work before you wait, or keep the results on the GPU and read them once at the end.",
            [CS_PYTORCH] = "Keep the value on the GPU (total += loss.detach()) and read it once at the end, or "
                           "every N steps: .item(), .cpu(), print and synchronize() all wait."));
}
