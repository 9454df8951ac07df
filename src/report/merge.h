/* Makes one report of the parts of several processes. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct cs_merge;

struct cs_merge *cs_merge_begin(void);

/* Takes the part. */
void cs_merge_add(struct cs_merge *merge, json_t *part);

/* Frees merge. NULL if nothing was added. */
json_t *cs_merge_end(struct cs_merge *merge);

/* The last steps of a merge. Each finding has "shares": the process, pid, rank and seconds of each that has it. */

/* Takes the findings, and returns those worth telling, with their shares largest first. configurations is by key. */
json_t *cs_link_findings(json_t *merged, const json_t *configurations, bool any_work);

/* JSON's null unless several processes did work. */
json_t *cs_slowest_process(const json_t *processes, const json_t *findings);
