#include "read/samples.h"

#include "base/mask.h"
#include "base/words.h"
#include "read/trace.h"

/* No line that only defines a class or a function takes so long. */
#define LONG_FRAME_NS (300 * CS_MS)

/* Time in the kernel is that of reading or writing if bytes moved at this rate. */
#define LEAST_KIBIBYTES_A_SECOND 20000

/* The kernel's share of a tick is rounded, so a long call shows a few ticks as the program's own. */
#define MOST_STRAY_TICKS 2

struct reader {
    struct cs_samples *samples;
    CS_VECTOR(uint32_t) changes; /* how many each thread will have, at most */
    struct cs_stretch *next_stretches;
    char *next_text;
    bool *is_masked; /* by text */
};

/* A number that must be below count. */
static uint32_t read_below(struct cs_record *record, size_t count)
{
    uint64_t number = cs_record_number(record);

    record->is_short |= number >= count;
    return record->is_short ? 0 : (uint32_t)number;
}

static void read_frame(struct cs_samples *samples, struct cs_record *record)
{
    uint32_t distance = read_below(record, samples->frames.count);
    struct cs_sampled_frame frame = {.caller = distance ? (uint32_t)samples->frames.count - distance : 0};

    frame.place = read_below(record, samples->texts.count);
    frame.function = read_below(record, samples->texts.count);
    frame.position = cs_record_number(record);
    frame.is_native = cs_record_number(record);
    samples->has_native_frames |= frame.is_native;
    frame.depth = samples->frames.items[frame.caller].depth + 1;
    record->is_short |= frame.depth > CS_MAX_SAMPLED_FRAMES;
    *CS_PUSH(samples->frames) = frame;
}

static void read_process(struct cs_samples *samples, struct cs_record *record)
{
    struct cs_sampled_process process = {.pid = read_below(record, UINT32_MAX)};

    process.parent = read_below(record, samples->processes.count);
    samples->processes.items[process.parent].children.count++;
    *CS_PUSH(samples->processes) = process;
}

static void read_program(struct reader *reader, struct cs_record *record)
{
    struct cs_samples *samples = reader->samples;
    struct cs_sampled_process *process = &samples->processes.items[read_below(record, samples->processes.count)];

    process->name = read_below(record, samples->texts.count);
    process->sight = read_below(record, CS_SIGHT_COUNT);
    if (reader->is_masked[process->name])
        return;
    struct cs_masked_name masked = cs_mask_name(cs_sampled_text(samples, process->name));
    samples->texts.items[process->name] = reader->next_text;
    reader->next_text = stpcpy(reader->next_text, masked.text) + 1;
    reader->is_masked[process->name] = true;
}

static void read_command(struct cs_samples *samples, struct cs_record *record)
{
    struct cs_sampled_process *process = &samples->processes.items[read_below(record, samples->processes.count)];

    process->command = read_below(record, samples->texts.count);
    process->first_command = process->first_command ? process->first_command : process->command;
}

static void read_thread(struct reader *reader, struct cs_record *record)
{
    struct cs_samples *samples = reader->samples;
    struct cs_sampled_thread thread = {.process = read_below(record, samples->processes.count)};

    thread.id = read_below(record, UINT32_MAX);
    thread.stretches.items = reader->next_stretches;
    reader->next_stretches += reader->changes.items[samples->threads.count];
    samples->processes.items[thread.process].threads.count++;
    *CS_PUSH(samples->threads) = thread;
}

static void read_tick(struct cs_samples *samples, struct cs_record *record)
{
    uint64_t last_ns = samples->ticks_ns.count ? samples->ticks_ns.items[samples->ticks_ns.count - 1] : 0;
    uint64_t elapsed_us = cs_record_number(record);

    record->is_short |= elapsed_us > (CS_MAX_TIME_NS - last_ns) / CS_US;
    if (!record->is_short)
        *CS_PUSH(samples->ticks_ns) = last_ns + elapsed_us * CS_US;
}

/* A state from a later release is one that blocks. */
static void read_change(struct cs_samples *samples, struct cs_record *record)
{
    struct cs_sampled_thread *thread = &samples->threads.items[read_below(record, samples->threads.count)];
    uint32_t tick = (uint32_t)samples->ticks_ns.count - 1 - read_below(record, samples->ticks_ns.count);
    uint64_t state = cs_record_number(record);
    uint32_t frame = read_below(record, samples->frames.count);
    bool fills_cache = state == CS_FILLING_CACHE;

    state = fills_cache ? CS_IN_KERNEL : state;
    record->is_short |=
        thread->stretches.count && tick <= thread->stretches.items[thread->stretches.count - 1].first_tick;
    if (!record->is_short)
        thread->stretches.items[thread->stretches.count++] = (struct cs_stretch){
            .first_tick = tick,
            .frame = frame,
            .state = state < CS_STATE_COUNT ? (enum cs_state)state : CS_BLOCKED,
            .fills_cache = fills_cache,
        };
}

/* The bytes count only once a call has returned, so they are those of the stretch before, if this one is new. */
static void read_bytes(struct cs_samples *samples, struct cs_record *record)
{
    struct cs_sampled_thread *thread = &samples->threads.items[read_below(record, samples->threads.count)];
    uint64_t kibibytes = cs_record_number(record) >> 10;
    size_t at = thread->stretches.count;

    if (at > 1 && thread->stretches.items[at - 1].state != CS_IN_KERNEL &&
        thread->stretches.items[at - 1].state != CS_ON_DISK)
        at--;
    if (at)
        thread->stretches.items[at - 1].kibibytes =
            (uint32_t)MIN(thread->stretches.items[at - 1].kibibytes + kibibytes, UINT32_MAX);
}

static void read_text(struct reader *reader, struct cs_record *record)
{
    *CS_PUSH(reader->samples->texts) = reader->next_text;
    reader->next_text =
        cs_put_printable(reader->next_text, (const char *)record->at, MIN(cs_record_length(record), CS_MAX_TEXT_BYTES));
}

static void explain_kernel_time(const struct cs_samples *samples, struct cs_sampled_thread *thread)
{
    uint64_t unspent = 0;

    for (size_t i = thread->stretches.count; i--;) {
        struct cs_stretch *stretch = &thread->stretches.items[i];
        if (!unspent && !stretch->kibibytes)
            continue;
        size_t end = cs_stretch_end(samples, thread, stretch);
        uint64_t ns = cs_time_before(samples, end) - cs_time_before(samples, stretch->first_tick);
        uint64_t needed = MAX(ns / (CS_SECOND / LEAST_KIBIBYTES_A_SECOND), 1);
        bool is_stray = cs_state_runs(stretch->state) && end - stretch->first_tick <= MOST_STRAY_TICKS;
        bool may_be_in_call = stretch->state == CS_IN_KERNEL || stretch->state == CS_ON_DISK || is_stray;
        unspent = may_be_in_call && unspent && stretch[1].frame == stretch->frame ? unspent : 0;
        unspent += stretch->kibibytes;
        stretch->moves_bytes = stretch->state == CS_IN_KERNEL && unspent >= needed;
        unspent = cs_excess(unspent, needed);
    }
}

/* A caller has a lower number than its callees. */
static void find_long_frames(struct cs_samples *samples)
{
    uint64_t *beneath_ns = cs_alloc(samples->frames.count, sizeof *beneath_ns);

    CS_EACH(thread, samples->threads)
        CS_EACH(stretch, thread->stretches)
            if (stretch->frame && stretch->state != CS_COLLECTING)
                beneath_ns[stretch->frame] +=
                    cs_excess(cs_time_before(samples, cs_stretch_end(samples, thread, stretch)),
                              cs_time_before(samples, stretch->first_tick));
    for (size_t at = samples->frames.count; --at;) {
        struct cs_sampled_frame *frame = &samples->frames.items[at];
        frame->is_long = beneath_ns[at] >= LONG_FRAME_NS;
        if (!cs_is_import_machinery(cs_sampled_text(samples, frame->place)))
            beneath_ns[frame->caller] += beneath_ns[at];
    }
    free(beneath_ns);
}

static void read_record(struct reader *reader, uint64_t tag, struct cs_record *record)
{
    switch (tag) {
    case CS_SAMPLES_TEXT:
        read_text(reader, record);
        break;
    case CS_SAMPLES_FRAME:
        read_frame(reader->samples, record);
        break;
    case CS_SAMPLES_PROCESS:
        read_process(reader->samples, record);
        break;
    case CS_SAMPLES_PROGRAM:
        read_program(reader, record);
        break;
    case CS_SAMPLES_THREAD:
        read_thread(reader, record);
        break;
    case CS_SAMPLES_TICK:
        read_tick(reader->samples, record);
        break;
    case CS_SAMPLES_CHANGE:
        read_change(reader->samples, record);
        break;
    case CS_SAMPLES_BYTES:
        read_bytes(reader->samples, record);
        break;
    case CS_SAMPLES_COMMAND:
        read_command(reader->samples, record);
        break;
    default: /* one from a later release */
        break;
    }
}

/* A last record that is cut short is what a kill leaves, and no damage. */
static CS_INLINE bool take_record(struct cs_record *records, uint64_t *tag, struct cs_record *record)
{
    *tag = cs_record_number(records);
    *record = cs_record_part(records);
    return !records->is_short;
}

/* Counts the records, so that nothing has to grow or move while they are read. Number 0 of each kind needs room too. */
static void make_room(struct reader *reader, struct cs_record records)
{
    struct cs_samples *samples = reader->samples;
    size_t counts[CS_SAMPLES_COMMAND + 1] = {0}, text_bytes = 0;
    struct cs_record record;

    (void)CS_PUSH(reader->changes);
    for (uint64_t tag; take_record(&records, &tag, &record) && tag;) {
        if (tag < CS_COUNT(counts))
            counts[tag]++;
        if (tag == CS_SAMPLES_TEXT)
            text_bytes += CS_ESCAPE_BYTES * cs_record_length(&record) + 1;
        else if (tag == CS_SAMPLES_THREAD)
            (void)CS_PUSH(reader->changes);
        else if (tag == CS_SAMPLES_CHANGE)
            reader->changes.items[read_below(&record, reader->changes.count)]++;
    }
    size_t texts = counts[CS_SAMPLES_TEXT] + 1, names = MIN(texts, counts[CS_SAMPLES_PROGRAM]);
    CS_RESERVE(samples->ticks_ns, counts[CS_SAMPLES_TICK]);
    CS_RESERVE(samples->texts, texts);
    CS_RESERVE(samples->frames, counts[CS_SAMPLES_FRAME] + 1);
    CS_RESERVE(samples->processes, counts[CS_SAMPLES_PROCESS] + 1);
    CS_RESERVE(samples->threads, counts[CS_SAMPLES_THREAD] + 1);
    samples->all_texts = cs_resize(NULL, text_bytes + names * sizeof(struct cs_masked_name), 1);
    samples->all_stretches = cs_resize(NULL, counts[CS_SAMPLES_CHANGE], sizeof *samples->all_stretches);
    reader->is_masked = cs_alloc(texts, sizeof *reader->is_masked);
    reader->next_text = samples->all_texts;
    reader->next_stretches = samples->all_stretches + *reader->changes.items;
}

/* Each process's threads and children have been counted. */
static void list_relatives(struct cs_samples *samples)
{
    struct cs_sampled_process *all = samples->processes.items;
    uint32_t *next = cs_resize(NULL, samples->threads.count + samples->processes.count, sizeof *next);

    samples->all_relatives = next;
    for (uint32_t i = 0; i < samples->processes.count; i++) {
        all[i].threads.items = next;
        all[i].children.items = next + all[i].threads.count;
        next += all[i].threads.count + all[i].children.count;
        all[i].threads.count = all[i].children.count = 0;
        if (i)
            all[all[i].parent].children.items[all[all[i].parent].children.count++] = i;
    }
    for (uint32_t i = 1; i < samples->threads.count; i++) {
        struct cs_sampled_process *process = &all[samples->threads.items[i].process];
        process->threads.items[process->threads.count++] = i;
    }
}

static void index_by_pid(struct cs_samples *samples)
{
    uint32_t count = (uint32_t)samples->processes.count;

    samples->buckets = cs_alloc(count, sizeof *samples->buckets);
    for (uint32_t i = 1; i < count; i++) {
        uint32_t *latest = &samples->buckets[samples->processes.items[i].pid % count];
        samples->processes.items[i].next_in_bucket = *latest;
        *latest = i;
    }
}

void cs_samples_read(struct cs_samples *samples, const uint8_t *bytes, size_t size)
{
    struct reader reader = {.samples = samples};
    struct cs_record records = {bytes, bytes + size, false}, record;

    *samples = (struct cs_samples){0};
    make_room(&reader, records);
    *CS_PUSH(samples->texts) = "";
    (void)CS_PUSH(samples->frames);
    (void)CS_PUSH(samples->processes);
    CS_PUSH(samples->threads)->stretches.items = samples->all_stretches;
    for (uint64_t tag; !samples->is_damaged && take_record(&records, &tag, &record);) {
        read_record(&reader, tag, &record);
        samples->is_damaged = !tag || record.is_short;
    }
    free(reader.changes.items);
    free(reader.is_masked);
    list_relatives(samples);
    index_by_pid(samples);
    CS_EACH(thread, samples->threads)
        explain_kernel_time(samples, thread);
    find_long_frames(samples);
}

void cs_samples_free(struct cs_samples *samples)
{
    free(samples->ticks_ns.items);
    free(samples->texts.items);
    free(samples->frames.items);
    free(samples->processes.items);
    free(samples->threads.items);
    free(samples->buckets);
    free(samples->all_texts);
    free(samples->all_stretches);
    free(samples->all_relatives);
}

size_t cs_tick_from(const struct cs_samples *samples, uint64_t time_ns)
{
    return CS_PARTITION(at, samples->ticks_ns.count, samples->ticks_ns.items[at] < time_ns);
}

const struct cs_stretch *cs_stretch_at(const struct cs_sampled_thread *thread, size_t tick)
{
    size_t begun = CS_PARTITION(at, thread->stretches.count, thread->stretches.items[at].first_tick <= tick);

    return begun ? &thread->stretches.items[begun - 1] : NULL;
}

const struct cs_stretch *cs_main_stretch_at(const struct cs_samples *samples, uint32_t process, size_t tick)
{
    const struct cs_sampled_process *own = &samples->processes.items[process];

    return own->threads.count ? cs_stretch_at(&samples->threads.items[*own->threads.items], tick) : NULL;
}

size_t cs_stretch_end(const struct cs_samples *samples, const struct cs_sampled_thread *thread,
                      const struct cs_stretch *stretch)
{
    return stretch + 1 < thread->stretches.items + thread->stretches.count ? stretch[1].first_tick
                                                                           : samples->ticks_ns.count;
}

/* A lesser thread is visited rarely, so its end shows late. It counts only if it did something after the main one's. */
struct cs_ticks cs_life_in_ticks(const struct cs_samples *samples, uint32_t process)
{
    struct cs_ticks life = {.first = (uint32_t)samples->ticks_ns.count};

    CS_EACH(number, samples->processes.items[process].threads) {
        const struct cs_sampled_thread *thread = &samples->threads.items[*number];
        const struct cs_stretch *first = thread->stretches.items, *final = cs_stretch_at(thread, SIZE_MAX);
        bool has_ended = final && final->state == CS_ENDED;
        if (!final || (life.end && (final == first ? first : final - has_ended)->first_tick <= life.end))
            continue;
        life.first = MIN(life.first, first->first_tick);
        life.end = has_ended ? final->first_tick : (uint32_t)samples->ticks_ns.count;
    }
    return (struct cs_ticks){.first = MIN(life.first, life.end), .end = life.end};
}

uint64_t cs_time_before(const struct cs_samples *samples, size_t tick)
{
    const uint64_t *ticks_ns = samples->ticks_ns.items;
    size_t count = samples->ticks_ns.count;

    return count ? (ticks_ns[MIN(MAX(tick, 1), count) - 1] + ticks_ns[MIN(tick, count - 1)]) / 2 : 0;
}

const char *cs_state_name(const struct cs_stretch *stretch)
{
    static const char *const names[CS_STATE_COUNT] = {
        "ended",    "unseen", "torn",      "running",     "collecting", "kernel", "disk",
        "blocked",  "asleep", "lock",      "timed-lock",  "child",      "pipe",   "socket",
        "terminal", "events", "listening", "connections", "filling",
    };

    return names[stretch->fills_cache ? CS_FILLING_CACHE : stretch->state];
}
