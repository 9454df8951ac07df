/* One process's trace file, checked and indexed. Nothing in a file is trusted: every id that the accessors are given
 * is safe, all text is printable, and damage ends the reading of a lane, not of the file. */
#pragma once

#include "base/memory.h"
#include "format/summary.h"
#include "read/record.h"
#include "read/regions.h"

/* Longer than any call, and short enough that sums cannot wrap: 18 years. */
#define CS_MAX_TIME_NS (1ULL << 59)

struct cs_named {
    char *name;
    const char *detail; /* a module's build id */
};

struct cs_api_row {
    char *name;
    const char *library;
    unsigned traits; /* of enum cs_api_trait */
    unsigned role;   /* of its first key */
};

struct cs_subject {
    char *name;              /* for a problem, its fields in words */
    struct cs_record fields; /* empty unless it is a problem */
};

struct cs_context {
    uint64_t handle;
    uint32_t device;
};

/* A summary as format 2 has it, whatever the file's version. */
struct cs_folded {
    const struct cs_key *key;
    const struct cs_key *follows; /* these two may be NULL */
    const struct cs_key *outer;
    uint32_t lane; /* as its chunk has it */
    uint32_t window;
    uint32_t situation;
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t bytes;
    uint64_t gap_ns;
    uint64_t pauses;
    uint64_t pause_ns;
    uint64_t faults;
    const uint8_t *histogram; /* read it with cs_folded_count() */
};

struct cs_frame {
    uint32_t place;    /* a Python file's string, or a native module */
    uint32_t function; /* a string; Python only */
    uint64_t position; /* a line, or an offset */
};

struct cs_stack {
    struct cs_frame *frames;
    unsigned count;
};

struct cs_load {
    char *path;
    uint64_t start_ns;
    uint64_t duration_ns;
    bool estimated;
};

/* A chunk as it was when the file was opened; its program may still be writing. */
struct cs_chunk_view {
    struct cs_chunk header;
    const uint8_t *records;
    size_t order;
    bool cut;
};

struct cs_thread_start {
    uint32_t id; /* 0 if there is none */
    uint64_t time_ns;
    const char *name;
};

struct cs_lane_view {
    const struct cs_chunk_view *chunks;
    size_t count;
    struct cs_thread_start thread; /* that holds it as it begins, in a narrowed trace */
};

/* What is known of the time outside a trace that has been narrowed: see narrow.h. */
struct cs_narrowing {
    uint32_t earlier_keys;
    struct cs_map earlier_work;
    bool cuts_summaries;
};

struct cs_trace {
    char *path;
    const uint8_t *bytes;
    size_t size;
    bool mapped;
    struct cs_file_header header;
    char *run_id;
    char *damage; /* the first thing found wrong, or NULL */
    CS_VECTOR(char *) strings;
    CS_VECTOR(struct cs_subject) subjects;
    CS_VECTOR(struct cs_api_row) apis;
    CS_VECTOR(struct cs_named) modules;
    CS_VECTOR(struct cs_named) facts; /* here name is the value, and detail the fact's name */
    CS_VECTOR(struct cs_stack) python_stacks;
    CS_VECTOR(struct cs_stack) native_stacks;
    CS_VECTOR(struct cs_key) keys;
    CS_VECTOR(struct cs_load) loads;
    CS_VECTOR(struct cs_context) contexts;
    CS_VECTOR(struct cs_folded) folded;     /* by window and lane; nested calls directly after their outermost ones */
    CS_VECTOR(struct cs_chunk_view) chunks; /* by kind, then lane, then order */
    CS_VECTOR(struct cs_lane_view) lanes;
    uint64_t device_origin_ns; /* what the device's records count from */
    struct cs_regions regions;
    const struct cs_intervals *region; /* the one that is being reported on, or NULL */
    struct cs_narrowing narrowing;
};

/* On failure, error receives a message that names the cause. */
int cs_trace_open(struct cs_trace *trace, const char *path, char **error);
int cs_trace_open_memory(struct cs_trace *trace, const char *name, const uint8_t *bytes, size_t size, char **error);
int cs_trace_read_header(const char *path, struct cs_file_header *header, char **error);
void cs_trace_close(struct cs_trace *trace);

void cs_trace_note_damage(struct cs_trace *trace, const char *what);

/* Gives back the memory of a chunk that has been read. It can be read again. */
void cs_trace_release(const struct cs_trace *trace, const struct cs_chunk_view *chunk);

/* For the reader's own files. */
void cs_read_definitions(struct cs_trace *trace, const struct cs_chunk_view *chunk);
void cs_read_summaries(struct cs_trace *trace);

/* NULL if the trace has no such fact. */
const char *cs_trace_fact(const struct cs_trace *trace, const char *name);

/* Whether the process is one of several ranks. */
bool cs_has_other_ranks(const struct cs_trace *trace);

/* Id 0 of each kind is the empty one, which also stands for any id that is not defined. */
#define CS_DEFINED(vector, id) (&(vector).items[(id) < (vector).count ? (id) : 0])

static inline const char *cs_trace_string(const struct cs_trace *trace, uint64_t id)
{
    return *CS_DEFINED(trace->strings, id);
}

static inline const char *cs_trace_subject(const struct cs_trace *trace, uint64_t id)
{
    return CS_DEFINED(trace->subjects, id)->name;
}

static inline const struct cs_api_row *cs_trace_api(const struct cs_trace *trace, uint64_t id)
{
    return CS_DEFINED(trace->apis, id);
}

static inline uint32_t cs_key_id(const struct cs_trace *trace, const struct cs_key *key)
{
    return key ? (uint32_t)(key - trace->keys.items) : 0;
}

static inline bool cs_api_has(const struct cs_trace *trace, const struct cs_key *key, enum cs_api_trait trait)
{
    return cs_trace_api(trace, key->api)->traits & trait;
}

static inline bool cs_trace_fact_is(const struct cs_trace *trace, const char *name, const char *value)
{
    const char *fact = cs_trace_fact(trace, name);

    return fact && !strcmp(fact, value);
}

static inline bool cs_has_calls(const struct cs_trace *trace)
{
    return trace->keys.count > 1;
}

/* Whether the folded calls' counts and times are estimates. */
static inline bool cs_is_light(const struct cs_trace *trace)
{
    return trace->header.version > 1 && trace->header.needs & CS_NEEDS_WEIGHTS;
}

/* How many of the calls fell in this bucket of durations. */
static inline uint32_t cs_folded_count(const struct cs_folded *calls, unsigned bucket)
{
    uint32_t count;

    memcpy(&count, calls->histogram + bucket * sizeof count, sizeof count);
    return count;
}

const char *cs_role_name(unsigned role);
const char *cs_direction_name(enum cs_direction direction);
const char *cs_memory_name(enum cs_memory memory);
