/* One process's part of a report. */
#pragma once

#include "findings/findings.h"
#include "report/fields.h"
#include "report/report.h"

/* In a part, each row has a "key" by which it meets its twins from other processes. */
json_t *cs_report_process(struct cs_trace *trace, const struct cs_report_options *options, struct cs_symbols *symbols);

json_t *cs_json_site(struct cs_model *model, const struct cs_key *key);

/* Adds a row's site, its code and its range. Returns the site in words. */
char *cs_add_place(json_t *row, struct cs_model *model, const struct cs_key *key);

/* The pieces of a part. */
json_t *cs_json_causes(const struct cs_causes *causes);
json_t *cs_json_configurations(struct cs_model *model);
json_t *cs_json_transfers(struct cs_findings *findings);
json_t *cs_json_transfer_sizes(struct cs_findings *findings);
json_t *cs_json_startup(const struct cs_model *model);
json_t *cs_json_startup_detail(const struct cs_model *model);
json_t *cs_json_cold_events(struct cs_model *model);
json_t *cs_json_cold_after(struct cs_model *model, uint64_t warm_ns);

/* Sets a row's key from a format. */
void cs_set_key(json_t *row, const char *format, ...) CS_PRINTF(2, 3);

static inline json_t *cs_json_seconds(uint64_t ns)
{
    return json_real(cs_seconds(ns));
}

static inline json_int_t cs_json_count(uint64_t count)
{
    return (json_int_t)MIN(count, (uint64_t)INT64_MAX);
}
