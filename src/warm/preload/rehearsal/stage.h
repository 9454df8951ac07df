/* Where the rehearsal's work runs: a stream of its own, and scratch memory from a pool of its own.
 *
 * The program may be capturing a graph meanwhile. So nothing here waits for the device or uses the default stream, and
 * the thread is in the relaxed mode of capture. */
#pragma once

#include "warm/preload/rehearsal/calls.h"

#include <stdbool.h>

/* What the thread has started. */
struct cs_started {
    void *driver;
    int device;
    void *context;
};

/* How a step ended. */
struct cs_outcome {
    const char *what; /* what was done, or the call that failed */
    int status;
};

/* Makes the context current. Returns false if the driver cannot. */
bool cs_stage_enter(const struct cs_started *started);

/* 90 for sm_90. */
uint64_t cs_stage_architecture(void);

/* NULL if there can be none. */
void *cs_stage_stream(void);

/* Adds room for a buffer to a total, which saturates. Returns the buffer's offset. */
uint64_t cs_stage_reserve(uint64_t *total_bytes, uint64_t bytes);

/* The address of so many zeroed bytes, which holds until the next call; or 0 if that is too much. */
uint64_t cs_stage_scratch(uint64_t bytes);

/* Waits for the stream. */
int cs_stage_wait(void);

/* Gives the scratch memory back to the driver. */
void cs_stage_clear(void);

/* a * b + c, which saturates. */
static inline uint64_t cs_scale_and_add(uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t result;

    return __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result) ? UINT64_MAX : result;
}
