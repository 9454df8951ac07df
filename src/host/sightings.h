/* Where in a process's book its ticks fell. */
#pragma once

#include "base/memory.h"

/* Instants in a row at which the host was sampled, which fell in one piece of host time. */
struct cs_sighting {
    uint32_t instant; /* the first */
    uint32_t ticks;
    uint32_t thread; /* whose time it is, in the timeline's threads */
    uint32_t gap;    /* equal for those in one gap */
    union {
        unsigned period; /* until the gap is booked */
        size_t entry;    /* CS_NONE among folded calls, where it may as well have fallen in a call */
    };
};

struct cs_sightings {
    CS_VECTOR(struct cs_sighting) all;
};

/* One that fell inside a call. */
struct cs_call_sighting {
    uint32_t instant;
    uint32_t thread;
    uint32_t key;
    uint32_t setup; /* as the call's entry has it */
};

struct cs_call_sightings {
    CS_VECTOR(struct cs_call_sighting) all;
};

/* In rising order. */
struct cs_instants {
    CS_SLICE(const uint64_t) ns;
};
