#include "rules/setup_sum.h"

#include "rules/thresholds.h"

/* Adds up by some number, and remembers which has the most. */
struct contest {
    struct cs_map sums;
    uint64_t best_ns;
};

static bool is_now_first(struct contest *contest, uint64_t id, uint64_t ns)
{
    uint64_t sum_ns = cs_map_add(&contest->sums, id, ns);

    if (sum_ns <= contest->best_ns)
        return false;
    contest->best_ns = sum_ns;
    return true;
}

static void add_group(struct cs_setup_sum *sum, struct cs_map *index, const struct cs_group *group, bool with_loads)
{
    sum->python_key = sum->count ? sum->python_key : group->python_key;
    sum->count += group->count;
    sum->from_text |= group->from_text;
    CS_EACH(loaded, group->loaded) {
        size_t at = with_loads ? cs_map_intern(index, loaded->subject, sum->loaded.count) : CS_NONE;
        if (at == sum->loaded.count)
            *CS_PUSH(sum->loaded) = *loaded;
        else if (at != CS_NONE)
            sum->loaded.items[at].ns += loaded->ns;
    }
}

static int compare_loaded(const void *left, const void *right)
{
    const struct cs_loaded *a = left, *b = right;

    return a->ns != b->ns ? CS_COMPARE(b->ns, a->ns) : CS_COMPARE(a->subject, b->subject);
}

static bool is_loading(enum cs_cause cause)
{
    return cause == CS_CAUSE_LIBRARY_LOAD || cause == CS_CAUSE_MODULE_LOAD;
}

struct cs_finding *cs_claim_setup(struct cs_diagnosis *diagnosis, enum cs_kind kind, struct cs_tally *tally,
                                  uint64_t saving_ns)
{
    struct cs_finding *finding = cs_claim(diagnosis, kind, tally, saving_ns);
    const struct cs_model *model = diagnosis->model;
    struct cs_setup_sum *sum = &finding->setup;
    struct contest configs = {0}, unexplained = {0};
    struct cs_map groups = {0}, loading = {0}, loaded = {0};

    CS_EACH(part, finding->claimed.parts)
        if (is_loading(cs_entry_of(model, part)->heading.cause))
            cs_map_put(&loading, cs_entry_of(model, part)->heading.setup, 0);
    CS_EACH(part, finding->claimed.parts) {
        const struct cs_heading *heading = &cs_entry_of(model, part)->heading;
        const struct cs_group *group = cs_group_of(model, cs_entry_of(model, part));
        sum->causes.ns[heading->account == CS_ACCOUNT_HOST ? CS_CAUSE_COMPILE : heading->cause] += part->ns;
        if (heading->account == CS_ACCOUNT_HOST && !heading->setup)
            continue;
        const struct cs_key *key = cs_config_at(model, group->config)->key;
        sum->behind_work_ns += group->behind_work && heading->cause == CS_CAUSE_MODULE_LOAD ? part->ns : 0;
        if (cs_map_get(&configs.sums, group->config) == CS_NONE)
            *CS_PUSH(sum->configs) = group->config;
        if (is_now_first(&configs, group->config, part->ns))
            sum->config = group->config;
        if (heading->cause == CS_CAUSE_OTHER &&
            is_now_first(&unexplained, (uintptr_t)cs_api_library(model, key), part->ns))
            sum->other_key = key;
        if (cs_map_insert(&groups, heading->setup))
            add_group(sum, &loaded, group, cs_map_get(&loading, heading->setup) != CS_NONE);
    }
    CS_SORT(sum->loaded, compare_loaded);
    cs_map_free(&configs.sums);
    cs_map_free(&unexplained.sums);
    cs_map_free(&groups);
    cs_map_free(&loading);
    cs_map_free(&loaded);
    return finding;
}

static uint64_t recurring(const struct cs_model *model, const struct cs_entry *entry, const void *data)
{
    return cs_recurrence_of(&model->groups, entry) == *(const enum cs_recurrence *)data ? CS_ALL_OF_IT : 0;
}

struct cs_finding *cs_claim_recurring(struct cs_diagnosis *diagnosis, enum cs_recurrence recurrence)
{
    struct cs_tally tally = cs_tally(diagnosis, &(struct cs_query){.measure = recurring, .data = &recurrence});
    uint64_t saving_ns = cs_unhidden_ns(&tally);

    if (saving_ns >= CS_LEAST_AVOIDABLE_SETUP_NS && cs_matters(diagnosis->model, &tally, saving_ns, CS_WASTE_SHARE))
        return cs_claim_setup(diagnosis, cs_kind_of_recurrence(recurrence), &tally, saving_ns);
    cs_tally_free(&tally);
    return NULL;
}
