/* The kinds of finding. */
#pragma once

#include "setup/setup.h"

/* Each rule's function is cs_find_NAME. They run in this order, and each can claim only what earlier ones left. A
 * kind marked TOO has no rule of its own: launch-bound's finds tiny-transfers, and no-gpu-work is the whole run's. */
#define CS_RULES(X, TOO)                                            \
    X(SHAPE_CHURN, shape_churn, "shape-churn")                      \
    X(RECOMPILE, recompile, "recompile")                            \
    X(REPEATED_SETUP, repeated_setup, "repeated-setup")             \
    X(PER_THREAD_SETUP, per_thread_setup, "per-thread-setup")       \
    X(PTX_JIT, ptx_jit, "ptx-jit")                                  \
    X(MANAGED_MIGRATION, managed_migration, "managed-migration")    \
    X(REPEATED_UPLOAD, repeated_upload, "repeated-upload")          \
    X(ROUND_TRIP, round_trip, "round-trip")                         \
    X(PAGEABLE_TRANSFERS, pageable_transfers, "pageable-transfers") \
    X(ALLOCATION_CHURN, allocation_churn, "allocation-churn")       \
    X(SLOW_QUERY, slow_query, "slow-query")                         \
    X(SYNC_STALL, sync_stall, "sync-stall")                         \
    X(LAUNCH_BOUND, launch_bound, "launch-bound")                   \
    TOO(TINY_TRANSFERS, tiny_transfers, "tiny-transfers")           \
    X(HOST_BOUND, host_bound, "host-bound")                         \
    X(COMMUNICATION, communication, "communication")                \
    X(COLD_START, cold_start, "cold-start")                         \
    X(UNEXPLAINED, unexplained, "unexplained")                      \
    TOO(NO_GPU_WORK, no_gpu_work, "no-gpu-work")
#define CS_KINDS(X) CS_RULES(X, X)

#define CS_DECLARE(constant, function, name) CS_##constant,
enum cs_kind { CS_KINDS(CS_DECLARE) CS_KIND_COUNT };
#undef CS_DECLARE

/* Tells apart findings of one kind. */
enum cs_topic {
    CS_NO_TOPIC,
    CS_TOPIC_CUDA,        /* cold starts: the driver and a context */
    CS_TOPIC_BEFORE_CUDA, /* the host's time until the first call */
    CS_TOPIC_HOST,
    CS_TOPIC_UPLOAD,
    CS_TOPIC_ALLOCATION,
    CS_TOPIC_RANKS,     /* connecting them */
    CS_TOPIC_UNTOUCHED, /* why nothing ran, from the least telling reason to the most */
    CS_TOPIC_IDLE,
    CS_TOPIC_FAILED,
    CS_TOPIC_END, /* the host's time after the last work */
    CS_TOPIC_COUNT,
};

const char *cs_kind_name(enum cs_kind kind);

/* CS_KIND_COUNT if there is none of that name. */
enum cs_kind cs_kind_named(const char *name);

/* Empty for CS_NO_TOPIC. */
const char *cs_topic_name(enum cs_topic topic);

/* The kind that would report set-up which recurs in this way. */
enum cs_kind cs_kind_of_recurrence(enum cs_recurrence recurrence);

/* What those who merge, compare and judge findings must know of a kind. */
enum cs_kind_trait {
    CS_OF_WARM_CALLS = 1,     /* it is found in those and the gaps between them, rather than in set-up */
    CS_OF_GPU_WAITS = 2,      /* its cost is in calls that wait for the GPU, which another program there draws out */
    CS_PAID_ONCE = 4,         /* it varies from run to run, and a line may have several, told apart by their titles */
    CS_CURED_BY_BATCHING = 8, /* so its fix leaves far fewer calls */
    CS_BY_LINE = 16,
    CS_BY_LINE_IF_SEEN = 32, /* where samples show the activity */
};

/* False for a kind that only a saved report knows. */
bool cs_kind_has(enum cs_kind kind, enum cs_kind_trait trait);

static inline bool cs_rests_on_warm_calls(enum cs_kind kind)
{
    return cs_kind_has(kind, CS_OF_WARM_CALLS);
}

static inline bool cs_rests_on_gpu_waits(enum cs_kind kind)
{
    return cs_kind_has(kind, CS_OF_GPU_WAITS);
}

/* Whether each line has a finding of its own. Otherwise it is one problem, even if ranks blame different lines most. */
static inline bool cs_is_by_line(enum cs_kind kind, enum cs_topic topic, enum cs_activity activity)
{
    bool is_of_process = topic == CS_TOPIC_CUDA || topic == CS_TOPIC_RANKS || topic == CS_TOPIC_BEFORE_CUDA;

    return cs_kind_has(kind, CS_BY_LINE_IF_SEEN) ? cs_is_seen(activity)
                                                 : cs_kind_has(kind, CS_BY_LINE) && !is_of_process;
}
