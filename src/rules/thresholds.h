/* When a cost is worth a finding. docs/findings.md gives the same figures.
 *
 * They decide only whether there is advice. Whatever is large and unclaimed is reported as unexplained. */
#pragma once

#include "scan/tuning.h"

/* A line's cost is large from this share of the run, and this much. */
#define CS_LARGE_SHARE CS_NOTABLE_SHARE
#define CS_LARGE_NS (250 * CS_MS)

/* Otherwise a saving must reach this, below which two runs differ anyway, and a share of the loop. */
#define CS_LEAST_SAVING_NS (10 * CS_MS)

/* That share is least for pure waste, and most for what only reshaping the program removes. Other kinds have
 * CS_LARGE_SHARE. */
#define CS_WASTE_SHARE 0.05
#define CS_BOUND_SHARE 0.25
#define CS_TINY_SHARE_IF_SHARED 0.005 /* the fix that is needed anyway removes them too */

/* Of reading or compiling in a start-up: less is not worth `coldspot warm`, nor a word about a cold disk. */
#define CS_LEAST_WARM_NS (100 * CS_MS)

/* Of set-up that could be avoided. Less is a few first uses. */
#define CS_LEAST_AVOIDABLE_SETUP_NS (20 * CS_MS)

/* Each of these calls costs microseconds, so it takes many to matter. */
#define CS_LEAST_TINY_COPIES 100
#define CS_LEAST_LAUNCHES 500

/* A query that is answered from the process's own memory takes less than this. */
#define CS_LEAST_QUERY_NS (3 * CS_US)

/* However launches are batched, this share of their time stays. */
#define CS_LEAST_LEFT_BY_BATCHING 0.05

/* In bits of size: from here on, pinned memory is much faster. */
#define CS_LEAST_PAGEABLE_BITS 19

/* The slowest that a host copies memory. */
#define CS_MOST_STAGING_NS_PER_BYTE 0.4
