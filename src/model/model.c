#include "model/model.h"

#include "base/words.h"
#include "setup/finder.h"
#include "setup/phases.h"
#include "setup/recurrence.h"
#include "setup/shapes.h"

/* Of the steady state. Less than this changes no finding by much. */
#define LEAST_SHARED_PART 0.3

static bool makes_context(const struct cs_step *step)
{
    CS_EACH(nested, step->nested)
        if (nested->call.key->role == CS_ROLE_CONTEXT)
            return true;
    return step->event.call.key->role == CS_ROLE_CONTEXT;
}

static void note_milestones(struct cs_model *model, const struct cs_step *step)
{
    const struct cs_timed_call *call = &step->event.call;
    const struct cs_key *key = call->key;
    bool may_fail = key->role == CS_ROLE_POLL || key->role == CS_ROLE_RELEASE;

    if (key->role == CS_ROLE_MARK && key->detail == CS_MARK_WARM && !model->warm_mark_ns)
        model->warm_mark_ns = call->start_ns;
    if (!model->context_ns && makes_context(step))
        model->context_ns = cs_end_of(call);
    if (key->status && !model->failed_start && !may_fail && !cs_api_has(model->trace, key, CS_API_PROBE))
        model->failed_start = key;
}

static void note_unfinished(struct cs_model *model, const struct cs_timeline *timeline)
{
    for (size_t i = 0; i < model->trace->lanes.count; i++) {
        const struct cs_chunk *running = cs_lane_unfinished(&model->trace->lanes.items[i]);
        if (running)
            *CS_PUSH(model->unfinished) = (struct cs_unfinished){
                .api = cs_trace_api(model->trace, running->running_api)->name,
                .thread = timeline->steps[i].cursor.thread,
                .start_ns = running->running_start_ns,
            };
    }
}

/* The first reading. */
static void scan(struct cs_model *model, const struct cs_scope *scope)
{
    struct cs_setup *setup = &model->setup;
    struct cs_finder *finder = cs_finder_new(setup);
    struct cs_timeline timeline;

    cs_survey_start(&model->survey, model->trace);
    cs_timeline_start(&timeline, model->trace);
    for (const struct cs_step *step; (step = cs_timeline_next(&timeline));) {
        uint64_t warm_work = setup->warm_work;
        cs_survey_add(&model->survey, step);
        cs_finder_add(finder, step);
        note_milestones(model, step);
        cs_host_pass(&model->host, &step->event.call, setup->warm_work > warm_work);
    }
    note_unfinished(model, &timeline);
    CS_EACH(thread, timeline.threads)
        *CS_PUSH(setup->threads) = *thread;
    cs_timeline_free(&timeline);
    cs_survey_add_folded(&model->survey);
    cs_finder_finish(finder);
    cs_find_families(setup);
    cs_host_finish_reading(&model->host, cs_life_of(model->trace, &model->survey));
    cs_find_recurrence(setup, &model->host, scope->serving_ns);
    setup->labels.startup_end_ns = cs_find_startup_end(setup, &model->survey, scope->serving_ns);
    cs_survey_measure_bus(&model->survey, setup->labels.startup_end_ns);
    cs_label_setup(&model->groups, setup);
}

static void add_up(struct cs_model *model)
{
    CS_EACH(span, model->setup.spans) {
        if (!cs_is_within(model->ledger.within, span->when.start_ns))
            span->causes = (struct cs_causes){0};
        if (span->recurrence == CS_ONCE || !span->repeats)
            cs_causes_add(&model->setup.configs.items[span->config].penalty, &span->causes);
    }
    CS_EACH(entry, model->ledger.book.entries) {
        if (entry->heading.account == CS_ACCOUNT_RECORDER)
            continue;
        model->booked_ns += entry->ns;
        model->phase_ns[entry->heading.phase] += entry->ns;
        if (entry->activity == CS_IDLE)
            continue;
        model->worked_ns += entry->ns;
        model->loop_ns += entry->repeats || entry->heading.phase == CS_STEADY ? entry->ns : 0;
        model->cold_ns += cs_costs_setup(&model->groups, entry) ? entry->ns : 0;
    }
}

static bool shares_gpu(const struct cs_model *model)
{
    const struct cs_tree *tree = model->host.sampled.tree;
    uint64_t start_ns = model->setup.labels.startup_end_ns, end_ns = model->survey.last_work_ns;
    uint64_t shared_ns = tree && tree->log ? cs_shared_gpu_ns(tree->log, start_ns, end_ns) : 0;

    return shared_ns && cs_ratio(shared_ns, end_ns - start_ns) >= LEAST_SHARED_PART;
}

static bool made_calls(const struct cs_model *model)
{
    for (size_t i = 0; i < model->trace->apis.count; i++)
        if (model->ledger.apis[i].calls)
            return true;
    return false;
}

/* A quiet stretch of a run, or a trace with parts missing, cannot show that the program leaves the GPU alone. */
static bool shows_everything(const struct cs_model *model)
{
    const struct cs_ledger *ledger = &model->ledger;
    bool is_whole_run = !ledger->within.start_ns && ledger->within.end_ns == UINT64_MAX;

    return is_whole_run && !ledger->unplaced_calls && !model->trace->header.lost_events && !model->trace->damage &&
           !model->unfinished.count && !cs_trace_fact(model->trace, "unobserved");
}

static enum cs_gpu_use use_of_gpu(const struct cs_model *model)
{
    if (model->setup.work || model->survey.any_submits || !shows_everything(model))
        return CS_MAY_HAVE_WORKED;
    return made_calls(model) || model->failed_start ? CS_CALLED_CUDA : CS_LEFT_CUDA_ALONE;
}

void cs_model_build(struct cs_model *model, struct cs_trace *trace, struct cs_sampled sampled,
                    struct cs_symbols *symbols, const struct cs_scope *scope)
{
    const struct cs_scanned scanned = {.trace = trace,
                                       .survey = &model->survey,
                                       .setup = &model->setup,
                                       .groups = &model->groups,
                                       .host = &model->host};
    const char *set = cs_trace_fact(trace, "set-at-start");

    *model = (struct cs_model){
        .trace = trace,
        .framework = cs_framework_of(trace),
        .serving_ns = scope->serving_ns,
        .setup = {.trace = trace, .sites = &model->sites},
        .is_under_warm = scope->is_under_warm || (set && strstr(set, CS_WARM_VARIABLE)),
    };
    cs_sites_start(&model->sites, trace, symbols);
    cs_host_start(&model->host, trace, &model->sites, sampled);
    scan(model, scope);
    cs_ledger_make(&model->ledger, &scanned, scope);
    cs_read_device_time(&model->device, &model->setup, scope->within,
                        (struct cs_interval){model->setup.labels.startup_end_ns, model->survey.last_work_ns});
    cs_find_requests(&model->requests, &model->setup, &model->host, &model->ledger, model->survey.last_work_ns);
    model->shares_gpu = shares_gpu(model);
    model->use = use_of_gpu(model);
    add_up(model);
}

static void free_setup(struct cs_setup *setup)
{
    CS_EACH(config, setup->configs) {
        free(config->description);
        cs_durations_free(&config->warm);
    }
    CS_EACH(span, setup->spans)
        free(span->loaded.items);
    CS_EACH(family, setup->families) {
        free(family->configs.items);
        free(family->sizes.items);
    }
    free(setup->configs.items);
    free(setup->spans.items);
    free(setup->families.items);
    free(setup->threads.items);
    free(setup->labels.stretches.items);
    free(setup->labels.folded);
}

void cs_model_free(struct cs_model *model)
{
    free_setup(&model->setup);
    cs_host_free(&model->host);
    cs_ledger_free(&model->ledger);
    cs_survey_free(&model->survey);
    cs_sites_free(&model->sites);
    cs_groups_free(&model->groups);
    cs_requests_free(&model->requests);
    free(model->unfinished.items);
}
