#include "report/process.h"

void cs_set_key(json_t *row, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_object_set_new(row, "key", json_vsprintf(format, arguments));
    va_end(arguments);
}

json_t *cs_json_causes(const struct cs_causes *causes)
{
    json_t *object = json_object();

    for (unsigned i = 0; i < CS_CAUSE_COUNT; i++)
        if (causes->ns[i])
            json_object_set_new(object, cs_cause_name(i), cs_json_seconds(causes->ns[i]));
    return object;
}

static json_t *finding_row(struct cs_model *model, const struct cs_finding *finding)
{
    json_t *configs = json_array(), *loaded = json_array();

    CS_EACH(config, finding->configs)
        json_array_append_new(configs, json_integer((json_int_t)*config));
    CS_EACH(load, finding->loaded)
        json_array_append_new(loaded, json_pack("{ss sf sb}", "name", cs_trace_subject(model->trace, load->subject),
                                                "seconds", cs_seconds(load->ns), "estimated", load->estimated));
    json_t *row = json_pack("{ss ss ss sf sf ss ss ss? so so so}", "kind", cs_kind_name(finding->kind), "topic",
                            finding->topic, "title", finding->title, "cost_seconds", cs_seconds(finding->cost_ns),
                            "saving_seconds", cs_seconds(finding->saving_ns), "evidence", finding->evidence, "fix",
                            finding->fix, "timing", finding->timing, "causes", cs_json_causes(&finding->causes),
                            "loaded", loaded, "configurations", configs);
    if (!row)
        return NULL;
    char *place = cs_add_place(row, model, finding->key);
    /* Only cold starts come one to a line. Any other kind is one problem, even if ranks blame different lines most. */
    cs_set_key(row, "%d %s %s", finding->kind, finding->topic,
               finding->kind == CS_COLD_START && !*finding->topic ? place : "");
    free(place);
    return row;
}

static json_t *note_rows(struct cs_findings *findings)
{
    json_t *rows = json_array();

    CS_EACH(note, findings->notes) {
        json_t *row = json_pack("{ss ss}", "topic", note->topic, "text", note->text);
        char *place = cs_add_place(row, findings->model, note->key);
        cs_set_key(row, "%s %s", note->topic, place);
        json_array_append_new(rows, row);
        free(place);
    }
    return rows;
}

static json_t *call_rows(const struct cs_model *model)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < model->trace->apis.count; i++) {
        const struct cs_api_total *api = &model->apis[i];
        const struct cs_named *name = cs_trace_api(model->trace, i);
        if (api->calls)
            json_array_append_new(rows, json_pack("{ss ss ss sI sI sf}", "key", name->name, "api", name->name,
                                                  "library", name->detail, "calls", cs_json_count(api->calls), "failed",
                                                  cs_json_count(api->failed), "seconds", cs_seconds(api->total_ns)));
    }
    return rows;
}

static json_t *facts_with_prefix(const struct cs_trace *trace, const char *prefix)
{
    json_t *object = json_object();

    CS_EACH(fact, trace->facts)
        if (cs_starts_with(fact->detail, prefix))
            json_object_set_new(object, fact->detail + strlen(prefix), json_string(fact->name));
    return object;
}

static json_t *gpu_time(const struct cs_model *model)
{
    const struct cs_device_time *device = &model->device;
    json_t *copies = json_object();

    for (unsigned direction = CS_HOST_TO_DEVICE; direction <= CS_DEVICE_TO_DEVICE; direction++)
        json_object_set_new(copies, cs_direction_name(direction), cs_json_seconds(device->copy_ns[direction]));
    json_t *object = json_pack(
        "{sI sf so sf so}", "kernels", cs_json_count(device->kernels), "kernel_seconds", cs_seconds(device->kernel_ns),
        "copy_seconds", copies, "steady_busy_seconds", cs_seconds(device->steady_busy_ns), "steady_idle_seconds",
        device->covers_steady ? cs_json_seconds(cs_excess(model->steady_ns, device->steady_busy_ns)) : json_null());
    if (device->known)
        return object;
    json_decref(object);
    return json_null();
}

static json_t *process_row(struct cs_model *model, uint64_t warm_ns)
{
    const struct cs_trace *trace = model->trace;
    const char *rank = cs_trace_fact(trace, "rank"), *command = cs_trace_fact(trace, "command");
    json_t *unfinished = json_array();
    uint64_t cold_ns = 0;

    CS_EACH(call, model->unfinished)
        json_array_append_new(unfinished, json_pack("{ss sI sf}", "api", call->api, "thread", (json_int_t)call->thread,
                                                    "start_seconds",
                                                    cs_seconds(cs_excess(call->start_ns, trace->header.start_ns))));
    CS_EACH(setup, model->setups)
        cold_ns += cs_causes_total(&setup->causes);
    json_t *row = json_pack("{sI ss so sb sI}", "pid", (json_int_t)trace->header.pid, "command", command ? command : "",
                            "rank", rank ? json_integer(strtol(rank, NULL, 10)) : json_null(), "complete",
                            trace->header.flags & CS_FILE_COMPLETE && !trace->damage, "lost_events",
                            cs_json_count(trace->header.lost_events));
    json_object_update_new(row, json_pack("{ss? ss ss ss? ss? so so}", "host", cs_trace_fact(trace, "host"), "file",
                                          trace->path, "run_id", trace->run_id, "gpu", cs_trace_fact(trace, "gpu"),
                                          "framework", cs_framework_name(model->framework), "versions",
                                          facts_with_prefix(trace, "version."), "environment",
                                          facts_with_prefix(trace, "env.")));
    json_object_update_new(
        row, json_pack("{sf sf sf sf sf sI sI}", "start_epoch_seconds", cs_seconds(trace->header.start_epoch_ns),
                       "wall_seconds", cs_seconds(cs_wall_ns(model)), "startup_seconds",
                       cs_seconds(cs_startup_ns(model)), "steady_seconds", cs_seconds(model->steady_ns), "cold_seconds",
                       cs_seconds(cold_ns), "work_calls", cs_json_count(model->work), "folded_calls",
                       cs_json_count(model->folded_calls + model->unplaced_calls)));
    json_object_update_new(
        row, json_pack("{ss? so so so so}", "damage", trace->damage, "warmup_end_seconds",
                       warm_ns ? cs_json_seconds(cs_excess(warm_ns, trace->header.start_ns)) : json_null(),
                       "cold_after_warmup", cs_json_cold_after(model, warm_ns), "unfinished", unfinished, "gpu_time",
                       gpu_time(model)));
    return row;
}

json_t *cs_report_process(struct cs_trace *trace, const struct cs_report_options *options, struct cs_symbols *symbols)
{
    const uint64_t start_ns = trace->header.start_ns;
    struct cs_model model;
    struct cs_findings findings;
    json_t *rows = json_array();

    cs_model_build(&model, trace, symbols,
                   (struct cs_interval){options->from_ns ? start_ns + options->from_ns : 0,
                                        options->to_ns ? start_ns + options->to_ns : UINT64_MAX});
    cs_findings_make(&findings, &model);
    /* A quiet stretch of a run does not show that the program leaves the GPU alone. */
    CS_EACH(finding, findings.list)
        if (finding->kind != CS_NO_GPU_WORK || (!options->from_ns && !options->to_ns))
            json_array_append_new(rows, finding_row(&model, finding));
    json_t *part =
        json_pack("{so so so so so so so so so so}", "process",
                  process_row(&model, options->warmup_ns ? start_ns + options->warmup_ns : model.warm_mark_ns),
                  "findings", rows, "notes", note_rows(&findings), "calls", call_rows(&model), "configurations",
                  cs_json_configurations(&model), "transfers", cs_json_transfers(&findings), "transfer_sizes",
                  cs_json_transfer_sizes(&findings), "startup", cs_json_startup(&model), "startup_detail",
                  cs_json_startup_detail(&model), "cold_events", cs_json_cold_events(&model));
    cs_findings_free(&findings);
    cs_model_free(&model);
    return part;
}
