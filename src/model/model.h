/* What one process did: its set-up, and the books of its time. It holds no diagnosis. */
#pragma once

#include "ledger/ledger.h"
#include "model/device.h"
#include "model/requests.h"
#include "setup/groups.h"

struct cs_unfinished {
    const char *api;
    uint32_t thread;
    uint64_t start_ns;
};

/* How far a process got. */
enum cs_gpu_use { CS_LEFT_CUDA_ALONE, CS_CALLED_CUDA, CS_MAY_HAVE_WORKED };

struct cs_model {
    struct cs_trace *trace;
    struct cs_sites sites;
    const struct cs_framework *framework;
    struct cs_setup setup;
    struct cs_groups groups;
    struct cs_survey survey;
    struct cs_ledger ledger;
    struct cs_host host;
    struct cs_device_time device;
    struct cs_requests requests;
    CS_VECTOR(struct cs_unfinished) unfinished;
    uint64_t context_ns;   /* when the first context was ready, or 0 */
    uint64_t warm_mark_ns; /* 0 if the program set no mark */
    uint64_t serving_ns;   /* when the run first waited for a request, or UINT64_MAX */
    enum cs_gpu_use use;
    bool is_under_warm;
    bool shares_gpu;                   /* another program kept it busy while this one worked */
    const struct cs_key *failed_start; /* the first call that could not start CUDA */

    /* Sums over the process book, without the recorder's time. */
    uint64_t booked_ns;
    uint64_t phase_ns[CS_PHASE_COUNT];
    uint64_t worked_ns; /* without the waiting for the outside, so that a server is judged by its busy stretches */
    uint64_t loop_ns;   /* of that: the steady state, and whatever repeats outside it */
    uint64_t cold_ns;
};

/* Only what lies within the scope is counted, though first uses are always judged against the whole run. */
void cs_model_build(struct cs_model *model, struct cs_trace *trace, struct cs_sampled sampled,
                    struct cs_symbols *symbols, const struct cs_scope *scope);
void cs_model_free(struct cs_model *model);

static inline bool cs_is_helper(const struct cs_model *model)
{
    return model->host.sampled.is_helper;
}

/* A helper that starts nothing which uses CUDA. It is neither a launcher nor a server's front. */
static inline bool cs_is_side_job(const struct cs_model *model)
{
    return cs_is_helper(model) && !model->host.sampled.leads_to_cuda;
}

static inline const struct cs_key *cs_key_of(const struct cs_model *model, const struct cs_entry *entry)
{
    return &model->trace->keys.items[entry->heading.key];
}

static inline const struct cs_cell *cs_cell_of(const struct cs_model *model, const struct cs_key *key)
{
    return &model->ledger.cells[key - model->trace->keys.items];
}

/* The empty group if the entry has no label. */
static inline const struct cs_group *cs_group_of(const struct cs_model *model, const struct cs_entry *entry)
{
    return &model->groups.all.items[entry->heading.setup];
}

static inline const struct cs_config *cs_config_at(const struct cs_model *model, size_t config)
{
    return &model->setup.configs.items[config];
}

static inline bool cs_connects_ranks(const struct cs_model *model, const struct cs_entry *entry)
{
    return entry->heading.setup && entry->heading.account == CS_ACCOUNT_SETUP &&
           cs_api_has(model->trace, cs_config_at(model, cs_group_of(model, entry)->config)->key, CS_API_RANKS);
}

static inline const char *cs_api_name(const struct cs_model *model, const struct cs_key *key)
{
    return cs_trace_api(model->trace, key->api)->name;
}

static inline const char *cs_api_library(const struct cs_model *model, const struct cs_key *key)
{
    return cs_trace_api(model->trace, key->api)->library;
}

/* The whole life, whatever part of it is booked. */
static inline uint64_t cs_wall_ns(const struct cs_model *model)
{
    return model->ledger.life.end_ns - model->ledger.life.start_ns - model->ledger.recorder_ns;
}
