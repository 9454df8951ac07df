/* How rules choose time from the process book, and claim it. Each nanosecond can be claimed once. */
#pragma once

#include "rules/diagnosis.h"

/* How much of an entry a rule wants. It gets no more than is left. */
typedef uint64_t cs_measure_fn(const struct cs_model *model, const struct cs_entry *entry, const void *data);

#define CS_ALL_OF_IT UINT64_MAX

struct cs_query {
    cs_measure_fn *measure;
    const void *data;
    uint64_t least_count; /* lines with fewer calls or gaps are left out */
    enum { CS_UNCLAIMED, CS_ALSO_CLAIMED } sees;
    enum {
        CS_ANY_STATE,
        CS_NOT_BUSY,
        CS_NOT_AWAITED, /* a launch or the host may wait unseen, so only their time behind an idle GPU counts */
        CS_ONLY_IDLE,
    } gpu;
    bool at_wait;     /* host time is placed at the wait before it */
    bool by_activity; /* host time is placed where its thread stood, and each activity there is a line */
    bool by_serving;  /* a server's start and its requests are different lines */
    bool with_waits;  /* for the outside or for other ranks, which are otherwise no cost */
    bool by_module;   /* offsets inside a library mean nothing to its user, so each library is one line */
};

struct cs_lines {
    CS_VECTOR(struct cs_tally) all; /* costliest first */
};

struct cs_lines cs_tally_lines(const struct cs_diagnosis *diagnosis, const struct cs_query *query);
void cs_lines_free(struct cs_lines *lines);

/* Takes the lines of one activity that have not been claimed, and joins them. */
struct cs_tally cs_join_activity(struct cs_lines *lines, enum cs_activity activity);

/* The lines together. */
struct cs_tally cs_tally(const struct cs_diagnosis *diagnosis, const struct cs_query *query);

/* Moves the second into the first, whose key and lines stay unless it has none. */
void cs_tally_join(struct cs_tally *sum, struct cs_tally *more);
void cs_tally_free(struct cs_tally *tally);

/* Whether this is a large cost for one line. */
bool cs_is_large(const struct cs_model *model, uint64_t ns);

/* Whether a saving is this share of the loop, or else the costliest line's part of it is large. */
bool cs_matters(const struct cs_model *model, const struct cs_tally *tally, uint64_t saving_ns, double share);

/* Adds a finding that claims the tally, and leaves that empty. The address holds until the next is added. */
struct cs_finding *cs_claim(struct cs_diagnosis *diagnosis, enum cs_kind kind, struct cs_tally *tally,
                            uint64_t saving_ns);

/* The same for the finding's second claim, which must be of other entries. */
void cs_claim_beside(struct cs_diagnosis *diagnosis, struct cs_finding *finding, struct cs_tally *tally);

/* Whether some of its time has been claimed since it was made. */
bool cs_was_claimed(const struct cs_diagnosis *diagnosis, const struct cs_tally *tally);

/* For one rule's two fixes of the same seconds: a second finding, whose tally was made before the last one claimed. */
struct cs_finding *cs_claim_alternative(struct cs_diagnosis *diagnosis, enum cs_kind kind, struct cs_tally *tally,
                                        uint64_t saving_ns);
