#include "host/host.h"

/* Where the sampler ended before the program, this many instants at most stand for the rest. */
#define MOST_BLANKS 1000

static int compare_loads(const void *left, const void *right)
{
    return CS_COMPARE(((const struct cs_load *)left)->start_ns, ((const struct cs_load *)right)->start_ns);
}

/* Loads on different threads may overlap. */
static void list_loads(struct cs_host *host)
{
    uint64_t end_ns = 0;
    size_t kept = 0;

    CS_EACH(load, host->trace->loads)
        if (load->start_ns < CS_MAX_TIME_NS && load->duration_ns < CS_MAX_TIME_NS)
            *CS_PUSH(host->loads) = *load;
    CS_SORT(host->loads, compare_loads);
    CS_EACH(load, host->loads)
        if (load->start_ns >= end_ns) {
            end_ns = load->start_ns + load->duration_ns;
            host->loads.items[kept++] = *load;
        }
    host->loads.count = kept;
}

static struct cs_call_mark mark_at(const struct cs_trace *trace, const struct cs_frame *frame)
{
    const char *path = cs_trace_string(trace, frame->place);
    const struct cs_mark_row *mark =
        cs_mark_of(path, cs_in_standard_library(path), cs_trace_string(trace, frame->function));

    if (!mark || mark->activity == CS_COMPUTE || mark->activity == CS_IMPORT)
        return (struct cs_call_mark){0};
    return (struct cs_call_mark){mark->activity, mark->detail};
}

/* Of each stack's outermost mark but an import's, since a module may load or compile a model. */
static void find_stack_marks(struct cs_host *host)
{
    const struct cs_trace *trace = host->trace;
    CS_VECTOR(struct cs_call_mark) known = {0};
    struct cs_map by_function = {0};

    host->stack_marks = cs_alloc(trace->python_stacks.count, sizeof *host->stack_marks);
    CS_EACH(stack, trace->python_stacks) {
        struct cs_call_mark *mark = &host->stack_marks[stack - trace->python_stacks.items];
        for (unsigned i = stack->count; !mark->activity && i--;) {
            uint64_t function = stack->frames[i].place | (uint64_t)stack->frames[i].function << 32;
            size_t count = known.count;
            struct cs_call_mark *own = CS_ROW_FOR(&by_function, function, known);
            if (known.count > count)
                *own = mark_at(trace, &stack->frames[i]);
            *mark = *own;
        }
    }
    cs_map_free(&by_function);
    free(known.items);
}

static void add_instant(struct cs_host *host, uint64_t time_ns)
{
    for (size_t i = host->own_instants_ns.count; i < host->ticks; i++)
        *CS_PUSH(host->own_instants_ns) = host->sampled.samples->ticks_ns.items[host->first_tick + i];
    *CS_PUSH(host->own_instants_ns) = time_ns;
    host->instants.ns.items = host->own_instants_ns.items;
    host->instants.ns.count = host->own_instants_ns.count;
}

void cs_host_start(struct cs_host *host, struct cs_trace *trace, struct cs_sites *sites, struct cs_sampled sampled)
{
    *host = (struct cs_host){
        .trace = trace, .sampled = sampled, .views = {.samples = sampled.samples, .trace = trace, .sites = sites}};
    list_loads(host);
    if (!sampled.samples) {
        CS_EACH(load, host->loads)
            add_instant(host, load->start_ns + load->duration_ns / 2);
        return;
    }
    host->sight = sampled.tool ? CS_SIGHT_NATIVE : cs_sampled_self(host)->sight;
    host->views.is_blind = sampled.tool;
    CS_EACH(number, cs_sampled_self(host)->threads)
        if (!host->main && sampled.samples->threads.items[*number].id == trace->header.pid)
            host->main = &sampled.samples->threads.items[*number];
    if (host->main)
        cs_views_learn_program(&host->views, host->main);
    host->first_tick = cs_tick_from(sampled.samples, trace->header.start_ns);
    size_t end = MIN(cs_life_in_ticks(sampled.samples, sampled.process).end + 1, sampled.samples->ticks_ns.count);
    host->instants.ns.items = sampled.samples->ticks_ns.items + host->first_tick;
    host->instants.ns.count = host->ticks = cs_excess(end, host->first_tick);
    find_stack_marks(host);
    cs_prepare_compiles(host);
}

void cs_host_finish_reading(struct cs_host *host, struct cs_interval life)
{
    if (!host->ticks)
        return;
    cs_find_compiles(host);
    uint64_t last_ns = host->instants.ns.items[host->ticks - 1];
    uint64_t interval_ns = last_ns - host->instants.ns.items[MAX(host->ticks, 2) - 2];
    uint64_t step_ns = MAX(CS_USUAL_TICK_NS, cs_excess(life.end_ns, last_ns) / MOST_BLANKS);
    for (uint64_t at_ns = last_ns + CS_FEW_TICKS * MAX(interval_ns, CS_USUAL_TICK_NS); at_ns < life.end_ns;
         at_ns += step_ns)
        add_instant(host, at_ns);
}

struct cs_call_mark cs_mark_around(const struct cs_host *host, const struct cs_key *key)
{
    return host->stack_marks ? host->stack_marks[key->python] : (struct cs_call_mark){0};
}

uint32_t cs_main_frame_at(const struct cs_host *host, uint64_t time_ns)
{
    const struct cs_stretch *then =
        host->main ? cs_stretch_at(host->main, cs_tick_from(host->sampled.samples, time_ns)) : NULL;

    return then ? then->frame : 0;
}

void cs_host_free(struct cs_host *host)
{
    cs_views_free(&host->views);
    free(host->own_instants_ns.items);
    free(host->loads.items);
    free(host->work);
    free(host->stack_marks);
    free(host->compiles.items);
    free(host->moments.items);
}
