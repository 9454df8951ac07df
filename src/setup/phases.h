/* Where the start-up ends. */
#pragma once

#include "setup/setup.h"

/* All that a server does until serving_ns is its start-up too. That is UINT64_MAX for any other process. */
uint64_t cs_find_startup_end(const struct cs_setup *setup, const struct cs_survey *survey, uint64_t serving_ns);
