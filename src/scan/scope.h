/* Which part of a process's life is booked, and what each stretch of it means to the run. */
#pragma once

#include "scan/accounts.h"
#include "timeline/timeline.h"

enum cs_standing {
    CS_ON_PATH,     /* the run was waiting for this process */
    CS_BESIDE_PATH, /* for its helper or a teammate, so that what it saves counts all the same */
    CS_OFF_PATH,
};

struct cs_standing_until {
    uint64_t end_ns;
    enum cs_standing standing;
};

struct cs_scope {
    struct cs_interval within;
    const struct cs_intervals *parts;              /* of that, only these; or NULL for all of it */
    CS_VECTOR(struct cs_standing_until) standings; /* in order; after the last, the process is on the path */
    uint64_t serving_ns;                           /* when the run first waited for a request, or UINT64_MAX */
    bool is_under_warm;                            /* for a process with no trace to say so */

    /* A process that gave the GPU no work has no phases of its own, and takes the run's. */
    bool has_run_phases;
    uint64_t run_phase_ends_ns[CS_EXIT];
};

#define CS_WHOLE_LIFE ((struct cs_scope){.within = {0, UINT64_MAX}, .serving_ns = UINT64_MAX})

/* A phase, a standing and whether the run is serving, as one small number. Time is booked apart for each. */
#define CS_PERIODS 32U

static inline unsigned cs_period(enum cs_phase phase, enum cs_standing standing, bool is_serving)
{
    return phase | standing << 2 | (unsigned)is_serving << 4;
}
