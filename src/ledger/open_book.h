/* The book while it is being written. Nothing outside this folder may include this. */
#pragma once

#include "ledger/book.h"

struct cs_open_book {
    CS_VECTOR(struct cs_entry) entries;
    struct cs_map index;
    uint32_t (*latest)[CS_ACCOUNT_COUNT]; /* by key: the entry that was last asked for, plus 1 */
};

void cs_book_start(struct cs_open_book *book, const struct cs_trace *trace);

/* Frees all but the entries. */
void cs_book_close(struct cs_open_book *book);

/* The position of the entry with this heading, which is added if it is new. */
size_t cs_book_find(struct cs_open_book *book, struct cs_heading heading);

/* Moves time to the entry with another heading, taking the GPU's states along in proportion. */
void cs_book_move(struct cs_open_book *book, size_t from, struct cs_heading to, uint64_t ns);

/* Takes weight_ns / rest_ns of all that the entry sums, and returns that as an entry of its own. */
struct cs_entry cs_take_part(struct cs_entry *rest, uint64_t weight_ns, uint64_t rest_ns);

static inline void cs_set_period(struct cs_heading *heading, unsigned period)
{
    heading->phase = period & 3;
    heading->standing = period >> 2 & 3;
    heading->is_serving = period >> 4 & 1;
}
