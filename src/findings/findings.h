/* The rules: a model in, findings and notes out. Each kind has a file of its own, and nothing here prints. */
#pragma once

#include "model/model.h"
#include "model/transfers.h"

/* Each rule's function is cs_find_NAME. They run in this order, and a later one may look at what earlier ones found. */
#define CS_KINDS(X)                                                 \
    X(SHAPE_CHURN, shape_churn, "shape-churn")                      \
    X(RECOMPILE, recompile, "recompile")                            \
    X(REPEATED_SETUP, repeated_setup, "repeated-setup")             \
    X(PER_THREAD_SETUP, per_thread_setup, "per-thread-setup")       \
    X(PTX_JIT, ptx_jit, "ptx-jit")                                  \
    X(COLD_START, cold_start, "cold-start")                         \
    X(REPEATED_UPLOAD, repeated_upload, "repeated-upload")          \
    X(ROUND_TRIP, round_trip, "round-trip")                         \
    X(PAGEABLE_TRANSFERS, pageable_transfers, "pageable-transfers") \
    X(ALLOCATION_CHURN, allocation_churn, "allocation-churn")       \
    X(SLOW_QUERY, slow_query, "slow-query")                         \
    X(SYNC_STALL, sync_stall, "sync-stall")                         \
    X(LAUNCH_BOUND, launch_bound, "launch-bound")                   \
    X(TINY_TRANSFERS, tiny_transfers, "tiny-transfers")             \
    X(HOST_BOUND, host_bound, "host-bound")                         \
    X(NO_GPU_WORK, no_gpu_work, "no-gpu-work")

#define CS_DECLARE(constant, function, name) CS_##constant,
enum cs_kind { CS_KINDS(CS_DECLARE) CS_KIND_COUNT };
#undef CS_DECLARE

struct cs_finding {
    enum cs_kind kind;
    const char *topic;        /* tells apart findings of one kind on one line */
    const struct cs_key *key; /* where it happens, or NULL */
    char *title;
    char *evidence;
    char *fix;
    char *timing; /* what a timer around the line would really measure, or NULL */
    uint64_t cost_ns;
    uint64_t saving_ns;
    struct cs_causes causes;
    CS_VECTOR(size_t) configs;
    CS_VECTOR(struct cs_loaded) loaded;
};

/* Worth knowing, but no time to be won. */
struct cs_note {
    const char *topic;
    const struct cs_key *key;
    char *text;
};

struct cs_findings {
    struct cs_model *model;
    struct cs_bus bus;
    CS_VECTOR(struct cs_finding) list;
    CS_VECTOR(struct cs_note) notes;
};

void cs_findings_make(struct cs_findings *findings, struct cs_model *model);
void cs_findings_free(struct cs_findings *findings);

const char *cs_kind_name(enum cs_kind kind);

/* CS_KIND_COUNT if there is none of that name. */
enum cs_kind cs_kind_named(const char *name);

/* Whether findings of these two kinds, in one process, claim some of the same seconds. */
bool cs_kinds_overlap(enum cs_kind a, enum cs_kind b);

/* The kind that would report set-up which recurs in this way. */
enum cs_kind cs_kind_of_recurrence(enum cs_recurrence recurrence);
