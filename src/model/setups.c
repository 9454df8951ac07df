/* Finds the set-up in a stream of calls, and the configuration that each piece was done for.
 *
 * A build begins with a call that names its problem, and stays open on its thread until the problem runs. Loads and
 * compilations name none, so they wait as an orphan until the thread's next work adopts them. */
#include "model/configs.h"
#include "model/passes.h"

#include "base/words.h"

/* Set-up smaller than this, with nothing to show that it is a first use, is ordinary jitter. */
#define LEAST_SETUP_NS (200 * CS_US)

/* A framework's own time between two calls of one build. A longer gap is the program doing something else. */
#define LONGEST_GAP_NS (2 * CS_MS)

#define MAX_LOADED 24
#define MAX_SETUPS 500000U

struct lane {
    size_t thread;
    uint64_t last_end_ns;
    struct cs_setup build; /* open if its config is not CS_NONE */
    uint32_t build_python;
    uint64_t search_end_ns;
    struct cs_setup orphan;
    const struct cs_key *orphan_key; /* its costliest call */
    uint64_t orphan_key_ns;
    bool orphan_loads;
    uint64_t teardown_ns;
    uint64_t capture_start_ns;
};

struct reading {
    struct cs_model *model;
    struct cs_configs configs;
    struct lane *lanes;
    struct cs_lane_setups *intervals;
    bool *launched;
    struct cs_map images;
    size_t latest_new_code;
    const struct cs_key *python_key;
    uint64_t last_end_ns;
    uint64_t idle_ns;       /* long gaps on all threads since the last work */
    uint64_t queued;        /* work since the last wait or long pause */
    uint64_t since_blocked; /* work since a warm launch was last slow */
    bool launches_block;
};

/* The call in hand. */
struct call {
    const struct cs_step *step;
    const struct cs_timed_call *times;
    const struct cs_key *key;
    struct lane *lane;
    struct cs_breakdown parts;
    uint64_t nested_ns;
    uint64_t gap_ns;
};

static void note_loaded(struct cs_setup *setup, const struct cs_timed_call *call)
{
    const struct cs_key *key = call->key;

    if ((key->role != CS_ROLE_DLOPEN && key->role != CS_ROLE_MODULE) || !key->subject)
        return;
    setup->from_text |= key->flags & CS_KEY_PTX;
    CS_EACH(loaded, setup->loaded)
        if (loaded->subject == key->subject) {
            loaded->ns += call->duration_ns;
            return;
        }
    if (setup->loaded.count < MAX_LOADED)
        *CS_PUSH(setup->loaded) = (struct cs_loaded){key->subject, call->duration_ns, key->flags & CS_KEY_ESTIMATED};
}

static void mark_interval(struct reading *reading, const struct call *call, bool with_gap)
{
    struct cs_lane_setups *lane = &reading->intervals[call->step->lane];
    struct cs_interval *last = lane->intervals.count ? &lane->intervals.items[lane->intervals.count - 1] : NULL;

    if (last && (with_gap || last->end_ns == call->lane->last_end_ns) && last->end_ns >= call->lane->last_end_ns)
        last->end_ns = cs_end_of(call->times);
    else
        *CS_PUSH(lane->intervals) = (struct cs_interval){call->times->start_ns, cs_end_of(call->times)};
}

/* Adds a call's nested causes to a set-up, and own_ns more under own_cause. */
static void charge(struct reading *reading, struct cs_setup *setup, const struct call *call, enum cs_cause own_cause,
                   uint64_t own_ns)
{
    struct cs_causes causes = call->parts.causes;

    if (!setup->end_ns) {
        setup->start_ns = call->times->start_ns;
        setup->thread = call->step->thread;
        setup->warm_work = reading->model->warm_work;
        setup->python_key = call->key->python ? NULL : reading->python_key;
        setup->behind_work = reading->queued > 0;
    }
    setup->end_ns = MAX(cs_end_of(call->times), 1);
    causes.ns[own_cause] += own_ns;
    if (call->step->usage.major_faults || call->step->usage.read_bytes) {
        double share = MIN(1, cs_ratio(call->nested_ns + own_ns, call->times->duration_ns));
        cs_causes_blame_disk(&causes, cs_whole((double)cs_disk_ns(call->step) * share));
    }
    cs_causes_add(&setup->causes, &causes);
    if ((call->key->python || call->key->native) && call->times->duration_ns >= setup->key_ns) {
        setup->key = call->key;
        setup->key_ns = call->times->duration_ns;
    }
    note_loaded(setup, call->times);
    CS_EACH(nested, call->step->nested)
        note_loaded(setup, &nested->call);
}

static void reset(struct cs_setup *setup)
{
    *setup = (struct cs_setup){.config = CS_NONE};
}

/* Past the limit, set-up joins the latest one of its configuration, so that the sums stay right. */
static size_t keep(struct reading *reading, struct cs_setup *setup)
{
    struct cs_model *model = reading->model;
    size_t at = model->setups.count;

    for (size_t back = 1; at >= MAX_SETUPS && back <= 256; back++) {
        struct cs_setup *earlier = &model->setups.items[at - back];
        if (earlier->config == setup->config && earlier->repeats == setup->repeats) {
            cs_causes_add(&earlier->causes, &setup->causes);
            earlier->teardown_ns += setup->teardown_ns;
            free(setup->loaded.items);
            reset(setup);
            return at - back;
        }
    }
    if (setup->new_code)
        reading->latest_new_code = at;
    if (cs_causes_total(&setup->causes) >= 5 * CS_MS)
        reading->queued = MIN(reading->queued, 1);
    *CS_PUSH(model->setups) = *setup;
    reset(setup);
    return at;
}

static void close_build(struct reading *reading, struct lane *lane)
{
    if (lane->build.config != CS_NONE)
        keep(reading, &lane->build);
    lane->search_end_ns = 0;
}

static void drop_orphan(struct lane *lane)
{
    free(lane->orphan.loaded.items);
    reset(&lane->orphan);
    lane->orphan_key = NULL;
    lane->orphan_key_ns = 0;
    lane->orphan_loads = false;
}

static struct cs_setup take_orphan(struct lane *lane, size_t config)
{
    struct cs_setup setup = lane->orphan;

    setup.config = config;
    lane->orphan.loaded.items = NULL;
    drop_orphan(lane);
    return setup;
}

/* An orphan that no work claims stands for itself, under its costliest call. */
static void settle_orphan(struct reading *reading, struct lane *lane)
{
    if (!lane->orphan_key)
        return;
    if (lane->orphan_key_ns < LEAST_SETUP_NS && !lane->orphan.new_code) {
        drop_orphan(lane);
        return;
    }
    struct cs_timed_call costliest = {lane->orphan_key, 0, lane->orphan_key_ns, 0};
    struct cs_setup setup = take_orphan(lane, cs_config_for(&reading->configs, costliest.key));
    cs_config_count(&reading->configs, setup.config, &costliest, costliest.duration_ns);
    keep(reading, &setup);
}

static void add_to_orphan(struct reading *reading, const struct call *call)
{
    struct lane *lane = call->lane;
    const struct cs_key *key = call->key;

    charge(reading, &lane->orphan, call, cs_cause_of_role(key->role), call->parts.self_ns);
    if (call->times->duration_ns >= lane->orphan_key_ns) {
        lane->orphan_key = key;
        lane->orphan_key_ns = call->times->duration_ns;
    }
    if (key->role == CS_ROLE_MODULE) {
        size_t known = cs_map_count(&reading->images);
        bool is_new = cs_map_intern(&reading->images, cs_mix(call->step->event.hash, key->context), known) == known;
        bool in_library = cs_starts_with(cs_trace_subject(reading->model->trace, key->subject), "module in ");
        lane->orphan.new_code |= is_new && !in_library;
        lane->orphan.repeats |= !is_new;
        lane->orphan_loads = true;
    }
    lane->orphan.new_code |= key->role == CS_ROLE_COMPILE;
    if (lane->orphan.new_code) {
        lane->orphan.lead_ns += reading->idle_ns;
        reading->idle_ns = 0;
    }
    if (call->times->duration_ns >= LEAST_SETUP_NS || key->role == CS_ROLE_MODULE || key->role == CS_ROLE_COMPILE)
        mark_interval(reading, call, false);
}

/* cuDNN's plans are seen running. Anything else counts as used once any work has followed it. */
static bool is_rebuild(struct reading *reading, const struct call *call, size_t config)
{
    struct cs_config_state *state = &reading->configs.states.items[config];
    bool runs_are_seen = call->key->role == CS_ROLE_PLAN && !strcmp(cs_api_library(reading->model, call->key), "cuDNN");
    bool repeats = state->built && (runs_are_seen ? state->used : reading->model->work > state->work_at_build);

    state->built = true;
    state->used = false;
    state->work_at_build = reading->model->work;
    return repeats;
}

static void open_build(struct reading *reading, const struct call *call, bool repeats)
{
    struct lane *lane = call->lane;

    close_build(reading, lane);
    if (lane->orphan_loads || lane->orphan.new_code)
        settle_orphan(reading, lane);
    lane->build = take_orphan(lane, cs_config_for(&reading->configs, call->key));
    lane->build.repeats = repeats;
    lane->build.teardown_ns = repeats ? lane->teardown_ns : 0;
    lane->build_python = call->key->python;
    lane->teardown_ns = 0;
}

static void add_to_build(struct reading *reading, const struct call *call, enum cs_cause cause)
{
    struct cs_setup *build = &call->lane->build;
    bool searching = call->times->start_ns < call->lane->search_end_ns;
    uint64_t gap_ns = build->end_ns && (searching || call->gap_ns < LONGEST_GAP_NS) ? call->gap_ns : 0;

    build->causes.ns[searching ? CS_CAUSE_AUTOTUNE : CS_CAUSE_PLAN] += gap_ns;
    charge(reading, build, call, cause, call->parts.self_ns + call->parts.blocked_ns);
    mark_interval(reading, call, gap_ns);
}

/* The driver's start, a context, a handle, a search or a graph: one call that is all set-up. */
static void read_whole_setup(struct reading *reading, const struct call *call)
{
    struct lane *lane = call->lane;
    size_t config = cs_config_for(&reading->configs, call->key);
    struct cs_setup setup = {.config = config};
    bool builds = call->key->flags & CS_KEY_BUILDS;

    cs_config_count(&reading->configs, config, call->times, call->times->duration_ns);
    if (!builds && call->times->duration_ns < LEAST_SETUP_NS)
        return;
    close_build(reading, lane);
    setup.repeats = builds && is_rebuild(reading, call, config);
    setup.new_code = call->key->role == CS_ROLE_GRAPH_BUILD;
    charge(reading, &setup, call, cs_cause_of_role(call->key->role), call->parts.self_ns + call->parts.blocked_ns);
    /* Destroying a handle also waits for the GPU, which would have to be done anyway. */
    setup.teardown_ns = setup.repeats || setup.new_code ? MIN(lane->teardown_ns, 3 * call->times->duration_ns) : 0;
    if (setup.new_code && lane->capture_start_ns)
        setup.lead_ns = cs_excess(call->times->start_ns, lane->capture_start_ns);
    lane->teardown_ns = lane->capture_start_ns = 0;
    keep(reading, &setup);
    mark_interval(reading, call, false);
}

static void read_plan(struct reading *reading, const struct call *call)
{
    struct lane *lane = call->lane;
    size_t config = cs_config_for(&reading->configs, call->key);

    if (call->key->flags & CS_KEY_BUILDS) {
        bool repeats = is_rebuild(reading, call, config);
        if (repeats || lane->build.config != config)
            open_build(reading, call, repeats);
        cs_config_count(&reading->configs, config, call->times, call->times->duration_ns);
    } else if (lane->build.config != config) {
        /* Some programs ask for a heuristic before every run. Once it is cached, that is part of running. */
        if (reading->configs.states.items[config].used && call->nested_ns < LEAST_SETUP_NS)
            return;
        open_build(reading, call, false);
    }
    add_to_build(reading, call, CS_CAUSE_PLAN);
}

static void note_first_run(struct reading *reading, const struct call *call, size_t config, size_t setup)
{
    struct cs_config_state *state = &reading->configs.states.items[config];
    bool queue_is_full = reading->queued >= CS_QUEUE_DEPTH / 2 && reading->since_blocked < CS_QUEUE_DEPTH / 2;

    state->first_setup = setup;
    state->first_self_ns = call->parts.self_ns;
    state->first_had_setup = call->nested_ns >= LEAST_SETUP_NS;
    state->first_may_have_queued = queue_is_full || (reading->launches_block && !state->first_had_setup);
    state->first_disk_ns =
        cs_whole((double)cs_disk_ns(call->step) * cs_ratio(call->parts.self_ns, call->times->duration_ns));
}

static void note_warm_run(struct reading *reading, const struct call *call, size_t config)
{
    uint64_t least_ns = reading->configs.states.items[config].least_ns,
             own_ns = call->times->duration_ns - call->nested_ns;

    reading->model->warm_work++;
    if (own_ns >= 50 * CS_US && own_ns / 10 > least_ns)
        reading->since_blocked = 0;
}

static bool begins_search(struct reading *reading, const struct call *call, size_t config)
{
    struct cs_config_state *state = &reading->configs.states.items[config];
    struct lane *lane = call->lane;

    if (!(call->key->flags & CS_KEY_PLAN) || !call->key->subject || state->used || state->plan == call->times->amount)
        return false;
    state->plan = call->times->amount;
    uint64_t end_ns = cs_find_search_end(call->step);
    if (!end_ns)
        return false;
    if (lane->build.config != config)
        open_build(reading, call, false);
    lane->search_end_ns = end_ns;
    lane->build.is_trial = true;
    add_to_build(reading, call, CS_CAUSE_AUTOTUNE);
    return true;
}

static void read_work(struct reading *reading, const struct call *call)
{
    struct lane *lane = call->lane;
    size_t config = cs_config_for(&reading->configs, call->key);

    if (begins_search(reading, call, config))
        return;
    bool is_first = cs_config_count(&reading->configs, config, call->times, call->times->duration_ns - call->nested_ns);
    bool reloads = lane->orphan_loads && (lane->orphan.new_code || lane->orphan.repeats);
    if (lane->build.config != config)
        close_build(reading, lane);
    if (is_first || reloads || lane->build.config == config || call->nested_ns >= LEAST_SETUP_NS) {
        if (lane->build.config != config && (is_first || reloads)) {
            lane->build = take_orphan(lane, config);
            lane->build.repeats = !is_first;
            lane->build.teardown_ns = is_first ? 0 : lane->teardown_ns;
        }
        lane->build.config = config;
        charge(reading, &lane->build, call, CS_CAUSE_OTHER, 0);
        size_t setup = keep(reading, &lane->build);
        if (is_first)
            note_first_run(reading, call, config, setup);
        if (call->times->duration_ns >= LEAST_SETUP_NS)
            mark_interval(reading, call, false);
    }
    settle_orphan(reading, lane);
    if (!is_first)
        note_warm_run(reading, call, config);
    reading->configs.states.items[config].used = true;
    reading->model->work++;
    reading->queued++;
    reading->since_blocked++;
    reading->idle_ns = 0;
}

/* Making room for a search's workspace, and giving it back, belong to the build if the same line does them. */
static bool continues_build(const struct call *call)
{
    const struct lane *lane = call->lane;
    unsigned role = call->key->role;

    if (lane->build.config == CS_NONE || call->gap_ns >= LONGEST_GAP_NS || role == CS_ROLE_COPY ||
        role == CS_ROLE_MEMSET)
        return false;
    if (role == CS_ROLE_DESCRIBE || role == CS_ROLE_FUNCTION || !(call->key->python || call->key->native))
        return true;
    return call->key->python && call->key->python == lane->build_python;
}

static void read_other(struct reading *reading, const struct call *call)
{
    const struct cs_key *key = call->key;
    struct lane *lane = call->lane;

    if (continues_build(call)) {
        enum cs_cause cause = cs_cause_of_role(key->role);
        add_to_build(reading, call, cause == CS_CAUSE_OTHER ? CS_CAUSE_PLAN : cause);
    } else if (key->role == CS_ROLE_RELEASE) {
        lane->teardown_ns += call->times->duration_ns;
    } else if (cs_role_is_setup(key->role) || key->role == CS_ROLE_DESCRIBE) {
        add_to_orphan(reading, call);
    } else if (call->nested_ns >= LEAST_SETUP_NS && call->nested_ns > call->parts.causes.ns[CS_CAUSE_ALLOCATION]) {
        struct cs_setup setup = {.config = cs_config_for(&reading->configs, key)};
        cs_config_count(&reading->configs, setup.config, call->times, call->times->duration_ns);
        charge(reading, &setup, call, CS_CAUSE_OTHER, 0);
        keep(reading, &setup);
        mark_interval(reading, call, false);
    }
}

static void note_milestones(struct reading *reading, const struct call *call)
{
    struct cs_model *model = reading->model;
    const struct cs_key *key = call->key;

    if (key->python)
        reading->python_key = key;
    if (key->role == CS_ROLE_MARK && key->detail == CS_MARK_WARM && !model->warm_mark_ns)
        model->warm_mark_ns = call->times->start_ns;
    if (key->role == CS_ROLE_CAPTURE && key->detail)
        call->lane->capture_start_ns = call->times->start_ns;
    if (key->role == CS_ROLE_WAIT || cs_key_direction(key) == CS_DEVICE_TO_HOST)
        reading->queued = 0;
    if (key->role == CS_ROLE_EVENT_TIME && reading->latest_new_code != CS_NONE &&
        model->warm_work > model->setups.items[reading->latest_new_code].warm_work + 2)
        model->setups.items[reading->latest_new_code].is_trial = true;
    if (!model->startup.context_ns && (key->role == CS_ROLE_CONTEXT || call->parts.causes.ns[CS_CAUSE_CONTEXT]))
        model->startup.context_ns = cs_end_of(call->times);
    if (key->status && !model->failed_start && key->role != CS_ROLE_POLL && key->role != CS_ROLE_RELEASE &&
        !cs_ends_with(cs_api_name(model, key), "GetProcAddress"))
        model->failed_start = key;
}

/* A plan of cuFFT's is made in one call, and its runs show only as kernels. */
static bool is_whole_setup(const struct cs_model *model, const struct cs_key *key)
{
    unsigned role = key->role;

    return role == CS_ROLE_INIT || role == CS_ROLE_CONTEXT || role == CS_ROLE_HANDLE || role == CS_ROLE_SEARCH ||
           role == CS_ROLE_GRAPH_BUILD || role == CS_ROLE_DLOPEN ||
           (role == CS_ROLE_PLAN && key->subject && !strcmp(cs_api_library(model, key), "cuFFT"));
}

static void read_call(struct reading *reading, const struct call *call)
{
    const struct cs_key *key = call->key;

    if (call->times->start_ns < call->lane->search_end_ns)
        add_to_build(reading, call, CS_CAUSE_AUTOTUNE);
    else if (cs_role_is_work(key->role) && !key->status)
        read_work(reading, call);
    else if (is_whole_setup(reading->model, key))
        read_whole_setup(reading, call);
    else if (key->role == CS_ROLE_PLAN && key->subject)
        read_plan(reading, call);
    else if (key->role != CS_ROLE_OVERHEAD)
        read_other(reading, call);
}

static void end_thread(struct reading *reading, struct lane *lane)
{
    close_build(reading, lane);
    settle_orphan(reading, lane);
    lane->teardown_ns = lane->capture_start_ns = 0;
}

static void read_step(struct reading *reading, const struct cs_step *step)
{
    const struct cs_timed_call *times = &step->event.call;
    struct lane *lane = &reading->lanes[step->lane];
    struct call call = {step,
                        times,
                        times->key,
                        lane,
                        {.self_ns = times->duration_ns},
                        0,
                        cs_excess(times->start_ns, lane->last_end_ns)};
    uint64_t idle_ns = reading->last_end_ns ? cs_excess(times->start_ns, reading->last_end_ns) : 0;

    if (lane->thread != step->thread) {
        end_thread(reading, lane);
        lane->thread = step->thread;
    }
    if (step->nested.count) {
        cs_break_down(step, reading->launched, &call.parts);
        call.nested_ns = cs_causes_total(&call.parts.causes);
    }
    reading->idle_ns += idle_ns >= CS_AWAY_NS && times->start_ns < reading->model->folded_from_ns ? idle_ns : 0;
    read_call(reading, &call);
    note_milestones(reading, &call);
    lane->last_end_ns = cs_end_of(times);
    reading->last_end_ns = MAX(reading->last_end_ns, lane->last_end_ns);
}

static int compare_setups(const void *left, const void *right)
{
    const struct cs_setup *a = left, *b = right;

    return a->start_ns != b->start_ns ? CS_COMPARE(a->start_ns, b->start_ns) : CS_COMPARE(a->config, b->config);
}

void cs_find_setups(struct cs_model *model, struct cs_lane_setups *lanes)
{
    const char *blocking = cs_trace_fact(model->trace, "env.CUDA_LAUNCH_BLOCKING");
    struct reading reading = {
        .model = model,
        .lanes = cs_alloc(model->trace->lanes.count, sizeof(struct lane)),
        .intervals = lanes,
        .launched = cs_alloc(model->trace->keys.count, sizeof(bool)),
        .latest_new_code = CS_NONE,
        .since_blocked = CS_QUEUE_DEPTH,
        .launches_block = blocking && !strcmp(blocking, "1"),
    };
    struct cs_timeline timeline;

    cs_configs_start(&reading.configs, model);
    for (size_t i = 0; i < model->trace->lanes.count; i++)
        reading.lanes[i].build.config = reading.lanes[i].orphan.config = CS_NONE;
    cs_timeline_start(&timeline, model->trace);
    for (const struct cs_step *step; (step = cs_timeline_next(&timeline));)
        read_step(&reading, step);
    for (size_t i = 0; i < model->trace->lanes.count; i++) {
        const struct cs_chunk *running = cs_lane_unfinished(&model->trace->lanes.items[i]);
        end_thread(&reading, &reading.lanes[i]);
        if (running)
            *CS_PUSH(model->unfinished) =
                (struct cs_unfinished){cs_trace_api(model->trace, running->running_api)->name,
                                       timeline.steps[i].cursor.thread, running->running_start_ns};
    }
    CS_EACH(thread, timeline.threads)
        *CS_PUSH(model->threads) = *thread;
    cs_timeline_free(&timeline);
    cs_configs_finish(&reading.configs);
    CS_SORT(model->setups, compare_setups);
    cs_map_free(&reading.images);
    free(reading.launched);
    free(reading.lanes);
}
