/* What one process did: its configurations, its set-up, its start-up and its steady state. It holds no advice. */
#pragma once

#include "model/causes.h"
#include "model/durations.h"
#include "model/sites.h"

struct cs_interval {
    uint64_t start_ns;
    uint64_t end_ns;
};

/* A piece of work in one context, or a set-up call that stands for itself. */
struct cs_config {
    const struct cs_key *key; /* of its first run, or else of the first call made for it */
    char *description;
    uint64_t context;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t first_ns;
    uint64_t device_ns; /* with --gpu-time, for a kernel */
    struct cs_durations warm;
    struct cs_causes penalty; /* all set-up for it that did not merely repeat */
    bool is_work;
};

enum cs_recurrence { CS_ONCE, CS_NEW_SHAPE, CS_RECOMPILED, CS_REBUILT, CS_REBUILT_PER_THREAD, CS_RECURRENCE_COUNT };

struct cs_loaded {
    uint32_t subject;
    uint64_t ns;
    bool estimated;
};

/* One stretch of set-up, on one thread, for one configuration. */
struct cs_setup {
    size_t config;
    size_t thread;
    const struct cs_key *key; /* of its costliest call that has a stack */
    uint64_t key_ns;
    const struct cs_key *python_key; /* if it has no Python stack: the process's latest call that had one */
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t warm_work;   /* the process's warm launches and library calls before it */
    uint64_t lead_ns;     /* host time since the last work, if a module made at run time is loaded */
    uint64_t teardown_ns; /* destroying what it builds again */
    struct cs_causes causes;
    CS_VECTOR(struct cs_loaded) loaded;
    bool repeats;     /* what it builds was built and used before */
    bool new_code;    /* it compiles, or loads a module never seen before that no library holds */
    bool from_text;   /* a module is PTX text */
    bool is_trial;    /* runs are being timed against each other */
    bool behind_work; /* earlier work was queued, and a load may have waited for it */
    enum cs_recurrence recurrence;
};

/* Configurations that differ only in the size of their data. */
struct cs_family {
    CS_VECTOR(size_t) configs; /* in order of arrival */
    char *variation;           /* which dimensions vary, and over what range */
};

struct cs_api_total {
    uint64_t calls;
    uint64_t failed;
    uint64_t total_ns;
};

/* One key's calls. Nested copies count under the key of the copy, and are placed by their outermost call. */
struct cs_cell {
    struct cs_summary all;
    struct cs_summary steady;
    const struct cs_key *outer;
};

/* The steady state's calls in one window, over all keys. */
struct cs_window {
    struct cs_summary work;
    struct cs_summary waits; /* waits, and polls that found the GPU busy */
    struct cs_summary all;
    uint64_t graph_launches;
    uint64_t feeding_ns; /* in launches, small copies and cheap calls, and the short gaps before any call */
    uint64_t overhead_ns;
    uint64_t device_busy_ns;
};

struct cs_startup {
    uint64_t first_call_ns;
    uint64_t context_ns; /* when the first context was ready */
    uint64_t end_ns;
    struct cs_causes causes;
    uint64_t upload_ns;
    uint64_t host_ns;
    uint64_t overhead_ns; /* the recorder's own, which is in none of the above */
};

/* What the device itself reported. */
struct cs_device_time {
    bool known;
    bool covers_steady;
    uint64_t kernels;
    uint64_t kernel_ns;
    uint64_t copy_ns[CS_HOST_TO_HOST + 1];
    uint64_t steady_busy_ns;
};

struct cs_unfinished {
    const char *api;
    uint32_t thread;
    uint64_t start_ns;
};

struct cs_model {
    struct cs_trace *trace;
    struct cs_sites sites;
    enum cs_framework framework;
    struct cs_interval within;
    CS_VECTOR(struct cs_config) configs;
    CS_VECTOR(struct cs_setup) setups; /* by their starts */
    CS_VECTOR(struct cs_family) families;
    CS_VECTOR(struct cs_thread_life) threads;
    CS_VECTOR(struct cs_unfinished) unfinished;
    struct cs_api_total *apis; /* by id */
    struct cs_cell *cells;     /* by key */
    struct cs_window *windows; /* CS_MAX_WINDOWS of them */
    struct cs_startup startup;
    struct cs_device_time device;
    uint64_t end_ns;
    uint64_t last_work_ns; /* the end of the last work, or of the wait for it */
    uint64_t steady_ns;    /* from the end of the start-up to there, without the recorder's own time */
    uint64_t overhead_ns;
    uint64_t warm_mark_ns; /* 0 if the program set no mark */
    uint64_t work;         /* launches and library calls that ran */
    uint64_t warm_work;
    uint64_t folded_from_ns; /* from here on only cold calls are single; UINT64_MAX if the trace never filled */
    uint64_t folded_calls;
    uint64_t folded_builds;   /* plans, handles and modules made after even the reserve for cold calls was used up... */
    uint64_t folded_setup_ns; /* ...and their time */
    uint64_t unplaced_calls;  /* counted only by their API */
    const struct cs_key *failed_start; /* the first call that could not start CUDA */
};

/* Only what began within the interval is counted, though first uses are always judged against the whole run. */
void cs_model_build(struct cs_model *model, struct cs_trace *trace, struct cs_symbols *symbols,
                    struct cs_interval within);
void cs_model_free(struct cs_model *model);

static inline const struct cs_key *cs_key_of_cell(const struct cs_model *model, const struct cs_cell *cell)
{
    return &model->trace->keys.items[cell - model->cells];
}

#define CS_EACH_CELL(cell, model) \
    for (const struct cs_cell *(cell) = (model)->cells; (cell) < (model)->cells + (model)->trace->keys.count; (cell)++)

static inline bool cs_key_ran(const struct cs_key *key)
{
    return !key->status && !(key->flags & CS_KEY_CAPTURED);
}

static inline const char *cs_api_name(const struct cs_model *model, const struct cs_key *key)
{
    return cs_trace_api(model->trace, key->api)->name;
}

static inline const char *cs_api_library(const struct cs_model *model, const struct cs_key *key)
{
    return cs_trace_api(model->trace, key->api)->detail;
}

static inline uint64_t cs_wall_ns(const struct cs_model *model)
{
    return cs_excess(model->end_ns, model->trace->header.start_ns + model->overhead_ns);
}

static inline uint64_t cs_startup_ns(const struct cs_model *model)
{
    return cs_excess(model->startup.end_ns, model->trace->header.start_ns + model->startup.overhead_ns);
}

static inline bool cs_is_within(const struct cs_model *model, uint64_t time_ns)
{
    return time_ns >= model->within.start_ns && time_ns < model->within.end_ns;
}

/* The key that says where a set-up happened. */
static inline const struct cs_key *cs_setup_key(const struct cs_model *model, const struct cs_setup *setup)
{
    return setup->key ? setup->key : model->configs.items[setup->config].key;
}
