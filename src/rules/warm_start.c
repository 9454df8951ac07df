#include "rules/warm_start.h"

#include "base/words.h"
#include "model/sums.h"

/* Of the kernel's time while pages arrive from the disk. The rest copies or maps them, as a warm start must too. */
#define FILLING_SHARE 0.5

/* NVRTC reads the source and its headers before it can ask the driver's cache. That takes 35 to 60 ms. */
#define CACHED_NVRTC_NS (45 * CS_MS)

struct sparing {
    struct cs_spared *spared;
    struct cs_model *model;
};

static void add_cache(struct cs_spared *spared, const struct cs_cache *cache, uint64_t ns)
{
    struct cs_cache_time *row = NULL;

    CS_EACH(known, spared->caches)
        row = known->cache == cache ? known : row;
    row = row ? row : CS_PUSH(spared->caches);
    *row = (struct cs_cache_time){.cache = cache, .ns = row->ns + ns};
    spared->gain.compiling_ns += ns;
}

/* A helper may have been started only because its parent's cache lacked something. */
static const struct cs_miss_row *miss_at(struct cs_model *model, const struct cs_moment *moment)
{
    struct cs_host *host = &model->host;
    const struct cs_miss_row *miss = NULL;

    if (cs_is_helper(model) && moment->sighting.instant < host->ticks) {
        const struct cs_stretch *then = cs_main_stretch_at(host->sampled.samples, cs_sampled_self(host)->parent,
                                                           host->first_tick + moment->sighting.instant);
        miss = then ? cs_view_of(&host->views, then->frame)->miss : NULL;
    }
    return miss ? miss : cs_view_of(&host->views, moment->frame)->miss;
}

/* Reading ahead spares the waits for the disk, and the kernel's work of filling the page cache. */
static void add_moment(const struct cs_moment *moment, uint64_t ns, void *data)
{
    const struct sparing *sparing = data;
    const struct cs_miss_row *miss = miss_at(sparing->model, moment);
    uint64_t reading_ns = moment->is_on_disk ? ns : cs_whole(moment->fills_cache * FILLING_SHARE * (double)ns);

    if (miss)
        add_cache(sparing->spared, miss->cache, ns);
    else if (moment->detail != CS_WRITING_WEIGHTS && moment->detail != CS_DOWNLOADING)
        sparing->spared->gain.reading_ns += reading_ns;
}

/* NVRTC is called whether or not the driver's cache has the answer, unless a framework has a cache before it. What a
 * library compiles inside its own call is not the framework's to keep, and no cache keeps a graph. XLA plans and times
 * its candidates while it compiles, and JAX's cache keeps the winner. */
static const struct cs_cache *cache_for(const struct cs_model *model, const struct cs_entry *entry)
{
    const char *state = cs_trace_fact(model->trace, "jit-cache");
    const struct cs_key *key = cs_key_of(model, entry);
    enum cs_cause cause = entry->heading.cause;
    bool is_librarys = key->role != CS_ROLE_COMPILE && cs_api_has(model->trace, key, CS_API_LIBRARY);

    if (key->role == CS_ROLE_GRAPH_BUILD || key->role == CS_ROLE_GRAPH_LAUNCH)
        return NULL;
    if (cause == CS_CAUSE_COMPILE && model->framework->cache_of_nvrtc && !is_librarys)
        return model->framework->cache_of_nvrtc;
    if (cause == CS_CAUSE_AUTOTUNE || cause == CS_CAUSE_PLAN)
        return model->framework->cache_of_plans;
    if (!state || !strcmp(state, "off"))
        return NULL;
    return cause == CS_CAUSE_PTX_JIT || (cause == CS_CAUSE_COMPILE && strcmp(state, "present") != 0) ? &cs_drivers_cache
                                                                                                     : NULL;
}

/* Each thread plans and compiles for itself again, so a rehearsal spares only what the process shares. */
static bool would_be_done_early(enum cs_cause cause)
{
    return cause == CS_CAUSE_DRIVER_INIT || cause == CS_CAUSE_CONTEXT || cause == CS_CAUSE_LIBRARY_LOAD ||
           cause == CS_CAUSE_HANDLE || cause == CS_CAUSE_MODULE_LOAD;
}

static void add_setup(struct cs_spared *spared, const struct cs_model *model, const struct cs_entry *entry, uint64_t ns)
{
    const struct cs_cache *cache = cache_for(model, entry);
    enum cs_cause cause = entry->heading.cause;

    if (cause == CS_CAUSE_DISK)
        spared->gain.reading_ns += ns;
    else if (cache == &cs_drivers_cache && cause == CS_CAUSE_COMPILE)
        add_cache(spared, cache, cs_excess(ns, cs_group_of(model, entry)->count * CACHED_NVRTC_NS));
    else if (cache)
        add_cache(spared, cache, ns);
    else if (would_be_done_early(cause) && cs_group_of(model, entry)->recurrence == CS_ONCE)
        spared->gain.starting_ns += ns;
}

bool cs_fills_drivers_cache(const struct cs_model *model, const struct cs_entry *entry)
{
    return cs_recurrence_of(&model->groups, entry) == CS_NEW_SHAPE && entry->heading.cause == CS_CAUSE_COMPILE &&
           cache_for(model, entry) == &cs_drivers_cache;
}

static bool is_of_start(const struct cs_model *model, const struct cs_entry *entry)
{
    bool is_paid_once = entry->heading.phase <= CS_START_UP || (entry->heading.phase == CS_STEADY && !entry->repeats) ||
                        cs_fills_drivers_cache(model, entry);

    return is_paid_once && entry->heading.standing == CS_ON_PATH && entry->activity != CS_IDLE &&
           entry->heading.account != CS_ACCOUNT_RECORDER;
}

void cs_add_spared(struct cs_spared *spared, struct cs_model *model, const struct cs_entry *entry, uint64_t ns)
{
    if (model->is_under_warm)
        return;
    spared->gain.startup_ns += ns;
    if (entry->heading.account == CS_ACCOUNT_SETUP)
        add_setup(spared, model, entry, ns);
    else
        cs_each_moment(&model->host, entry, ns, add_moment, &(struct sparing){spared, model});
}

void cs_predict_warm_start(struct cs_warm_gain *sum, struct cs_model *model)
{
    struct cs_spared spared = {.gain = *sum};
    uint64_t lead_ns = 0;

    CS_EACH(entry, model->ledger.book.entries) {
        if (!is_of_start(model, entry))
            continue;
        cs_add_spared(&spared, model, entry, entry->ns);
        lead_ns += entry->heading.phase == CS_BEFORE_CUDA ? entry->ns : 0;
    }
    spared.gain.starting_ns = MIN(spared.gain.starting_ns, sum->starting_ns + lead_ns);
    *sum = spared.gain;
    free(spared.caches.items);
}
