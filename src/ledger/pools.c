/* Which of a loop's allocations are given back in it. The rest make a pool grow, and that is paid once. */
#include "base/words.h"
#include "ledger/keeper.h"

/* Of the host's memory, or of the GPU's. */
struct pool {
    struct cs_interval allocating;
    struct cs_interval churning;
    uint64_t allocations; /* while it churns */
    uint64_t frees;
};

struct pools {
    struct pool gpu;
    struct pool pinned;
};

static struct pool *pool_of(struct pools *pools, const struct cs_key *key)
{
    return cs_key_memory(key) == CS_MEMORY_PINNED ? &pools->pinned : &pools->gpu;
}

/* The share of a key's calls that lie in this stretch, if they are spread evenly. */
static double share_within(const struct cs_cell *cell, struct cs_interval during)
{
    uint64_t common_ns = cs_excess(MIN(cell->when.end_ns, during.end_ns), MAX(cell->when.start_ns, during.start_ns));

    return cs_ratio(common_ns, cell->when.end_ns - cell->when.start_ns);
}

/* NULL unless the entry is of a loop's calls in this role. */
static const struct cs_key *key_in_loop(const struct cs_trace *trace, const struct cs_entry *entry, enum cs_role role)
{
    const struct cs_key *key = &trace->keys.items[entry->heading.key];

    return cs_in_loop(entry, CS_ACCOUNT_ALLOCATION) && key->role == role ? key : NULL;
}

/* A pool that is growing frees nothing, and one that is torn down frees only after its last allocation. */
static struct pools find_churn(const struct cs_keeper *keeper)
{
    const struct cs_cell *cells = keeper->ledger->cells;
    struct pools pools = {0};
    const struct cs_key *key;

    CS_EACH(entry, keeper->book.entries)
        if ((key = key_in_loop(keeper->trace, entry, CS_ROLE_ALLOC)))
            cs_widen(&pool_of(&pools, key)->allocating, cells[entry->heading.key].when);
    CS_EACH(entry, keeper->book.entries) {
        if (!(key = key_in_loop(keeper->trace, entry, CS_ROLE_FREE)))
            continue;
        struct pool *pool = pool_of(&pools, key);
        uint64_t frees = cs_whole((double)entry->count * share_within(&cells[entry->heading.key], pool->allocating));
        pool->frees += frees;
        if (frees)
            cs_widen(&pool->churning, cells[entry->heading.key].when);
    }
    CS_EACH(entry, keeper->book.entries)
        if ((key = key_in_loop(keeper->trace, entry, CS_ROLE_ALLOC)) &&
            share_within(&cells[entry->heading.key], pool_of(&pools, key)->churning) > 0)
            pool_of(&pools, key)->allocations += entry->count;
    return pools;
}

static bool churns(const struct pool *pool, const struct cs_key *key, const struct cs_cell *cell)
{
    bool is_of_pool = key->role == CS_ROLE_FREE || key->role == CS_ROLE_ALLOC;
    struct cs_interval during = key->role == CS_ROLE_FREE ? pool->allocating : pool->churning;

    return is_of_pool && MIN(pool->frees, pool->allocations) >= CS_LEAST_CALLS && share_within(cell, during) > 0;
}

void cs_unmark_growth(struct cs_keeper *keeper)
{
    struct cs_cell *cells = keeper->ledger->cells;
    struct pools pools = find_churn(keeper);

    CS_EACH(key, keeper->trace->keys) {
        struct cs_cell *cell = &cells[cs_key_id(keeper->trace, key)];
        cell->churns = churns(pool_of(&pools, key), key, cell);
    }
    for (size_t at = 0, count = keeper->book.entries.count; at < count; at++) {
        struct cs_entry *entry = &keeper->book.entries.items[at];
        const struct cs_key *key = key_in_loop(keeper->trace, entry, CS_ROLE_ALLOC);
        if (!key)
            continue;
        const struct pool *pool = pool_of(&pools, key);
        /* A pool that frees every other block is churning all through. */
        uint64_t kept = cs_excess(pool->allocations, 2 * pool->frees);
        entry->repeats = cells[entry->heading.key].churns;
        if (entry->repeats && kept) {
            struct cs_entry growth = cs_take_part(entry, kept, pool->allocations);
            growth.repeats = false;
            *CS_PUSH(keeper->book.entries) = growth;
        }
    }
}
