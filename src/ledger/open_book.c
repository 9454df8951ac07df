#include "ledger/open_book.h"

#include "base/words.h"

_Static_assert(sizeof(struct cs_heading) == 2 * sizeof(uint64_t), "a heading is compared and hashed by its bytes");

void cs_book_start(struct cs_open_book *book, const struct cs_trace *trace)
{
    *book = (struct cs_open_book){.latest = cs_alloc(trace->keys.count, sizeof *book->latest)};
}

void cs_book_close(struct cs_open_book *book)
{
    free(book->latest);
    cs_map_free(&book->index);
}

static CS_COLD size_t look_up(struct cs_open_book *book, struct cs_heading heading)
{
    uint64_t words[2];

    memcpy(words, &heading, sizeof heading);
    size_t at = cs_map_intern(&book->index, cs_mix(cs_mix(0, words[0]), words[1]), book->entries.count);
    if (at == book->entries.count)
        *CS_PUSH(book->entries) = (struct cs_entry){.heading = heading, .least_ns = UINT64_MAX};
    return at;
}

size_t cs_book_find(struct cs_open_book *book, struct cs_heading heading)
{
    uint32_t *latest = &book->latest[heading.key][heading.account];

    if (!*latest || memcmp(&book->entries.items[*latest - 1].heading, &heading, sizeof heading) != 0)
        *latest = (uint32_t)look_up(book, heading) + 1;
    return *latest - 1;
}

void cs_book_move(struct cs_open_book *book, size_t from, struct cs_heading to, uint64_t ns)
{
    size_t at = cs_book_find(book, to);
    struct cs_entry *source = &book->entries.items[from], *target = &book->entries.items[at];
    uint64_t busy_ns = cs_scale(source->busy_ns, ns, source->ns);
    uint64_t unknown_ns = cs_scale(source->busy_ns + source->unknown_ns, ns, source->ns) - busy_ns;

    unknown_ns = MIN(unknown_ns, source->unknown_ns);
    source->ns -= ns;
    source->busy_ns = MIN(source->busy_ns - busy_ns, source->ns);
    source->unknown_ns = MIN(source->unknown_ns - unknown_ns, source->ns - source->busy_ns);
    target->ns += ns;
    target->busy_ns += busy_ns;
    target->unknown_ns += unknown_ns;
}

static uint64_t take(uint64_t *from, uint64_t weight_ns, uint64_t rest_ns)
{
    uint64_t part = cs_scale(*from, weight_ns, rest_ns);

    *from -= part;
    return part;
}

/* Idle, unknown and busy time are each divided by themselves, so that they still add up in every part. */
struct cs_entry cs_take_part(struct cs_entry *rest, uint64_t weight_ns, uint64_t rest_ns)
{
    struct cs_entry part = *rest;
    uint64_t idle_ns = cs_idle_ns(rest);

    part.busy_ns = take(&rest->busy_ns, weight_ns, rest_ns);
    part.unknown_ns = take(&rest->unknown_ns, weight_ns, rest_ns);
    part.ns = part.busy_ns + part.unknown_ns + take(&idle_ns, weight_ns, rest_ns);
    rest->ns -= part.ns;
    part.stalled_ns = take(&rest->stalled_ns, weight_ns, rest_ns);
    part.stalled_ns = MIN(part.stalled_ns, part.ns);
    part.count = take(&rest->count, weight_ns, rest_ns);
    part.bytes = take(&rest->bytes, weight_ns, rest_ns);
    part.length_ns = take(&rest->length_ns, weight_ns, rest_ns);
    part.faults = take(&rest->faults, weight_ns, rest_ns);
    return part;
}
