/* A process's outermost calls in the order in which they began, whatever their thread. */
#pragma once

#include "read/events.h"

struct cs_thread_life {
    uint32_t id;
    const char *name;
    uint64_t start_ns;
    uint64_t exit_ns; /* 0 if it lived to the end */
};

struct cs_step {
    struct cs_event event;
    struct cs_event usage;             /* all zero if the call read no disk */
    CS_VECTOR(struct cs_event) nested; /* in the order in which they ended */
    size_t lane;
    size_t thread;           /* in the timeline's threads */
    struct cs_cursor cursor; /* just after this call */
};

struct cs_timeline {
    struct cs_step *steps; /* the next one of each lane */
    size_t lane_count;
    struct cs_step **heap;
    size_t heap_count;
    bool started;
    CS_VECTOR(struct cs_thread_life) threads;
};

void cs_timeline_start(struct cs_timeline *timeline, struct cs_trace *trace);

/* NULL at the end. The step holds until the next call. */
const struct cs_step *cs_timeline_next(struct cs_timeline *timeline);

void cs_timeline_free(struct cs_timeline *timeline);

static inline uint64_t cs_end_of(const struct cs_timed_call *call)
{
    return call->start_ns + call->duration_ns;
}
