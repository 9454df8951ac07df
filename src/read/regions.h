/* A process's regions: for each name, the time in which any thread was inside one that has it. */
#pragma once

#include "base/map.h"
#include "read/intervals.h"

struct cs_region {
    char *name;
    struct cs_intervals when; /* one that never ended lasts until CS_MAX_TIME_NS */
    uint64_t count;           /* how often it began */
    uint32_t earlier_keys;    /* the keys below this id were in use before it first did */
    bool is_marked;           /* by the program itself, and not only through NVTX */
    bool is_apart;            /* its edges were written whatever became of the others */
    bool is_partial;          /* the trace had no room for all of it */
    uint64_t depth;           /* while it is being read */
};

/* Zeroed, it is empty. */
struct cs_regions {
    CS_VECTOR(struct cs_region) all;
    struct cs_map index;
    struct cs_map by_string; /* since hashing a name at each of its edges would take most of the reading */
};

/* An edge as its record has it. */
struct cs_edge {
    uint64_t string; /* its name's id */
    const char *name;
    unsigned flags;
    uint64_t time_ns;
    uint32_t earlier_keys;
};

void cs_regions_add_edge(struct cs_regions *regions, const struct cs_edge *edge);

/* After the last edge. file_flags are the header's. Returns the time of the latest that the program marked, or 0. */
uint64_t cs_regions_finish(struct cs_regions *regions, unsigned file_flags);

/* Adds the regions that another process marked, as far as they lie in this stretch. */
void cs_regions_inherit(struct cs_regions *regions, const struct cs_regions *others, struct cs_interval life);

/* NULL if there is none of that name. */
const struct cs_region *cs_region_named(const struct cs_regions *regions, const char *name);

void cs_regions_free(struct cs_regions *regions);
