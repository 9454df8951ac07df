/* What one thread has seen lately: from a call's fingerprint to an id, its key's or its subject's. The process's memo
 * covers 16 pages, and a thousand once it has grown, so a look at it tends to miss. This stays small, and forgets. */
#pragma once

#include "format/basics.h"
#include "format/format.h"

#define CS_KNOWN_SETS 512
#define CS_KNOWN_ID_MASK (CS_MAX_KEYS - 1ULL)

/* An entry is a fingerprint whose lowest bits, which chose its set, have given way to the id. */
struct cs_known {
    uint64_t sets[CS_KNOWN_SETS][2];
};

/* 0 if it is not known. */
static CS_INLINE uint32_t cs_known_get(const struct cs_known *known, uint64_t fingerprint)
{
    const uint64_t *set = known->sets[fingerprint % CS_KNOWN_SETS];
    uint64_t entry = (set[0] ^ fingerprint) <= CS_KNOWN_ID_MASK ? set[0] : set[1];

    return CS_RARELY((entry ^ fingerprint) > CS_KNOWN_ID_MASK) ? 0 : (uint32_t)(entry & CS_KNOWN_ID_MASK);
}

static inline void cs_known_put(struct cs_known *known, uint64_t fingerprint, uint32_t id)
{
    uint64_t *set = known->sets[fingerprint % CS_KNOWN_SETS];

    set[1] = set[0];
    set[0] = (fingerprint & ~CS_KNOWN_ID_MASK) | id;
}
