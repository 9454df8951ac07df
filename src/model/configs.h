/* Keeps the configurations during the first reading, and settles their penalties after it. */
#pragma once

#include "model/model.h"

/* A first run's own time is set-up only as far as it exceeds the warm runs, which are not known until the end. */
struct cs_config_state {
    size_t first_setup;
    uint64_t first_self_ns;
    uint64_t first_disk_ns;
    bool first_had_setup;
    bool first_may_have_queued;
    uint64_t least_ns;
    uint64_t plan; /* the latest that ran */
    bool built;
    bool used; /* since it was last built */
    uint64_t work_at_build;
};

struct cs_configs {
    struct cs_model *model;
    CS_VECTOR(struct cs_config_state) states;
    struct cs_map index;
    size_t *by_key; /* the configuration plus 1 */
    uint64_t first_context;
};

void cs_configs_start(struct cs_configs *configs, struct cs_model *model);

/* The configuration that calls with this key belong to, which is added if it is new. */
size_t cs_config_for(struct cs_configs *configs, const struct cs_key *key);

/* Counts a call. Returns whether it was the configuration's first. */
bool cs_config_count(struct cs_configs *configs, size_t config, const struct cs_timed_call *call, uint64_t warm_ns);

/* Adds the summaries, charges each first run what it took beyond the warm ones, and frees the rest. */
void cs_configs_finish(struct cs_configs *configs);
