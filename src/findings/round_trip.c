/* Bytes come down and go up again unchanged. */
#include "findings/rule.h"

static uint64_t upload_cost(const struct cs_findings *findings, const struct cs_key *key,
                            const struct cs_summary *copies)
{
    return key->flags & CS_KEY_RETURNED ? cs_cost_of_copies(&findings->bus, key, copies).own_ns : 0;
}

/* The downloads of each size pay for as many bytes as went back up at that size. */
static uint64_t download_cost(const struct cs_findings *findings)
{
    uint64_t returned[65] = {0}, down[65] = {0}, down_ns[65] = {0}, cost_ns = 0;

    CS_EACH_CELL(cell, findings->model) {
        const struct cs_key *key = cs_key_of_cell(findings->model, cell);
        if (key->flags & CS_KEY_RETURNED) {
            returned[cs_size_bits(key)] += cell->steady.bytes;
        } else if (cs_crosses_bus(key) && cs_key_direction(key) == CS_DEVICE_TO_HOST) {
            down[cs_size_bits(key)] += cell->steady.bytes;
            down_ns[cs_size_bits(key)] += cs_cost_of_copies(&findings->bus, key, &cell->steady).own_ns;
        }
    }
    for (size_t i = 0; i < CS_COUNT(down); i++)
        cost_ns += cs_whole((double)down_ns[i] * MIN(1, cs_ratio(returned[i], down[i])));
    return cost_ns;
}

void cs_find_round_trip(struct cs_findings *findings)
{
    struct cs_tally tally = cs_tally(findings, upload_cost, CS_LEAST_CALLS);
    uint64_t down_ns = download_cost(findings), cost_ns = tally.cost_ns + down_ns;

    if (!tally.key || !cs_matters(findings, cost_ns, 0.05))
        return;
    struct cs_finding *finding = cs_add_finding(findings, CS_ROUND_TRIP, tally.key, cost_ns, cost_ns);
    finding->title = cs_copy("Data comes down to the host and goes back up unchanged");
    cs_append(&finding->evidence, "%s uploads of %s each held bytes that had just come down: %s down and %s up.",
              CS_NUMBER(tally.sum.calls), CS_BYTES(tally.sum.bytes / tally.sum.calls), CS_TIME(down_ns),
              CS_TIME(tally.cost_ns));
    cs_mention_other_sites(finding, &tally);
    cs_append(&finding->fix, "Keep the data on the GPU between the two steps%s. It holds its GPU memory meanwhile.",
              CS_ADVICE(findings, "", [CS_PYTORCH] = ": drop the .cpu() or .numpy() that brings it down",
                        [CS_CUPY] = ": drop the .get() or asnumpy() that brings it down",
                        [CS_NUMBA] = ": pass device arrays to the kernel, not NumPy's"));
}
