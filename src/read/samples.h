/* A file of samples, checked and read whole. As with a trace, nothing in it is trusted, and damage ends the reading. */
#pragma once

#include "base/map.h"
#include "format/samples.h"

/* Number 0 of each kind stands for none. */
struct cs_sampled_frame {
    uint32_t caller;
    uint32_t place;    /* a text: a Python file, or a native module */
    uint32_t function; /* a text: its name, or the module's build id */
    uint16_t depth;
    bool is_native;
    bool is_long;      /* much time passed beneath it, apart from imports and Python's collector */
    uint64_t position; /* a line, or an offset */
};

/* A thread is thus from this tick until its next stretch. */
struct cs_stretch {
    uint32_t first_tick;
    uint32_t frame;
    uint32_t kibibytes; /* read or written by the time that it left the kernel */
    enum cs_state state : 8;
    bool fills_cache; /* in the kernel, it brings pages from the disk */
    bool moves_bytes; /* those, or the ones that ended a call which began here, explain its time in the kernel */
};

struct cs_sampled_thread {
    uint32_t process;
    uint32_t id;
    CS_SLICE(struct cs_stretch) stretches;
};

struct cs_sampled_process {
    uint32_t pid;
    uint32_t parent;
    uint32_t name;          /* these three are texts */
    uint32_t first_command; /* 0 where none was recorded */
    uint32_t command;
    uint32_t next_in_bucket; /* an earlier process, or 0 */
    enum cs_sight sight;
    CS_SLICE(uint32_t) threads;
    CS_SLICE(uint32_t) children;
};

struct cs_samples {
    CS_VECTOR(uint64_t) ticks_ns; /* on the trace's clock */
    CS_VECTOR(const char *) texts;
    CS_VECTOR(struct cs_sampled_frame) frames;
    CS_VECTOR(struct cs_sampled_process) processes;
    CS_VECTOR(struct cs_sampled_thread) threads;
    uint32_t *buckets; /* by the pid modulo the count of processes: the latest process, or 0 */
    bool has_native_frames;
    bool is_damaged;

    /* A script may start many thousands of processes, so none has an allocation of its own. */
    char *all_texts;
    struct cs_stretch *all_stretches;
    uint32_t *all_relatives; /* the threads and the children */
};

static inline bool cs_is_import_machinery(const char *path)
{
    return cs_starts_with(path, "<frozen importlib");
}

/* The records after the header. */
void cs_samples_read(struct cs_samples *samples, const uint8_t *bytes, size_t size);
void cs_samples_free(struct cs_samples *samples);

/* The first tick at this time or later, which may be one past the last. */
size_t cs_tick_from(const struct cs_samples *samples, uint64_t time_ns);

/* NULL before the thread's first stretch. */
const struct cs_stretch *cs_stretch_at(const struct cs_sampled_thread *thread, size_t tick);

/* Of the process's first thread. NULL too if it has none. */
const struct cs_stretch *cs_main_stretch_at(const struct cs_samples *samples, uint32_t process, size_t tick);

/* One past its last tick. */
size_t cs_stretch_end(const struct cs_samples *samples, const struct cs_sampled_thread *thread,
                      const struct cs_stretch *stretch);

struct cs_ticks {
    uint32_t first;
    uint32_t end;
};

static inline size_t cs_ticks_in_common(struct cs_ticks a, struct cs_ticks b)
{
    return MAX(MIN(a.end, b.end), MAX(a.first, b.first)) - MAX(a.first, b.first);
}

/* From the first tick at which a process was seen to the first at which all its threads had ended. */
struct cs_ticks cs_life_in_ticks(const struct cs_samples *samples, uint32_t process);

/* Where one tick's time ends and the next one's begins: halfway between them. Past the last, its time. */
uint64_t cs_time_before(const struct cs_samples *samples, size_t tick);

const char *cs_state_name(const struct cs_stretch *stretch);

static inline const char *cs_sampled_text(const struct cs_samples *samples, uint32_t text)
{
    return samples->texts.items[text];
}
