/* Watches one run, and makes a plan of its start. */
#pragma once

#include "warm/cuda_use.h"

/* Returns zeroed memory that the program finds through the variable, or NULL with errno set. */
void *cs_share_memory(const char *variable, size_t bytes);

/* Returns the journal, which the preload finds through the environment, or NULL with errno set. */
struct cs_journal *cs_journal_create(void);

/* Returns a time later than that of every file written before the call, and no later than that of any written after. */
uint64_t cs_mark_file_time(void);

/* What a plan is made of, beyond the journal. */
struct cs_planning {
    const char *directory;
    char id[CS_PLAN_ID_BYTES];
    uint64_t began_epoch_ns;       /* from cs_mark_file_time, before the program starts */
    char *caches;                  /* may be NULL */
    struct cs_recording recording; /* without a directory, the plan has no part for --cuda */
    struct cs_cuda_plan cuda;      /* the planner adds its starts or its reason */
};

/* Watches until the journal is closed or the start is over, and then saves the plan, unless the journal was abandoned.
 * Returns NULL, or why the plan could not be saved. */
char *cs_make_plan(struct cs_journal *journal, struct cs_planning *planning);
