/* What is paid once: the driver's start, each line's set-up, and the host's time, the uploads and the allocations
 * that are no part of a loop. */
#include "rules/rule.h"

/* A few new shapes, too cheap to call churn, are still first uses. Cheap repeats are neither. */
static bool is_first_use(const struct cs_model *model, const struct cs_entry *entry)
{
    const struct cs_group *group = cs_group_of(model, entry);

    return entry->heading.setup && cs_costs_setup(&model->groups, entry) &&
           (group->recurrence == CS_ONCE || (!group->repeats && group->recurrence != CS_UNIDENTIFIED));
}

static uint64_t setting_up(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    (void)unused;
    return is_first_use(model, entry) ? CS_ALL_OF_IT : 0;
}

/* What the driver's start loads, and reads from the disk, belongs with it. */
static uint64_t starting_driver(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_causes *causes = &cs_group_of(model, entry)->booked;
    uint64_t driver_ns = causes->ns[CS_CAUSE_DRIVER_INIT] + causes->ns[CS_CAUSE_CONTEXT];
    uint64_t beside_ns = causes->ns[CS_CAUSE_LIBRARY_LOAD] + causes->ns[CS_CAUSE_DISK];
    bool is_drivers = entry->heading.cause == CS_CAUSE_DRIVER_INIT || entry->heading.cause == CS_CAUSE_CONTEXT ||
                      (driver_ns && driver_ns + beside_ns == cs_causes_total(causes));

    return is_drivers ? setting_up(model, entry, unused) : 0;
}

static uint64_t connecting(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    return cs_connects_ranks(model, entry) ? setting_up(model, entry, unused) : 0;
}

static uint64_t before_cuda(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    (void)model, (void)unused;
    return entry->heading.phase == CS_BEFORE_CUDA && !entry->stood ? CS_ALL_OF_IT : 0;
}

/* A host that was not seen may have been waiting for the GPU, unless that is known to have been idle. */
static uint64_t host_once(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_heading *heading = &entry->heading;
    bool is_during_cuda = heading->phase == CS_START_UP || heading->phase == CS_STEADY;
    bool was_no_wait = entry->activity == CS_IMPORT || entry->activity == CS_COMPILE || entry->activity == CS_FILE;

    (void)model, (void)unused;
    if (heading->account != CS_ACCOUNT_HOST || entry->repeats ||
        !(is_during_cuda || (heading->phase == CS_BEFORE_CUDA && entry->stood)))
        return 0;
    return was_no_wait ? CS_ALL_OF_IT : cs_idle_ns(entry);
}

/* Before a server listens, or in a program that never does, a long wait on a socket is for a download or a service. A
 * side job takes no requests, so the same holds for its event loop, and at any time. */
static bool awaits_network(const struct cs_model *model, const struct cs_entry *entry)
{
    const struct cs_moment *last =
        entry->moments ? &model->host.moments.items[entry->first_moment + entry->moments - 1] : NULL;

    if (entry->activity != CS_IDLE || entry->heading.is_serving || !last)
        return false;
    if (cs_is_side_job(model))
        return last->is_listening;
    bool is_between_requests =
        model->requests.count && model->host.instants.ns.items[last->sighting.instant] >= model->requests.first_wait_ns;
    return last->is_on_connection && entry->heading.phase <= CS_START_UP && !is_between_requests;
}

static uint64_t fetching(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    (void)unused;
    return entry->heading.phase != CS_EXIT && awaits_network(model, entry) ? CS_ALL_OF_IT : 0;
}

/* Of what follows the last work in Python, only the program's own lines: the rest is the interpreter's leaving. */
static uint64_t ending(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    bool needs_no_line = (model->host.sight == CS_SIGHT_NATIVE || cs_is_side_job(model)) && cs_is_seen(entry->activity);
    bool is_waiting = entry->activity == CS_IDLE || entry->activity == CS_PEER;

    (void)unused;
    if (entry->heading.phase != CS_EXIT || entry->heading.is_serving || (is_waiting && !awaits_network(model, entry)))
        return 0;
    return entry->stood || needs_no_line ? CS_ALL_OF_IT : 0;
}

static void claim_large(struct cs_diagnosis *diagnosis, enum cs_topic topic, struct cs_query query)
{
    struct cs_lines lines = cs_tally_lines(diagnosis, &query);

    CS_EACH(line, lines.all)
        if (cs_is_large(diagnosis->model, line->ns))
            cs_claim(diagnosis, CS_COLD_START, line, line->ns)->topic = topic;
    cs_lines_free(&lines);
}

static uint64_t uploading_once(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    bool is_upload =
        entry->heading.account == CS_ACCOUNT_COPY && cs_key_direction(cs_key_of(model, entry)) == CS_HOST_TO_DEVICE;

    (void)unused;
    return is_upload && !entry->repeats ? CS_ALL_OF_IT : 0;
}

static uint64_t allocating_once(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    bool allocates = entry->heading.account == CS_ACCOUNT_ALLOCATION && cs_key_of(model, entry)->role == CS_ROLE_ALLOC;

    (void)unused;
    return allocates && !entry->repeats ? CS_ALL_OF_IT : 0;
}

static void claim_lines(struct cs_diagnosis *diagnosis, enum cs_topic topic, struct cs_query query)
{
    query.by_module = query.by_serving = true;
    struct cs_lines lines = cs_tally_lines(diagnosis, &query);

    CS_EACH(line, lines.all) {
        bool is_serving = cs_entry_of(diagnosis->model, line->parts.items)->heading.is_serving;
        if (line->ns < (topic ? CS_FEW_TICKS_NS : CS_LEAST_TOLD_NS))
            continue;
        struct cs_finding *finding = (topic ? cs_claim : cs_claim_setup)(diagnosis, CS_COLD_START, line, line->ns);
        finding->topic = topic;
        finding->is_serving = is_serving && !cs_is_side_job(diagnosis->model);
    }
    /* Many short lines of one activity may be a large cost together. */
    for (unsigned activity = CS_IMPORT; query.by_activity && activity < CS_ACTIVITY_COUNT; activity++) {
        struct cs_tally rest = cs_join_activity(&lines, activity);
        if (cs_is_large(diagnosis->model, rest.ns))
            cs_claim(diagnosis, CS_COLD_START, &rest, rest.ns)->topic = topic;
        cs_tally_free(&rest);
    }
    cs_lines_free(&lines);
}

static void claim_together(struct cs_diagnosis *diagnosis, enum cs_topic topic, cs_measure_fn *measure)
{
    struct cs_tally all = cs_tally(diagnosis, &(struct cs_query){.measure = measure});

    if (all.ns >= CS_LEAST_TOLD_NS)
        cs_claim_setup(diagnosis, CS_COLD_START, &all, all.ns)->topic = topic;
    cs_tally_free(&all);
}

void cs_find_cold_start(struct cs_diagnosis *diagnosis)
{
    claim_together(diagnosis, CS_TOPIC_CUDA, starting_driver);
    claim_together(diagnosis, CS_TOPIC_RANKS, connecting);
    claim_lines(diagnosis, CS_NO_TOPIC, (struct cs_query){.measure = setting_up});
    /* In a process that ran nothing, the host's time counts only as far as the run waited for it. */
    if (!diagnosis->model->survey.any_submits && !cs_is_helper(diagnosis->model))
        return;
    claim_lines(diagnosis, CS_TOPIC_BEFORE_CUDA, (struct cs_query){.measure = before_cuda, .by_activity = true});
    claim_lines(diagnosis, CS_TOPIC_HOST,
                (struct cs_query){.measure = host_once, .gpu = CS_NOT_BUSY, .by_activity = true});
    claim_large(diagnosis, CS_TOPIC_HOST,
                (struct cs_query){.measure = fetching, .by_activity = true, .with_waits = true});
    claim_large(diagnosis, CS_TOPIC_END,
                (struct cs_query){.measure = ending, .gpu = CS_NOT_BUSY, .by_activity = true, .with_waits = true});
    claim_lines(diagnosis, CS_TOPIC_UPLOAD, (struct cs_query){.measure = uploading_once, .gpu = CS_NOT_BUSY});
    claim_lines(diagnosis, CS_TOPIC_ALLOCATION, (struct cs_query){.measure = allocating_once, .gpu = CS_NOT_BUSY});
}
