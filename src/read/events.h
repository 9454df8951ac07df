/* Streams what happened, from a checked trace. */
#pragma once

#include "read/record.h"
#include "read/trace.h"

/* Longer than any call, and short enough that sums cannot wrap: 18 years. */
#define CS_MAX_TIME_NS (1ULL << 59)

enum cs_event_kind { CS_EVENT_CALL, CS_EVENT_NESTED, CS_EVENT_USAGE, CS_EVENT_THREAD_START, CS_EVENT_THREAD_EXIT };

/* Nested calls and usage come before the outermost call that they belong to. */
struct cs_event {
    enum cs_event_kind kind;
    uint32_t key_id;
    struct cs_timed_call call; /* of a thread's start or exit, only start_ns */
    uint64_t hash;
    unsigned depth;
    uint64_t cpu_ns;
    uint64_t major_faults;
    uint64_t read_bytes;
    const char *thread_name;
};

/* A position in a lane. A copy reads ahead without disturbing the original. */
struct cs_cursor {
    struct cs_trace *trace;
    const struct cs_lane_view *lane;
    size_t next_chunk;
    struct cs_record records;
    uint64_t last_end_ns;
    uint32_t thread;
};

struct cs_cursor cs_cursor_start(struct cs_trace *trace, const struct cs_lane_view *lane);
bool cs_cursor_next(struct cs_cursor *cursor, struct cs_event *event);

/* The header that names the lane's call in progress, or NULL if none was. */
const struct cs_chunk *cs_lane_unfinished(const struct cs_lane_view *lane);

struct cs_device_event {
    enum cs_device_activity activity;
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t bytes;
    uint32_t subject;
    enum cs_direction direction;
};

/* Each visits the records of its kind in the whole file. A summary's key is a defined one. */
void cs_each_summary(struct cs_trace *trace, void (*visit)(const struct cs_summary *, void *), void *data);
void cs_each_total(const struct cs_trace *trace, void (*visit)(uint32_t api, const struct cs_total *, void *),
                   void *data);
void cs_each_device_event(struct cs_trace *trace, void (*visit)(const struct cs_device_event *, void *), void *data);
