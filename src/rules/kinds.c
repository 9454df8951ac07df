#include "rules/kinds.h"

#define NAME(constant, function, name) name,
static const char *const names[CS_KIND_COUNT] = {CS_KINDS(NAME)};

const char *cs_kind_name(enum cs_kind kind)
{
    return names[kind];
}

enum cs_kind cs_kind_named(const char *name)
{
    unsigned kind = 0;

    while (kind < CS_KIND_COUNT && strcmp(names[kind], name) != 0)
        kind++;
    return kind;
}

bool cs_kind_has(enum cs_kind kind, enum cs_kind_trait trait)
{
    enum { OF_THE_LOOP = CS_OF_WARM_CALLS | CS_OF_GPU_WAITS };
    static const unsigned traits[CS_KIND_COUNT] = {
        [CS_MANAGED_MIGRATION] = OF_THE_LOOP,
        [CS_REPEATED_UPLOAD] = OF_THE_LOOP,
        [CS_ROUND_TRIP] = OF_THE_LOOP,
        [CS_PAGEABLE_TRANSFERS] = OF_THE_LOOP,
        [CS_ALLOCATION_CHURN] = OF_THE_LOOP,
        [CS_SLOW_QUERY] = OF_THE_LOOP,
        [CS_SYNC_STALL] = OF_THE_LOOP,
        [CS_LAUNCH_BOUND] = OF_THE_LOOP | CS_CURED_BY_BATCHING,
        [CS_TINY_TRANSFERS] = OF_THE_LOOP | CS_CURED_BY_BATCHING,
        [CS_HOST_BOUND] = CS_OF_WARM_CALLS | CS_BY_LINE_IF_SEEN,
        [CS_COMMUNICATION] = CS_OF_WARM_CALLS,
        [CS_COLD_START] = CS_OF_WARM_CALLS | CS_PAID_ONCE | CS_BY_LINE,
        [CS_UNEXPLAINED] = OF_THE_LOOP | CS_BY_LINE,
    };

    return kind < CS_KIND_COUNT && traits[kind] & trait;
}

const char *cs_topic_name(enum cs_topic topic)
{
    static const char *const topics[CS_TOPIC_COUNT] = {
        "", "cuda", "before-cuda", "host", "upload", "allocation", "nccl", "untouched", "idle", "failed", "end"};

    return topics[topic];
}

enum cs_kind cs_kind_of_recurrence(enum cs_recurrence recurrence)
{
    static const enum cs_kind kinds[CS_RECURRENCE_COUNT] = {
        [CS_ONCE] = CS_COLD_START,
        [CS_NEW_SHAPE] = CS_SHAPE_CHURN,
        [CS_RECOMPILED] = CS_RECOMPILE,
        [CS_REBUILT] = CS_REPEATED_SETUP,
        [CS_REBUILT_PER_THREAD] = CS_PER_THREAD_SETUP,
        [CS_UNIDENTIFIED] = CS_UNEXPLAINED,
    };

    return kinds[recurrence];
}
