/* The steps that build a model, in their order. */
#pragma once

#include "model/model.h"

/* By lane, the stretches whose calls are set-up. */
struct cs_lane_setups {
    CS_VECTOR(struct cs_interval) intervals;
};

/* The first reading: configurations and their set-up. */
void cs_find_setups(struct cs_model *model, struct cs_lane_setups *lanes);

/* Where step is a run of a plan, and others are about to be timed against it: the end of the last timing. Else 0. */
uint64_t cs_find_search_end(const struct cs_step *step);

void cs_find_families(struct cs_model *model);
void cs_find_recurrence(struct cs_model *model);
void cs_find_startup_end(struct cs_model *model);

/* The second reading: everything that is not set-up, folded into summaries. */
void cs_fold_calls(struct cs_model *model, const struct cs_lane_setups *lanes);

void cs_account_startup(struct cs_model *model);
void cs_read_device_time(struct cs_model *model);

/* Whether hardly any of the run's work came before this set-up, so that it belongs to the start. */
bool cs_is_early(const struct cs_model *model, const struct cs_setup *setup);

unsigned cs_window_at(const struct cs_model *model, uint64_t time_ns);
