/* Memory is allocated or registered, and given back, again and again. Beside that is the frees' time, with the host
 * work that they kept from overlapping the GPU's, since a free waits for it. */
#include "rules/rule.h"

/* Of the host's memory, or of the GPU's. */
struct pool {
    struct cs_interval allocating;
    struct cs_interval churning;
    uint64_t allocations; /* while it churns */
    uint64_t frees;
};

struct pools {
    struct pool of[2];
};

static size_t pool_of(const struct cs_key *key)
{
    return cs_key_memory(key) == CS_MEMORY_PINNED;
}

/* The share of a key's calls that lie in this stretch, if they are spread evenly. */
static double share_within(const struct cs_cell *cell, struct cs_interval during)
{
    uint64_t common_ns = cs_excess(MIN(cell->when.end_ns, during.end_ns), MAX(cell->when.start_ns, during.start_ns));

    return cs_ratio(common_ns, cell->when.end_ns - cell->when.start_ns);
}

static bool is_call_in_loop(const struct cs_model *model, const struct cs_entry *entry, enum cs_role role)
{
    return cs_in_loop(entry, CS_ACCOUNT_ALLOCATION) && cs_key_of(model, entry)->role == role;
}

/* A pool that is growing frees nothing, and one that is torn down frees only after its last allocation. */
static struct pools find_churn(const struct cs_model *model)
{
    struct pools pools = {0};

    CS_EACH(entry, model->ledger.book.entries)
        if (is_call_in_loop(model, entry, CS_ROLE_ALLOC))
            cs_widen(&pools.of[pool_of(cs_key_of(model, entry))].allocating,
                     cs_cell_of(model, cs_key_of(model, entry))->when);
    CS_EACH(entry, model->ledger.book.entries) {
        const struct cs_cell *cell = cs_cell_of(model, cs_key_of(model, entry));
        struct pool *pool = &pools.of[pool_of(cs_key_of(model, entry))];
        uint64_t frees = is_call_in_loop(model, entry, CS_ROLE_FREE)
                             ? cs_whole((double)entry->count * share_within(cell, pool->allocating))
                             : 0;
        pool->frees += frees;
        if (frees)
            cs_widen(&pool->churning, cell->when);
    }
    CS_EACH(entry, model->ledger.book.entries) {
        struct pool *pool = &pools.of[pool_of(cs_key_of(model, entry))];
        if (is_call_in_loop(model, entry, CS_ROLE_ALLOC) &&
            share_within(cs_cell_of(model, cs_key_of(model, entry)), pool->churning) > 0)
            pool->allocations += entry->count;
    }
    return pools;
}

static bool churns(const struct cs_model *model, const struct cs_key *key, const struct pools *pools)
{
    const struct pool *pool = &pools->of[pool_of(key)];
    struct cs_interval during = key->role == CS_ROLE_FREE ? pool->allocating : pool->churning;

    return MIN(pool->frees, pool->allocations) >= CS_LEAST_CALLS && share_within(cs_cell_of(model, key), during) > 0;
}

static uint64_t allocating(const struct cs_model *model, const struct cs_entry *entry, const void *data)
{
    const struct cs_key *key = cs_key_of(model, entry);
    const struct pools *pools = data;
    const struct pool *pool = &pools->of[pool_of(key)];

    if (!cs_in_loop(entry, CS_ACCOUNT_ALLOCATION))
        return 0;
    if (entry->heading.is_nested || (key->role == CS_ROLE_STREAM && cs_mean_piece_ns(entry) >= CS_CHEAP_CALL_NS))
        return entry->count >= CS_LEAST_CALLS ? CS_ALL_OF_IT : 0;
    if (key->role != CS_ROLE_ALLOC || !churns(model, key, pools))
        return 0;
    return cs_scale(entry->ns, MIN(2 * pool->frees, pool->allocations), pool->allocations);
}

static uint64_t freeing(const struct cs_model *model, const struct cs_entry *entry, const void *pools)
{
    const struct cs_key *before = &model->trace->keys.items[entry->heading.after];

    if (cs_in_loop(entry, CS_ACCOUNT_HOST))
        return before->role == CS_ROLE_FREE && churns(model, before, pools) ? entry->stalled_ns : 0;
    return is_call_in_loop(model, entry, CS_ROLE_FREE) && churns(model, cs_key_of(model, entry), pools) ? CS_ALL_OF_IT
                                                                                                        : 0;
}

struct trimming {
    uint64_t mapping_ns; /* in slow allocations from a stream-ordered pool */
    uint64_t wait_ns;
};

/* Such a pool is slow only when it must map memory again. It gave that back inside a wait, which took about as long. */
static uint64_t trimming_pool(const struct cs_model *model, const struct cs_entry *entry, const void *data)
{
    const struct trimming *trimming = data;

    if (!cs_in_loop(entry, CS_ACCOUNT_WAIT) || cs_key_of(model, entry)->role != CS_ROLE_WAIT)
        return 0;
    return cs_scale(entry->ns, MIN(trimming->mapping_ns, trimming->wait_ns), trimming->wait_ns);
}

static struct cs_tally tally_trimming(const struct cs_diagnosis *diagnosis, const struct cs_tally *allocations)
{
    const struct cs_model *model = diagnosis->model;
    struct trimming trimming = {0};

    CS_EACH(part, allocations->parts) {
        const struct cs_entry *entry = cs_entry_of(model, part);
        if (cs_is_from_pool(cs_key_of(model, entry)) && cs_mean_piece_ns(entry) >= CS_CHEAP_CALL_NS)
            trimming.mapping_ns += part->ns;
    }
    CS_EACH(entry, model->ledger.book.entries)
        if (cs_in_loop(entry, CS_ACCOUNT_WAIT) && cs_key_of(model, entry)->role == CS_ROLE_WAIT)
            trimming.wait_ns += entry->ns;
    return cs_tally(diagnosis, &(struct cs_query){.measure = trimming_pool, .data = &trimming});
}

void cs_find_allocation_churn(struct cs_diagnosis *diagnosis)
{
    const struct pools pools = find_churn(diagnosis->model);
    struct cs_tally allocations = cs_tally(diagnosis, &(struct cs_query){.measure = allocating, .data = &pools});
    struct cs_tally frees =
        cs_tally(diagnosis, &(struct cs_query){.measure = freeing, .data = &pools, .at_wait = true});
    struct cs_tally waits = tally_trimming(diagnosis, &allocations);
    const struct cs_tally *larger = frees.line_ns > allocations.line_ns ? &frees : &allocations;
    const struct cs_key *key = larger->key;
    uint64_t saving_ns = cs_unhidden_ns(&allocations) + cs_unhidden_ns(&frees) + waits.ns;

    if (allocations.key && cs_matters(diagnosis->model, larger, saving_ns, CS_LARGE_SHARE)) {
        struct cs_finding *finding = cs_claim(diagnosis, CS_ALLOCATION_CHURN, &allocations, saving_ns);
        cs_claim_beside(diagnosis, finding, &frees);
        cs_claim_beside(diagnosis, finding, &waits);
        finding->key = key;
    }
    cs_tally_free(&allocations);
    cs_tally_free(&frees);
    cs_tally_free(&waits);
}
