/* Makes one report of several processes. */
#pragma once

#include "run/book.h"
#include "run/ending.h"

/* Zeroed but for its report, it is empty. Each map says where in its table a row is. */
struct cs_merge {
    struct cs_report *report;
    struct cs_map findings;
    struct cs_map finding_configs;
    struct cs_map notes;
    struct cs_map calls;
    struct cs_map configs;
    struct cs_map transfers;
    struct cs_map regions;
    struct cs_run_book book;
    struct cs_endings endings;
    bool is_under_warm;
    enum cs_gpu_use use; /* of the process that got furthest */
    struct cs_finding_row why_nothing_ran;
};

/* warmup_ns is where the warm-up ends after the process's start, or 0 to take the program's own mark. */
void cs_merge_add(struct cs_merge *merge, const struct cs_diagnosis *diagnosis, uint64_t warmup_ns);

/* After the last of those. */
void cs_merge_find_phases(struct cs_merge *merge);

/* For a process that gave the GPU no work, read with the run's phases. */
void cs_merge_add_helper(struct cs_merge *merge, const struct cs_diagnosis *diagnosis, bool with_findings);

/* Sorts the rows, and works out what concerns the run as a whole. */
void cs_merge_finish(struct cs_merge *merge);
