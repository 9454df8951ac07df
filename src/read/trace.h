/* One process's trace file, checked and indexed. Nothing in a file is trusted: every id that the accessors are given
 * is safe, all text is printable, and damage ends the reading of a lane, not of the file. */
#pragma once

#include "base/memory.h"
#include "format/summary.h"

struct cs_named {
    char *name;
    const char *detail; /* an API's library, a module's build id */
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

struct cs_lane_view {
    const struct cs_chunk_view *chunks;
    size_t count;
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
    CS_VECTOR(char *) subjects;
    CS_VECTOR(struct cs_named) apis;
    CS_VECTOR(struct cs_named) modules;
    CS_VECTOR(struct cs_named) facts; /* here name is the value, and detail the fact's name */
    CS_VECTOR(struct cs_stack) python_stacks;
    CS_VECTOR(struct cs_stack) native_stacks;
    CS_VECTOR(struct cs_key) keys;
    CS_VECTOR(struct cs_load) loads;
    CS_VECTOR(struct cs_chunk_view) chunks; /* by kind, then lane, then order */
    CS_VECTOR(struct cs_lane_view) lanes;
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

/* NULL if the trace has no such fact. */
const char *cs_trace_fact(const struct cs_trace *trace, const char *name);

/* Id 0 of each kind is the empty one, which also stands for any id that is not defined. */
#define CS_DEFINED(vector, id) (&(vector).items[(id) < (vector).count ? (id) : 0])

static inline const char *cs_trace_string(const struct cs_trace *trace, uint64_t id)
{
    return *CS_DEFINED(trace->strings, id);
}

static inline const char *cs_trace_subject(const struct cs_trace *trace, uint64_t id)
{
    return *CS_DEFINED(trace->subjects, id);
}

static inline const struct cs_named *cs_trace_api(const struct cs_trace *trace, uint64_t id)
{
    return CS_DEFINED(trace->apis, id);
}

const char *cs_role_name(unsigned role);
const char *cs_direction_name(enum cs_direction direction);
const char *cs_memory_name(enum cs_memory memory);
