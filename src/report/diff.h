#pragma once

#include <jansson.h>

/* What changed between two reports, as docs/json.md describes. */
json_t *cs_report_diff(const json_t *before, const json_t *after);
