/* Accounts for a process's time, in whole nanoseconds, before anything is diagnosed.
 *
 * The thread book divides each call's time among accounts, and sums it by key over all threads. The process book gives
 * each instant out once, so its entries add up to the process's life. */
#pragma once

#include "host/host.h"
#include "ledger/book.h"
#include "ledger/split.h"
#include "setup/groups.h"

struct cs_api_total {
    uint64_t calls;
    uint64_t failed;
    uint64_t total_ns;
};

struct cs_ledger {
    struct cs_interval life;
    struct cs_interval within;        /* the stretch that is booked */
    const struct cs_intervals *parts; /* as the scope's */
    struct cs_book book;
    struct cs_call_sightings in_calls; /* only with native samples */
    struct cs_cell *cells;             /* by key */
    struct cs_api_total *apis;         /* by id */
    uint64_t recorder_ns;              /* over the whole life */
    uint64_t folded_calls;
    uint64_t unplaced_calls; /* counted only by their API */
    bool is_estimated;       /* the process book is, in part, since the trace was full */
    bool is_gpu_measured;
};

/* What the first reading found. The ledger tells the labels, the groups and the host what became of their time. */
struct cs_scanned {
    struct cs_trace *trace;
    const struct cs_survey *survey;
    struct cs_setup *setup;
    struct cs_groups *groups;
    struct cs_host *host;
};

void cs_ledger_make(struct cs_ledger *ledger, const struct cs_scanned *scanned, const struct cs_scope *scope);
void cs_ledger_free(struct cs_ledger *ledger);

/* Whether the entry's time is set-up's cost. The host's time before new code is that only if the compiling recurs. */
bool cs_costs_setup(const struct cs_groups *groups, const struct cs_entry *entry);

/* How the entry's set-up recurs, whether a call shows it or the samples do. CS_ONCE for time that is no set-up. */
enum cs_recurrence cs_recurrence_of(const struct cs_groups *groups, const struct cs_entry *entry);

static inline bool cs_is_booked(const struct cs_ledger *ledger, uint64_t time_ns)
{
    return cs_is_within(ledger->within, time_ns) &&
           cs_intervals_touch(ledger->parts, (struct cs_interval){time_ns, time_ns});
}
