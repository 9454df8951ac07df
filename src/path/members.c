#include "path/members.h"

/* Siblings of one name are a team if they live together for this share of the longer life, as ranks and pools do. */
#define LEAST_LIFE_IN_COMMON 0.8

void cs_members_start(struct cs_members *members, const struct cs_samples *samples)
{
    *members = (struct cs_members){
        .samples = samples,
        .all = cs_alloc(samples->processes.count, sizeof *members->all),
        .views = {.samples = samples, .sites = &members->no_sites},
    };
    for (uint32_t i = 1; i < samples->processes.count; i++) {
        const struct cs_sampled_process *process = &samples->processes.items[i];
        members->all[i].life = cs_life_in_ticks(samples, i);
        members->all[i].main = process->threads.count ? &samples->threads.items[*process->threads.items] : NULL;
        members->all[i].team = i;
    }
}

void cs_members_free(struct cs_members *members)
{
    for (size_t i = 0; i < members->samples->processes.count; i++)
        free(members->all[i].tool);
    free(members->all_work);
    free(members->all);
    cs_views_free(&members->views);
}

static bool is_on_librarys_lock(struct cs_members *members, const struct cs_stretch *stretch)
{
    if (!stretch || !cs_state_may_be_on_lock(stretch->state))
        return false;
    const struct cs_view *view = cs_view_of(&members->views, stretch->frame);
    return view->outermost && !view->waits && view->activity != CS_PEER;
}

/* A Python program's native threads work only for a main thread that waits on their library's lock. Where CUDA is used,
 * such a wait may be for the GPU, and so is work by itself; elsewhere it may be for another process. A recorded
 * process's wait for its compiler or its loader has its name in that process's book. */
static bool is_work(struct cs_members *members, const struct cs_member *member, const struct cs_sampled_thread *thread,
                    const struct cs_stretch *stretch)
{
    bool has_python = members->samples->processes.items[thread->process].sight == CS_SIGHT_PYTHON;

    if (cs_state_is_busy(stretch->state))
        return thread == member->main || stretch->frame || !has_python ||
               (!member->is_recorded && is_on_librarys_lock(members, cs_stretch_at(member->main, stretch->first_tick)));
    if (thread != member->main || stretch->state == CS_ENDED || !member->is_recorded)
        return false;
    enum cs_activity activity = cs_view_of(&members->views, stretch->frame)->activity;
    return is_on_librarys_lock(members, stretch) || activity == CS_COMPILE || activity == CS_DATA_LOADER;
}

static int compare_firsts(const void *left, const void *right)
{
    return CS_COMPARE(((const struct cs_ticks *)left)->first, ((const struct cs_ticks *)right)->first);
}

static void add_work(struct cs_member *member, struct cs_ticks when)
{
    struct cs_ticks *last = &member->work.items[cs_excess(member->work.count, 1)];

    if (member->work.count && when.first >= last->first && when.first <= last->end)
        last->end = MAX(last->end, when.end);
    else
        member->work.items[member->work.count++] = when;
}

/* There must be room for as many as the process has stretches. Returns the room that is left. */
static struct cs_ticks *find_work(struct cs_members *members, uint32_t process, struct cs_ticks *room)
{
    const struct cs_samples *samples = members->samples;
    struct cs_member *member = &members->all[process];

    member->work.items = room;
    CS_EACH(number, samples->processes.items[process].threads) {
        const struct cs_sampled_thread *thread = &samples->threads.items[*number];
        CS_EACH(stretch, thread->stretches)
            if (is_work(members, member, thread, stretch))
                add_work(member,
                         (struct cs_ticks){stretch->first_tick, (uint32_t)cs_stretch_end(samples, thread, stretch)});
    }
    CS_SORT(member->work, compare_firsts);
    size_t count = member->work.count;
    member->work.count = 0;
    for (size_t i = 0; i < count; i++)
        add_work(member, room[i]);
    return room + member->work.count;
}

static bool live_together(struct cs_ticks a, struct cs_ticks b)
{
    return (double)cs_ticks_in_common(a, b) > LEAST_LIFE_IN_COMMON * (double)MAX(a.end - a.first, b.end - b.first);
}

/* Each is held against the latest team of its name, so that the time does not grow with the square. */
static void find_teams(struct cs_members *members, const struct cs_sampled_process *parent)
{
    struct cs_map latest = {0};

    CS_EACH(child, parent->children) {
        struct cs_member *member = &members->all[*child];
        if (!member->is_recorded)
            continue;
        uint32_t name = members->samples->processes.items[*child].name;
        size_t team = cs_map_get(&latest, name);
        if (team != CS_NONE && live_together(member->life, members->all[team].life))
            member->team = (uint32_t)team;
        else
            cs_map_put(&latest, name, *child);
    }
    cs_map_free(&latest);
}

void cs_members_study(struct cs_members *members)
{
    const struct cs_samples *samples = members->samples;
    size_t stretches = 0;

    for (size_t i = 1; i < samples->threads.count; i++)
        stretches += samples->threads.items[i].stretches.count;
    struct cs_ticks *room = members->all_work = cs_resize(NULL, stretches, sizeof *room);
    for (uint32_t i = 1; i < samples->processes.count; i++)
        room = find_work(members, i, room);
    for (size_t i = samples->processes.count; i-- > 1;) {
        members->all[i].leads_to_cuda |= members->all[i].is_recorded;
        members->all[samples->processes.items[i].parent].leads_to_cuda |= members->all[i].leads_to_cuda;
    }
    CS_EACH(parent, samples->processes)
        if (parent->children.count > 1)
            find_teams(members, parent);
}

/* How many of its stretches of work had begun by this tick. */
static size_t begun_by(const struct cs_member *member, size_t tick)
{
    return CS_PARTITION(at, member->work.count, member->work.items[at].first <= tick);
}

struct cs_spell cs_spell_at(const struct cs_member *member, size_t tick)
{
    size_t begun = begun_by(member, tick);

    if (begun && tick < member->work.items[begun - 1].end)
        return (struct cs_spell){.when = member->work.items[begun - 1], .works = true};
    return (struct cs_spell){.when = {
                                 .first = begun ? member->work.items[begun - 1].end : member->life.first,
                                 .end = begun < member->work.count ? member->work.items[begun].first : member->life.end,
                             }};
}

size_t cs_ticks_worked(const struct cs_member *member, struct cs_ticks when)
{
    size_t ticks = 0;

    for (size_t at = begun_by(member, when.end); at-- && member->work.items[at].end > when.first;)
        ticks += cs_ticks_in_common(member->work.items[at], when);
    return ticks;
}

enum cs_state cs_wait_at(struct cs_members *members, uint32_t process, size_t tick)
{
    const struct cs_stretch *now = cs_main_stretch_at(members->samples, process, tick);

    return now ? cs_waiting_in(cs_view_of(&members->views, now->frame), now->state) : CS_ENDED;
}

/* A parent has a lower number than its children. */
bool cs_descends_from(const struct cs_members *members, uint32_t process, uint32_t ancestor)
{
    while (process > ancestor)
        process = members->samples->processes.items[process].parent;
    return process == ancestor;
}
