/* Stretches of time, on a trace's clock. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

struct cs_interval {
    uint64_t start_ns;
    uint64_t end_ns;
};

static inline bool cs_is_within(struct cs_interval interval, uint64_t time_ns)
{
    return time_ns >= interval.start_ns && time_ns < interval.end_ns;
}

/* Zeroed, it holds nothing yet. */
static inline void cs_widen(struct cs_interval *hull, struct cs_interval part)
{
    hull->start_ns = hull->end_ns ? MIN(hull->start_ns, part.start_ns) : part.start_ns;
    hull->end_ns = MAX(hull->end_ns, part.end_ns);
}

/* In order, and apart from each other. Zeroed, it is empty. */
struct cs_intervals {
    CS_VECTOR(struct cs_interval) all;
};

/* The set holds the other's time too from now on. */
void cs_intervals_unite(struct cs_intervals *set, const struct cs_intervals *other);

/* The first that ends after this time, or NULL. */
const struct cs_interval *cs_interval_after(const struct cs_intervals *set, uint64_t time_ns);

/* How much of this stretch lies in the set. */
uint64_t cs_overlap_ns(const struct cs_intervals *set, struct cs_interval when);

/* Whether the set has any instant of this stretch, which may have no length. A NULL set has them all. */
static inline bool cs_intervals_touch(const struct cs_intervals *set, struct cs_interval when)
{
    const struct cs_interval *next = set ? cs_interval_after(set, when.start_ns) : NULL;

    return !set || (next && next->start_ns <= when.end_ns);
}

/* From the start of the first to the end of the last. The set must not be empty. */
static inline struct cs_interval cs_hull_of(const struct cs_intervals *set)
{
    return (struct cs_interval){set->all.items->start_ns, set->all.items[set->all.count - 1].end_ns};
}
