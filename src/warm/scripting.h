/* Turns what the shim logged of one process into its script. */
#pragma once

#include "warm/plan.h"
#include "warm/script.h"

/* Fills in the rehearsal's script or its reason, or neither if there is nothing to rehearse. The heading lacks only
 * what the log tells. main_ns is when the process's main began. */
void cs_write_script(struct cs_rehearsal *rehearsal, struct cs_script_heading heading, const struct cs_call_log *log,
                     uint64_t pid, uint64_t main_ns);
