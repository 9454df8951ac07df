/* Writes to the log of format/call_log.h. None of this keeps a descriptor or takes a lock. */
#pragma once

#include "format/call_log.h"

#include <stdbool.h>

/* NULL except in the start that makes a plan. */
extern struct cs_call_log *cs_call_log;

void cs_call_log_join(void);

/* Whether the planner still listens, and this process has room left. */
bool cs_call_log_is_open(void);

/* The content is its two parts, end to end. */
void cs_call_log_put(const struct cs_logged *heading, const void *first, size_t first_bytes, const void *rest,
                     size_t rest_bytes);

/* True only the first time for each hash, and only for so many. */
bool cs_call_log_is_new(uint64_t hash);
