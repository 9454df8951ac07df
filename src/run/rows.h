/* The steps of a merge, a file for each kind of row. */
#pragma once

#include "base/words.h"
#include "run/merge.h"
#include "run/sequence.h"

struct cs_site_row cs_row_of_site(struct cs_report *report, const struct cs_site *site);

/* The line that is shown for a call. */
struct cs_site_row cs_site_row_of(struct cs_report *report, struct cs_model *model, const struct cs_key *key);

/* With the line's text, which is read from its file, and the call's range. */
struct cs_place cs_place_row_of(struct cs_report *report, struct cs_model *model, const struct cs_site *site,
                                const struct cs_key *key);

/* The other rows are for the process that was added last. */
struct cs_process_row *cs_add_process(struct cs_report *report, const struct cs_diagnosis *diagnosis);

/* Its flame graph, and its start-up by activity. */
void cs_add_host_pictures(struct cs_report *report, struct cs_process_row *process, struct cs_model *model);

/* warm_ns is on the trace's clock, or 0. */
void cs_add_cold_events(struct cs_report *report, struct cs_model *model, uint64_t warm_ns);
void cs_keep_largest_cold_events(struct cs_report *report);

/* identities has one for each of the model's configurations, or 0 where that has no row. It is NULL for a helper, of
 * which only the host's time is taken. */
void cs_add_findings(struct cs_merge *merge, const struct cs_diagnosis *diagnosis, struct cs_seat seat,
                     const uint64_t *identities);
void cs_join_finding(struct cs_merge *merge, struct cs_finding_row *row, const struct cs_diagnosis *diagnosis,
                     const struct cs_finding *finding, struct cs_seat seat, const uint64_t *identities);
void cs_finish_findings(struct cs_merge *merge);

void cs_add_gpu_use(struct cs_merge *merge, const struct cs_diagnosis *diagnosis, struct cs_seat seat,
                    const uint64_t *identities);
void cs_say_if_nothing_ran(struct cs_merge *merge);

void cs_find_slowest(struct cs_report *report);
void cs_suggest_warm_start(struct cs_report *report);

/* A line of a source's text, masked and printable. NULL if it has no such line, or if the path or the text is NULL. */
const char *cs_quote_line(struct cs_report *report, const char *path, const char *source, unsigned line);
