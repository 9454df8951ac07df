/* What helps in reading a report, or in timing a program, but claims no time. */
#include "rules/rule.h"

#define MOST_TIMING_NOTES 3

/* No bus is slower. */
#define SLOWEST_NS_PER_BYTE 1

/* A shorter gap before new code may be anything. */
#define LEAST_COMPILING_NS (500 * CS_MS)

static void add_note(struct cs_diagnosis *diagnosis, enum cs_note_topic topic, const struct cs_tally *line)
{
    *CS_PUSH(diagnosis->notes) = (struct cs_note){
        .topic = topic,
        .key = line->key,
        .figures = {.count = line->count, .ns = line->ns, .bytes = line->bytes},
    };
}

static void note_if(struct cs_diagnosis *diagnosis, enum cs_note_topic topic, bool holds)
{
    if (holds)
        CS_PUSH(diagnosis->notes)->topic = topic;
}

static uint64_t before_new_code(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    (void)model, (void)unused;
    return entry->activity == CS_UNSAMPLED && entry->heading.setup && !entry->repeats ? CS_ALL_OF_IT : 0;
}

static void note_compiling(struct cs_diagnosis *diagnosis)
{
    const struct cs_query query = {.measure = before_new_code, .sees = CS_ALSO_CLAIMED, .by_module = true};
    struct cs_lines lines = cs_tally_lines(diagnosis, &query);

    if (lines.all.count && lines.all.items->ns >= LEAST_COMPILING_NS)
        add_note(diagnosis, CS_NOTE_COMPILING, lines.all.items);
    cs_lines_free(&lines);
}

/* An explicit wait surprises no one. One that comes with a copy does, and in Python so does a copy's own wait. */
static uint64_t hidden_wait(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_key *key = cs_key_of(model, entry);
    const struct cs_cell *cell = cs_cell_of(model, key);

    (void)unused;
    if (!cs_in_loop(entry, CS_ACCOUNT_WAIT))
        return 0;
    if (key->role != CS_ROLE_COPY)
        return key->flags & CS_KEY_WAITED || (key->python && entry->heading.follows_copy) ? CS_ALL_OF_IT : 0;
    /* Where a large copy's own speed was not measured, even a slow bus must not explain the time. */
    double bytes = cell->timed.count ? 0 : (double)entry->count * cs_ratio(cell->bytes, cell->calls);
    return cs_excess(entry->ns, cs_whole(bytes * SLOWEST_NS_PER_BYTE));
}

static void note_misleading_timers(struct cs_diagnosis *diagnosis)
{
    struct cs_lines lines =
        cs_tally_lines(diagnosis, &(struct cs_query){.measure = hidden_wait, .sees = CS_ALSO_CLAIMED});

    CS_EACH(line, lines.all)
        if (line < lines.all.items + MOST_TIMING_NOTES && cs_matters(diagnosis->model, line, line->ns, CS_LARGE_SHARE))
            add_note(diagnosis, CS_NOTE_TIMING, line);
    cs_lines_free(&lines);
}

static uint64_t same_size_uploads(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_key *key = cs_key_of(model, entry);
    const struct cs_cell *cell = cs_cell_of(model, key);
    bool is_large_upload = cs_key_direction(key) == CS_HOST_TO_DEVICE && cs_size_bits(key) > CS_TINY_COPY_BITS;

    (void)unused;
    if (!cs_in_loop(entry, CS_ACCOUNT_COPY) || !is_large_upload || cell->after_work < CS_LEAST_CALLS)
        return 0;
    return cell->bytes % MAX(cell->calls, 1) == 0 ? CS_ALL_OF_IT : 0;
}

static void suggest_hashing(struct cs_diagnosis *diagnosis)
{
    const struct cs_query query = {
        .measure = same_size_uploads, .least_count = CS_LEAST_CALLS, .sees = CS_ALSO_CLAIMED};
    struct cs_lines lines = cs_tally_lines(diagnosis, &query);
    const struct cs_tally *line = lines.all.items;
    bool was_hashed = diagnosis->model->trace->header.flags & CS_FILE_HASHES;

    if (lines.all.count && !was_hashed && cs_matters(diagnosis->model, line, line->ns, CS_WASTE_SHARE))
        add_note(diagnosis, CS_NOTE_HASH_TRANSFERS, line);
    cs_lines_free(&lines);
}

/* Without a library for them, a framework unfolds the image into columns and multiplies. */
static void note_unfolded_convolutions(struct cs_diagnosis *diagnosis)
{
    const struct cs_model *model = diagnosis->model;
    const struct cs_key *unfolding = NULL;
    bool multiplies = false;

    CS_EACH(config, model->setup.configs) {
        const struct cs_key *key = config->key;
        if (config->is_work && cs_api_has(model->trace, key, CS_API_RUNS_SEEN))
            return;
        multiplies |= key->role == CS_ROLE_WORK;
        if (key->role == CS_ROLE_LAUNCH &&
            (strstr(config->description, "im2col") || strstr(config->description, "vol2col")))
            unfolding = key;
    }
    if (unfolding && multiplies)
        add_note(diagnosis, CS_NOTE_NO_CUDNN, &(struct cs_tally){.key = unfolding});
}

static uint64_t may_have_waited(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    enum cs_account account = entry->heading.account;

    (void)model, (void)unused;
    return (account == CS_ACCOUNT_HOST || account == CS_ACCOUNT_SUBMIT) && entry->heading.phase != CS_EXIT
               ? CS_ALL_OF_IT
               : 0;
}

static void note_unknown_gpu_state(struct cs_diagnosis *diagnosis)
{
    struct cs_tally time = cs_tally(diagnosis, &(struct cs_query){.measure = may_have_waited});

    if (cs_is_large(diagnosis->model, time.unknown_ns))
        add_note(diagnosis, CS_NOTE_GPU_STATE, &(struct cs_tally){.ns = time.unknown_ns});
    cs_tally_free(&time);
}

static uint64_t awaiting_sleeper(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    uint64_t ticks = 0, asleep = 0;

    (void)unused;
    for (size_t i = 0; i < entry->moments && entry->activity == CS_IDLE && entry->repeats; i++) {
        const struct cs_moment *moment = &model->host.moments.items[entry->first_moment + i];
        ticks += moment->sighting.ticks;
        bool may_be_pipe = cs_view_of((struct cs_views *)&model->host.views, moment->frame)->waits == CS_ON_PIPE;
        asleep += moment->is_on_connection && may_be_pipe && moment->helper ? moment->sighting.ticks : 0;
    }
    return cs_scale(entry->ns, asleep, ticks);
}

/* Behind multiprocessing's Listener, a client that pauses between requests and a worker that sleeps in each task look
 * the same. */
static void note_own_client(struct cs_diagnosis *diagnosis)
{
    const struct cs_query query = {.measure = awaiting_sleeper, .by_activity = true, .with_waits = true};
    struct cs_tally waits = cs_tally(diagnosis, &query);

    if (cs_is_large(diagnosis->model, waits.ns))
        add_note(diagnosis, CS_NOTE_OWN_CLIENT, &(struct cs_tally){.key = waits.stood, .ns = waits.ns});
    cs_tally_free(&waits);
}

static uint64_t not_seen(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    (void)model, (void)unused;
    return entry->activity == CS_UNSAMPLED && entry->heading.phase != CS_EXIT ? CS_ALL_OF_IT : 0;
}

static void note_what_would_show_more(struct cs_diagnosis *diagnosis)
{
    const struct cs_model *model = diagnosis->model;
    const struct cs_query query = {.measure = not_seen, .sees = CS_ALSO_CLAIMED, .gpu = CS_ONLY_IDLE};
    struct cs_tally time = cs_tally(diagnosis, &query);

    if (cs_trace_fact(model->trace, "unknown-python") || model->host.sight == CS_SIGHT_UNKNOWN_PYTHON)
        add_note(diagnosis, CS_NOTE_PYTHON, &(struct cs_tally){0});
    else if (cs_is_large(model, time.ns) && model->survey.any_submits)
        add_note(diagnosis, CS_NOTE_SAMPLING, &(struct cs_tally){.ns = time.ns});
    cs_tally_free(&time);
}

static void note_what_is_left_out(struct cs_diagnosis *diagnosis)
{
    const struct cs_trace *trace = diagnosis->model->trace;
    struct cs_tally graphs = {0};

    CS_EACH(key, trace->keys)
        graphs.count += key->role == CS_ROLE_GRAPH_LAUNCH ? cs_cell_of(diagnosis->model, key)->calls : 0;
    if (graphs.count)
        add_note(diagnosis, CS_NOTE_GRAPHS, &graphs);
    note_if(diagnosis, cs_is_light(trace) ? CS_NOTE_LIGHT : CS_NOTE_FOLDED,
            trace->header.flags & CS_FILE_FOLDED && !trace->header.lost_events);
    note_if(diagnosis, CS_NOTE_UNKNOWN_RELEASE, cs_trace_fact(trace, "unknown-release"));
    note_if(diagnosis, CS_NOTE_OVERFLOW, cs_trace_fact(trace, "overflow"));
    note_if(diagnosis, CS_NOTE_BLOCKING, diagnosis->model->survey.queues.launches_block);
    note_if(diagnosis, CS_NOTE_GPU_TIME,
            cs_trace_fact(trace, "no-gpu-time") || trace->header.flags & CS_FILE_GPU_TIME_CUT);
}

static bool may_be_copying(const struct cs_model *model, const struct cs_key *key)
{
    return key->role == CS_ROLE_COPY &&
           cs_cell_of(model, key)->bytes * SLOWEST_NS_PER_BYTE >= cs_cell_of(model, key)->total_ns;
}

/* With the GPU's own times, its key is that of the configuration that has the most. */
static void note_busy_gpu(struct cs_diagnosis *diagnosis)
{
    const struct cs_model *model = diagnosis->model;
    struct cs_note note = {.topic = CS_NOTE_GPU_BOUND};
    uint64_t busy_ns = 0;

    CS_EACH(entry, model->ledger.book.entries)
        busy_ns +=
            entry->heading.phase == CS_STEADY && !may_be_copying(model, cs_key_of(model, entry)) ? entry->busy_ns : 0;
    CS_EACH(config, model->setup.configs)
        if (config->device_ns > note.figures.ns)
            note = (struct cs_note){
                .topic = note.topic, .key = config->key, .figures = {.count = config->calls, .ns = config->device_ns}};
    if (busy_ns >= CS_LARGE_NS && cs_is_half_or_more(busy_ns, model->loop_ns) && !model->shares_gpu)
        *CS_PUSH(diagnosis->notes) = note;
}

void cs_find_notes(struct cs_diagnosis *diagnosis)
{
    note_if(diagnosis, CS_NOTE_UNOBSERVED,
            cs_trace_fact(diagnosis->model->trace, "unobserved") && !diagnosis->model->survey.any_submits);
    note_if(diagnosis, CS_NOTE_SHARED_GPU, diagnosis->model->shares_gpu);
    note_busy_gpu(diagnosis);
    note_compiling(diagnosis);
    note_misleading_timers(diagnosis);
    suggest_hashing(diagnosis);
    note_unfolded_convolutions(diagnosis);
    note_unknown_gpu_state(diagnosis);
    note_own_client(diagnosis);
    note_what_would_show_more(diagnosis);
    note_what_is_left_out(diagnosis);
}
