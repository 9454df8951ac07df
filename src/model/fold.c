/* Folds single calls into the summaries that the recorder would have made, and adds those that it did make. */
#include "model/passes.h"

/* Up to this size, a copy is as cheap as a launch. */
#define SMALL_COPY_BITS 18

/* Beyond this, a call that is neither work nor a wait is doing something of its own. */
#define CHEAP_CALL_NS (20 * CS_US)

struct folding {
    struct cs_model *model;
    struct cs_summary *open; /* by key, for the current window */
    CS_VECTOR(uint32_t) touched;
    unsigned window;
    bool is_steady;
    struct cs_queue queue;
};

unsigned cs_window_at(const struct cs_model *model, uint64_t time_ns)
{
    return MIN(cs_window_of(cs_excess(time_ns, model->trace->header.origin_ns)), CS_MAX_WINDOWS - 1);
}

static void count_calls(struct cs_model *model, const struct cs_key *key, uint64_t calls, uint64_t total_ns)
{
    struct cs_api_total *api = &model->apis[key->api];

    if (key->role == CS_ROLE_OVERHEAD) {
        model->overhead_ns += total_ns;
        return;
    }
    api->calls += calls;
    api->failed += key->role == CS_ROLE_POLL || !key->status ? 0 : calls;
    api->total_ns += total_ns;
}

static void add_to_startup(struct cs_startup *startup, const struct cs_key *key, const struct cs_summary *summary)
{
    if (cs_key_direction(key) == CS_HOST_TO_DEVICE)
        startup->upload_ns += summary->total_ns + summary->settle_ns;
    else if (key->role == CS_ROLE_ALLOC)
        startup->causes.ns[CS_CAUSE_ALLOCATION] += summary->total_ns;
    else if (key->role == CS_ROLE_OVERHEAD)
        startup->overhead_ns += summary->total_ns;
}

static void add_to_window(struct cs_window *window, const struct cs_key *key, const struct cs_summary *summary)
{
    bool is_work = (cs_role_is_work(key->role) || key->role == CS_ROLE_MEMSET) && cs_key_ran(key);
    bool waits = key->role == CS_ROLE_WAIT || (key->role == CS_ROLE_POLL && key->status);
    bool is_small_copy = key->role == CS_ROLE_COPY && key->detail >> 8 <= SMALL_COPY_BITS;

    cs_summary_add(&window->all, summary);
    if (is_work)
        cs_summary_add(&window->work, summary);
    if (waits)
        cs_summary_add(&window->waits, summary);
    if (key->role == CS_ROLE_GRAPH_LAUNCH)
        window->graph_launches += summary->calls;
    if (key->role == CS_ROLE_OVERHEAD)
        window->overhead_ns += summary->total_ns;
    else if (is_work || is_small_copy)
        window->feeding_ns += cs_excess(summary->total_ns, summary->drain_ns);
    else if (key->role != CS_ROLE_POLL)
        window->feeding_ns += MIN(summary->total_ns, summary->calls * CHEAP_CALL_NS);
    if (key->role != CS_ROLE_POLL || !key->status)
        window->feeding_ns += summary->near_ns;
}

static void add(struct cs_model *model, const struct cs_summary *summary, bool is_steady)
{
    const struct cs_key *key = &model->trace->keys.items[summary->key];
    struct cs_cell *cell = &model->cells[summary->key];

    count_calls(model, key, summary->calls, summary->total_ns);
    cs_summary_add(&cell->all, summary);
    model->end_ns = MAX(model->end_ns, summary->last_ns);
    if (cs_key_ran(key) && (cs_role_is_work(key->role) || key->role == CS_ROLE_COPY || summary->drains))
        model->last_work_ns = MAX(model->last_work_ns, summary->last_ns);
    if (is_steady) {
        cs_summary_add(&cell->steady, summary);
        add_to_window(&model->windows[cs_window_at(model, summary->first_ns)], key, summary);
    } else {
        add_to_startup(&model->startup, key, summary);
    }
}

static void flush(struct folding *folding)
{
    CS_EACH(key, folding->touched) {
        folding->open[*key].key = *key;
        add(folding->model, &folding->open[*key], folding->is_steady);
        folding->open[*key] = (struct cs_summary){0};
    }
    folding->touched.count = 0;
}

static void add_recorded(const struct cs_summary *summary, void *data)
{
    struct cs_model *model = data;
    const struct cs_key *key = &model->trace->keys.items[summary->key];

    if (!cs_is_within(model, summary->first_ns))
        return;
    model->folded_calls += key->role == CS_ROLE_OVERHEAD ? 0 : summary->calls;
    model->work += cs_role_is_work(key->role) && !key->status ? summary->calls : 0;
    add(model, summary, summary->first_ns / 2 + summary->last_ns / 2 >= model->startup.end_ns / 2);
}

static void add_total(uint32_t api, const struct cs_total *total, void *data)
{
    struct cs_model *model = data;

    if (!strcmp(cs_trace_api(model->trace, api)->detail, "coldspot")) {
        model->overhead_ns += total->total_ns;
        return;
    }
    model->apis[api].calls += total->calls;
    model->apis[api].failed += total->failed;
    model->apis[api].total_ns += total->total_ns;
    model->unplaced_calls += total->calls;
}

/* Copies that a library makes for its caller count as transfers, and as nothing else. */
static void add_copy(struct cs_model *model, const struct cs_event *copy, const struct cs_key *outer)
{
    struct cs_cell *cell = &model->cells[copy->key_id];
    struct cs_summary one = {.calls = 1, .total_ns = copy->call.duration_ns, .bytes = copy->call.amount};

    if (copy->call.key->role != CS_ROLE_COPY)
        return;
    cs_summary_add(&cell->all, &one);
    if (copy->call.key != outer && !cell->outer)
        cell->outer = outer;
}

static bool is_setup(const struct cs_lane_setups *lane, size_t *next, const struct cs_timed_call *call)
{
    while (*next < lane->intervals.count && lane->intervals.items[*next].end_ns <= call->start_ns)
        ++*next;
    return *next < lane->intervals.count && lane->intervals.items[*next].start_ns <= call->start_ns;
}

void cs_fold_calls(struct cs_model *model, const struct cs_lane_setups *lanes)
{
    struct folding folding = {.model = model, .open = cs_alloc(model->trace->keys.count, sizeof(struct cs_summary))};
    struct cs_flow *flows = cs_alloc(model->trace->lanes.count, sizeof *flows);
    size_t *next_setup = cs_alloc(model->trace->lanes.count, sizeof *next_setup);
    struct cs_timeline timeline;

    cs_timeline_start(&timeline, model->trace);
    for (const struct cs_step *step; (step = cs_timeline_next(&timeline));) {
        const struct cs_timed_call *call = &step->event.call;
        if (!cs_is_within(model, call->start_ns))
            continue;
        unsigned window = cs_window_at(model, call->start_ns);
        bool is_steady = call->start_ns >= model->startup.end_ns;
        if (window != folding.window || is_steady != folding.is_steady) {
            flush(&folding);
            folding.window = window;
            folding.is_steady = is_steady;
        }
        CS_EACH(nested, step->nested)
            add_copy(model, nested, call->key);
        if (is_setup(&lanes[step->lane], &next_setup[step->lane], call)) {
            count_calls(model, call->key, 1, call->duration_ns);
            add_copy(model, &step->event, call->key);
            cs_summary_pass(call, &flows[step->lane], &folding.queue);
            model->end_ns = MAX(model->end_ns, cs_end_of(call));
            if (cs_role_is_work(call->key->role))
                model->last_work_ns = MAX(model->last_work_ns, cs_end_of(call));
            continue;
        }
        if (call->start_ns >= model->folded_from_ns) /* what lies before it is in the summaries, and is no gap */
            cs_summary_pass(&(struct cs_timed_call){model->trace->keys.items, call->start_ns, 0, 0}, &flows[step->lane],
                            &folding.queue);
        struct cs_summary *summary = &folding.open[step->event.key_id];
        if (!summary->calls)
            *CS_PUSH(folding.touched) = step->event.key_id;
        cs_summary_fold(summary, call, &flows[step->lane], &folding.queue);
    }
    flush(&folding);
    cs_each_summary(model->trace, add_recorded, model);
    cs_each_total(model->trace, add_total, model);
    cs_timeline_free(&timeline);
    free(folding.touched.items);
    free(folding.open);
    free(next_setup);
    free(flows);
}
