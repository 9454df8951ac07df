/* What a rule is made of. */
#pragma once

#include "base/words.h"
#include "rules/claims.h"
#include "rules/setup_sum.h"
#include "rules/thresholds.h"

#define CS_NO_RULE(constant, function, name)
#define CS_DECLARE(constant, function, name) void cs_find_##function(struct cs_diagnosis *diagnosis);
CS_RULES(CS_DECLARE, CS_NO_RULE)
#undef CS_DECLARE

void cs_find_notes(struct cs_diagnosis *diagnosis);

/* The copies that saving a checkpoint makes are the framework's own, so only saving less can spare them. */
static inline bool cs_downloads_to_file(const struct cs_model *model, const struct cs_entry *entry)
{
    const struct cs_key *key = cs_key_of(model, entry);

    return cs_in_loop(entry, CS_ACCOUNT_COPY) && cs_key_direction(key) == CS_DEVICE_TO_HOST &&
           cs_activity_around(&model->host, key) == CS_FILE;
}
