/* Bytes come down and go up again unchanged. Beside the uploads are the downloads, and any copying between the two. */
#include "rules/rule.h"

/* By the bit width of the copies' size. */
struct traffic {
    uint64_t returned[65];
    uint64_t down[65];
    uint64_t down_pageable[65];
};

/* Its bytes show it, whichever account has the time. */
static bool is_download(const struct cs_model *model, const struct cs_entry *entry)
{
    const struct cs_key *key = cs_key_of(model, entry);

    return (entry->bytes || entry->heading.account == CS_ACCOUNT_COPY) && cs_key_direction(key) == CS_DEVICE_TO_HOST;
}

static uint64_t returning(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_key *key = cs_key_of(model, entry);
    bool goes_back = cs_key_direction(key) == CS_HOST_TO_DEVICE && key->flags & CS_KEY_RETURNED;

    (void)unused;
    return cs_in_loop(entry, CS_ACCOUNT_COPY) && goes_back ? CS_ALL_OF_IT : 0;
}

/* The downloads of each size pay for as many bytes as went back up at that size. Bytes that came down into pageable
 * memory and go up from pinned memory were copied by the host in between. */
static uint64_t fetching(const struct cs_model *model, const struct cs_entry *entry, const void *data)
{
    const struct traffic *traffic = data;
    const struct cs_key *key = cs_key_of(model, entry);
    unsigned bits = cs_size_bits(key);

    if (is_download(model, entry))
        return cs_scale(entry->ns, MIN(traffic->returned[bits], traffic->down[bits]), traffic->down[bits]);
    bool is_staged =
        key->flags & CS_KEY_RETURNED && cs_key_memory(key) == CS_MEMORY_PINNED && traffic->down_pageable[bits];
    double bytes = (double)entry->count * cs_ratio(cs_cell_of(model, key)->bytes, cs_cell_of(model, key)->calls);
    return is_staged && cs_in_loop(entry, CS_ACCOUNT_HOST) ? cs_whole(bytes * CS_MOST_STAGING_NS_PER_BYTE) : 0;
}

static struct cs_tally downloads_for(const struct cs_diagnosis *diagnosis, const struct cs_tally *uploads)
{
    const struct cs_model *model = diagnosis->model;
    struct traffic traffic = {0};

    CS_EACH(part, uploads->parts)
        traffic.returned[cs_size_bits(cs_key_of(model, cs_entry_of(model, part)))] += cs_entry_of(model, part)->bytes;
    CS_EACH(entry, model->ledger.book.entries) {
        const struct cs_key *key = cs_key_of(model, entry);
        uint64_t bytes = is_download(model, entry) ? entry->bytes : 0;
        traffic.down[cs_size_bits(key)] += bytes;
        traffic.down_pageable[cs_size_bits(key)] += cs_key_memory(key) == CS_MEMORY_PAGEABLE ? bytes : 0;
    }
    return cs_tally(diagnosis, &(struct cs_query){.measure = fetching, .data = &traffic});
}

void cs_find_round_trip(struct cs_diagnosis *diagnosis)
{
    struct cs_tally uploads =
        cs_tally(diagnosis, &(struct cs_query){.measure = returning, .least_count = CS_LEAST_CALLS});

    if (!uploads.key)
        return;
    struct cs_tally downloads = downloads_for(diagnosis, &uploads);
    uint64_t saving_ns = uploads.ns + downloads.ns;
    if (cs_matters(diagnosis->model, &uploads, saving_ns, CS_WASTE_SHARE))
        cs_claim_beside(diagnosis, cs_claim(diagnosis, CS_ROUND_TRIP, &uploads, saving_ns), &downloads);
    cs_tally_free(&uploads);
    cs_tally_free(&downloads);
}
