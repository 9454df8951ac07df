/* The thread book: each call's time, divided among accounts, and the exact totals for each key. */
#pragma once

#include "scan/accounts.h"
#include "scan/causes.h"
#include "scan/survey.h"

/* One call, or folded ones taken together. */
struct cs_calls {
    const struct cs_key *key;
    struct cs_interval when;
    uint64_t count;
    uint64_t total_ns;
    uint64_t bytes;
    struct cs_breakdown nested;
    struct cs_meeting meeting; /* the time and the amount of its copy are those of as many copies */
    bool finds_work;           /* on the queue, with no wait since */
};

/* These sum to the calls' time. */
struct cs_split {
    uint64_t wait_ns;       /* for the GPU's earlier work */
    uint64_t copy_ns;       /* the part of a wait that is the copy before it */
    uint64_t allocation_ns; /* by a library, inside the calls */
    uint64_t recorder_ns;
    uint64_t own_ns; /* under cs_account_of() */
};

#define CS_ANY_ROUNDS ((struct cs_interval){0, CS_ANY_WORK})

/* One key's calls, summed over all threads. */
struct cs_cell {
    uint64_t calls;
    uint64_t total_ns;
    uint64_t bytes;
    struct cs_interval when;
    uint64_t own_ns;            /* for copies: their own time, in the calls and in the waits that followed... */
    uint64_t waiting_ns;        /* ...the rest of both... */
    struct cs_mean timed;       /* ...those that had nothing to wait for, and whose end was seen... */
    uint64_t after_work;        /* ...and those with work since their thread's previous copy */
    struct cs_interval rounds;  /* that its copies lie in. Work begins a new round, so this is no time */
    uint64_t nested_calls;      /* copies that a library made... */
    const struct cs_key *outer; /* ...and the call that the first lay in */
    bool churns;                /* allocations or frees of memory that a loop takes and gives back */
};

struct cs_split cs_split_calls(const struct cs_survey *survey, const struct cs_calls *calls);

/* Takes out time that a label accounts for. */
void cs_split_trim(struct cs_split *split, uint64_t labelled_ns);

/* cells is indexed by key. */
void cs_count_calls(const struct cs_trace *trace, struct cs_cell *cells, const struct cs_calls *calls,
                    const struct cs_split *split);

/* Copies that a library makes for its caller count as transfers, and as nothing else. */
void cs_count_nested_copies(struct cs_cell *cell, const struct cs_key *outer, struct cs_mean copies);
