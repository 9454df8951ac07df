#include "model/passes.h"

static void note_folding(const struct cs_summary *summary, void *from_ns)
{
    *(uint64_t *)from_ns = MIN(*(uint64_t *)from_ns, summary->first_ns);
}

static void add_up_penalties(struct cs_model *model)
{
    CS_EACH(setup, model->setups) {
        if (!cs_is_within(model, setup->start_ns))
            setup->causes = (struct cs_causes){0};
        if (setup->recurrence == CS_ONCE || !setup->repeats)
            cs_causes_add(&model->configs.items[setup->config].penalty, &setup->causes);
    }
}

void cs_model_build(struct cs_model *model, struct cs_trace *trace, struct cs_symbols *symbols,
                    struct cs_interval within)
{
    struct cs_lane_setups *lanes = cs_alloc(trace->lanes.count, sizeof *lanes);

    *model = (struct cs_model){
        .trace = trace,
        .sites = {.trace = trace, .symbols = symbols},
        .framework = cs_framework_of(trace),
        .within = within,
        .folded_from_ns = UINT64_MAX,
        .apis = cs_alloc(trace->apis.count, sizeof *model->apis),
        .cells = cs_alloc(trace->keys.count, sizeof *model->cells),
        .windows = cs_alloc(CS_MAX_WINDOWS, sizeof *model->windows),
        .end_ns = MAX(trace->header.end_ns, trace->header.origin_ns),
    };
    cs_each_summary(trace, note_folding, &model->folded_from_ns);
    cs_find_setups(model, lanes);
    cs_find_families(model);
    cs_find_recurrence(model);
    cs_find_startup_end(model);
    add_up_penalties(model);
    cs_fold_calls(model, lanes);
    cs_account_startup(model);
    cs_read_device_time(model);
    model->steady_ns = cs_excess(model->last_work_ns, MAX(model->startup.end_ns, within.start_ns) + model->overhead_ns -
                                                          model->startup.overhead_ns);
    for (size_t i = 0; i < trace->lanes.count; i++)
        free(lanes[i].intervals.items);
    free(lanes);
}

void cs_model_free(struct cs_model *model)
{
    CS_EACH(config, model->configs) {
        free(config->description);
        cs_durations_free(&config->warm);
    }
    CS_EACH(setup, model->setups)
        free(setup->loaded.items);
    CS_EACH(family, model->families) {
        free(family->configs.items);
        free(family->variation);
    }
    cs_sites_free(&model->sites);
    free(model->configs.items);
    free(model->setups.items);
    free(model->families.items);
    free(model->threads.items);
    free(model->unfinished.items);
    free(model->apis);
    free(model->cells);
    free(model->windows);
}
