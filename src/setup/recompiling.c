/* Compiling comes back when one place asks for it again, after the program has run something of its own. It shows as
 * a compiler in the samples, or else as loads of new code. */
#include "base/words.h"
#include "setup/recurrence.h"

/* Once more is no habit: torch.compile does that when a size first changes, and then no more. */
#define LEAST_RETURNS_SEEN (CS_LEAST_PAUSES - 1)

/* The compiling that one place asked for. */
struct compiles {
    uint64_t count;
    uint64_t again; /* of what had been compiled or loaded before, or in place of a graph that is not launched again */
    uint64_t same_stack; /* as the first's */
    uint64_t trials;     /* that an autotuner timed */
    bool ends_early;     /* before the run's work had really begun */
    const struct cs_span *first;
    const struct cs_span *last;
};

/* A first step compiles many kernels, but each once. An autotuner compiles one many times, but times each. */
static bool comes_back(const struct compiles *place, uint64_t least_again)
{
    bool is_habit = place->again >= least_again || place->same_stack >= CS_LEAST_UNRELATED;

    return is_habit && !cs_is_half_or_more(place->trials, place->count) && !place->ends_early;
}

/* NULL for a span that is no candidate. */
static struct compiles *line_of(struct cs_setup *setup, const struct cs_span *span, struct cs_map *index,
                                struct compiles *all)
{
    if (!span->new_code || span->recurrence)
        return NULL;
    const struct cs_site *site = cs_site_of(setup->sites, cs_span_key(setup, span));
    return &all[cs_map_intern(index, (uintptr_t)site, cs_map_count(index))];
}

static void count_compile(const struct cs_setup *setup, struct compiles *line, const struct cs_span *span)
{
    const struct cs_key *key = cs_span_key(setup, span), *first = cs_span_key(setup, line->first);
    const struct cs_config *config = &setup->configs.items[span->config];

    line->count += span->count;
    line->ends_early = cs_is_early(span->warm_work, setup->warm_work);
    if (key->role == CS_ROLE_GRAPH_BUILD) {
        bool is_discarded = config->is_work && config->last_run_ns < line->last->when.end_ns;
        line->again += span->repeats || is_discarded ? span->count : 0;
    } else {
        line->again += span->repeats ? span->count : 0;
        line->same_stack +=
            (key->python ? key->python == first->python : key->native == first->native) ? span->count : 0;
        line->trials += span->is_trial;
    }
}

static void judge_loads(struct cs_setup *setup)
{
    struct compiles *all = cs_alloc(setup->trace->keys.count + 1, sizeof *all), *line;
    struct cs_map index = {0};

    CS_EACH(span, setup->spans)
        if ((line = line_of(setup, span, &index, all))) {
            line->first = line->first ? line->first : span;
            line->last = span;
        }
    CS_EACH(span, setup->spans)
        if ((line = line_of(setup, span, &index, all)))
            count_compile(setup, line, span);
    CS_EACH(span, setup->spans)
        if ((line = line_of(setup, span, &index, all)) && (span != line->first || span->count > 1) &&
            comes_back(line, CS_LEAST_REPEATS))
            span->recurrence = CS_RECOMPILED;
    cs_map_free(&index);
    free(all);
}

static void judge_compilers(struct cs_host *host, uint64_t serving_ns)
{
    CS_VECTOR(struct compiles) places = {0};
    struct cs_map index = {0};

    CS_EACH(compile, host->compiles) {
        struct compiles *place = CS_ROW_FOR(&index, cs_mix(compile->origin, compile->is_sequel), places);
        place->same_stack = ++place->count;
        place->again += compile->follows_warm_work;
        place->ends_early = cs_is_early(compile->work_before, host->work[host->ticks].all);
    }
    CS_EACH(compile, host->compiles) {
        const struct compiles *place = CS_ROW_FOR(&index, cs_mix(compile->origin, compile->is_sequel), places);
        compile->is_again = !compile->is_first && !cs_starts_a_server(compile->when, serving_ns) &&
                            comes_back(place, LEAST_RETURNS_SEEN);
    }
    cs_join_compiles(host);
    free(places.items);
    cs_map_free(&index);
}

void cs_find_recompiling(struct cs_setup *setup, struct cs_host *host, uint64_t serving_ns)
{
    judge_loads(setup);
    judge_compilers(host, serving_ns);
}
