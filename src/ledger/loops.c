/* Marks the entries that are paid again and again. The end of the start-up is a guess, so it does not decide that
 * alone. */
#include "ledger/keeper.h"

static uint64_t pauses_at(const struct cs_setup *setup, const struct cs_entry *entry, unsigned length_class)
{
    const struct cs_site *site = cs_site_of(setup->sites, &setup->trace->keys.items[entry->heading.key]);

    return cs_mix((uintptr_t)site, length_class);
}

static bool is_pause(const struct cs_entry *entry)
{
    return entry->heading.account == CS_ACCOUNT_HOST && entry->heading.length_class && !entry->heading.setup;
}

/* The pauses before this line that are not much shorter than these. */
static uint64_t count_like(const struct cs_setup *setup, const struct cs_map *pauses, const struct cs_entry *entry)
{
    uint64_t count = 0;

    for (unsigned i = entry->heading.length_class - 1U; i < CS_LENGTH_CLASSES; i++) {
        size_t known = cs_map_get(pauses, pauses_at(setup, entry, i));
        count += known == CS_NONE ? 0 : known;
    }
    return count;
}

/* Of those whose bytes are not known to have crossed before. */
static bool is_large_copy(const struct cs_key *key)
{
    return cs_crosses_bus(key) && cs_size_bits(key) > CS_TINY_COPY_BITS &&
           !(key->flags & (CS_KEY_REPEATED | CS_KEY_RETURNED));
}

struct interleaved {
    CS_VECTOR(const struct cs_cell *) cells; /* of the copies that ever followed work */
};

static bool has_work_between(const struct interleaved *copies, struct cs_interval when, uint64_t least)
{
    uint64_t after_work = 0;

    for (size_t i = 0; i < copies->cells.count && after_work < least; i++) {
        const struct cs_cell *cell = copies->cells.items[i];
        after_work += cell->when.start_ns < when.end_ns && cell->when.end_ns > when.start_ns ? cell->after_work : 0;
    }
    return after_work >= least;
}

/* A model's tensors cross one after another, which is one transfer. A loop's copies have work between them. A few
 * models may go up in turn, but what comes down a few times is the same one, after each epoch. */
static void unmark_bulk_copies(struct cs_keeper *keeper)
{
    const struct cs_cell *cells = keeper->ledger->cells;
    struct interleaved copies = {0};

    for (size_t i = 0; i < keeper->trace->keys.count; i++)
        if (cells[i].after_work)
            *CS_PUSH(copies.cells) = &cells[i];
    CS_EACH(entry, keeper->book.entries) {
        const struct cs_key *key = &keeper->trace->keys.items[entry->heading.key];
        if (cs_in_loop(entry, CS_ACCOUNT_COPY) && is_large_copy(key))
            entry->repeats =
                has_work_between(&copies, cells[entry->heading.key].when,
                                 cs_key_direction(key) == CS_HOST_TO_DEVICE ? CS_LEAST_CALLS : CS_LEAST_PAUSES);
    }
    free(copies.cells.items);
}

void cs_mark_loops(struct cs_keeper *keeper, const struct cs_setup *setup)
{
    const struct cs_survey *survey = keeper->survey;
    uint64_t lasting_ns = MIN(setup->labels.startup_end_ns, cs_survey_halfway_ns(survey));
    struct cs_map pauses = {0};

    CS_EACH(entry, keeper->book.entries)
        if (is_pause(entry))
            cs_map_add(&pauses, pauses_at(setup, entry, entry->heading.length_class), entry->count);
    CS_EACH(entry, keeper->book.entries) {
        const struct cs_heading *heading = &entry->heading;
        uint64_t count =
            is_pause(entry) ? count_like(setup, &pauses, entry) : keeper->ledger->cells[heading->key].calls;
        if (heading->setup)
            continue;
        if (heading->phase == CS_STEADY)
            entry->repeats =
                !is_pause(entry) || count >= CS_LEAST_PAUSES || (heading->is_serving && !survey->any_submits);
        else if (heading->phase == CS_START_UP)
            entry->repeats = count >= CS_LEAST_CALLS && survey->keys[heading->key].last_ns >= lasting_ns;
    }
    cs_map_free(&pauses);
    unmark_bulk_copies(keeper);
}
