/* Marks the entries that are paid again and again. The end of the start-up is a guess, so it does not decide that
 * alone. */
#include "ledger/keeper.h"

static uint64_t line_of(const struct cs_setup *setup, const struct cs_entry *entry)
{
    return (uintptr_t)cs_site_of(setup->sites, &setup->trace->keys.items[entry->heading.key]);
}

static uint64_t pauses_at(const struct cs_setup *setup, const struct cs_entry *entry, unsigned length_class)
{
    return cs_mix(line_of(setup, entry), length_class);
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
static bool is_large_copy(const struct cs_trace *trace, const struct cs_entry *entry)
{
    const struct cs_key *key = &trace->keys.items[entry->heading.key];

    return entry->heading.account == CS_ACCOUNT_COPY && cs_crosses_bus(key) && cs_size_bits(key) > CS_TINY_COPY_BITS &&
           !(key->flags & (CS_KEY_REPEATED | CS_KEY_RETURNED));
}

static bool has_work_between_copies(const struct cs_cell *cells, size_t count, struct cs_interval when)
{
    uint64_t after_work = 0;

    for (const struct cs_cell *cell = cells; cell < cells + count && after_work < CS_LEAST_PAUSES; cell++)
        after_work += cell->when.start_ns < when.end_ns && cell->when.end_ns > when.start_ns ? cell->after_work : 0;
    return after_work >= CS_LEAST_PAUSES;
}

struct copying_line {
    struct cs_interval when;
    bool is_loop;
};

/* Weights go up one after another, and are no loop. A loop's large copies have work between them. */
static void unmark_bulk_copies(struct cs_keeper *keeper, const struct cs_setup *setup)
{
    const struct cs_trace *trace = setup->trace;
    CS_VECTOR(struct copying_line) lines = {0};
    struct cs_map index = {0};

    CS_EACH(entry, keeper->book.entries)
        if (is_large_copy(trace, entry))
            cs_widen(&CS_ROW_FOR(&index, line_of(setup, entry), lines)->when,
                     keeper->ledger->cells[entry->heading.key].when);
    CS_EACH(line, lines)
        line->is_loop = has_work_between_copies(keeper->ledger->cells, trace->keys.count, line->when);
    CS_EACH(entry, keeper->book.entries)
        if (is_large_copy(trace, entry))
            entry->repeats &= CS_ROW_FOR(&index, line_of(setup, entry), lines)->is_loop;
    cs_map_free(&index);
    free(lines.items);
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
    unmark_bulk_copies(keeper, setup);
}
