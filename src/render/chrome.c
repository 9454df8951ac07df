/* The JSON of Chrome's trace viewer, which Perfetto reads. */
#include "base/mask.h"
#include "model/sums.h"
#include "render/digits.h"
#include "render/export.h"
#include "run/reading.h"

#include <errno.h>
#include <inttypes.h>

/* Tracks that are no thread. Linux's thread ids stay below 2^22. */
enum {
    DEVICE_TRACK = 1 << 22,
    LOADS_TRACK = 1 << 23,
    RANGES_TRACK = 1 << 24,
    SETUP_TRACK = 1 << 25,
    SAMPLES_TRACK = 1 << 26,
    HOST_TRACK = 1 << 27,
    STAGES_TRACK = 1 << 28,
    PATH_TRACK,
    HOLDERS_TRACK = 1 << 29,
};

struct writer {
    FILE *out;
    const struct cs_report *report;
    const struct cs_exported *process; /* whose trace is being read */
    size_t number;                     /* of the process that is being written */
    size_t run_number;                 /* of the one that stands for the whole run */
    uint64_t to_run_ns;                /* to add to a time; it may wrap */
    struct cs_map holders;             /* the pids on the critical path */
    struct cs_map trees;               /* that have been seen */
    bool any;
    char **heads; /* by key: the part of a call's event that never changes */
    struct cs_map named_tracks;
    uint64_t sampled_threads;
    CS_VECTOR(struct cs_device_event) device_events;
};

static char *quoted(const char *text)
{
    json_t *string = json_string(text);
    char *json = string ? json_dumps(string, JSON_ENCODE_ANY) : NULL;

    json_decref(string);
    return json ? json : cs_copy("\"\"");
}

/* Frees the name. */
static void put_name(struct writer *writer, const char *what, uint64_t track, char *name)
{
    char *text = quoted(name);

    fprintf(writer->out, "%s{\"ph\":\"M\",\"pid\":%zu,\"tid\":%" PRIu64 ",\"name\":\"%s\",\"args\":{\"name\":%s}}",
            writer->any ? ",\n" : "", writer->number, track, what, text);
    writer->any = true;
    free(text);
    free(name);
}

/* A process's name has come before it. */
static void begin_slice(struct writer *writer, uint64_t track, uint64_t start_ns, uint64_t duration_ns)
{
    uint64_t at_ns = (uint64_t)MAX((int64_t)(start_ns + writer->to_run_ns), 0);
    char text[8 * CS_MOST_DIGITS], *end = text;

    end = cs_put_number(end, ",\n{\"ph\":\"X\",\"pid\":", writer->number);
    end = cs_put_number(end, ",\"tid\":", track);
    end = cs_put_decimal(end, ",\"ts\":", at_ns, CS_US, 3);
    end = cs_put_decimal(end, ",\"dur\":", duration_ns, CS_US, 3);
    fwrite_unlocked(text, 1, (size_t)(end - text), writer->out);
}

/* On a track of its own kind, which is named when it is first used. */
static void put_slice(struct writer *writer, uint64_t track, const char *category, struct cs_interval when,
                      const char *name)
{
    char *text = quoted(name);

    if (cs_map_insert(&writer->named_tracks, track))
        put_name(writer, "thread_name", track, cs_copy(category));
    begin_slice(writer, track, when.start_ns, cs_excess(when.end_ns, when.start_ns));
    fprintf(writer->out, ",\"cat\":\"%s\",\"name\":%s}", category, text);
    free(text);
}

/* Perfetto drops a slice that partly overlaps another on its track, so such slices go on tracks side by side. */
struct tracks {
    uint64_t first;
    CS_VECTOR(uint64_t) ends_ns;
};

static uint64_t free_track(struct tracks *tracks, struct cs_interval when)
{
    size_t at = 0;

    while (at < tracks->ends_ns.count && tracks->ends_ns.items[at] > when.start_ns)
        at++;
    *(at < tracks->ends_ns.count ? &tracks->ends_ns.items[at] : CS_PUSH(tracks->ends_ns)) = when.end_ns;
    return tracks->first + at;
}

static char *make_head(struct cs_model *model, const struct cs_key *key)
{
    const struct cs_site *site = cs_shown_site(&model->sites, key);
    char *description = cs_demangle(cs_trace_subject(model->trace, key->subject));
    json_t *arguments = json_pack("{ss* ss* so* so*}", "description", *description ? description : NULL, "range",
                                  key->range ? cs_trace_string(model->trace, key->range) : NULL, "site",
                                  site && site->file ? json_sprintf("%s:%u", site->file, site->line) : NULL, "status",
                                  key->status ? json_integer((int)key->status) : NULL);
    char *name = quoted(cs_api_name(model, key)), *json = json_dumps(arguments, JSON_COMPACT);
    char *head = cs_format(",\"cat\":\"%s\",\"name\":%s,\"args\":%.*s", cs_role_name(key->role), name,
                           json ? (int)strlen(json) - 1 : 1, json ? json : "{");

    json_decref(arguments);
    free(description);
    free(name);
    free(json);
    return head;
}

static void put_call(struct writer *writer, const struct cs_event *event, uint32_t thread)
{
    const struct cs_key *key = event->call.key;
    char **head = &writer->heads[event->key_id];

    if (!*head)
        *head = make_head(writer->process->model, key);
    begin_slice(writer, thread, event->call.start_ns, event->call.duration_ns);
    fputs_unlocked(*head, writer->out);
    if (key->flags & CS_KEY_AMOUNT && !(key->flags & (CS_KEY_EVENT | CS_KEY_PLAN)))
        fprintf(writer->out, "%s\"bytes\":%" PRIu64, cs_ends_with(*head, "{") ? "" : ",", event->call.amount);
    fputs_unlocked("}}", writer->out);
}

struct range {
    uint32_t string;
    uint32_t thread;
    struct cs_interval when;
};

/* A range is known by the calls made inside it. */
static void end_range(struct writer *writer, struct range *range)
{
    if (range->string)
        put_slice(writer, RANGES_TRACK + (uint64_t)range->thread, "NVTX", range->when,
                  cs_trace_string(writer->process->model->trace, range->string));
    range->string = 0;
}

static void put_calls(struct writer *writer)
{
    struct cs_trace *trace = writer->process->model->trace;
    struct range *ranges = cs_alloc(trace->lanes.count, sizeof *ranges);
    struct cs_timeline timeline;

    cs_timeline_start(&timeline, trace);
    for (const struct cs_step *step; !ferror_unlocked(writer->out) && (step = cs_timeline_next(&timeline));) {
        const struct cs_timed_call *call = &step->event.call;
        struct range *range = &ranges[step->lane];
        put_call(writer, &step->event, step->cursor.thread);
        for (size_t i = step->nested.count; i--;)
            put_call(writer, &step->nested.items[i], step->cursor.thread);
        if (!call->key->python && !call->key->native)
            continue;
        if (range->string != call->key->range || range->thread != step->cursor.thread) {
            end_range(writer, range);
            *range = (struct range){call->key->range, step->cursor.thread, {call->start_ns, 0}};
        }
        range->when.end_ns = cs_end_of(call);
    }
    for (size_t i = 0; i < trace->lanes.count; i++)
        end_range(writer, &ranges[i]);
    cs_timeline_free(&timeline);
    free(ranges);
}

static int compare_starts(const void *left, const void *right)
{
    const struct cs_device_event *a = left, *b = right;

    return CS_COMPARE(a->start_ns, b->start_ns);
}

static void put_device_events(struct writer *writer)
{
    struct cs_trace *trace = writer->process->model->trace;
    struct tracks tracks = {.first = DEVICE_TRACK};
    struct cs_device_cursor cursor = {0};

    writer->device_events.count = 0;
    for (struct cs_device_event event; cs_next_device_event(trace, &cursor, &event);)
        *CS_PUSH(writer->device_events) = event;
    CS_SORT(writer->device_events, compare_starts);
    CS_EACH(event, writer->device_events) {
        struct cs_interval when = {event->start_ns, event->start_ns + event->duration_ns};
        char *name = event->activity == CS_DEVICE_KERNEL
                         ? cs_demangle(cs_trace_subject(trace, event->subject))
                         : cs_copy(event->activity == CS_DEVICE_COPY ? cs_direction_name(event->direction)
                                                                     : cs_device_activity_name(event->activity));
        put_slice(writer, free_track(&tracks, when), "GPU", when, name);
        free(name);
    }
    free(tracks.ends_ns.items);
}

static void put_loads(struct writer *writer)
{
    struct tracks tracks = {.first = LOADS_TRACK};

    CS_EACH(load, writer->process->model->trace->loads) {
        struct cs_interval when = {load->start_ns, load->start_ns + load->duration_ns};
        put_slice(writer, free_track(&tracks, when), "library loads", when, load->path);
    }
    free(tracks.ends_ns.items);
}

static void put_setups(struct writer *writer)
{
    const struct cs_model *model = writer->process->model;
    uint64_t *ends_ns = cs_alloc(model->setup.threads.count, sizeof *ends_ns);

    CS_EACH(span, model->setup.spans) {
        if (cs_causes_total(&span->causes) < CS_MS / 10 || span->when.start_ns < ends_ns[span->thread])
            continue;
        char *name = cs_format("%s: %s", cs_kind_name(cs_kind_of_recurrence(span->recurrence)),
                               model->setup.configs.items[span->config].description);
        put_slice(writer, SETUP_TRACK + (uint64_t)model->setup.threads.items[span->thread].id, "set-up", span->when,
                  name);
        ends_ns[span->thread] = span->when.end_ns;
        free(name);
    }
    free(ends_ns);
}

static void put_samples(const struct cs_sampled_thread *thread, void *data)
{
    struct writer *writer = data;
    const struct cs_samples *samples = writer->process->model->host.sampled.samples;
    uint64_t track = SAMPLES_TRACK + writer->sampled_threads++;

    cs_map_put(&writer->named_tracks, track, 0);
    put_name(writer, "thread_name", track,
             cs_format("samples of %s %u", cs_sampled_text(samples, samples->processes.items[thread->process].name),
                       thread->id));
    CS_EACH(stretch, thread->stretches) {
        struct cs_interval when = cs_stretch_time(samples, thread, stretch);
        char *function = stretch->frame ? cs_sampled_function(samples, stretch->frame) : NULL;
        char *name = cs_format("%s%s%s", cs_state_name(stretch), function ? " in " : "", function ? function : "");
        if (writer->number != writer->run_number)
            when.start_ns = MAX(when.start_ns, writer->process->model->trace->header.start_ns);
        else if ((int64_t)(when.start_ns + writer->to_run_ns) < 0)
            when.start_ns = -writer->to_run_ns;
        if (stretch->state != CS_ENDED && when.end_ns > when.start_ns)
            put_slice(writer, track, "sample", when, name);
        free(function);
        free(name);
    }
}

static void put_activities(struct writer *writer)
{
    const struct cs_host *host = &writer->process->model->host;
    enum cs_activity *activities = cs_activities_by_instant(host);

    for (size_t first = 0, end; first < host->ticks; first = end) {
        for (end = first; end < host->ticks && activities[end] == activities[first];)
            end++;
        struct cs_interval when = {cs_time_before(host->sampled.samples, host->first_tick + first),
                                   cs_time_before(host->sampled.samples, host->first_tick + end)};
        when.start_ns = MAX(when.start_ns, host->trace->header.start_ns);
        if (activities[first])
            put_slice(writer, HOST_TRACK, "host", when, cs_activity_name(activities[first]));
    }
    free(activities);
}

/* A process on the path that has no trace, and no ancestor with one, has its samples beside the path. */
static void put_samples_of_holders(struct writer *writer, const struct cs_samples *samples)
{
    bool *is_exported = cs_alloc(samples->processes.count, sizeof *is_exported);

    writer->number = writer->run_number;
    for (size_t i = 1; i < samples->processes.count; i++) {
        const struct cs_sampled_process *process = &samples->processes.items[i];
        is_exported[i] = is_exported[process->parent] || cs_map_get(writer->process->pids, process->pid) != CS_NONE;
        if (!is_exported[i] && cs_map_get(&writer->holders, process->pid) != CS_NONE)
            CS_EACH(thread, process->threads)
                put_samples(&samples->threads.items[*thread], writer);
    }
    free(is_exported);
}

static void put_process(const struct cs_exported *process, void *data)
{
    struct writer *writer = data;
    struct cs_trace *trace = process->model->trace;
    const char *command = cs_trace_fact(trace, "command"), *rank = cs_trace_fact(trace, "rank");

    writer->process = process;
    writer->number = process->number;
    writer->to_run_ns =
        cs_excess(MIN(trace->header.start_epoch_ns, (uint64_t)INT64_MAX), writer->report->launch_epoch_ns) -
        trace->header.start_ns;
    writer->heads = cs_alloc(trace->keys.count, sizeof *writer->heads);
    put_name(writer, "process_name", 0,
             cs_format("%s%s%s%s (pid %u)", rank ? "rank " : "", rank ? rank : "", rank ? ": " : "",
                       command ? command : "", trace->header.pid));
    CS_EACH(thread, process->model->setup.threads)
        if (thread->id)
            put_name(writer, "thread_name", thread->id, cs_copy(cs_mask_name(thread->name).text));
    put_loads(writer);
    put_setups(writer);
    put_calls(writer);
    put_device_events(writer);
    put_activities(writer);
    cs_each_exported_thread(process, put_samples, writer);
    const struct cs_samples *samples = process->model->host.sampled.samples;
    if (samples && cs_map_insert(&writer->trees, (uintptr_t)samples))
        put_samples_of_holders(writer, samples);
    for (size_t i = 0; i < trace->keys.count; i++)
        free(writer->heads[i]);
    free(writer->heads);
    cs_map_free(&writer->named_tracks);
}

/* Trees that ran side by side each have a path. */
static void put_run(struct writer *writer)
{
    const struct cs_report *report = writer->report;
    struct tracks tracks = {.first = PATH_TRACK};
    struct cs_map holder_tracks = {0};

    writer->number = writer->run_number;
    put_name(writer, "process_name", 0, cs_copy("the run"));
    CS_EACH(stage, report->stages)
        put_slice(writer, STAGES_TRACK, "stages", (struct cs_interval){stage->start_ns, stage->start_ns + stage->ns},
                  stage->name);
    CS_EACH(leg, report->legs) {
        uint64_t path = free_track(&tracks, leg->when);
        uint64_t own =
            HOLDERS_TRACK + cs_map_intern(&holder_tracks, path << 32 | leg->pid, cs_map_count(&holder_tracks));
        char *name = cs_format("%s (pid %u)", leg->program, leg->pid);
        put_slice(writer, path, "critical path", leg->when, name);
        if (cs_map_insert(&writer->named_tracks, own))
            put_name(writer, "thread_name", own, cs_copy(name));
        put_slice(writer, own, "holder", leg->when, "on the critical path");
        cs_map_put(&writer->holders, leg->pid, 0);
        free(name);
    }
    free(tracks.ends_ns.items);
    cs_map_free(&holder_tracks);
    cs_map_free(&writer->named_tracks);
}

int cs_export_chrome(FILE *out, const struct cs_run *run, struct cs_symbols *symbols, char **error)
{
    struct cs_report *report = cs_report_make(run, &CS_WHOLE_RUN, symbols, error);
    struct writer writer = {.out = out, .report = report, .run_number = run->paths.count + 1};

    if (!report)
        return -EINVAL;
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n", out);
    put_run(&writer);
    int status = cs_export_each(run, symbols, put_process, &writer, error);
    fputs("\n]}\n", out);
    free(writer.device_events.items);
    cs_map_free(&writer.holders);
    cs_map_free(&writer.trees);
    cs_report_free(report);
    return status;
}
