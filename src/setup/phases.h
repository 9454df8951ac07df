/* Where the start-up ends. */
#pragma once

#include "setup/setup.h"

/* All that a server does until ready_ns is its start-up too; that is 0 for any other process. */
uint64_t cs_find_startup_end(const struct cs_setup *setup, const struct cs_survey *survey, uint64_t ready_ns);
