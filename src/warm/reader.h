/* Reads ahead of the program, so that it finds its files in the page cache. */
#pragma once

#include "warm/plan.h"

/* Those that are gone or have another size, and so were skipped. */
struct cs_stale_files {
    size_t count;
    const char *largest;
    bool are_many; /* enough to slow the start */
};

struct cs_read_ahead {
    struct cs_stale_files stale;
    uint64_t bytes;
    uint64_t missed_bytes; /* that were not in the page cache */
    size_t threads;
};

struct cs_read_ahead cs_read_ahead(const struct cs_reads *reads, uint64_t most_bytes);
