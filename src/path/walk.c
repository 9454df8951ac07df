/* Walks back from a run's end to its launch, a tick at a time. */
#include "base/words.h"
#include "path/path.h"

/* A process that uses CUDA has a book that names its short waits, and a pause of its own is no sign that the run waits
 * for another. So it gives up the path only if it has mostly waited over so many ticks, and for a few in a row. */
#define RECENT_TICKS 25U

/* How good a reason there is to think that a process was the one waited for. */
enum claim { NO_CLAIM, IS_CHILD_AWAITED, USES_CUDA, WORKS, WORKS_WITH_CUDA };

struct walk {
    struct cs_members *members;
    uint32_t *ending_at;   /* by tick: the latest process whose life ends there, or 0 */
    uint32_t *also_ending; /* by process: the one before it that does, or 0 */
    size_t unmet_end;      /* the walk has yet to meet those that end by this tick */
    CS_VECTOR(uint32_t) alive;
    size_t tick;
    uint32_t holder;
    struct cs_spell spell; /* the holder's */
    enum cs_state awaited;
};

static void list_by_end(struct walk *walk)
{
    const struct cs_samples *samples = walk->members->samples;

    walk->unmet_end = samples->ticks_ns.count;
    walk->ending_at = cs_alloc(samples->ticks_ns.count + 1, sizeof *walk->ending_at);
    walk->also_ending = cs_alloc(samples->processes.count, sizeof *walk->also_ending);
    for (uint32_t i = 1; i < samples->processes.count; i++) {
        uint32_t *latest = &walk->ending_at[walk->members->all[i].life.end];
        walk->also_ending[i] = *latest;
        *latest = i;
    }
}

static void find_alive(struct walk *walk)
{
    const struct cs_member *all = walk->members->all;
    size_t kept = 0;

    for (; walk->unmet_end > walk->tick; walk->unmet_end--)
        for (uint32_t process = walk->ending_at[walk->unmet_end]; process; process = walk->also_ending[process])
            *CS_PUSH(walk->alive) = process;
    CS_EACH(process, walk->alive)
        if (cs_lives_at(&all[*process], walk->tick))
            walk->alive.items[kept++] = *process;
    walk->alive.count = kept;
}

static struct cs_ticks recent_since(const struct walk *walk, size_t first)
{
    return (struct cs_ticks){(uint32_t)MAX(first, cs_excess(walk->tick + 1, RECENT_TICKS)), (uint32_t)walk->tick + 1};
}

static bool mostly_works(const struct cs_member *member, struct cs_ticks when)
{
    return cs_is_half_or_more(cs_ticks_worked(member, when), when.end - when.first);
}

static enum claim claim_on_recorded(const struct walk *walk, uint32_t process)
{
    const struct cs_member *other = &walk->members->all[process];
    bool descends = cs_descends_from(walk->members, process, walk->holder);
    bool may_be_woken_by_it = descends || (walk->awaited != CS_ON_CHILD && walk->awaited != CS_ASLEEP);
    bool is_helper = descends && !other->is_recorded;
    size_t waited = walk->spell.when.end - walk->spell.when.first;

    if (other->team == walk->members->all[walk->holder].team || !may_be_woken_by_it)
        return NO_CLAIM;
    if (is_helper && (waited < RECENT_TICKS || walk->awaited == CS_ASLEEP))
        return NO_CLAIM;
    if (cs_spell_at(other, walk->tick).works && mostly_works(other, recent_since(walk, walk->spell.when.first)) &&
        (descends || waited >= CS_FEW_TICKS))
        return other->is_recorded ? WORKS_WITH_CUDA : WORKS;
    return descends && other->is_recorded && walk->awaited == CS_ON_CHILD ? USES_CUDA : NO_CLAIM;
}

/* A process that works on has not exited, and can have ended only a wait for its output. One that a busy holder meets
 * in a brief pause is as little its reason. A sleeper may be polling for a server. */
static bool is_bystander(const struct walk *walk, const struct cs_member *other, struct cs_spell spell)
{
    const struct cs_member *holder = &walk->members->all[walk->holder];
    bool awaits_no_output = walk->awaited == CS_ON_CHILD || walk->awaited == CS_ASLEEP;

    if (!spell.works || spell.when.end <= walk->spell.when.end + CS_FEW_TICKS)
        return false;
    return mostly_works(holder, recent_since(walk, holder->life.first)) || (awaits_no_output && !other->leads_to_cuda);
}

/* One tick of work is a poll or a heartbeat. */
static enum claim claim_on_unrecorded(const struct walk *walk, uint32_t process)
{
    const struct cs_member *other = &walk->members->all[process];
    struct cs_spell spell = cs_spell_at(other, walk->tick);
    bool descends = cs_descends_from(walk->members, process, walk->holder), awaits_child = walk->awaited == CS_ON_CHILD;
    bool awaits_outside =
        walk->awaited == CS_ON_SOCKET || walk->awaited == CS_ON_TERMINAL || walk->awaited == CS_LISTENING;
    bool is_child = walk->members->samples->processes.items[process].parent == walk->holder;

    if ((awaits_child && !descends) || is_bystander(walk, other, spell))
        return NO_CLAIM;
    if (spell.works && (spell.when.end - spell.when.first > 1 || awaits_child))
        return other->is_recorded ? WORKS_WITH_CUDA : WORKS;
    if (awaits_child && is_child && other->life.end <= walk->spell.when.end + 1)
        return other->is_recorded ? USES_CUDA : IS_CHILD_AWAITED;
    return other->is_recorded && descends && !awaits_outside ? USES_CUDA : NO_CLAIM;
}

/* Of equal claims, that of the one which ends last wins. */
static uint32_t awaited_process(struct walk *walk)
{
    const struct cs_member *holder = &walk->members->all[walk->holder];
    enum claim best = NO_CLAIM;
    uint32_t chosen = walk->holder;

    if (holder->is_recorded && mostly_works(holder, recent_since(walk, holder->life.first)))
        return chosen;
    walk->awaited = cs_wait_at(walk->members, walk->holder, walk->tick);
    find_alive(walk);
    CS_EACH(process, walk->alive) {
        enum claim claim = *process == walk->holder ? NO_CLAIM
                           : holder->is_recorded    ? claim_on_recorded(walk, *process)
                                                    : claim_on_unrecorded(walk, *process);
        chosen = claim > best ? *process : chosen;
        best = MAX(best, claim);
    }
    return chosen;
}

/* Before the first process was seen, the path is still its own. */
static void go_to_parent_if_unborn(struct walk *walk)
{
    const struct cs_sampled_process *processes = walk->members->samples->processes.items;

    while (walk->tick < walk->members->all[walk->holder].life.first && processes[walk->holder].parent)
        walk->holder = processes[walk->holder].parent;
}

static void add_leg(struct cs_path *path, uint32_t process, uint64_t start_ns)
{
    struct cs_leg *later = path->legs.count ? &path->legs.items[path->legs.count - 1] : NULL;
    uint64_t end_ns = later ? later->when.start_ns : path->when.end_ns;

    start_ns = MAX(start_ns, path->when.start_ns);
    if (start_ns < end_ns && later && later->process == process)
        later->when.start_ns = start_ns;
    else if (start_ns < end_ns)
        *CS_PUSH(path->legs) = (struct cs_leg){.when = {start_ns, end_ns}, .process = process};
}

void cs_walk_back(struct cs_path *path, uint32_t last)
{
    const struct cs_samples *samples = path->members.samples;
    struct walk walk = {.members = &path->members, .holder = last};

    if (!last || samples->processes.count < 2)
        return;
    list_by_end(&walk);
    for (size_t end = path->members.all[last].life.end; end; end = walk.tick) {
        walk.tick = end - 1;
        go_to_parent_if_unborn(&walk);
        walk.spell = cs_spell_at(&path->members.all[walk.holder], walk.tick);
        if (walk.spell.works)
            walk.tick = walk.spell.when.first;
        else
            walk.holder = awaited_process(&walk);
        add_leg(path, walk.holder, cs_time_before(samples, walk.tick));
    }
    add_leg(path, walk.holder, path->when.start_ns);
    for (size_t i = 0, j = path->legs.count; i + 1 < j; i++, j--) {
        struct cs_leg leg = path->legs.items[i];
        path->legs.items[i] = path->legs.items[j - 1];
        path->legs.items[j - 1] = leg;
    }
    free(walk.ending_at);
    free(walk.also_ending);
    free(walk.alive.items);
}
