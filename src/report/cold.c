/* The rows about set-up: configurations, the start-up, and cold events along the run. */
#include "report/process.h"

#define MOST_COLD_EVENTS 500U
#define MOST_LOADS 8U
#define LEAST_COLD_EVENT_NS CS_MS

static json_t *configuration_row(struct cs_model *model, const struct cs_config *config)
{
    uint64_t warm_ns = cs_durations_quantile(&config->warm, 0.5);
    uint64_t spread_ns = cs_durations_quantile(&config->warm, 0.75) - cs_durations_quantile(&config->warm, 0.25);
    bool has_warm = config->warm.count;
    json_t *row =
        json_pack("{ss ss sI sf so so sf so sb}", "api", cs_api_name(model, config->key), "description",
                  config->description, "calls", cs_json_count(config->calls), "first_seconds",
                  cs_seconds(config->first_ns), "warm_seconds", has_warm ? cs_json_seconds(warm_ns) : json_null(),
                  "warm_spread_seconds", has_warm ? cs_json_seconds(spread_ns) : json_null(), "penalty_seconds",
                  cs_seconds(cs_causes_total(&config->penalty)), "ratio",
                  warm_ns ? json_real(cs_ratio(config->first_ns, warm_ns)) : json_null(), "estimated", !has_warm);

    json_object_update_new(row, json_pack("{so ss so sf so}", "causes", cs_json_causes(&config->penalty), "library",
                                          cs_api_library(model, config->key), "site", cs_json_site(model, config->key),
                                          "seconds", cs_seconds(config->total_ns), "gpu_seconds",
                                          config->device_ns ? cs_json_seconds(config->device_ns) : json_null()));
    return row;
}

/* One row for each of the model's configurations, in its order. Those not worth a row are null. */
json_t *cs_json_configurations(struct cs_model *model)
{
    struct cs_map contexts = {0}, twins = {0};
    json_t *rows = json_array();

    CS_EACH(config, model->configs) {
        if (!config->is_work && !cs_causes_total(&config->penalty) && !(config->key->flags & CS_KEY_BUILDS)) {
            json_array_append_new(rows, json_null());
            continue;
        }
        json_t *row = configuration_row(model, config);
        size_t context = cs_map_intern(&contexts, config->context, cs_map_count(&contexts));
        uint64_t identity =
            cs_mix(cs_mix_text(cs_mix_text(0, cs_api_name(model, config->key)), config->description), context);
        size_t twin = cs_map_intern(&twins, identity, 0);
        cs_map_put(&twins, identity, twin + 1);
        json_object_set_new(row, "context", json_integer((json_int_t)context));
        cs_set_key(row, "%llx %zu", (unsigned long long)identity, twin);
        json_array_append_new(rows, row);
    }
    cs_map_free(&contexts);
    cs_map_free(&twins);
    return rows;
}

json_t *cs_json_startup(const struct cs_model *model)
{
    json_t *parts = json_pack("{sf}", "host", cs_seconds(model->startup.host_ns));

    json_object_update_new(parts, cs_json_causes(&model->startup.causes));
    if (model->startup.upload_ns)
        json_object_set_new(parts, "upload", cs_json_seconds(model->startup.upload_ns));
    return parts;
}

json_t *cs_json_startup_detail(const struct cs_model *model)
{
    const struct cs_startup *startup = &model->startup;
    uint64_t first_ns = startup->first_call_ns, ready_ns = MIN(MAX(startup->context_ns, first_ns), startup->end_ns);
    json_t *loads = json_array();

    CS_EACH(load, model->trace->loads)
        if (load->start_ns < startup->end_ns)
            json_array_append_new(loads,
                                  json_pack("{ss sf sf sb}", "path", load->path, "start_seconds",
                                            cs_seconds(cs_excess(load->start_ns, model->trace->header.start_ns)),
                                            "seconds", cs_seconds(load->duration_ns), "estimated", load->estimated));
    cs_sort_rows(loads, "seconds");
    while (json_array_size(loads) > MOST_LOADS)
        json_array_remove(loads, json_array_size(loads) - 1);
    return json_pack("{sI sf sf sf sf so}", "pid", (json_int_t)model->trace->header.pid, "seconds",
                     cs_seconds(cs_startup_ns(model)), "before_cuda_seconds",
                     cs_seconds(cs_excess(first_ns, model->trace->header.start_ns)), "cuda_start_seconds",
                     cs_seconds(cs_excess(ready_ns, first_ns)), "first_work_seconds",
                     cs_seconds(cs_excess(startup->end_ns, ready_ns + startup->overhead_ns)), "slowest_loads", loads);
}

static json_t *cold_event(struct cs_model *model, const struct cs_setup *setup)
{
    const struct cs_key *key = cs_setup_key(model, setup);
    const struct cs_config *config = &model->configs.items[setup->config];

    return json_pack("{sI sf sf ss ss ss ss so ss?}", "pid", (json_int_t)model->trace->header.pid, "start_seconds",
                     cs_seconds(cs_excess(setup->start_ns, model->trace->header.start_ns)), "seconds",
                     cs_seconds(cs_causes_total(&setup->causes)), "kind",
                     cs_kind_name(cs_kind_of_recurrence(setup->recurrence)), "cause",
                     cs_cause_name(cs_causes_largest(&setup->causes)), "api", cs_api_name(model, config->key),
                     "description", config->description, "site", cs_json_site(model, key), "range",
                     key->range ? cs_trace_string(model->trace, key->range) : NULL);
}

struct costed {
    const struct cs_setup *setup;
    uint64_t ns;
};

static int compare_costs(const void *left, const void *right)
{
    const struct costed *a = left, *b = right;

    return a->ns != b->ns ? CS_COMPARE(b->ns, a->ns) : CS_COMPARE(a->setup, b->setup);
}

json_t *cs_json_cold_events(struct cs_model *model)
{
    CS_VECTOR(struct costed) setups = {0};
    json_t *rows = json_array();

    CS_EACH(setup, model->setups)
        if (cs_causes_total(&setup->causes) >= LEAST_COLD_EVENT_NS / 10)
            *CS_PUSH(setups) = (struct costed){setup, cs_causes_total(&setup->causes)};
    CS_SORT(setups, compare_costs);
    for (size_t i = 0; i < MIN(setups.count, MOST_COLD_EVENTS); i++)
        json_array_append_new(rows, cold_event(model, setups.items[i].setup));
    free(setups.items);
    return rows;
}

/* One row a line: its first cold event after the warm-up, with the count and the seconds of them all. */
json_t *cs_json_cold_after(struct cs_model *model, uint64_t warm_ns)
{
    struct cs_map index = {0};
    json_t *lines = json_array(), *rows = json_array();

    CS_EACH(setup, model->setups) {
        double seconds = cs_seconds(cs_causes_total(&setup->causes));
        if (!warm_ns || setup->end_ns <= warm_ns || seconds == 0)
            continue;
        const struct cs_site *site = cs_site_of(&model->sites, cs_setup_key(model, setup));
        json_t *row = json_array_get(lines, cs_map_intern(&index, (uintptr_t)site, json_array_size(lines)));
        if (row)
            json_object_set_new(row, "seconds", json_real(cs_number(row, "seconds") + seconds));
        else
            json_array_append_new(lines, row = cold_event(model, setup));
        json_object_set_new(row, "count", json_integer((json_int_t)cs_count(row, "count") + 1));
    }
    CS_EACH_ROW(row, lines)
        if (cs_number(row, "seconds") >= cs_seconds(LEAST_COLD_EVENT_NS))
            json_array_append(rows, row);
    cs_sort_rows(rows, "seconds");
    json_decref(lines);
    cs_map_free(&index);
    return rows;
}
