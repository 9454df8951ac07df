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

/* Whether the entry is of this account, is no set-up, and is paid again and again. */
static inline bool cs_in_loop(const struct cs_entry *entry, enum cs_account account)
{
    return entry->heading.account == account && !entry->heading.setup && entry->repeats;
}

/* Weights go up one after another. A loop's copies have work between them. */
static inline bool cs_has_work_between_copies(const struct cs_model *model, struct cs_interval when)
{
    uint64_t after_work = 0;

    CS_EACH(key, model->trace->keys) {
        const struct cs_cell *cell = cs_cell_of(model, key);
        after_work += cell->when.start_ns < when.end_ns && cell->when.end_ns > when.start_ns ? cell->after_work : 0;
        if (after_work >= CS_LEAST_CALLS)
            return true;
    }
    return false;
}

/* The copies that saving a checkpoint makes are the framework's own, so only saving less can spare them. */
static inline bool cs_downloads_to_file(const struct cs_model *model, const struct cs_entry *entry)
{
    const struct cs_key *key = cs_key_of(model, entry);

    return cs_in_loop(entry, CS_ACCOUNT_COPY) && cs_key_direction(key) == CS_DEVICE_TO_HOST &&
           cs_activity_around(&model->host, key) == CS_FILE;
}
