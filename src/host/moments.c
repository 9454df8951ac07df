/* What the host was doing at one tick. The stack says it if it can, and otherwise the thread's state does, together
 * with what the other threads and the children were doing. */
#include "host/host.h"
#include "host/siblings.h"

struct thread {
    const struct cs_sampled_thread *all;
    const struct cs_stretch *now; /* NULL before its first */
    bool is_own;                  /* of this process, not of a child */
    bool is_of_compiler;          /* of a child that is one */
    bool has_client;              /* it has accepted a connection through multiprocessing's Listener */
};

struct observer {
    struct cs_host *host;
    const struct cs_samples *samples;
    CS_VECTOR(struct thread) threads; /* by their first ticks */
    size_t begun;
    CS_VECTOR(struct thread *) alive;
    struct cs_map by_id; /* the process's own; the latest to have begun */
    size_t tick;
    size_t next_change; /* the first tick at which a thread begins, or has a new stretch */
    size_t next_load;
    struct cs_numbers pipeline; /* the other processes in its own, once it has waited on a pipe */
    bool has_listed_pipeline;
    bool is_rank;
    bool joins_ticks; /* with calls, requests and episodes are counted from single ticks */
};

static int compare_threads(const void *left, const void *right)
{
    const struct cs_sampled_thread *a = ((const struct thread *)left)->all, *b = ((const struct thread *)right)->all;

    return a->stretches.items->first_tick != b->stretches.items->first_tick
               ? CS_COMPARE(a->stretches.items->first_tick, b->stretches.items->first_tick)
               : CS_COMPARE(a, b);
}

static void list_threads(struct observer *observer)
{
    struct cs_sampled sampled = observer->host->sampled;
    struct cs_numbers family = cs_sampled_family(sampled);
    struct cs_map compilers = {0};

    CS_RESERVE(observer->threads, family.all.count);
    CS_EACH(process, family.all) {
        uint32_t name = sampled.samples->processes.items[*process].name;
        bool is_own = *process == sampled.process;
        if (cs_map_get(&compilers, name) == CS_NONE)
            cs_map_put(&compilers, name, cs_is_compiler(cs_sampled_text(sampled.samples, name)));
        CS_EACH(number, sampled.samples->processes.items[*process].threads)
            if (sampled.samples->threads.items[*number].stretches.count)
                *CS_PUSH(observer->threads) =
                    (struct thread){.all = &sampled.samples->threads.items[*number],
                                    .is_own = is_own,
                                    .is_of_compiler = !is_own && cs_map_get(&compilers, name)};
    }
    cs_map_free(&compilers);
    CS_SORT(observer->threads, compare_threads);
    free(family.all.items);
}

/* Most processes never wait on a pipe, and a script may have thousands of children. */
static void list_pipeline_if_needed(struct observer *observer, const struct thread *thread)
{
    if (thread->is_own && thread->now->state == CS_ON_PIPE && !observer->has_listed_pipeline) {
        observer->pipeline = cs_list_pipeline(observer->host->sampled);
        observer->has_listed_pipeline = true;
    }
}

static bool accepts_client(const struct observer *observer, const struct cs_stretch *stretch)
{
    return stretch->state == CS_LISTENING &&
           cs_view_of(&observer->host->views, observer->samples->frames.items[stretch->frame].caller)->waits ==
               CS_ON_PIPE;
}

static void go_to(struct observer *observer, size_t tick)
{
    size_t kept = 0;

    observer->tick = tick;
    observer->next_change = SIZE_MAX;
    for (; observer->begun < observer->threads.count; observer->begun++) {
        struct thread *thread = &observer->threads.items[observer->begun];
        if (thread->all->stretches.items->first_tick > tick) {
            observer->next_change = thread->all->stretches.items->first_tick;
            break;
        }
        thread->now = thread->all->stretches.items;
        *CS_PUSH(observer->alive) = thread;
        if (thread->is_own)
            cs_map_put(&observer->by_id, thread->all->id, observer->begun);
    }
    CS_EACH(each, observer->alive) {
        struct thread *thread = *each;
        size_t end;
        while ((end = cs_stretch_end(observer->samples, thread->all, thread->now)) <= tick)
            thread->has_client |= accepts_client(observer, thread->now++);
        observer->next_change = MIN(observer->next_change, end);
        list_pipeline_if_needed(observer, thread);
        if (thread->now->state != CS_ENDED)
            observer->alive.items[kept++] = thread;
    }
    observer->alive.count = kept;
}

static const struct thread *own_thread(const struct observer *observer, uint32_t id)
{
    size_t at = cs_map_get(&observer->by_id, id);

    return at >= observer->threads.count || observer->threads.items[at].now->state == CS_ENDED
               ? NULL
               : &observer->threads.items[at];
}

static const struct cs_view *view_of(const struct observer *observer, const struct thread *thread)
{
    return cs_view_of(&observer->host->views, thread->now->frame);
}

static bool is_busy(const struct thread *thread)
{
    return cs_state_is_busy(thread->now->state);
}

/* The same frames read a worker's pipe and a client's socket. */
static enum cs_state waiting_for(const struct observer *observer, const struct thread *thread)
{
    if (thread->has_client && thread->now->state == CS_ON_SOCKET && view_of(observer, thread)->waits == CS_ON_PIPE)
        return CS_ON_SOCKET;
    return cs_waiting_in(view_of(observer, thread), thread->now->state);
}

/* Libraries keep threads of their own that poll for ever, as the driver does. */
static bool awaits_outside(const struct observer *observer, const struct thread *thread)
{
    enum cs_state state = waiting_for(observer, thread);

    if (!view_of(observer, thread)->outermost)
        return observer->host->sight == CS_SIGHT_NATIVE && (state == CS_ON_SOCKET || state == CS_LISTENING);
    return state == CS_ON_SOCKET || state == CS_ON_TERMINAL || state == CS_ON_PIPE || state == CS_ON_EVENTS ||
           state == CS_LISTENING;
}

/* A library's own threads may spin, but no wait in Python's standard library is for them. */
static bool may_wake(const struct observer *observer, const struct thread *other, const struct thread *waiter)
{
    enum cs_state state = waiting_for(observer, waiter);

    if (other == waiter || state == CS_ON_TERMINAL)
        return false;
    if (!other->is_own)
        return true;
    return state != CS_ON_SOCKET && state != CS_ON_CHILD &&
           (state != CS_LISTENING || view_of(observer, waiter)->waits == CS_ON_EVENTS) &&
           (view_of(observer, other)->outermost || !view_of(observer, waiter)->waits);
}

/* What the threads that a waiting one may depend on are doing. */
struct others {
    const struct thread *helper; /* one of those at work, in turn */
    uint64_t helpers;
    uint32_t program; /* the latest process with another name that is at work, or else waits for the outside */
    bool any_busy;
    bool any_child_busy;
    bool any_compiles;
    bool any_loads_data;
    bool any_receives; /* batches from a loader's workers, for this one */
    const struct thread *collector;
    bool any_awaits_outside;
    bool any_listens;
    bool any_reads_pipe; /* as a pool's thread does, for its workers' results */
    bool any_calls_server;
    bool has_child; /* that runs the user's code */
};

/* A helper that sleeps in the user's own code stands for work too, as when it paces a device or retries. */
static struct others look_at_others(const struct observer *observer, const struct thread *waiter)
{
    struct others others = {0};

    CS_EACH(each, observer->alive) {
        const struct thread *other = *each;
        const struct cs_view *view = view_of(observer, other);
        uint32_t name = observer->samples->processes.items[other->all->process].name;
        others.any_awaits_outside |= other->is_own && other != waiter && awaits_outside(observer, other);
        others.any_listens |= other->is_own && other->now->state == CS_LISTENING;
        others.any_reads_pipe |= other->is_own && waiting_for(observer, other) == CS_ON_PIPE;
        others.any_calls_server |= other->is_own && view->detail == CS_CALLING_SERVER;
        others.any_receives |= other->is_own && view->detail == CS_RECEIVING_TENSORS;
        others.has_child |= !other->is_own && view->user;
        if (!may_wake(observer, other, waiter))
            continue;
        bool is_awaited = is_busy(other) || (!others.any_busy && waiting_for(observer, waiter) == CS_ON_CHILD &&
                                             other->now->state != CS_ASLEEP && other->now->state != CS_ON_CHILD);
        if (is_awaited && name != cs_sampled_self(observer->host)->name)
            others.program = other->all->process;
        if (is_busy(other)) {
            others.any_busy = true;
            others.any_child_busy |= !other->is_own;
            others.any_compiles |= view->activity == CS_COMPILE || other->is_of_compiler;
            others.any_loads_data |= view->activity == CS_DATA_LOADER && other->is_own;
            others.collector = other->is_own && other->now->state == CS_COLLECTING ? other : others.collector;
        }
        bool is_in_own_code = view->user && (view->activity != CS_DATA_LOADER || view->user != view->user_outside);
        if (is_in_own_code && (is_busy(other) || other->now->state == CS_ASLEEP) &&
            cs_mix(observer->tick, others.helpers) % (others.helpers + 1) == 0)
            others.helper = other;
        others.helpers += is_in_own_code && (is_busy(other) || other->now->state == CS_ASLEEP);
    }
    return others;
}

/* As a server's main thread does, until a signal comes. */
static bool waits_to_the_end(const struct observer *observer, const struct thread *thread)
{
    const struct cs_stretch *next = thread->now + 1, *end = thread->all->stretches.items + thread->all->stretches.count;

    return observer->host->trace->header.flags & CS_FILE_STOPPED &&
           (next == end || next->state == CS_ENDED || next->first_tick + 1 >= end[-1].first_tick);
}

/* Idle needs evidence: something outside the run that could end the wait. A lock is opened by a thread of the run,
 * which may itself be waiting for the outside. A pipe leads to a child or along a pipeline, if either is there. */
static enum cs_activity name_wait(const struct observer *observer, const struct thread *thread,
                                  const struct others *others)
{
    enum cs_state state = waiting_for(observer, thread);
    bool is_own_pipe = state == CS_ON_PIPE && view_of(observer, thread)->waits == CS_ON_PIPE;

    if (state != CS_ON_CHILD && waits_to_the_end(observer, thread))
        return CS_IDLE;
    /* A library that sleeps while children work is polling for them. */
    if (state == CS_ASLEEP)
        return view_of(observer, thread)->entry && others->any_child_busy ? CS_CHILD : CS_SLEEP;
    if (others->any_busy)
        return others->any_compiles ? CS_COMPILE : (others->any_loads_data ? CS_DATA_LOADER : CS_CHILD);
    if (state == CS_BLOCKED)
        return CS_UNSAMPLED;
    if (state == CS_ON_LOCK || state == CS_ON_TIMED_LOCK) {
        bool is_for_worker =
            others->helper && !others->helper->is_own && (others->any_reads_pipe || !others->any_listens);
        if (others->any_awaits_outside && !is_for_worker)
            return CS_IDLE;
        return state == CS_ON_TIMED_LOCK && observer->alive.count == 1 ? CS_SLEEP : CS_CHILD;
    }
    bool is_for_child = state == CS_ON_CHILD || (is_own_pipe && others->has_child) ||
                        (state == CS_ON_PIPE &&
                         (others->helper || cs_is_any_busy(observer->samples, &observer->pipeline, observer->tick)));
    return is_for_child ? CS_CHILD : CS_IDLE;
}

static enum cs_activity name_work(const struct observer *observer, const struct thread *thread)
{
    if (thread->now->state == CS_ON_DISK || thread->now->moves_bytes)
        return CS_FILE;
    return observer->host->sight == CS_SIGHT_UNKNOWN_PYTHON ? CS_UNSAMPLED : CS_COMPUTE;
}

static bool may_await_peer(const struct observer *observer, const struct thread *thread, const struct others *others)
{
    enum cs_state state = waiting_for(observer, thread);
    bool has_own_reason = others->any_busy || others->helper || state == CS_ON_CHILD || state == CS_ON_EVENTS ||
                          state == CS_ON_TERMINAL || state == CS_LISTENING;

    if (!observer->is_rank || is_busy(thread) || state == CS_ASLEEP || view_of(observer, thread)->activity)
        return false;
    return view_of(observer, thread)->awaits_ranks ||
           (!has_own_reason && cs_is_namesake_at_work(observer->host->sampled, observer->tick));
}

/* A job that ends by itself waits for a server's answers: in a client, in an event loop, or through a pool's thread. A
 * worker that has to be stopped may be asking for work. */
static bool fetches_for_job(const struct observer *observer, const struct thread *thread, const struct others *others)
{
    uint32_t ending = observer->host->trace->header.flags & (CS_FILE_COMPLETE | CS_FILE_STOPPED);
    bool is_job = ending == CS_FILE_COMPLETE && !others->any_listens && !observer->host->sampled.is_helper;
    bool waits_for_caller = others->any_calls_server && cs_state_may_be_on_lock(waiting_for(observer, thread));
    bool calls = view_of(observer, thread)->detail == CS_CALLING_SERVER || thread->now->state == CS_ON_CONNECTIONS;

    return is_job && (calls || waits_for_caller);
}

static void describe(const struct observer *observer, const struct thread *thread, struct cs_moment *moment)
{
    struct cs_views *views = &observer->host->views;
    const struct cs_view *view = view_of(observer, thread);
    enum cs_state state = thread->now->state;
    struct others others = is_busy(thread) ? (struct others){0} : look_at_others(observer, thread);
    bool is_on_lock = cs_state_may_be_on_lock(state);
    const struct thread *collector = state == CS_COLLECTING ? thread : (is_on_lock ? others.collector : NULL);

    moment->frame = moment->stood_frame = thread->now->frame;
    moment->stood = cs_place_at(views, moment->frame);
    moment->helper = others.helper ? cs_place_at(views, others.helper->now->frame) : NULL;
    moment->has_many_helpers = others.helpers > 1;
    moment->helper_imports = others.helper && view_of(observer, others.helper)->activity == CS_IMPORT;
    moment->awaited = others.program;
    moment->has_python = view->outermost;
    moment->is_on_lock = is_on_lock && !view->waits;
    moment->is_on_disk = state == CS_ON_DISK;
    moment->fills_cache = thread->now->fills_cache;
    moment->is_listening = waiting_for(observer, thread) == CS_ON_SOCKET ||
                           waiting_for(observer, thread) == CS_ON_EVENTS || state == CS_LISTENING;
    moment->is_on_connection = waiting_for(observer, thread) == CS_ON_SOCKET;
    if (collector && view->activity != CS_IMPORT && view->activity != CS_COMPILE) {
        moment->activity = CS_GC;
        return;
    }
    moment->detail = view->detail == CS_AWAITING_BATCH && others.any_receives ? CS_RECEIVING_TENSORS : view->own_detail;
    moment->may_await_peer = may_await_peer(observer, thread, &others);
    moment->is_marked = view->activity;
    if (view->activity)
        moment->activity = view->activity;
    else
        moment->activity = is_busy(thread) ? name_work(observer, thread) : name_wait(observer, thread, &others);
    if (moment->activity == CS_IDLE && !moment->is_marked && fetches_for_job(observer, thread, &others)) {
        moment->activity = CS_FILE;
        moment->detail = CS_CALLING_SERVER;
    }
}

static bool is_seen(const struct thread *thread)
{
    return thread && thread->now->state != CS_UNSEEN && thread->now->state != CS_TORN;
}

/* A thread that runs none of the user's code, such as autograd's, works for the main one. */
static void observe(struct observer *observer, uint32_t id, struct cs_moment *moment)
{
    const struct thread *main = own_thread(observer, observer->host->trace->header.pid);
    const struct thread *thread = own_thread(observer, id) ? own_thread(observer, id) : main;
    bool serves_main =
        is_seen(thread) && is_seen(main) && !view_of(observer, thread)->user && view_of(observer, main)->user;

    moment->is_torn = thread && thread->now->state == CS_TORN;
    if (!is_seen(thread))
        return;
    if (!serves_main || view_of(observer, thread)->activity) {
        describe(observer, thread, moment);
    } else {
        describe(observer, main, moment);
        if (is_busy(thread) && !is_busy(main) && !moment->is_marked)
            moment->activity = name_work(observer, thread);
        moment->may_await_peer &= !is_busy(thread);
    }
    bool is_handlers = own_thread(observer, id) ? serves_main && view_of(observer, thread)->outermost : true;
    /* A server's main thread often only sleeps, while another listens and hands each request to a third. */
    if (is_handlers && moment->activity == CS_SLEEP && look_at_others(observer, main).any_awaits_outside)
        moment->activity = CS_IDLE;
    if (serves_main) {
        moment->stood_frame = main->now->frame;
        moment->stood = cs_place_at(&observer->host->views, main->now->frame);
    }
}

static bool is_loading(struct observer *observer, uint64_t time_ns)
{
    const struct cs_host *host = observer->host;

    for (; observer->next_load < host->loads.count; observer->next_load++) {
        const struct cs_load *load = &host->loads.items[observer->next_load];
        if (time_ns < load->start_ns + load->duration_ns)
            return time_ns >= load->start_ns;
    }
    return false;
}

static uint64_t time_of_instant(const struct cs_instants *instants, size_t at)
{
    size_t before = MAX(at, 1) - 1, after = MIN(at + 1, instants->ns.count - 1);
    uint64_t ns = instants->ns.items[after] - instants->ns.items[before];

    return MAX(after - before == 2 ? ns / 2 : ns, 1);
}

/* A program that starts its own ranks need not put their numbers in the environment. */
static bool is_rank(struct cs_host *host)
{
    if (cs_has_other_ranks(host->trace) ||
        (cs_trace_fact(host->trace, "rank") && cs_has_namesake_sibling(host->sampled)))
        return true;
    for (size_t i = 0; host->main && i < host->main->stretches.count; i++)
        if (cs_view_of(&host->views, host->main->stretches.items[i].frame)->activity == CS_PEER)
            return true;
    return false;
}

/* A client or a heartbeat that is busy for a moment is not what a long wait for the outside was for. */
static void even_out_waits(struct cs_host *host)
{
    struct cs_moment *all = host->moments.items;

    for (size_t first = 0, end; first < host->moments.count; first = end) {
        size_t idle = 0, child = 0;
        for (end = first; end < host->moments.count && all[end].sighting.gap == all[first].sighting.gap &&
                          all[end].frame == all[first].frame;
             end++) {
            idle += all[end].activity == CS_IDLE ? all[end].sighting.ticks : 0;
            child += all[end].activity == CS_CHILD ? all[end].sighting.ticks : 0;
        }
        for (size_t i = first; i < end && idle >= (all[first].is_listening ? 1 : 3) * child; i++)
            all[i].activity = all[i].activity == CS_CHILD ? CS_IDLE : all[i].activity;
    }
}

static int compare_sightings(const void *left, const void *right)
{
    return CS_COMPARE(((const struct cs_sighting *)left)->instant, ((const struct cs_sighting *)right)->instant);
}

static void look_at_tick(struct observer *observer, uint32_t thread_id, struct cs_moment *moment)
{
    const struct cs_host *host = observer->host;
    uint64_t time_ns = host->instants.ns.items[moment->sighting.instant];

    if (moment->sighting.instant < host->ticks) {
        go_to(observer, host->first_tick + moment->sighting.instant);
        observe(observer, thread_id, moment);
    }
    bool may_load = moment->activity == CS_COMPUTE || moment->activity == CS_FILE || moment->activity == CS_UNSAMPLED;
    if (is_loading(observer, time_ns) && may_load && !moment->is_marked)
        moment->activity = CS_IMPORT;
    const struct cs_compile *compile = moment->activity == CS_COMPILE ? cs_compile_at(host, time_ns) : NULL;
    moment->is_again = compile && compile->is_again;
    moment->is_marked |= compile != NULL;
    moment->stood = moment->activity == CS_UNSAMPLED ? NULL : moment->stood;
}

/* Of the parent's main thread, whose stack may say why a helper was started. */
static size_t next_change_of_parent(const struct observer *observer)
{
    const struct cs_samples *samples = observer->samples;
    const struct cs_sampled_process *parent = &samples->processes.items[cs_sampled_self(observer->host)->parent];

    if (!parent->threads.count)
        return SIZE_MAX;
    const struct cs_sampled_thread *main = &samples->threads.items[*parent->threads.items];
    const struct cs_stretch *now = cs_stretch_at(main, observer->tick);
    return now ? cs_stretch_end(samples, main, now) : observer->tick + 1;
}

/* For how many ticks the moment that was just looked at is sure to hold. The observer does not follow other ranks or
 * the rest of a pipeline. */
static size_t ticks_alike(const struct observer *observer, const struct cs_moment *moment)
{
    const struct cs_host *host = observer->host;
    bool may_change_unseen = observer->is_rank || observer->pipeline.all.count || moment->has_many_helpers;

    if (!observer->joins_ticks || may_change_unseen || moment->sighting.instant >= host->ticks)
        return 1;
    return MIN(MIN(observer->next_change, next_change_of_parent(observer)) - observer->tick,
               host->ticks - moment->sighting.instant);
}

static void add_moments(struct observer *observer, struct cs_sighting rest, uint32_t thread_id)
{
    struct cs_host *host = observer->host;

    while (rest.ticks) {
        struct cs_moment *moment = CS_PUSH(host->moments);
        *moment = (struct cs_moment){.sighting = rest, .activity = CS_UNSAMPLED};
        look_at_tick(observer, thread_id, moment);
        uint32_t ticks = (uint32_t)MIN(ticks_alike(observer, moment), rest.ticks);
        moment->sighting.ticks = ticks;
        for (uint32_t i = 0; i < ticks; i++)
            moment->ns += time_of_instant(&host->instants, rest.instant + i);
        host->torn += moment->is_torn ? ticks : 0;
        rest.instant += ticks;
        rest.ticks -= ticks;
    }
}

void cs_find_moments(struct cs_host *host, struct cs_sightings *sightings, const uint32_t *thread_ids,
                     uint32_t folded_thread_id)
{
    struct observer observer = {
        .host = host,
        .samples = host->sampled.samples,
        .is_rank = is_rank(host),
        .joins_ticks = host->sampled.is_helper && !cs_has_calls(host->trace) && !host->loads.count,
    };
    size_t ticks = 0;

    CS_SORT(sightings->all, compare_sightings);
    CS_EACH(sighting, sightings->all)
        ticks += sighting->ticks;
    CS_RESERVE(host->moments, ticks);
    list_threads(&observer);
    CS_EACH(sighting, sightings->all)
        add_moments(&observer, *sighting, sighting->entry == CS_NONE ? folded_thread_id : thread_ids[sighting->thread]);
    even_out_waits(host);
    free(observer.threads.items);
    free(observer.alive.items);
    free(observer.pipeline.all.items);
    cs_map_free(&observer.by_id);
}
