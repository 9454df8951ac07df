/* Finds the stretches in which a compiler was seen at work, and the stack that asked for each. */
#include "host/host.h"

struct origin {
    size_t latest; /* among the compiles */
    size_t end_instant;
    uint64_t departures; /* the thread's, by then */
    uint64_t compiles;
};

struct origins {
    CS_VECTOR(struct origin) all;
    struct cs_map index;
};

static bool compiles(struct cs_host *host, const struct cs_stretch *stretch)
{
    return cs_view_of(&host->views, stretch->frame)->activity == CS_COMPILE;
}

void cs_prepare_compiles(struct cs_host *host)
{
    bool any = false;

    CS_EACH(number, cs_sampled_self(host)->threads)
        CS_EACH(stretch, host->sampled.samples->threads.items[*number].stretches)
            any |= compiles(host, stretch);
    if (any && host->ticks)
        host->work = cs_alloc(host->ticks + 1, sizeof *host->work);
}

void cs_host_count_work(struct cs_host *host, const struct cs_timed_call *call, bool is_warm)
{
    while (host->counted < host->ticks && host->instants.ns.items[host->counted] <= call->start_ns)
        host->counted++;
    if (cs_mark_around(host, call->key).activity == CS_COMPILE)
        return;
    host->work[host->counted].all++;
    host->work[host->counted].from_python += call->key->python != 0;
    host->work[host->counted].warm += is_warm;
}

/* Among folded calls, some work is taken to lie between any two ticks. */
static void add_up_work(struct cs_host *host)
{
    uint64_t folded_from_ns = cs_folded_from(host->trace);

    for (size_t i = 1; i <= host->ticks; i++) {
        bool is_folded = host->instants.ns.items[i - 1] >= folded_from_ns;
        host->work[i].all += host->work[i - 1].all + is_folded;
        host->work[i].warm += host->work[i - 1].warm + is_folded;
        host->work[i].from_python += host->work[i - 1].from_python;
    }
}

/* Work without a Python stack may be the compiler's own, unless the thread was seen to have left it. */
static bool has_run_since(const struct cs_host *host, const struct origin *origin, size_t instant, uint64_t departures)
{
    const struct cs_work_count *then = &host->work[origin->end_instant - 1], *now = &host->work[instant];

    return now->from_python > then->from_python || (now->all > then->all && departures > origin->departures);
}

static void see_compiling(struct cs_host *host, struct origins *origins, const struct cs_view *view, size_t instant,
                          uint64_t departures)
{
    const struct cs_samples *samples = host->sampled.samples;
    struct origin *origin = CS_ROW_FOR(&origins->index, cs_mix(view->origin, view->is_sequel), origins->all);

    if (!origin->compiles || instant < origin->end_instant || has_run_since(host, origin, instant, departures)) {
        bool follows_warm_work =
            origin->compiles && host->work[instant].warm > host->work[origin->end_instant - 1].warm;
        origin->latest = host->compiles.count;
        *CS_PUSH(host->compiles) = (struct cs_compile){
            .when = {.start_ns = cs_time_before(samples, host->first_tick + instant)},
            .origin = view->origin,
            .is_sequel = view->is_sequel,
            .work_before = host->work[instant].all,
            .follows_warm_work = follows_warm_work,
            .is_first = !origin->compiles++,
        };
    }
    host->compiles.items[origin->latest].when.end_ns = cs_time_before(samples, host->first_tick + instant + 1) + 1;
    origin->end_instant = instant + 1;
    origin->departures = departures;
}

static void follow_thread(struct cs_host *host, const struct cs_sampled_thread *thread, struct origins *origins)
{
    uint64_t departures = 0;

    CS_EACH(stretch, thread->stretches) {
        size_t end =
            MIN(cs_excess(cs_stretch_end(host->sampled.samples, thread, stretch), host->first_tick), host->ticks);
        departures += stretch->state != CS_TORN && !compiles(host, stretch);
        for (size_t instant = cs_excess(stretch->first_tick, host->first_tick);
             instant < end && compiles(host, stretch); instant++)
            see_compiling(host, origins, cs_view_of(&host->views, stretch->frame), instant, departures);
    }
}

static int compare_compiles(const void *left, const void *right)
{
    const struct cs_compile *a = left, *b = right;

    return a->when.start_ns != b->when.start_ns ? CS_COMPARE(a->when.start_ns, b->when.start_ns)
                                                : CS_COMPARE(a->origin, b->origin);
}

/* One that lies within another, as on a second thread, is part of that. A sequel hides nothing but sequels, though: a
 * compiler's helper thread can still be finishing one shape when the next is asked for. */
static void drop_nested(struct cs_host *host)
{
    uint64_t end_ns = 0, asked_end_ns = 0;
    size_t kept = 0;

    CS_SORT(host->compiles, compare_compiles);
    CS_EACH(compile, host->compiles) {
        if (compile->when.end_ns <= (compile->is_sequel ? end_ns : asked_end_ns))
            continue;
        if (!compile->is_sequel)
            asked_end_ns = compile->when.end_ns;
        end_ns = compile->when.end_ns = MAX(end_ns, compile->when.end_ns);
        host->compiles.items[kept++] = *compile;
    }
    host->compiles.count = kept;
}

static void follow_sequels(struct cs_host *host)
{
    CS_EACH(compile, host->compiles)
        if (compile->is_sequel) {
            compile->is_first = compile == host->compiles.items || compile[-1].is_first;
            compile->is_again = compile > host->compiles.items && compile[-1].is_again;
        }
}

void cs_join_compiles(struct cs_host *host)
{
    drop_nested(host);
    follow_sequels(host);
}

void cs_find_compiles(struct cs_host *host)
{
    struct origins origins = {0};

    if (!host->work)
        return;
    add_up_work(host);
    CS_EACH(number, cs_sampled_self(host)->threads)
        follow_thread(host, &host->sampled.samples->threads.items[*number], &origins);
    free(origins.all.items);
    cs_map_free(&origins.index);
}

const struct cs_compile *cs_compile_at(const struct cs_host *host, uint64_t time_ns)
{
    size_t begun = CS_PARTITION(at, host->compiles.count, host->compiles.items[at].when.start_ns <= time_ns);

    return begun && time_ns < host->compiles.items[begun - 1].when.end_ns ? &host->compiles.items[begun - 1] : NULL;
}
