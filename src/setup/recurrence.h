/* Which set-up is paid once, and which comes back. */
#pragma once

#include "host/host.h"
#include "setup/setup.h"

/* The first time is no repeat. */
#define CS_LEAST_REPEATS (CS_LEAST_CALLS - 1)

/* Where nothing shows that it is the same thing again, it takes this many: one line may use many kernels for the first
 * time. */
#define CS_LEAST_UNRELATED 12

/* serving_ns is when the run first waited for a request, or UINT64_MAX. */
void cs_find_recurrence(struct cs_setup *setup, struct cs_host *host, uint64_t serving_ns);

/* For this folder's own files. */
void cs_find_recompiling(struct cs_setup *setup, struct cs_host *host, uint64_t serving_ns);

static inline bool cs_starts_a_server(struct cs_interval when, uint64_t serving_ns)
{
    return serving_ns != UINT64_MAX && when.start_ns < serving_ns;
}
