/* Judges from one recorded start whether CUDA can safely be started ahead of the program. */
#pragma once

#include "warm/journal.h"
#include "warm/usage.h"

struct cs_milestone {
    enum cs_entry_kind kind;
    uint64_t pid;
    uint64_t time_ns;
    uint64_t identity; /* where main began */
};

/* As the journal has them. */
struct cs_milestones {
    CS_VECTOR(struct cs_milestone) all;
};

/* The shim's trace of the same start. */
struct cs_recording {
    char *directory;
    const char *run_id;
    bool is_temporary;
    struct cs_call_log *calls; /* may be NULL */
};

/* Fills in the plan's starts and rehearsals, or else its reason. */
void cs_judge_cuda_use(struct cs_cuda_plan *plan, const struct cs_recording *recording,
                       const struct cs_milestones *milestones, const struct cs_usage_list *usage);
