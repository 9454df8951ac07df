/* Which copies are a loop's own. Those of a model's tensors, one after another, are one transfer. */
#include "base/words.h"
#include "ledger/keeper.h"

/* Copies that are judged together: those of one key, or of a line's keys that have too few each. */
struct series {
    struct cs_interval when;
    bool is_upload;
    uint64_t after_work; /* copies meanwhile that followed work, on any line */
};

struct all_series {
    CS_VECTOR(struct series) all;
    struct cs_map index;
};

/* NULL unless the entry is of large copies, and only their number says that they repeat. */
static struct series *series_of(struct all_series *known, const struct cs_scanned *scanned, const struct cs_cell *cells,
                                const struct cs_entry *entry)
{
    const struct cs_key *key = &scanned->trace->keys.items[entry->heading.key];

    if (!cs_in_loop(entry, CS_ACCOUNT_COPY) || !cs_crosses_bus(key) || cs_size_bits(key) <= CS_TINY_COPY_BITS ||
        key->flags & (CS_KEY_REPEATED | CS_KEY_RETURNED))
        return NULL;
    uint64_t site = (uintptr_t)cs_site_of(scanned->setup->sites, key);
    uint64_t own = cells[entry->heading.key].calls >= CS_LEAST_CALLS ? entry->heading.key : 0;
    struct series *series = CS_ROW_FOR(&known->index, cs_mix(cs_mix(site, own), cs_key_direction(key)), known->all);
    series->is_upload = cs_key_direction(key) == CS_HOST_TO_DEVICE;
    return series;
}

/* A few models may go up in turn, but what comes down a few times is the same one, after each epoch. */
static bool is_loop(const struct series *series)
{
    return series->after_work >= (series->is_upload ? CS_LEAST_CALLS : CS_LEAST_PAUSES);
}

/* Where a key's copies, or else a series, begin or end. */
struct edge {
    uint64_t time_ns;
    bool is_start;
    uint64_t after_work;
    struct series *series;
};

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;

    return a->time_ns != b->time_ns ? CS_COMPARE(a->time_ns, b->time_ns) : CS_COMPARE(a->is_start, b->is_start);
}

/* The keys that overlap a series are those that began before its end, less those that had ended by its start. */
static void count_work_between(struct all_series *known, const struct cs_cell *cells, size_t count)
{
    CS_VECTOR(struct edge) edges = {0};
    uint64_t begun = 0, ended = 0;

    for (const struct cs_cell *cell = cells; cell < cells + count; cell++)
        if (cell->after_work) {
            *CS_PUSH(edges) =
                (struct edge){.time_ns = cell->when.start_ns, .is_start = true, .after_work = cell->after_work};
            *CS_PUSH(edges) = (struct edge){.time_ns = cell->when.end_ns, .after_work = cell->after_work};
        }
    CS_EACH(series, known->all) {
        *CS_PUSH(edges) = (struct edge){.time_ns = series->when.start_ns, .is_start = true, .series = series};
        *CS_PUSH(edges) = (struct edge){.time_ns = series->when.end_ns, .series = series};
    }
    CS_SORT(edges, compare_edges);
    CS_EACH(edge, edges)
        if (edge->series)
            edge->series->after_work += edge->is_start ? -ended : begun;
        else
            *(edge->is_start ? &begun : &ended) += edge->after_work;
    free(edges.items);
}

void cs_label_copies(struct cs_keeper *keeper, const struct cs_scanned *scanned)
{
    const struct cs_cell *cells = keeper->ledger->cells;
    struct all_series known = {0};
    struct series *series;

    CS_EACH(entry, keeper->book.entries)
        if ((series = series_of(&known, scanned, cells, entry)))
            cs_widen(&series->when, cells[entry->heading.key].when);
    count_work_between(&known, cells, scanned->trace->keys.count);
    CS_EACH(entry, keeper->book.entries)
        if ((series = series_of(&known, scanned, cells, entry)))
            entry->repeats = is_loop(series);
    cs_map_free(&known.index);
    free(known.all.items);
}
