/* The same bytes go up again. An upload that nobody waits for costs the host nothing at once, but the GPU's stream
 * still stands still for it. So beside the uploads is their part of the waits, and any staging. */
#include "rules/rule.h"

/* A tiny copy costs its call and the loop around it, whatever its bytes are. */
static uint64_t uploading(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_key *key = cs_key_of(model, entry);

    (void)unused;
    return cs_in_loop(entry, CS_ACCOUNT_COPY) && key->flags & CS_KEY_REPEATED && cs_size_bits(key) > CS_TINY_COPY_BITS
               ? CS_ALL_OF_IT
               : 0;
}

static uint64_t waiting(const struct cs_model *model, const struct cs_entry *entry, const void *share)
{
    (void)model;
    return cs_in_loop(entry, CS_ACCOUNT_WAIT) ? cs_whole((double)entry->ns * *(const double *)share) : 0;
}

static struct cs_tally waits_for(const struct cs_diagnosis *diagnosis, const struct cs_tally *uploads)
{
    double ns_per_byte = diagnosis->model->survey.bus.ns_per_byte[CS_HOST_TO_DEVICE][CS_MEMORY_PINNED], share = 1;
    const struct cs_query query = {.measure = waiting, .data = &share};
    struct cs_tally all = cs_tally(diagnosis, &query);

    share = MIN(1, cs_ratio(cs_excess(cs_whole((double)uploads->bytes * ns_per_byte), uploads->ns), all.ns));
    cs_tally_free(&all);
    return cs_tally(diagnosis, &query);
}

/* A framework that uploads from a thread of its own first copies the bytes into its pinned memory. */
static uint64_t staging(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_key *key = cs_key_of(model, entry);
    const struct cs_cell *cell = cs_cell_of(model, key);
    bool is_staged = model->framework->packages && !key->python && key->flags & CS_KEY_REPEATED &&
                     cs_key_memory(key) == CS_MEMORY_PINNED;

    (void)unused;
    if (!is_staged || !cs_in_loop(entry, CS_ACCOUNT_HOST))
        return 0;
    return cs_whole((double)entry->episodes * cs_ratio(cell->bytes, cell->calls) * CS_MOST_STAGING_NS_PER_BYTE);
}

void cs_find_repeated_upload(struct cs_diagnosis *diagnosis)
{
    struct cs_tally uploads =
        cs_tally(diagnosis, &(struct cs_query){.measure = uploading, .least_count = CS_LEAST_CALLS});

    if (!uploads.key)
        return;
    struct cs_tally waits = waits_for(diagnosis, &uploads);
    struct cs_tally staged = cs_tally(diagnosis, &(struct cs_query){.measure = staging, .by_activity = true});
    uint64_t saving_ns = uploads.ns + waits.ns + cs_unhidden_ns(&staged);
    if (cs_matters(diagnosis->model, &uploads, saving_ns, CS_WASTE_SHARE)) {
        struct cs_finding *finding = cs_claim(diagnosis, CS_REPEATED_UPLOAD, &uploads, saving_ns);
        finding->stood = staged.stood;
        cs_claim_beside(diagnosis, finding, &waits);
        cs_claim_beside(diagnosis, finding, &staged);
    }
    cs_tally_free(&staged);
    cs_tally_free(&uploads);
    cs_tally_free(&waits);
}
