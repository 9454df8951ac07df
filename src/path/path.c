#include "path/path.h"

/* Of the processes that use no CUDA, so many at most have a place of their own on the path. */
#define MOST_HELPERS 64U

struct cs_leg_list {
    CS_VECTOR(const struct cs_leg *) all;
    struct cs_interval traced; /* from its first trace's start to its last's end, where that is known */
    bool is_of_team_on_path;
};

void cs_path_start(struct cs_path *path, const struct cs_tree *tree)
{
    *path = (struct cs_path){
        .tree = tree,
        .first_call_ns = UINT64_MAX,
        .serving_ns = UINT64_MAX,
        .legs_of = cs_alloc(tree->samples->processes.count, sizeof *path->legs_of),
    };
    cs_members_start(&path->members, tree->samples);
}

void cs_path_free(struct cs_path *path)
{
    CS_EACH(process, path->notable)
        free(path->legs_of[*process].all.items);
    free(path->notable.items);
    free(path->legs_of);
    free(path->legs.items);
    cs_members_free(&path->members);
}

void cs_path_add_trace(struct cs_path *path, uint32_t process, const struct cs_file_header *header)
{
    struct cs_interval *traced = &path->legs_of[process].traced;

    traced->start_ns = traced->start_ns ? MIN(traced->start_ns, header->start_ns) : header->start_ns;
    traced->end_ns = MAX(traced->end_ns, MIN(header->end_ns, CS_MAX_TIME_NS));
    path->members.all[process].is_recorded = true;
    path->first_call_ns = MIN(path->first_call_ns, header->origin_ns);
}

/* A trace knows it better than ticks do. */
static struct cs_interval life_of(const struct cs_path *path, uint32_t process)
{
    const struct cs_member *member = &path->members.all[process];
    struct cs_interval traced = path->legs_of[process].traced;

    return (struct cs_interval){
        .start_ns = traced.start_ns ? traced.start_ns : cs_time_before(path->members.samples, member->life.first),
        .end_ns = traced.end_ns ? traced.end_ns : cs_time_before(path->members.samples, member->life.end),
    };
}

/* A run lasts as long as its first process, or as one that uses CUDA. Returns the one that ends last. */
static uint32_t find_extent(struct cs_path *path)
{
    const struct cs_samples *samples = path->members.samples;
    const struct cs_run_events *log = path->tree->log;
    uint32_t last = 0;

    path->when = (struct cs_interval){.start_ns = log && log->pid ? log->start_ns : UINT64_MAX};
    for (uint32_t i = 1; i < samples->processes.count; i++) {
        const struct cs_member *member = &path->members.all[i];
        bool is_first = !samples->processes.items[i].parent && member->life.end > member->life.first;
        if (!is_first && !member->is_recorded)
            continue;
        struct cs_interval life = life_of(path, i);
        if (is_first && log)
            life.end_ns = MAX(life.end_ns, cs_end_of_root(log).time_ns);
        path->when.start_ns = MIN(path->when.start_ns, life.start_ns);
        last = !last || life.end_ns > path->when.end_ns ? i : last;
        path->when.end_ns = MAX(path->when.end_ns, life.end_ns);
    }
    path->when.start_ns = MIN(path->when.start_ns, path->when.end_ns);
    return last;
}

static uint32_t recorded_ancestor(const struct cs_path *path, uint32_t process)
{
    while (process && !path->members.all[process].is_recorded)
        process = path->members.samples->processes.items[process].parent;
    return process;
}

/* The least that a helper must hold to keep its legs. Where there are too many, those that are much like the first one
 * to be left out go with it, so that a loop of commands is not cut in two. */
static uint64_t least_held_ns(const struct cs_path *path, const uint64_t *held_ns)
{
    uint64_t largest_ns[MOST_HELPERS + 1] = {0}; /* in falling order */

    for (uint32_t i = 1; i < path->members.samples->processes.count; i++) {
        size_t at = MOST_HELPERS;
        if (path->members.all[i].is_recorded || held_ns[i] <= largest_ns[at])
            continue;
        for (; at && largest_ns[at - 1] < held_ns[i]; at--)
            largest_ns[at] = largest_ns[at - 1];
        largest_ns[at] = held_ns[i];
    }
    return MAX(2 * largest_ns[MOST_HELPERS], CS_FEW_TICKS_NS);
}

/* A thousand short commands are one large wait of their parent's, and not a thousand costs too small to report. */
static void give_minor_legs_to_parents(struct cs_path *path)
{
    const struct cs_samples *samples = path->members.samples;
    uint64_t *held_ns = cs_alloc(samples->processes.count, sizeof *held_ns);
    size_t kept = 0;

    CS_EACH(leg, path->legs)
        held_ns[leg->process] += leg->when.end_ns - leg->when.start_ns;
    uint64_t least_ns = least_held_ns(path, held_ns);
    CS_EACH(leg, path->legs) {
        for (uint32_t parent; (parent = samples->processes.items[leg->process].parent); leg->process = parent) {
            bool is_minor = !path->members.all[leg->process].is_recorded && held_ns[leg->process] < least_ns;
            if (!is_minor || life_of(path, parent).end_ns < leg->when.end_ns)
                break;
        }
        if (kept && path->legs.items[kept - 1].process == leg->process)
            path->legs.items[kept - 1].when.end_ns = leg->when.end_ns;
        else
            path->legs.items[kept++] = *leg;
    }
    path->legs.count = kept;
    CS_RESERVE(path->legs, kept);
    free(held_ns);
}

void cs_path_find(struct cs_path *path)
{
    cs_members_study(&path->members);
    cs_walk_back(path, find_extent(path));
    cs_find_serving(path);
    cs_give_legs_to_commands(path);
    give_minor_legs_to_parents(path);
    cs_find_tools(path);
    CS_EACH(leg, path->legs) {
        uint32_t helped = recorded_ancestor(path, leg->process);
        path->members.all[leg->process].holds_path = true;
        *CS_PUSH(path->legs_of[leg->process].all) = leg;
        if (helped && helped != leg->process)
            *CS_PUSH(path->legs_of[helped].all) = leg;
    }
    for (uint32_t i = 1; i < path->members.samples->processes.count; i++)
        if (path->members.all[i].holds_path || path->members.all[i].is_recorded)
            *CS_PUSH(path->notable) = i;
    CS_EACH(process, path->notable) {
        struct cs_leg_list *own = &path->legs_of[*process], *first = &path->legs_of[path->members.all[*process].team];
        if (first != own)
            first->is_of_team_on_path |= first->all.count || own->all.count;
    }
}

struct cs_scope cs_scope_on_path(const struct cs_path *path, uint32_t process, bool is_rank)
{
    const struct cs_member *member = &path->members.all[process];
    bool is_with_path = is_rank || path->legs_of[member->team].is_of_team_on_path;
    enum cs_standing elsewhere = is_with_path ? CS_BESIDE_PATH : CS_OFF_PATH;
    struct cs_scope scope = CS_WHOLE_LIFE;

    CS_EACH(each, path->legs_of[process].all) {
        const struct cs_leg *leg = *each;
        *CS_PUSH(scope.standings) = (struct cs_standing_until){.end_ns = leg->when.start_ns, .standing = elsewhere};
        *CS_PUSH(scope.standings) = (struct cs_standing_until){
            .end_ns = leg->when.end_ns, .standing = leg->process == process ? CS_ON_PATH : CS_BESIDE_PATH};
    }
    *CS_PUSH(scope.standings) = (struct cs_standing_until){.end_ns = UINT64_MAX, .standing = elsewhere};
    if (path->serving_ns <= life_of(path, process).end_ns)
        scope.serving_ns = path->serving_ns;
    return scope;
}

struct cs_holding cs_held_by(const struct cs_path *path, uint32_t process, struct cs_interval within)
{
    struct cs_holding holding = {0};

    CS_EACH(each, path->legs_of[process].all) {
        struct cs_interval common = {MAX((*each)->when.start_ns, within.start_ns),
                                     MIN((*each)->when.end_ns, within.end_ns)};
        if ((*each)->process != process || common.end_ns <= common.start_ns)
            continue;
        holding.when = (struct cs_interval){holding.ns ? holding.when.start_ns : common.start_ns, common.end_ns};
        holding.ns += common.end_ns - common.start_ns;
    }
    return holding;
}

uint32_t cs_holder_at(const struct cs_path *path, uint64_t time_ns)
{
    size_t low = CS_PARTITION(at, cs_excess(path->legs.count, 1), path->legs.items[at + 1].when.start_ns <= time_ns);

    return path->legs.count ? path->legs.items[low].process : 0;
}
