#include "setup/recurrence.h"

#include "base/words.h"

static void mark_unidentified(struct cs_setup *setup)
{
    CS_EACH(span, setup->spans)
        if (setup->configs.items[span->config].key->flags & CS_KEY_STRIPPED)
            span->recurrence = CS_UNIDENTIFIED;
}

/* A family's first shape is the cold start that any program has. */
static void mark_new_shapes(struct cs_setup *setup)
{
    bool *is_later = cs_alloc(setup->configs.count, sizeof *is_later);

    CS_EACH(family, setup->families)
        for (size_t i = 1; i < family->configs.count; i++)
            is_later[family->configs.items[i]] = true;
    CS_EACH(span, setup->spans)
        if (is_later[span->config] && !span->repeats)
            span->recurrence = CS_NEW_SHAPE;
    free(is_later);
}

static void mark_likely_repeats(struct cs_setup *setup)
{
    uint64_t *counts = cs_alloc(setup->configs.count, sizeof *counts);
    bool *has_first = cs_alloc(setup->configs.count, sizeof *has_first);

    CS_EACH(span, setup->spans)
        counts[span->config] += span->may_repeat;
    CS_EACH(span, setup->spans) {
        span->repeats |= span->may_repeat && has_first[span->config] && counts[span->config] >= CS_LEAST_UNRELATED;
        has_first[span->config] = true;
    }
    free(counts);
    free(has_first);
}

struct rebuilds {
    uint64_t on_known_threads;
    uint64_t on_new_threads;
    uint64_t threads_gone; /* of those, the ones that exited while the run went on */
    const struct cs_span *last;
};

static bool is_rebuild(const struct cs_span *span)
{
    return span->repeats && !span->new_code && !span->recurrence;
}

/* A pool's workers each set up once and stay. Only threads that come and go make it recur. */
static void mark_rebuilds(struct cs_setup *setup)
{
    struct rebuilds *all = cs_alloc(setup->configs.count, sizeof *all);
    bool *on_new_thread = cs_alloc(setup->spans.count, sizeof *on_new_thread);
    struct cs_map builders = {0};

    CS_EACH(span, setup->spans)
        if (span->repeats)
            all[span->config].last = span;
    CS_EACH(span, setup->spans) {
        struct rebuilds *config = &all[span->config];
        if (!config->last)
            continue;
        bool is_new = span->thread && cs_map_insert(&builders, cs_mix(cs_mix(0, span->config), span->thread));
        uint64_t exit_ns = setup->threads.items[span->thread].exit_ns;
        if (!is_rebuild(span))
            continue;
        on_new_thread[span->id] = is_new;
        config->on_known_threads += is_new ? 0 : span->count;
        config->on_new_threads += is_new;
        config->threads_gone += is_new && exit_ns && exit_ns < config->last->when.end_ns;
    }
    CS_EACH(span, setup->spans) {
        const struct rebuilds *config = &all[span->config];
        if (!config->last || !is_rebuild(span) || cs_is_early(config->last->warm_work, setup->warm_work))
            continue;
        if (!on_new_thread[span->id])
            span->recurrence = config->on_known_threads >= CS_LEAST_REPEATS ? CS_REBUILT : CS_ONCE;
        else if (config->on_new_threads >= CS_LEAST_REPEATS &&
                 cs_is_half_or_more(config->threads_gone, config->on_new_threads))
            span->recurrence = CS_REBUILT_PER_THREAD;
    }
    cs_map_free(&builders);
    free(on_new_thread);
    free(all);
}

/* The strongest evidence decides. All that a server sets up before it is ready is its start. A compiler that was seen
 * at work shows what its loads and trial runs were for. Last comes what the calls look like by themselves. */
static enum cs_recurrence judge(const struct cs_span *span, const struct cs_host *host, uint64_t serving_ns)
{
    const struct cs_compile *compile = cs_compile_at(host, span->when.start_ns);

    if (span->recurrence == CS_UNIDENTIFIED)
        return CS_UNIDENTIFIED;
    if (cs_starts_a_server(span->when, serving_ns) || (compile && compile->is_first))
        return CS_ONCE;
    return compile && compile->is_again ? CS_RECOMPILED : span->recurrence;
}

void cs_find_recurrence(struct cs_setup *setup, struct cs_host *host, uint64_t serving_ns)
{
    mark_unidentified(setup);
    mark_likely_repeats(setup);
    mark_new_shapes(setup);
    mark_rebuilds(setup);
    cs_find_recompiling(setup, host, serving_ns);
    CS_EACH(span, setup->spans)
        span->recurrence = judge(span, host, serving_ns);
}
