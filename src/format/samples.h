/* The file of samples: all that the sampler and its reader share. docs/trace-format.md is the specification.
 * Every number here is on disk, so none may change; add new ones at the end. */
#pragma once

#include "format/format.h"

#define CS_SAMPLES_MAGIC "COLDSAMP"
#define CS_SAMPLES_VERSION 1
#define CS_SAMPLES_SUFFIX ".samples"
#define CS_HOST_BYTES 72

#define CS_DEFAULT_SAMPLE_RATE 100
#define CS_MOST_SAMPLE_RATE 1000

/* A deeper stack loses frames from its middle. */
#define CS_MAX_SAMPLED_FRAMES 512U

struct cs_samples_header {
    char magic[8];
    uint32_t version;
    uint32_t header_bytes;
    char run_id[CS_RUN_ID_BYTES];
    char host[CS_HOST_BYTES];
};

/* Each record is a tag, a length and its fields. Texts, frames, processes and threads are numbered from 1. */
enum cs_sample_tag {
    CS_SAMPLES_TEXT = 1,
    CS_SAMPLES_FRAME,
    CS_SAMPLES_PROCESS,
    CS_SAMPLES_PROGRAM,
    CS_SAMPLES_THREAD,
    CS_SAMPLES_TICK,
    CS_SAMPLES_CHANGE,
    CS_SAMPLES_BYTES,
    CS_SAMPLES_COMMAND,
};

/* What could be seen of a process. */
enum cs_sight {
    CS_SIGHT_NATIVE, /* it has no Python */
    CS_SIGHT_PYTHON,
    CS_SIGHT_UNKNOWN_PYTHON,
    CS_SIGHT_DENIED,
    CS_SIGHT_COUNT,
};

enum cs_state {
    CS_ENDED,
    CS_UNSEEN, /* the sampler was not allowed to look */
    CS_TORN,   /* its stack changed during each attempt to read it */
    CS_RUNNING,
    CS_COLLECTING, /* running while Python's collector does */
    CS_IN_KERNEL,  /* running, mostly there */
    CS_ON_DISK,
    CS_BLOCKED, /* on what, the system does not say */
    CS_ASLEEP,
    CS_ON_LOCK,
    CS_ON_TIMED_LOCK,
    CS_ON_CHILD,
    CS_ON_PIPE,
    CS_ON_SOCKET,
    CS_ON_TERMINAL,
    CS_ON_EVENTS,      /* whichever of several descriptors is ready first, or a signal */
    CS_LISTENING,      /* for a connection, alone or among other events */
    CS_ON_CONNECTIONS, /* for events of which some are on TCP connections, and none on a socket that listens */
    CS_FILLING_CACHE,  /* only on disk: CS_IN_KERNEL, where the thread has just asked the disk for bytes */
    CS_STATE_COUNT,
};

static inline bool cs_state_runs(enum cs_state state)
{
    return state == CS_RUNNING || state == CS_COLLECTING || state == CS_IN_KERNEL;
}

/* Where the system does not say what a thread is blocked on, that may be a lock too. */
static inline bool cs_state_may_be_on_lock(enum cs_state state)
{
    return state == CS_ON_LOCK || state == CS_ON_TIMED_LOCK || state == CS_BLOCKED;
}

/* A stack is torn only by a thread that runs. */
static inline bool cs_state_is_busy(enum cs_state state)
{
    return cs_state_runs(state) || state == CS_ON_DISK || state == CS_TORN;
}
