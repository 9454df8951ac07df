/* A report is the JSON document that docs/json.md describes. Every other form, and diff and check, are made from it. */
#pragma once

#include "read/run.h"
#include "symbols/symbols.h"

#include <jansson.h>
#include <stdint.h>

#define CS_SCHEMA 1

struct cs_report_options {
    long pid;           /* -1 for any */
    long rank;          /* -1 for any */
    uint64_t from_ns;   /* these count from each process's start */
    uint64_t to_ns;     /* 0 for no limit */
    uint64_t warmup_ns; /* the end of the warm-up, or 0 to take the program's own mark */
    bool show_progress;
};

#define CS_WHOLE_RUN ((struct cs_report_options){.pid = -1, .rank = -1})

/* Reads the run's files on all cores. NULL, with error set, if none can be read or none is chosen. */
json_t *cs_report_make(const struct cs_run *run, const struct cs_report_options *options, struct cs_symbols *symbols,
                       char **error);

/* Reads what `report --format json` wrote. NULL, with error set, if the file is anything else. */
json_t *cs_report_load(const char *path, char **error);

/* Each keeps only what matches one of the names in a list with commas. An API may be a pattern, such as cudnn*. */
void cs_report_keep_kinds(json_t *report, const char *kinds);
void cs_report_keep_apis(json_t *report, const char *patterns);

bool cs_list_matches(const char *list, const char *name);
