/* Which copies are a loop's own. Those of a model's tensors, one after another, are one transfer. Those that a
 * framework makes as it writes a file are part of the saving. */
#include "ledger/keeper.h"

struct line {
    struct cs_interval when;
    bool is_upload;
    uint64_t after_work; /* copies meanwhile that followed work, on any line */
};

struct lines {
    CS_VECTOR(struct line) all;
    struct cs_map index;
};

static const struct cs_key *key_of(const struct cs_scanned *scanned, const struct cs_entry *entry)
{
    return &scanned->trace->keys.items[entry->heading.key];
}

static bool is_saving(const struct cs_scanned *scanned, const struct cs_entry *entry)
{
    const struct cs_key *key = key_of(scanned, entry);

    return entry->heading.account == CS_ACCOUNT_COPY && !entry->heading.setup &&
           cs_key_direction(key) == CS_DEVICE_TO_HOST && cs_activity_around(scanned->host, key) == CS_FILE;
}

/* NULL unless the entry is of large copies, and only their number says that they repeat. */
static struct line *line_of(struct lines *lines, const struct cs_scanned *scanned, const struct cs_entry *entry)
{
    const struct cs_key *key = key_of(scanned, entry);

    if (!cs_in_loop(entry, CS_ACCOUNT_COPY) || !cs_crosses_bus(key) || cs_size_bits(key) <= CS_TINY_COPY_BITS ||
        key->flags & (CS_KEY_REPEATED | CS_KEY_RETURNED))
        return NULL;
    uint64_t site = (uintptr_t)cs_site_of(scanned->setup->sites, key);
    struct line *line = CS_ROW_FOR(&lines->index, cs_mix(site, cs_key_direction(key)), lines->all);
    line->is_upload = cs_key_direction(key) == CS_HOST_TO_DEVICE;
    return line;
}

/* A few models may go up in turn, but what comes down a few times is the same one, after each epoch. */
static bool is_loop(const struct line *line)
{
    return line->after_work >= (line->is_upload ? CS_LEAST_CALLS : CS_LEAST_PAUSES);
}

static void count_work_between(struct lines *lines, const struct cs_cell *cells, size_t count)
{
    for (const struct cs_cell *cell = cells; cell < cells + count; cell++)
        for (size_t i = 0; cell->after_work && i < lines->all.count; i++) {
            struct line *line = &lines->all.items[i];
            if (cell->when.start_ns < line->when.end_ns && cell->when.end_ns > line->when.start_ns)
                line->after_work += cell->after_work;
        }
}

void cs_label_copies(struct cs_keeper *keeper, const struct cs_scanned *scanned)
{
    const struct cs_cell *cells = keeper->ledger->cells;
    struct lines lines = {0};
    struct line *line;

    CS_EACH(entry, keeper->book.entries) {
        entry->is_saving = is_saving(scanned, entry);
        if ((line = line_of(&lines, scanned, entry)))
            cs_widen(&line->when, cells[entry->heading.key].when);
    }
    count_work_between(&lines, cells, scanned->trace->keys.count);
    CS_EACH(entry, keeper->book.entries)
        if ((line = line_of(&lines, scanned, entry)))
            entry->repeats = is_loop(line);
    cs_map_free(&lines.index);
    free(lines.all.items);
}
