/* Many copies are so small that latency is their whole cost. */
#include "findings/rule.h"

#define LEAST_COPIES 100

static uint64_t cost(const struct cs_findings *findings, const struct cs_key *key, const struct cs_summary *copies)
{
    return cs_crosses_bus(key) && cs_size_bits(key) <= CS_TINY_COPY_BITS
               ? cs_cost_of_copies(&findings->bus, key, copies).own_ns
               : 0;
}

void cs_find_tiny_transfers(struct cs_findings *findings)
{
    struct cs_tally tally = cs_tally(findings, cost, CS_LEAST_CALLS);

    /* Where the host sets the pace, they are part of the same habit, and the same fix removes them. */
    if (tally.sum.calls < LEAST_COPIES ||
        !cs_matters(findings, tally.cost_ns, cs_saving_of(findings, CS_LAUNCH_BOUND) ? 0.005 : 0.1))
        return;
    bool up = cs_key_direction(tally.key) == CS_HOST_TO_DEVICE;
    /* With no work between two copies, the host's time between them is the loop that makes them, and goes with them. */
    double back_to_back = 1 - MIN(1, cs_ratio(tally.sum.after_work, tally.sum.calls));
    uint64_t saving_ns = tally.cost_ns + cs_whole((double)tally.sum.near_ns * back_to_back);
    struct cs_finding *finding = cs_add_finding(findings, CS_TINY_TRANSFERS, tally.key, tally.cost_ns, saving_ns);
    finding->title = cs_format("Many tiny %s each pay the bus's latency", up ? "uploads" : "downloads");
    cs_append(&finding->evidence,
              "%s copies of %s each take %s apiece, whatever their size: all of them together are only %s.",
              CS_NUMBER(tally.sum.calls), CS_BYTES(tally.sum.bytes / tally.sum.calls),
              CS_TIME(tally.cost_ns / tally.sum.calls), CS_BYTES(tally.sum.bytes));
    cs_mention_other_sites(finding, &tally);
    cs_append(&finding->fix, "%s Pinning the memory will not help much.",
              up ? "Upload all of the data in one copy, and slice it on the GPU."
                 : CS_ADVICE(findings, "Gather the values on the GPU, and bring them down in one copy.",
                             [CS_PYTORCH] =
                                 "Gather the values in one tensor and bring it down once, with .tolist() or .cpu(), "
                                 "instead of .item() on each."));
}
