#include "render/dump.h"

#include "base/mask.h"
#include "read/events.h"
#include "render/digits.h"

#include <inttypes.h>

struct dump {
    FILE *out;
    const struct cs_trace *trace;
    char **endings; /* by key: the part of a call's line that never changes */
};

static double since_start(const struct cs_trace *trace, uint64_t time_ns)
{
    return (double)(int64_t)(time_ns - trace->header.start_ns) / CS_SECOND;
}

static void put_site(const struct dump *dump, const struct cs_key *key)
{
    const struct cs_trace *trace = dump->trace;
    const struct cs_stack *python = CS_DEFINED(trace->python_stacks, key->python);
    const struct cs_stack *native = CS_DEFINED(trace->native_stacks, key->native);

    if (python->count)
        fprintf(dump->out, " python=%s:%" PRIu64, cs_basename(cs_trace_string(trace, python->frames->place)),
                python->frames->position);
    if (native->count)
        fprintf(dump->out, " from=%s+%#" PRIx64, cs_basename(CS_DEFINED(trace->modules, native->frames->place)->name),
                native->frames->position);
}

static void put_key(const struct dump *dump, const struct cs_key *key)
{
    static const struct {
        enum cs_key_flag flag;
        const char *name;
    } flags[] = {
        {CS_KEY_CAPTURED, "captured"},     {CS_KEY_BUILDS, "builds"},     {CS_KEY_WAITED, "waited"},
        {CS_KEY_ESTIMATED, "estimated"},   {CS_KEY_REPEATED, "repeated"}, {CS_KEY_RETURNED, "returned"},
        {CS_KEY_GENERATED, "generated"},   {CS_KEY_PTX, "ptx"},           {CS_KEY_BORROWED, "borrowed"},
        {CS_KEY_UNHINDERED, "unhindered"}, {CS_KEY_STRIPPED, "stripped"},
    };

    fprintf(dump->out, " status=%d", (int)key->status);
    if (key->flags & CS_KEY_STREAM)
        fprintf(dump->out, " stream=%#" PRIx64, key->stream);
    if (key->context)
        fprintf(dump->out, " context=%#" PRIx64, key->context);
    if (key->role == CS_ROLE_COPY)
        fprintf(dump->out, " %s %s", cs_direction_name(cs_key_direction(key)), cs_memory_name(cs_key_memory(key)));
    if (key->role == CS_ROLE_LAUNCH && cs_size_bits(key))
        fprintf(dump->out, " blocks<2^%u", cs_size_bits(key));
    for (size_t i = 0; i < CS_COUNT(flags); i++)
        if (key->flags & flags[i].flag)
            fprintf(dump->out, " %s", flags[i].name);
    put_site(dump, key);
    if (key->range)
        fprintf(dump->out, " range=\"%s\"", cs_trace_string(dump->trace, key->range));
    if (key->subject)
        fprintf(dump->out, " \"%s\"", cs_trace_subject(dump->trace, key->subject));
    fputc('\n', dump->out);
}

static const char *ending_of(const struct dump *dump, const struct cs_event *event)
{
    char **ending = &dump->endings[event->key_id];
    size_t size;
    FILE *text = *ending ? NULL : open_memstream(ending, &size);

    if (text) {
        put_key(&(struct dump){.out = text, .trace = dump->trace}, event->call.key);
        fclose(text);
    }
    return *ending ? *ending : "\n";
}

static void put_call(const struct dump *dump, const struct cs_event *event, uint32_t thread)
{
    const struct cs_key *key = event->call.key;
    const char *amount = key->flags & CS_KEY_EVENT ? " event=" : (key->flags & CS_KEY_PLAN ? " plan=" : " bytes=");
    char text[6 * CS_MOST_DIGITS], *end = text;

    end = cs_put_decimal(end, "", cs_excess(event->call.start_ns, dump->trace->header.start_ns), CS_SECOND, 9);
    end = cs_put_number(end, " thread=", thread);
    end = cs_put_number(end, " depth=", event->kind == CS_EVENT_NESTED ? event->depth : 0);
    *end++ = ' ';
    fwrite_unlocked(text, 1, (size_t)(end - text), dump->out);
    fputs_unlocked(cs_trace_api(dump->trace, key->api)->name, dump->out);
    end = cs_put_number(text, " ns=", event->call.duration_ns);
    if (key->flags & CS_KEY_AMOUNT)
        end = cs_put_number(end, amount, event->call.amount);
    if (event->hash)
        end += sprintf(end, " hash=%016" PRIx64, event->hash);
    fwrite_unlocked(text, 1, (size_t)(end - text), dump->out);
    fputs_unlocked(ending_of(dump, event), dump->out);
}

static void put_lane(const struct dump *dump, struct cs_cursor cursor)
{
    const struct cs_chunk *unfinished = cs_lane_unfinished(cursor.lane);

    for (struct cs_event event; !ferror_unlocked(dump->out) && cs_cursor_next(&cursor, &event);) {
        double at = since_start(dump->trace, event.call.start_ns);
        if (event.kind == CS_EVENT_CALL || event.kind == CS_EVENT_NESTED)
            put_call(dump, &event, cursor.thread);
        else if (event.kind == CS_EVENT_USAGE)
            fprintf(dump->out, "usage thread=%u cpu_ns=%" PRIu64 " major_faults=%" PRIu64 " read_bytes=%" PRIu64 "\n",
                    cursor.thread, event.cpu_ns, event.major_faults, event.read_bytes);
        else if (event.kind == CS_EVENT_FAULTS)
            fprintf(dump->out, "faults thread=%u count=%" PRIu64 "\n", cursor.thread, event.major_faults);
        else if (event.kind == CS_EVENT_GAP)
            fprintf(dump->out, "gap thread=%u ns=%" PRIu64 "\n", cursor.thread, event.call.duration_ns);
        else if (event.kind == CS_EVENT_THREAD_START)
            fprintf(dump->out, "%.9f thread=%u start \"%s\"\n", at, cursor.thread,
                    cs_mask_name(event.thread_name).text);
        else
            fprintf(dump->out, "%.9f thread=%u exit\n", at, cursor.thread);
    }
    if (unfinished)
        fprintf(dump->out, "%.9f thread=%u depth=0 %s unfinished\n",
                since_start(dump->trace, unfinished->running_start_ns), cursor.thread,
                cs_trace_api(dump->trace, unfinished->running_api)->name);
}

static void put_summary(const struct dump *dump, const struct cs_folded *calls)
{
    const struct cs_trace *trace = dump->trace;

    fprintf(dump->out, "%s from=%.9f to=%.9f %s calls=%" PRIu64 " ns=%" PRIu64 " bytes=%" PRIu64 " gap_ns=%" PRIu64,
            calls->outer ? "nested-summary" : "summary", since_start(trace, calls->first_ns),
            since_start(trace, calls->last_ns), cs_trace_api(trace, calls->key->api)->name, calls->calls,
            calls->total_ns, calls->bytes, calls->gap_ns);
    put_key(dump, calls->key);
}

static void put_total(uint32_t api, const struct cs_total *total, void *data)
{
    const struct dump *dump = data;

    fprintf(dump->out, "total %s calls=%" PRIu64 " failed=%" PRIu64 " ns=%" PRIu64 "\n",
            cs_trace_api(dump->trace, api)->name, total->calls, total->failed, total->total_ns);
}

static void put_device_event(const struct dump *dump, const struct cs_device_event *event)
{
    fprintf(dump->out, "%.9f device ns=%" PRIu64, since_start(dump->trace, event->start_ns), event->duration_ns);
    if (event->activity == CS_DEVICE_KERNEL)
        fprintf(dump->out, " kernel \"%s\"", cs_trace_subject(dump->trace, event->subject));
    else
        fprintf(dump->out, " %s bytes=%" PRIu64,
                event->activity == CS_DEVICE_COPY ? cs_direction_name(event->direction)
                                                  : cs_device_activity_name(event->activity),
                event->bytes);
    if (dump->trace->contexts.count > 1)
        fprintf(dump->out, " gpu=%u stream=%u", event->device, event->stream);
    fputc('\n', dump->out);
}

static void put_region(const struct dump *dump, const struct cs_region *region, const struct cs_interval *part)
{
    fprintf(dump->out, "%.9f region ", since_start(dump->trace, part->start_ns));
    if (part->end_ns < CS_MAX_TIME_NS)
        fprintf(dump->out, "ns=%" PRIu64, part->end_ns - part->start_ns);
    else
        fputs("unfinished", dump->out);
    fprintf(dump->out, " \"%s\"\n", region->name);
}

void cs_render_dump(FILE *out, struct cs_trace *trace)
{
    const struct cs_file_header *header = &trace->header;
    struct dump dump = {.out = out, .trace = trace, .endings = cs_alloc(trace->keys.count, sizeof(char *))};
    struct cs_device_cursor cursor = {0};

    fprintf(out, "process pid=%u run=%s format=%u start_epoch_ns=%" PRIu64 " %s lost=%" PRIu64 " file=%s\n",
            header->pid, trace->run_id, header->version, header->start_epoch_ns,
            header->flags & CS_FILE_COMPLETE ? "complete" : "incomplete", header->lost_events, trace->path);
    CS_EACH(fact, trace->facts)
        fprintf(out, "fact %s: %s\n", fact->detail, fact->name);
    CS_EACH(load, trace->loads)
        fprintf(out, "%.9f load ns=%" PRIu64 "%s \"%s\"\n", since_start(trace, load->start_ns), load->duration_ns,
                load->estimated ? " estimated" : "", load->path);
    CS_EACH(region, trace->regions.all)
        CS_EACH(part, region->when.all)
            put_region(&dump, region, part);
    CS_EACH(lane, trace->lanes)
        put_lane(&dump, cs_cursor_start(trace, lane));
    if (cs_is_light(trace))
        fputs("light: the summaries are estimated from a sample\n", out);
    CS_EACH(calls, trace->folded)
        put_summary(&dump, calls);
    cs_each_total(trace, put_total, &dump);
    for (struct cs_device_event event; cs_next_device_event(trace, &cursor, &event);)
        put_device_event(&dump, &event);
    for (size_t i = 0; i < trace->keys.count; i++)
        free(dump.endings[i]);
    free(dump.endings);
}

static void put_stretches(FILE *out, const struct cs_trace *trace, const struct cs_samples *samples,
                          const struct cs_sampled_thread *thread)
{
    const struct cs_sampled_process *process = &samples->processes.items[thread->process];

    CS_EACH(stretch, thread->stretches) {
        const struct cs_sampled_frame *frame = &samples->frames.items[stretch->frame];
        fprintf(out, "sample from=%.6f pid=%u thread=%u ticks=%zu %s",
                since_start(trace, cs_time_before(samples, stretch->first_tick)), process->pid, thread->id,
                cs_stretch_end(samples, thread, stretch) - stretch->first_tick, cs_state_name(stretch));
        if (stretch->frame)
            fprintf(out, frame->is_native ? " from=%s+%#" PRIx64 : " python=%s:%" PRIu64,
                    cs_basename(cs_sampled_text(samples, frame->place)), frame->position);
        fprintf(out, " \"%s\"\n", cs_sampled_text(samples, process->name));
    }
}

void cs_render_sample_dump(FILE *out, const struct cs_trace *trace, const struct cs_samples *samples)
{
    CS_EACH(thread, samples->threads)
        put_stretches(out, trace, samples, thread);
}
