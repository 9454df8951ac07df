#include "model/configs.h"

/* Less than this between a first run and the warm ones is the processor's caches, not set-up. */
#define LEAST_PENALTY_NS (100 * CS_US)

/* Queueing work never takes this long by itself, so a lone call that does was setting something up. */
#define LEAST_LONE_PENALTY_NS (500 * CS_US)

void cs_configs_start(struct cs_configs *configs, struct cs_model *model)
{
    *configs = (struct cs_configs){.model = model, .by_key = cs_alloc(model->trace->keys.count, sizeof(size_t))};
    CS_EACH(key, model->trace->keys)
        if (!configs->first_context)
            configs->first_context = key->context;
}

static char *describe(const struct cs_model *model, const struct cs_key *key)
{
    if (key->subject)
        return cs_demangle(cs_trace_subject(model->trace, key->subject));
    if (key->role == CS_ROLE_HANDLE)
        return cs_format("%s handle", cs_api_library(model, key));
    return cs_copy(cs_role_is_work(key->role) ? "other" : "set-up");
}

/* A thread with no current context, such as a compiler's, is taken to work for the first. */
size_t cs_config_for(struct cs_configs *configs, const struct cs_key *key)
{
    struct cs_model *model = configs->model;
    size_t *known = &configs->by_key[key - model->trace->keys.items];

    if (*known)
        return *known - 1;
    uint64_t context = key->context ? key->context : configs->first_context;
    uint64_t what = key->subject ? key->subject : CS_MAX_IDS + key->api;
    size_t at = cs_map_intern(&configs->index, cs_mix(cs_mix(0, what), context), model->configs.count);
    if (at == model->configs.count) {
        *CS_PUSH(model->configs) =
            (struct cs_config){.key = key, .description = describe(model, key), .context = context};
        *CS_PUSH(configs->states) = (struct cs_config_state){.first_setup = CS_NONE, .least_ns = UINT64_MAX};
    }
    *known = at + 1;
    return at;
}

bool cs_config_count(struct cs_configs *configs, size_t at, const struct cs_timed_call *call, uint64_t warm_ns)
{
    struct cs_config *config = &configs->model->configs.items[at];
    struct cs_config_state *state = &configs->states.items[at];
    bool is_work = cs_role_is_work(call->key->role);

    /* Until its work has run, a configuration is known by the calls that prepare it. */
    if (is_work != config->is_work) {
        if (!is_work)
            return false;
        cs_durations_free(&config->warm);
        *config = (struct cs_config){.description = config->description, .context = config->context, .is_work = true};
    }
    config->total_ns += call->duration_ns;
    if (!config->calls++) {
        config->key = call->key;
        config->first_ns = call->duration_ns;
        return true;
    }
    cs_durations_add(&config->warm, warm_ns, 1);
    state->least_ns = MIN(state->least_ns, warm_ns);
    return false;
}

static void add_summary(const struct cs_summary *summary, void *data)
{
    struct cs_configs *configs = data;
    struct cs_model *model = configs->model;
    const struct cs_key *key = &model->trace->keys.items[summary->key];

    if (key->flags & CS_KEY_BUILDS || key->role == CS_ROLE_MODULE)
        model->folded_builds += summary->calls;
    if (key->role == CS_ROLE_DESCRIBE || cs_role_is_setup(key->role))
        model->folded_setup_ns += summary->total_ns;
    if (!cs_role_is_work(key->role) || key->status)
        return;
    size_t at = cs_config_for(configs, key);
    struct cs_config *config = &model->configs.items[at];
    if (!config->is_work) {
        config->key = key;
        config->calls = config->total_ns = 0;
        config->first_ns = summary->total_ns / summary->calls;
        config->is_work = true;
    }
    config->calls += summary->calls;
    config->total_ns += summary->total_ns;
    cs_durations_add_summary(&config->warm, summary);
    model->warm_work += summary->calls;
}

static uint64_t first_run_excess(const struct cs_config *config, const struct cs_config_state *state)
{
    const struct cs_durations *warm = &config->warm;

    if (state->first_may_have_queued)
        return 0;
    if (!warm->count)
        return state->first_had_setup || state->first_self_ns >= LEAST_LONE_PENALTY_NS ? state->first_self_ns : 0;
    uint64_t median_ns = cs_durations_quantile(warm, 0.5), excess_ns = cs_excess(state->first_self_ns, median_ns);
    uint64_t spread_ns = cs_durations_quantile(warm, 0.75) - cs_durations_quantile(warm, 0.25);
    uint64_t noise_ns = MAX(MAX(3 * spread_ns, cs_durations_quantile(warm, 0.95) - median_ns), median_ns / 2);
    return state->first_had_setup || excess_ns > MAX(noise_ns, LEAST_PENALTY_NS) ? excess_ns : 0;
}

void cs_configs_finish(struct cs_configs *configs)
{
    struct cs_model *model = configs->model;

    cs_each_summary(model->trace, add_summary, configs);
    CS_EACH(state, configs->states) {
        const struct cs_config *config = &model->configs.items[state - configs->states.items];
        struct cs_causes excess = {0};
        if (state->first_setup == CS_NONE)
            continue;
        /* All that a bare launch can be slow for is loading its kernel. A library's own time has no such one cause. */
        excess.ns[config->key->role == CS_ROLE_LAUNCH ? CS_CAUSE_MODULE_LOAD : CS_CAUSE_OTHER] =
            first_run_excess(config, state);
        cs_causes_blame_disk(&excess, state->first_disk_ns);
        cs_causes_add(&model->setups.items[state->first_setup].causes, &excess);
    }
    free(configs->states.items);
    free(configs->by_key);
    cs_map_free(&configs->index);
}
