#include "render/document.h"

#include "advice/advice.h"
#include "base/words.h"

#include <assert.h>

static json_t *seconds(uint64_t ns)
{
    return json_real(cs_seconds(ns));
}

static json_t *seconds_if(bool is_known, uint64_t ns)
{
    return is_known ? seconds(ns) : json_null();
}

static json_t *count(uint64_t number)
{
    return json_integer((json_int_t)MIN(number, (uint64_t)INT64_MAX));
}

static json_t *text(const char *string)
{
    return string ? json_string(string) : json_null();
}

struct member {
    const char *name;
    json_t *value;
};

/* Takes the values. */
static json_t *add_members(json_t *object, const struct member *members)
{
    for (; members->name; members++)
        json_object_set_new(object, members->name, members->value);
    return object;
}

#define EXTEND(object, ...) add_members(object, (const struct member[]){__VA_ARGS__, {0}})
#define OBJECT(...) EXTEND(json_object(), __VA_ARGS__)

/* An array of what the expression gives for each row of a table. */
#define ROWS(row, table, expression)                     \
    __extension__({                                      \
        json_t *row##s = json_array();                   \
        CS_EACH(row, table)                              \
            json_array_append_new(row##s, (expression)); \
        row##s;                                          \
    })

static json_t *rank_of(long rank)
{
    return rank == CS_NO_RANK ? json_null() : json_integer(rank);
}

static json_t *site_object(const struct cs_site_row *site)
{
    if (site->file)
        return OBJECT({"file", text(site->file)}, {"line", count(site->position)}, {"function", text(site->function)});
    if (!site->module)
        return json_null();
    json_t *object = OBJECT({"module", text(site->module)}, {"offset", count(site->position)});
    return *site->function ? EXTEND(object, {"function", text(site->function)}) : object;
}

/* Every frame has the same three fields, so one without a line gives its library as its file. */
static json_t *frame_object(const struct cs_frame_row *frame)
{
    const struct cs_site_row *site = &frame->site;
    json_t *object =
        OBJECT({"file", text(site->file ? site->file : site->module)}, {"line", count(site->file ? site->position : 0)},
               {"function", text(site->function)}, {"mine", json_boolean(frame->is_mine)});

    return site->file ? object : EXTEND(object, {"offset", count(site->position)});
}

static json_t *with_place(json_t *object, const struct cs_place *place)
{
    return EXTEND(object, {"site", site_object(&place->site)}, {"code", text(place->code)},
                  {"range", text(place->range)});
}

static json_t *with_time(json_t *object, const char *name, uint64_t ns)
{
    return ns ? EXTEND(object, {name, seconds(ns)}) : object;
}

static json_t *with_causes(json_t *object, const struct cs_causes *causes)
{
    for (unsigned i = 0; i < CS_CAUSE_COUNT; i++)
        with_time(object, cs_cause_name(i), causes->ns[i]);
    return object;
}

static json_t *cold_event_object(const struct cs_cold_event_row *event)
{
    json_t *object =
        OBJECT({"pid", count(event->pid)}, {"start_seconds", seconds(event->start_ns)}, {"seconds", seconds(event->ns)},
               {"kind", text(cs_kind_name(event->kind))}, {"cause", text(cs_cause_name(event->cause))},
               {"api", text(event->api)}, {"description", text(event->description)},
               {"site", site_object(&event->place.site)}, {"range", text(event->place.range)});

    return event->count ? EXTEND(object, {"count", count(event->count)}) : object;
}

static json_t *account_object(const struct cs_account_row *row, enum cs_phase phase, enum cs_account account,
                              enum cs_activity activity)
{
    return OBJECT({"account", text(cs_account_name(account))}, {"activity", text(cs_activity_name(activity))},
                  {"phase", text(cs_phase_name(phase))}, {"seconds", seconds(row->ns)},
                  {"gpu_busy_seconds", seconds(row->busy_ns)}, {"gpu_unknown_seconds", seconds(row->unknown_ns)});
}

static void add_account(json_t *rows, const struct cs_account_row *row, enum cs_phase phase, enum cs_account account,
                        enum cs_activity activity)
{
    if (row->ns)
        json_array_append_new(rows, account_object(row, phase, account, activity));
}

static json_t *accounts_of(const struct cs_process_row *process)
{
    json_t *rows = json_array();

    for (unsigned phase = 0; phase < CS_PHASE_COUNT; phase++)
        for (unsigned account = 0; account < CS_ACCOUNT_COUNT; account++) {
            add_account(rows, &process->accounts[phase][account], phase, account, CS_NO_ACTIVITY);
            for (unsigned activity = 0; account == CS_ACCOUNT_HOST && activity < CS_ACTIVITY_COUNT; activity++)
                add_account(rows, &process->activities[phase][activity], phase, account, activity);
        }
    return rows;
}

static json_t *gpu_time_of(const struct cs_process_row *process)
{
    const struct cs_device_time *device = &process->device;

    if (!device->known)
        return json_null();
    json_t *copies = json_object();
    for (unsigned direction = CS_HOST_TO_DEVICE; direction <= CS_DEVICE_TO_DEVICE; direction++)
        EXTEND(copies, {cs_direction_name(direction), seconds(device->copy_ns[direction])});
    return OBJECT({"kernels", count(device->kernels)}, {"kernel_seconds", seconds(device->kernel_ns)},
                  {"copy_seconds", copies}, {"steady_busy_seconds", seconds(device->steady_busy_ns)},
                  {"steady_idle_seconds",
                   seconds_if(process->is_gpu_measured, cs_excess(process->steady_ns, device->steady_busy_ns))});
}

static json_t *requests_of(const struct cs_requests_row *requests)
{
    if (!requests->count)
        return json_null();
    json_t *slow =
        ROWS(one, requests->slow,
             OBJECT({"number", count(one->number)}, {"start_seconds", seconds(one->start_ns)},
                    {"seconds", seconds(one->ns)}, {"part", text(one->part)}, {"part_seconds", seconds(one->part_ns)},
                    {"reason", text(one->reason)}, {"site", site_object(&one->site)}));
    json_t *series = ROWS(point, requests->series,
                          OBJECT({"start_seconds", seconds(point->start_ns)}, {"seconds", seconds(point->ns)}));
    return OBJECT({"count", count(requests->count)}, {"busy_seconds", seconds(requests->busy_ns)},
                  {"first_seconds", seconds(requests->first_ns)}, {"median_seconds", seconds(requests->median_ns)},
                  {"slowest_seconds", seconds(requests->slowest_ns)},
                  {"idle_in_startup_seconds", seconds(requests->idle_in_startup_ns)},
                  {"partial", json_boolean(requests->is_partial)}, {"slow", slow}, {"series", series});
}

static json_t *exit_of(struct cs_end end)
{
    return OBJECT({"status", end.kind == CS_END_EXITED ? json_integer(end.number) : json_null()},
                  {"signal", end.kind > CS_END_EXITED ? json_integer(end.number) : json_null()});
}

static json_t *process_object(const struct cs_process_row *process)
{
    json_t *versions = json_object(), *environment = json_object();

    CS_EACH(fact, process->versions)
        EXTEND(versions, {fact->name, text(fact->value)});
    CS_EACH(fact, process->environment)
        EXTEND(environment, {fact->name, text(fact->value)});
    json_t *unfinished = ROWS(
        call, process->unfinished,
        OBJECT({"api", text(call->api)}, {"thread", count(call->thread)}, {"start_seconds", seconds(call->start_ns)}));
    json_t *late = ROWS(event, process->cold_after_warmup, cold_event_object(event));
    return OBJECT({"pid", count(process->pid)}, {"command", text(process->command)}, {"rank", rank_of(process->rank)},
                  {"complete", json_boolean(process->is_complete)}, {"lost_events", count(process->blind.lost_events)},
                  {"host", text(process->host)}, {"file", text(process->file)}, {"run_id", text(process->run_id)},
                  {"gpu", text(process->gpu)}, {"framework", text(process->framework)}, {"versions", versions},
                  {"environment", environment}, {"start_epoch_seconds", seconds(process->start_epoch_ns)},
                  {"wall_seconds", seconds(process->wall_ns)}, {"startup_seconds", seconds(process->startup.ns)},
                  {"steady_seconds", seconds(process->steady_ns)}, {"cold_seconds", seconds(process->cold_ns)},
                  {"work_calls", count(process->work_calls)}, {"folded_calls", count(process->folded_calls)},
                  {"damage", text(process->damage)},
                  {"warmup_end_seconds", seconds_if(process->has_warmup, process->warmup_end_ns)},
                  {"cold_after_warmup", late}, {"unfinished", unfinished}, {"gpu_time", gpu_time_of(process)},
                  {"accounts_estimated", json_boolean(process->is_estimated)},
                  {"calls_estimated", json_boolean(process->is_light)},
                  {"covered_seconds", seconds(process->overview.covered_ns)}, {"samples", count(process->ticks)},
                  {"torn_samples", count(process->torn_ticks)}, {"stopped", json_boolean(process->was_stopped)},
                  {"exit", exit_of(process->end)}, {"shared_gpu", json_boolean(process->shares_gpu)},
                  {"before_submitting_seconds", seconds(process->before_submitting_ns)},
                  {"requests", requests_of(&process->requests)});
}

static json_t *overview_of(const struct cs_report *report)
{
    const struct cs_process_row *process = &report->processes.items[report->longest];
    static const char *const names[CS_SHARE_COUNT] = {"before-cuda", "setup", "gpu",        "host", "copy",
                                                      "allocation",  "calls", "collective", "exit"};
    const struct cs_overview *overview = &report->overview;
    json_t *parts = json_object(), *activities = json_object();
    json_t *graph =
        ROWS(flame, process->flames,
             OBJECT({"name", text(flame->name)}, {"depth", count(flame->depth)}, {"seconds", seconds(flame->ns)}));

    for (unsigned i = CS_IMPORT; i < CS_ACTIVITY_COUNT; i++)
        with_time(activities, cs_activity_name(i), overview->activities_ns[i]);
    for (unsigned i = 0; i < CS_SHARE_COUNT; i++)
        with_time(parts, names[i], overview->shares_ns[i]);
    return OBJECT({"pid", count(process->pid)}, {"seconds", seconds(overview->ns)}, {"parts", parts},
                  {"covered_seconds", seconds(overview->covered_ns)}, {"gpu_seconds", seconds(overview->gpu_ns)},
                  {"estimated", json_boolean(process->is_estimated)}, {"activities", activities}, {"flames", graph});
}

static json_t *startup_of(const struct cs_startup_row *startup)
{
    json_t *parts = with_causes(OBJECT({"host", seconds(startup->host_ns)}), &startup->causes);

    with_time(parts, "upload", startup->upload_ns);
    with_time(parts, "download", startup->download_ns);
    return with_time(parts, "wait", startup->wait_ns);
}

static json_t *startup_detail_of(const struct cs_process_row *process)
{
    const struct cs_startup_row *startup = &process->startup;
    json_t *slowest = ROWS(load, startup->loads,
                           OBJECT({"path", text(load->path)}, {"start_seconds", seconds(load->start_ns)},
                                  {"seconds", seconds(load->ns)}, {"estimated", json_boolean(load->estimated)}));
    json_t *timeline = ROWS(stretch, startup->timeline,
                            OBJECT({"start_seconds", seconds(stretch->start_ns)}, {"seconds", seconds(stretch->ns)},
                                   {"activity", text(cs_activity_name(stretch->activity))}));

    return OBJECT({"pid", count(process->pid)}, {"seconds", seconds(startup->ns)},
                  {"before_cuda_seconds", seconds(startup->before_cuda_ns)},
                  {"cuda_start_seconds", seconds(startup->cuda_start_ns)},
                  {"first_work_seconds", seconds(startup->first_work_ns)}, {"slowest_loads", slowest},
                  {"timeline", timeline});
}

static json_t *slowest_of(const struct cs_report *report)
{
    const struct cs_slowest *slowest = &report->slowest;

    if (slowest->process == CS_NONE)
        return json_null();
    const struct cs_process_row *process = &report->processes.items[slowest->process];
    return OBJECT({"pid", count(process->pid)}, {"rank", rank_of(process->rank)}, {"host", text(process->host)},
                  {"seconds", seconds(slowest->ns)}, {"typical_seconds", seconds(slowest->typical_ns)},
                  {"finding", text(slowest->finding)}, {"reason", text(slowest->reason)},
                  {"site", site_object(&slowest->site)}, {"waited_for_seconds", seconds(slowest->waited_for_ns)},
                  {"keeps_pace", json_boolean(slowest->keeps_pace)});
}

static json_t *sequence_of(const struct cs_sequence *sequence)
{
    if (sequence->count < 2)
        return json_null();
    return OBJECT({"processes", count(sequence->count)}, {"startup_seconds", seconds(sequence->startup_ns)});
}

/* positions has each configuration's, by its identity. */
static json_t *with_links(json_t *object, const struct cs_report *report, const struct cs_finding_row *finding,
                          const struct cs_map *positions)
{
    json_t *configs = json_array(), *overlaps = json_array();

    CS_EACH(identity, finding->configs)
        if (cs_map_get(positions, *identity) != CS_NONE)
            json_array_append_new(configs, count(cs_map_get(positions, *identity)));
    for (size_t i = 0; finding->overlaps && i < report->findings.count; i++)
        if (finding->overlaps >> report->findings.items[i].kind & 1)
            json_array_append_new(overlaps, text(report->findings.items[i].id));
    json_t *pids = ROWS(sufferer, finding->sufferers, count(sufferer->pid));
    json_t *ranks = ROWS(sufferer, finding->sufferers, rank_of(sufferer->rank));
    return EXTEND(object, {"configurations", configs}, {"processes", pids}, {"ranks", ranks}, {"overlaps", overlaps});
}

static json_t *finding_object(const struct cs_report *report, const struct cs_finding_row *finding,
                              const struct cs_map *positions)
{
    const struct cs_sufferer *all = finding->sufferers.items;
    size_t many = finding->sufferers.count;
    json_t *loaded = ROWS(load, finding->loaded,
                          OBJECT({"name", text(load->name)}, {"seconds", seconds(load->ns)},
                                 {"estimated", json_boolean(load->estimated)}));
    json_t *inside = ROWS(function, finding->inside,
                          OBJECT({"function", text(function->function)}, {"library", text(function->library)},
                                 {"seconds", seconds(function->ns)}));
    json_t *stack = ROWS(frame, finding->stack, frame_object(frame));
    json_t *spread = OBJECT({"min", seconds(all[many - 1].saving_ns)}, {"median", seconds(all[many / 2].saving_ns)},
                            {"max", seconds(all->saving_ns)});
    json_t *object =
        OBJECT({"id", text(finding->id)}, {"kind", text(finding->kind_name)},
               {"activity", text(cs_activity_name(finding->activity))}, {"title", text(finding->title)},
               {"cost_seconds", seconds(finding->cost_ns)}, {"saving_seconds", seconds(finding->saving_ns)},
               {"saving_spread", spread}, {"in_sequence", count(finding->in_sequence)},
               {"evidence", text(finding->evidence)}, {"fix", text(finding->fix)}, {"timing", text(finding->timing)},
               {"causes", with_causes(json_object(), &finding->causes)}, {"loaded", loaded}, {"inside", inside},
               {"stack", stack}, {"estimated", json_boolean(finding->is_estimated)});

    return with_links(with_place(object, &finding->place), report, finding, positions);
}

static json_t *config_object(const struct cs_config_row *config, size_t id)
{
    return OBJECT(
        {"id", count(id)}, {"api", text(config->api)}, {"library", text(config->library)},
        {"description", text(config->description)}, {"context", count(config->context)},
        {"calls", count(config->calls)}, {"seconds", seconds(config->total_ns)},
        {"first_seconds", seconds(config->first_ns)}, {"warm_seconds", seconds_if(config->has_warm, config->warm_ns)},
        {"warm_spread_seconds", seconds_if(config->has_warm, config->spread_ns)},
        {"penalty_seconds", seconds(config->penalty_ns)},
        {"ratio", config->warm_ns ? json_real(cs_ratio(config->first_ns, config->warm_ns)) : json_null()},
        {"estimated", json_boolean(!config->has_warm)}, {"causes", with_causes(json_object(), &config->causes)},
        {"site", site_object(&config->site)}, {"gpu_seconds", seconds_if(config->device_ns, config->device_ns)},
        {"processes", count(config->processes)}, {"incidental", json_boolean(config->is_incidental)});
}

/* A copy that no one waits for shows only its queueing, so a rate is given only of copies whose end was seen. */
static json_t *copies_object(const struct cs_transfer_row *row)
{
    return OBJECT({"direction", text(cs_direction_name(row->direction))}, {"calls", count(row->calls)},
                  {"bytes", count(row->bytes)}, {"seconds", seconds(row->ns)},
                  {"latency_seconds", seconds(row->latency_ns)}, {"waiting_seconds", seconds(row->waiting_ns)},
                  {"bytes_per_second",
                   row->timed.ns ? json_real(CS_SECOND * cs_ratio(row->timed.bytes, row->timed.ns)) : json_null()});
}

static json_t *with_transfers(json_t *object, const struct cs_report *report)
{
    uint64_t wall_ns = 0;

    CS_EACH(process, report->processes)
        wall_ns += process->wall_ns;
    json_t *by_site = ROWS(
        row, report->transfers.rows,
        EXTEND(copies_object(row), {"memory", text(cs_memory_name(row->memory))}, {"site", site_object(&row->site)}));
    json_t *totals = ROWS(row, report->transfer_totals.rows,
                          EXTEND(copies_object(row), {"share", json_real(cs_ratio(row->ns, wall_ns))}));
    json_t *by_size = ROWS(row, report->transfer_sizes.rows,
                           EXTEND(copies_object(row), {"memory", text(cs_memory_name(row->memory))},
                                  {"from_bytes", count(1ULL << row->size_bits >> 1)},
                                  {"below_bytes", count(1ULL << row->size_bits)}));
    return EXTEND(object, {"transfers", by_site}, {"transfer_totals", totals}, {"transfer_sizes", by_size});
}

static json_t *with_tables(json_t *object, const struct cs_report *report)
{
    json_t *configurations =
        ROWS(config, report->configs, config_object(config, (size_t)(config - report->configs.items)));
    json_t *by_api =
        ROWS(call, report->calls,
             OBJECT({"api", text(call->api)}, {"library", text(call->library)}, {"calls", count(call->total.calls)},
                    {"failed", count(call->total.failed)}, {"seconds", seconds(call->total.total_ns)}));
    json_t *cold_events = ROWS(event, report->cold_events, cold_event_object(event));

    return with_transfers(
        EXTEND(object, {"configurations", configurations}, {"calls", by_api}, {"cold_events", cold_events}), report);
}

static json_t *note_object(const struct cs_note_row *note)
{
    return with_place(OBJECT({"topic", text(cs_note_topic_name(note->topic))}, {"text", text(note->text)},
                             {"saving_seconds", seconds_if(note->saving_ns, note->saving_ns)}),
                      &note->place);
}

static json_t *action_object(const struct cs_action_row *action)
{
    json_t *ids = ROWS(cure, action->cures, text(cure->finding));

    return OBJECT({"title", text(action->title)}, {"fix", text(action->fix)},
                  {"saving_seconds", seconds(action->saving_ns)}, {"only_moves", json_boolean(action->only_moves)},
                  {"findings", ids});
}

static json_t *with_findings(json_t *object, const struct cs_report *report)
{
    struct cs_map positions = {0};

    CS_EACH(config, report->configs)
        cs_map_put(&positions, config->identity, (size_t)(config - report->configs.items));
    json_t *found = ROWS(finding, report->findings, finding_object(report, finding, &positions));
    json_t *noted = ROWS(note, report->notes, note_object(note));
    cs_map_free(&positions);
    json_t *advised = ROWS(action, report->actions, action_object(action));
    char *verdict = cs_verdict_of(report);
    EXTEND(object, {"verdict", text(verdict)}, {"actions", advised});
    free(verdict);
    return EXTEND(object, {"findings", found}, {"notes", noted});
}

static json_t *with_interval(json_t *object, struct cs_interval when)
{
    return EXTEND(object, {"start_seconds", seconds(when.start_ns)},
                  {"seconds", seconds(cs_excess(when.end_ns, when.start_ns))});
}

static json_t *lane_object(const struct cs_lane_row *lane)
{
    json_t *path = ROWS(leg, lane->legs, with_interval(json_object(), *leg));

    return EXTEND(with_interval(OBJECT({"pid", count(lane->pid)}, {"program", text(lane->program)}), lane->life),
                  {"path", path});
}

static json_t *region_object(const struct cs_region_row *region)
{
    return OBJECT({"name", text(region->name)}, {"count", count(region->count)}, {"seconds", seconds(region->ns)},
                  {"cold_seconds", seconds(region->cold_ns)},
                  {"cause", text(region->cold_ns ? cs_cause_name(region->cause) : NULL)},
                  {"site", site_object(&region->site)}, {"partial", json_boolean(region->is_partial)});
}

static json_t *with_stretches(json_t *object, const struct cs_report *report)
{
    json_t *way = ROWS(stage, report->stages,
                       OBJECT({"name", text(stage->name)}, {"within", text(stage->within)}, {"pid", count(stage->pid)},
                              {"start_seconds", seconds(stage->start_ns)}, {"seconds", seconds(stage->ns)},
                              {"site", site_object(&stage->site)}));
    json_t *timeline = ROWS(lane, report->lanes, lane_object(lane));

    return EXTEND(object, {"stages", way}, {"lanes", timeline}, {"region", text(report->region)},
                  {"regions", ROWS(region, report->regions, region_object(region))});
}

json_t *cs_report_document(const struct cs_report *report)
{
    assert(report->processes.items);
    const struct cs_process_row *starter = &report->processes.items[report->slowest_start];
    json_t *applied = ROWS(filter, report->filters, text(*filter)),
           *warned = ROWS(warning, report->warnings, text(*warning));
    json_t *all = ROWS(process, report->processes, process_object(process));
    json_t *object = OBJECT(
        {"schema", count(CS_SCHEMA)}, {"trace", text(report->name)}, {"wall_seconds", seconds(report->wall_ns)},
        {"ready_seconds", seconds(report->ready_ns)}, {"serves", json_boolean(report->serves)},
        {"command", text(report->command ? report->command : report->processes.items->command)},
        {"exit", exit_of(report->ending.end)}, {"failure", text(report->ending.failure)}, {"filters", applied},
        {"warnings", warned}, {"unreadable_files", count(report->unreadable_files)}, {"overview", overview_of(report)});

    EXTEND(with_findings(with_stretches(object, report), report), {"processes", all},
           {"slowest_process", slowest_of(report)}, {"sequence", sequence_of(&report->sequence)},
           {"startup", startup_of(&starter->startup)}, {"startup_detail", startup_detail_of(starter)});
    return with_tables(object, report);
}

void cs_add_accounts(json_t *document, const struct cs_report *report)
{
    const json_t *processes = json_object_get(document, "processes");
    json_t *book =
        ROWS(row, report->book,
             EXTEND(account_object(&row->time, row->phase, row->account, row->activity), {"pid", count(row->pid)}));

    EXTEND(document, {"accounts", book});
    for (size_t i = 0; i < report->processes.count; i++)
        EXTEND(json_array_get(processes, i), {"accounts", accounts_of(&report->processes.items[i])});
}

static json_t *change_name(enum cs_change change)
{
    static const char *const names[] = {"same", "better", "worse", "new", "gone"};

    return text(names[change]);
}

static json_t *signed_seconds(int64_t ns)
{
    return json_real((double)ns / CS_SECOND);
}

static json_t *with_comparison(json_t *object, const struct cs_comparison *comparison)
{
    return EXTEND(object, {"change", change_name(comparison->change)},
                  {"before_seconds", seconds(comparison->before_ns)}, {"after_seconds", seconds(comparison->after_ns)},
                  {"saved_seconds", signed_seconds(cs_saved_ns(comparison))});
}

static json_t *finding_change_object(const struct cs_finding_change *change)
{
    const struct cs_finding_row *either = change->now ? change->now : change->old;

    return with_comparison(OBJECT({"id", text(either->id)}, {"kind", text(either->kind_name)},
                                  {"title", text(either->title)}, {"site", site_object(&either->place.site)}),
                           &change->saving);
}

json_t *cs_diff_document(const struct cs_diff *diff)
{
    json_t *doubts = ROWS(caveat, diff->caveats, text(*caveat)),
           *findings = ROWS(change, diff->findings, finding_change_object(change));
    json_t *configs = ROWS(
        change, diff->configs,
        with_comparison(OBJECT({"api", text(change->either->api)}, {"description", text(change->either->description)}),
                        &change->penalty));
    json_t *accounts = ROWS(change, diff->accounts,
                            with_comparison(OBJECT({"account", text(cs_account_name(change->account))},
                                                   {"activity", text(cs_activity_name(change->activity))}),
                                            &change->time));
    json_t *stages = ROWS(change, diff->stages, with_comparison(OBJECT({"name", text(change->name)}), &change->time));
    json_t *work = OBJECT({"before_calls", count(diff->work.before)}, {"after_calls", count(diff->work.after)},
                          {"differs", json_boolean(diff->work.differs)});

    return OBJECT(
        {"schema", count(CS_SCHEMA)}, {"before", text(diff->before->name)}, {"after", text(diff->after->name)},
        {"change", change_name(diff->change)}, {"saved_seconds", signed_seconds(diff->saved_ns)},
        {"cold_start_seconds", signed_seconds(diff->cold_start_ns)},
        {"predicted_seconds", signed_seconds(diff->predicted_ns)}, {"credited_seconds", seconds(diff->credited_ns)},
        {"without_gpu", text(diff->without_gpu)}, {"caveats", doubts}, {"work", work}, {"stages", stages},
        {"accounts", accounts}, {"startup", with_comparison(json_object(), &diff->startup)},
        {"wall", with_comparison(json_object(), &diff->wall)},
        {"first_work", with_comparison(json_object(), &diff->first_work)},
        {"steady", with_comparison(json_object(), &diff->steady)}, {"findings", findings}, {"configurations", configs});
}
