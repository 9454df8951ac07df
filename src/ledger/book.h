/* The process book's entries. Each instant of a process's life is in exactly one of them. */
#pragma once

#include "base/map.h"
#include "scan/causes.h"
#include "scan/scope.h"

/* Pieces of time are filed by their length, so that one long pause is not lost among many short ones. Class 0 is
 * below CS_PAUSE_NS, and each further one is four times as long. */
#define CS_LENGTH_CLASSES 12

/* All that the time in one entry has in common. */
struct cs_heading {
    uint32_t key;   /* of the call; for host time, of the next call that submits, waits or sets up. 0 if none */
    uint32_t after; /* for host time that stalled or faulted: the key of the wait before it */
    uint32_t setup; /* the label of its set-up, or 0 */
    uint32_t queue : 8;
    uint32_t account : 4;
    uint32_t phase : 4;
    uint32_t length_class : 4;
    uint32_t cause : 4;        /* of set-up, once its time is divided */
    uint32_t is_faulted : 1;   /* host time in which managed memory came to the host, or the first wait after that */
    uint32_t is_nested : 1;    /* an allocation that a library made inside the call */
    uint32_t follows_copy : 1; /* a wait that directly does */
    uint32_t standing : 2;     /* an enum cs_standing */
    uint32_t is_serving : 1;
    uint32_t zero : 2;
};

struct cs_entry {
    struct cs_heading heading;
    uint64_t ns;
    uint64_t busy_ns;    /* the part behind a busy GPU... */
    uint64_t unknown_ns; /* ...and the part for which the GPU's state is not known */
    uint64_t count;      /* of calls, or of gaps */
    uint64_t bytes;
    uint64_t length_ns;  /* of those on their own threads, before the time was shared */
    uint64_t least_ns;   /* the shortest of them */
    uint64_t stalled_ns; /* host time that could have run beneath the wait before it */
    uint64_t faults;
    bool repeats; /* it is paid again and again, not once */

    /* Samples divide each entry of host time into several with the same heading. */
    enum cs_activity activity;
    const struct cs_key *stood; /* has the stack of the thread that spent the time, and nothing else; or NULL */
    uint64_t episodes;          /* about how many of the gaps had some of it */
    uint32_t first_moment;      /* the samples behind it */
    uint32_t moments;
};

/* Only this folder writes entries. */
struct cs_book {
    CS_VECTOR(const struct cs_entry) entries;
};

static inline uint8_t cs_length_class(uint64_t ns)
{
    return ns < CS_PAUSE_NS ? 0 : (uint8_t)MIN((cs_bit_width(ns / CS_PAUSE_NS) + 1) / 2, CS_LENGTH_CLASSES - 1);
}

/* Whether the entry is of this account, is no part of set-up, and is paid again and again. */
static inline bool cs_in_loop(const struct cs_entry *entry, enum cs_account account)
{
    return entry->heading.account == account && !entry->heading.setup && entry->repeats;
}

static inline uint64_t cs_idle_ns(const struct cs_entry *entry)
{
    return entry->ns - entry->busy_ns - entry->unknown_ns;
}

/* An entry may hold only the lesser parts of pieces that are counted elsewhere. */
static inline uint64_t cs_mean_piece_ns(const struct cs_entry *entry)
{
    uint64_t least_ns = entry->heading.length_class ? CS_PAUSE_NS << 2 * (entry->heading.length_class - 1) : 0;

    return entry->count ? entry->length_ns / entry->count : least_ns;
}
