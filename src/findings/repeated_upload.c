/* The same bytes go up again. */
#include "findings/rule.h"

/* An upload that nobody waits for costs the host nothing, but the GPU's stream still stands still for it. */
static uint64_t cost(const struct cs_findings *findings, const struct cs_key *key, const struct cs_summary *copies)
{
    return key->flags & CS_KEY_REPEATED && cs_size_bits(key) > CS_TINY_COPY_BITS
               ? cs_cost_of_copies(&findings->bus, key, copies).own_ns
               : 0;
}

void cs_find_repeated_upload(struct cs_findings *findings)
{
    struct cs_tally tally = cs_tally(findings, cost, CS_LEAST_CALLS);

    if (!tally.key)
        return;
    double bus_ns = (double)tally.sum.bytes * findings->bus.ns_per_byte[CS_HOST_TO_DEVICE][CS_MEMORY_PINNED];
    uint64_t saving_ns = MAX(tally.cost_ns, MIN(cs_whole(bus_ns), cs_steady_blocked_ns(findings)));
    if (!cs_matters(findings, saving_ns, 0.05))
        return;
    struct cs_finding *finding = cs_add_finding(findings, CS_REPEATED_UPLOAD, tally.key, saving_ns, saving_ns);
    finding->title = cs_copy("The same bytes are uploaded again and again");
    cs_append(&finding->evidence,
              "%s uploads of %s each held bytes that had gone up before: %.0f%% of the steady state.",
              CS_NUMBER(tally.sum.calls), CS_BYTES(tally.sum.bytes / tally.sum.calls),
              cs_percent_of_steady(findings, saving_ns));
    cs_mention_other_sites(finding, &tally);
    cs_append(&finding->fix,
              "Upload the data once and keep it on the GPU%s. It then holds that much GPU memory for good.",
              CS_ADVICE(findings, "", [CS_PYTORCH] = ": move .to(device) out of the loop, or use register_buffer",
                        [CS_JAX] = ": jax.device_put, outside the loop", [CS_CUPY] = ": cupy.asarray, outside the loop",
                        [CS_NUMBA] = ": cuda.to_device, outside the loop"));
}
