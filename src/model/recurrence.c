/* Tells set-up that keeps coming back from set-up that is paid once. */
#include "model/passes.h"

#include "base/words.h"

#define LEAST_REPEATS 4
#define LEAST_UNRELATED_COMPILES 12
#define EARLY_SHARE 0.1

bool cs_is_early(const struct cs_model *model, const struct cs_setup *setup)
{
    return setup->start_ns < model->folded_from_ns && model->folded_builds < LEAST_REPEATS && model->warm_work >= 20 &&
           cs_ratio(setup->warm_work, model->warm_work) < EARLY_SHARE;
}

/* A family's first shape is the cold start that any program has. */
static void mark_new_shapes(struct cs_model *model)
{
    bool *is_later = cs_alloc(model->configs.count, sizeof *is_later);

    CS_EACH(family, model->families)
        for (size_t i = 1; i < family->configs.count; i++)
            is_later[family->configs.items[i]] = true;
    CS_EACH(setup, model->setups)
        if (is_later[setup->config] && !setup->repeats)
            setup->recurrence = CS_NEW_SHAPE;
    free(is_later);
}

struct compiles {
    size_t count;
    size_t again; /* of a kernel that had been loaded before */
    size_t same_stack;
    size_t trials;
    const struct cs_setup *first;
    const struct cs_setup *last;
};

static struct compiles *compiles_at(struct cs_model *model, const struct cs_setup *setup, struct cs_map *index,
                                    struct compiles *all)
{
    const struct cs_site *site = cs_site_of(&model->sites, cs_setup_key(model, setup));

    return &all[cs_map_intern(index, (uintptr_t)site, cs_map_count(index))];
}

/* A first step compiles many kernels, but each once. An autotuner compiles one many times, but times each. */
static bool is_recompiling(const struct cs_model *model, const struct compiles *line)
{
    return (line->again >= LEAST_REPEATS || line->same_stack >= LEAST_UNRELATED_COMPILES) &&
           2 * line->trials < line->count && line->last && !cs_is_early(model, line->last);
}

static void mark_recompiles(struct cs_model *model)
{
    struct compiles *all = cs_alloc(model->trace->keys.count + 1, sizeof *all);
    struct cs_map index = {0};

    CS_EACH(setup, model->setups) {
        if (!setup->new_code || setup->recurrence)
            continue;
        struct compiles *line = compiles_at(model, setup, &index, all);
        const struct cs_key *key = cs_setup_key(model, setup);
        bool is_graph = key->role == CS_ROLE_GRAPH_BUILD;
        line->first = line->count++ ? line->first : setup;
        const struct cs_key *first = cs_setup_key(model, line->first);
        line->again += setup->repeats || (is_graph && line->count > 1);
        line->same_stack += key->python ? key->python == first->python : key->native == first->native;
        line->trials += setup->is_trial && !is_graph;
        line->last = setup;
    }
    CS_EACH(setup, model->setups) {
        const struct compiles *line =
            setup->new_code && !setup->recurrence ? compiles_at(model, setup, &index, all) : NULL;
        if (line && setup != line->first && is_recompiling(model, line)) {
            setup->recurrence = CS_RECOMPILED;
            setup->causes.ns[CS_CAUSE_COMPILE] += setup->lead_ns;
            setup->lead_ns = 0;
        }
    }
    cs_map_free(&index);
    free(all);
}

struct rebuilds {
    size_t on_known_threads;
    size_t on_new_threads;
    size_t threads_gone; /* of those, the ones that exited while the run went on */
    const struct cs_setup *last;
};

/* A pool's workers each set up once and stay. Only threads that come and go make it recur. */
static void mark_rebuilds(struct cs_model *model)
{
    struct rebuilds *all = cs_alloc(model->configs.count, sizeof *all);
    bool *on_new_thread = cs_alloc(model->setups.count, sizeof *on_new_thread);
    struct cs_map builders = {0};

    CS_EACH(setup, model->setups)
        if (setup->repeats)
            all[setup->config].last = setup;
    CS_EACH(setup, model->setups) {
        struct rebuilds *config = &all[setup->config];
        if (!config->last)
            continue;
        size_t known = cs_map_count(&builders);
        bool is_new = cs_map_intern(&builders, cs_mix(cs_mix(0, setup->config), setup->thread), known) == known;
        uint64_t exit_ns = model->threads.items[setup->thread].exit_ns;
        if (!setup->repeats || setup->new_code)
            continue;
        on_new_thread[setup - model->setups.items] = is_new;
        config->on_known_threads += !is_new;
        config->on_new_threads += is_new;
        config->threads_gone += is_new && exit_ns && exit_ns < config->last->end_ns;
    }
    CS_EACH(setup, model->setups) {
        const struct rebuilds *config = &all[setup->config];
        if (!config->last || !setup->repeats || setup->new_code || cs_is_early(model, config->last))
            continue;
        if (!on_new_thread[setup - model->setups.items])
            setup->recurrence = config->on_known_threads >= LEAST_REPEATS ? CS_REBUILT : CS_ONCE;
        else if (config->on_new_threads >= LEAST_REPEATS && 2 * config->threads_gone >= config->on_new_threads)
            setup->recurrence = CS_REBUILT_PER_THREAD;
    }
    cs_map_free(&builders);
    free(on_new_thread);
    free(all);
}

void cs_find_recurrence(struct cs_model *model)
{
    mark_new_shapes(model);
    mark_recompiles(model);
    mark_rebuilds(model);
    CS_EACH(setup, model->setups)
        if (setup->recurrence != CS_ONCE)
            setup->causes.ns[cs_causes_largest(&setup->causes)] += setup->teardown_ns;
}
