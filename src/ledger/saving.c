/* A framework that saves a model downloads each tensor as it writes the file, which is all one activity of the host's.
 * However many tensors a file has, saving or loading recurs only if the GPU was given work in between, or other code
 * ran. */
#include "ledger/keeper.h"

static const struct cs_key *key_of(const struct cs_scanned *scanned, const struct cs_entry *entry)
{
    return &scanned->trace->keys.items[entry->heading.key];
}

static uint64_t line_of(const struct cs_scanned *scanned, const struct cs_key *key)
{
    return cs_mix(0, (uintptr_t)cs_site_of(scanned->setup->sites, key));
}

/* For the host's time, that is the call that came next. */
static bool has_call_for_a_file(const struct cs_scanned *scanned, const struct cs_entry *entry)
{
    return cs_mark_around(scanned->host, key_of(scanned, entry)).activity == CS_FILE;
}

static bool copies_for_a_file(const struct cs_scanned *scanned, const struct cs_entry *entry)
{
    return entry->heading.account == CS_ACCOUNT_COPY && !entry->heading.setup && has_call_for_a_file(scanned, entry);
}

/* They come one after another, so they are one pause, however short each is. */
static void book_as_pause(struct cs_entry *downloads)
{
    downloads->heading.account = CS_ACCOUNT_HOST;
    downloads->heading.length_class = cs_length_class(downloads->ns);
    downloads->activity = CS_FILE;
    downloads->count = 0;
}

/* The line may also handle other files, again and again, that have nothing of the GPU's. */
static bool goes_with_copies(const struct cs_scanned *scanned, const struct cs_entry *entry)
{
    return entry->activity == CS_FILE && (entry->episodes < CS_LEAST_PAUSES || has_call_for_a_file(scanned, entry));
}

/* Again and again, the program was seen in other code before a copy for a file. */
static bool parts_files(const struct cs_scanned *scanned, const struct cs_entry *entry)
{
    return entry->activity != CS_FILE && entry->activity != CS_GC && entry->moments >= CS_FEW_TICKS &&
           entry->episodes >= CS_LEAST_PAUSES && has_call_for_a_file(scanned, entry);
}

void cs_book_saving(struct cs_keeper *keeper, const struct cs_scanned *scanned)
{
    CS_VECTOR(struct cs_interval) lines = {0};
    struct cs_map index = {0};

    CS_EACH(entry, keeper->book.entries) {
        bool copies = copies_for_a_file(scanned, entry);
        if (!copies && !parts_files(scanned, entry))
            continue;
        struct cs_interval *rounds = CS_ROW_FOR(&index, line_of(scanned, key_of(scanned, entry)), lines);
        cs_widen(rounds, copies ? keeper->ledger->cells[entry->heading.key].rounds : CS_ANY_ROUNDS);
        if (copies && cs_key_direction(key_of(scanned, entry)) == CS_DEVICE_TO_HOST)
            book_as_pause(entry);
    }
    CS_EACH(entry, keeper->book.entries) {
        if (!goes_with_copies(scanned, entry))
            continue;
        size_t line = cs_map_get(&index, line_of(scanned, entry->stood ? entry->stood : key_of(scanned, entry)));
        if (line < lines.count && lines.items[line].end_ns - lines.items[line].start_ns <= 1)
            entry->repeats = false;
    }
    cs_map_free(&index);
    free(lines.items);
}
