/* Memory is allocated or registered, and given back, again and again. Beside that is the frees' time, with the host
 * work that they kept from overlapping the GPU's, since a free waits for it. */
#include "rules/rule.h"

static uint64_t allocating(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_key *key = cs_key_of(model, entry);

    (void)unused;
    if (!cs_in_loop(entry, CS_ACCOUNT_ALLOCATION))
        return 0;
    if (entry->heading.is_nested || (key->role == CS_ROLE_STREAM && cs_mean_piece_ns(entry) >= CS_CHEAP_CALL_NS))
        return entry->count >= CS_LEAST_CALLS ? CS_ALL_OF_IT : 0;
    return key->role == CS_ROLE_ALLOC ? CS_ALL_OF_IT : 0;
}

static bool gives_back(const struct cs_model *model, const struct cs_key *key)
{
    return key->role == CS_ROLE_FREE && cs_cell_of(model, key)->churns;
}

static uint64_t freeing(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    (void)unused;
    if (cs_in_loop(entry, CS_ACCOUNT_HOST))
        return gives_back(model, &model->trace->keys.items[entry->heading.after]) ? entry->stalled_ns : 0;
    return cs_in_loop(entry, CS_ACCOUNT_ALLOCATION) && gives_back(model, cs_key_of(model, entry)) ? CS_ALL_OF_IT : 0;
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
    struct cs_tally allocations = cs_tally(diagnosis, &(struct cs_query){.measure = allocating});
    struct cs_tally frees = cs_tally(diagnosis, &(struct cs_query){.measure = freeing, .at_wait = true});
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
