/* Large, repeated copies go through pageable memory. */
#include "findings/rule.h"

#define LEAST_SIZE_BITS 19

/* Weights go up one after another. A loop's copies have work between them. */
static uint64_t cost(const struct cs_findings *findings, const struct cs_key *key, const struct cs_summary *copies)
{
    bool is_needless = (key->flags & CS_KEY_REPEATED && cs_saving_of(findings, CS_REPEATED_UPLOAD)) ||
                       (key->flags & CS_KEY_RETURNED && cs_saving_of(findings, CS_ROUND_TRIP));

    if (!cs_crosses_bus(key) || cs_key_memory(key) != CS_MEMORY_PAGEABLE || cs_size_bits(key) < LEAST_SIZE_BITS ||
        is_needless)
        return 0;
    return cs_cost_of_copies(&findings->bus, key, copies).own_ns;
}

static bool in_a_loop(const struct cs_findings *findings, const struct cs_tally *site)
{
    uint64_t with_work = 0;

    CS_EACH_CELL(cell, findings->model) {
        const struct cs_summary *other = &cell->steady;
        if (other->first_ns < site->sum.last_ns && other->last_ns > site->sum.first_ns &&
            cs_key_of_cell(findings->model, cell)->role == CS_ROLE_COPY)
            with_work += other->after_work;
    }
    return with_work >= CS_LEAST_CALLS;
}

void cs_find_pageable_transfers(struct cs_findings *findings)
{
    struct cs_tally tally = cs_tally(findings, cost, CS_LEAST_CALLS);

    if (!tally.key || !in_a_loop(findings, &tally))
        return;
    enum cs_direction direction = cs_key_direction(tally.key);
    double pinned_ns = (double)tally.sum.bytes * findings->bus.ns_per_byte[direction][CS_MEMORY_PINNED] +
                       (double)tally.sum.calls * findings->bus.latency_ns;
    uint64_t saving_ns = cs_excess(tally.cost_ns, cs_whole(pinned_ns));
    if (!cs_matters(findings, saving_ns, 0.1))
        return;
    struct cs_finding *finding = cs_add_finding(findings, CS_PAGEABLE_TRANSFERS, tally.key, tally.cost_ns, saving_ns);
    finding->title =
        cs_format("Large %s go through pageable memory", direction == CS_HOST_TO_DEVICE ? "uploads" : "downloads");
    cs_append(&finding->evidence,
              "%s copies of %s each reach %s/s and take %.0f%% of the steady state. The saving assumes "
              "%s/s from pinned memory.",
              CS_NUMBER(tally.sum.calls), CS_BYTES(tally.sum.bytes / tally.sum.calls),
              CS_BYTES(1e9 * cs_ratio(tally.sum.bytes, tally.cost_ns)), cs_percent_of_steady(findings, tally.cost_ns),
              CS_BYTES(1e9 / MAX(findings->bus.ns_per_byte[direction][CS_MEMORY_PINNED], 1e-3)));
    cs_mention_other_sites(finding, &tally);
    cs_append(&finding->fix,
              "Allocate the host's buffer pinned, once, and reuse it: %s. Pinned memory cannot be swapped out.",
              CS_ADVICE(findings, "cudaMallocHost",
                        [CS_PYTORCH] = direction == CS_HOST_TO_DEVICE
                                           ? ".pin_memory(), or DataLoader(pin_memory=True)"
                                           : "out = torch.empty(..., pin_memory=True), then out.copy_(x)",
                        [CS_CUPY] = "cupyx.empty_pinned", [CS_NUMBA] = "cuda.pinned_array"));
}
