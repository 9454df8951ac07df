/* Memory is freed and allocated again in the steady state. */
#include "findings/rule.h"

static uint64_t allocating(const struct cs_findings *findings, const struct cs_key *key, const struct cs_summary *calls)
{
    (void)findings;
    return key->role == CS_ROLE_ALLOC ? calls->total_ns : 0;
}

static uint64_t freeing(const struct cs_findings *findings, const struct cs_key *key, const struct cs_summary *calls)
{
    return key->role == CS_ROLE_FREE && calls->first_ns < findings->model->last_work_ns ? calls->total_ns : 0;
}

void cs_find_allocation_churn(struct cs_findings *findings)
{
    struct cs_tally allocs = cs_tally(findings, allocating, 1), frees = cs_tally(findings, freeing, 1);

    /* A pool that is growing frees nothing, and one that is torn down has no work between its frees. */
    if (!allocs.key || allocs.sum.calls < CS_LEAST_CALLS || frees.sum.after_work < CS_LEAST_CALLS)
        return;
    double churning = MIN(1, 2 * cs_ratio(frees.sum.calls, allocs.sum.calls));
    uint64_t alloc_ns = cs_whole((double)allocs.cost_ns * churning);
    /* A free also waits for the GPU, which would have to finish anyway. */
    uint64_t saving_ns = alloc_ns + MIN(frees.cost_ns, 3 * alloc_ns);
    if (!cs_matters(findings, saving_ns, 0.1))
        return;
    struct cs_finding *finding =
        cs_add_finding(findings, CS_ALLOCATION_CHURN, frees.key_ns > allocs.key_ns ? frees.key : allocs.key,
                       allocs.cost_ns + frees.cost_ns, saving_ns);
    char *allocated_at = cs_place_of(findings, allocs.key), *freed_at = cs_place_of(findings, frees.key);
    finding->title = cs_format("%s memory is freed and allocated again in the loop",
                               cs_key_memory(allocs.key) == CS_MEMORY_PINNED ? "Pinned" : "GPU");
    cs_append(&finding->evidence,
              "%s allocations of %s each take %s, mostly at %s, and %s frees take %s, mostly at %s.",
              CS_NUMBER(allocs.sum.calls), CS_BYTES(allocs.sum.bytes / allocs.sum.calls), CS_TIME(allocs.cost_ns),
              allocated_at, CS_NUMBER(frees.sum.calls), CS_TIME(frees.cost_ns), freed_at);
    cs_append(
        &finding->fix, "%s The memory then stays taken between steps.",
        CS_ADVICE(findings, "Allocate the buffers once, outside the loop, and reuse them.",
                  [CS_PYTORCH] = "Let PyTorch keep its cache: do not call torch.cuda.empty_cache() in the loop, nor "
                                 "set PYTORCH_NO_CUDA_MEMORY_CACHING.",
                  [CS_CUPY] =
                      "Let CuPy keep its pool: do not call free_all_blocks() in the loop, nor turn the pool off."));
    free(allocated_at);
    free(freed_at);
}
