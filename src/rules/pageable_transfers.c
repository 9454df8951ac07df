/* Large, repeated copies go through pageable memory. */
#include "rules/rule.h"

static uint64_t staging(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_key *key = cs_key_of(model, entry);
    bool is_large = cs_crosses_bus(key) && cs_size_bits(key) >= CS_LEAST_PAGEABLE_BITS;

    (void)unused;
    return cs_in_loop(entry, CS_ACCOUNT_COPY) && is_large && cs_key_memory(key) == CS_MEMORY_PAGEABLE ? CS_ALL_OF_IT
                                                                                                      : 0;
}

/* What the same copies would take from pinned memory, for the parts of them that are left to claim. */
static uint64_t pinned_ns(const struct cs_model *model, const struct cs_tally *copies)
{
    const struct cs_bus *bus = &model->survey.bus;
    double ns = 0;

    CS_EACH(part, copies->parts) {
        const struct cs_entry *entry = cs_entry_of(model, part);
        double ns_per_byte = bus->ns_per_byte[cs_key_direction(cs_key_of(model, entry))][CS_MEMORY_PINNED];
        ns += cs_ratio(part->ns, entry->ns) *
              ((double)entry->bytes * ns_per_byte + (double)entry->count * bus->latency_ns);
    }
    return cs_whole(ns);
}

void cs_find_pageable_transfers(struct cs_diagnosis *diagnosis)
{
    const struct cs_model *model = diagnosis->model;
    struct cs_tally copies = cs_tally(diagnosis, &(struct cs_query){.measure = staging, .least_count = CS_LEAST_CALLS});
    uint64_t saving_ns = cs_scale(cs_unhidden_ns(&copies), cs_excess(copies.ns, pinned_ns(model, &copies)), copies.ns);

    if (cs_matters(model, &copies, saving_ns, CS_LARGE_SHARE))
        cs_claim(diagnosis, CS_PAGEABLE_TRANSFERS, &copies, saving_ns);
    cs_tally_free(&copies);
}
