/* A thread's CPU time and disk reads, which tell what a slow call waited for. A reading takes two system calls, so it
 * is made only after a slow call, and after a long gap between calls. */
#pragma once

#include "record/lane.h"

struct cs_meter {
    struct cs_usage last;
    uint64_t last_ns;
    uint64_t unread_gaps_ns; /* the long gaps since then */
    bool disk_is_idle;
};

/* Returns whether it took a reading. */
bool cs_meter_pass_gap(struct cs_meter *meter, uint64_t gap_ns, uint64_t now_ns);

/* What the slow call that has just returned used. */
struct cs_usage cs_meter_charge(struct cs_meter *meter, uint64_t duration_ns);
