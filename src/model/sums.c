#include "model/sums.h"

#include "base/words.h"

struct adding {
    struct cs_host_sum *sum;
    struct cs_host *host;
    const struct cs_key *next_call; /* which ended the gaps */
};

void cs_each_moment(const struct cs_host *host, const struct cs_entry *entry, uint64_t ns,
                    void (*visit)(const struct cs_moment *, uint64_t ns, void *data), void *data)
{
    size_t end = entry->first_moment + (size_t)entry->moments;
    uint64_t rest_ns = 0;

    for (size_t at = entry->first_moment; at < end; at++)
        rest_ns += host->moments.items[at].ns;
    for (size_t at = entry->first_moment; at < end; at++) {
        uint64_t part_ns = cs_scale(ns, host->moments.items[at].ns, rest_ns);
        visit(&host->moments.items[at], part_ns, data);
        ns -= part_ns;
        rest_ns -= host->moments.items[at].ns;
    }
}

static void add_package(struct cs_host_sum *sum, struct cs_host *host, uint32_t frame, uint64_t ns)
{
    const struct cs_samples *samples = host->sampled.samples;
    const char *path = cs_sampled_text(samples, samples->frames.items[cs_view_of(&host->views, frame)->module].place);
    size_t length = 0;
    const char *name = cs_package_of(path, &length);
    uint64_t hash = 0;

    if (!name && !cs_in_standard_library(path))
        return;
    for (size_t i = 0; name && i < length; i++)
        hash = cs_mix(hash, (unsigned char)name[i]);
    struct cs_package_time *package = CS_ROW_FOR(&sum->package_index, hash, sum->packages);
    *package = (struct cs_package_time){.name = name ? name : "", .length = (int)length, .ns = package->ns + ns};
}

static void add_function(struct cs_top_function *top, const struct cs_samples *samples, uint32_t frame, uint64_t ns)
{
    const struct cs_sampled_frame *own = &samples->frames.items[frame];
    uint64_t all_ns = cs_map_add(&top->all_ns, own->place | (uint64_t)own->function << 32, ns);

    if (all_ns > top->ns) {
        top->frame = frame;
        top->ns = all_ns;
    }
}

static void add_program(struct cs_host_sum *sum, const struct cs_samples *samples, uint32_t process, uint64_t ns)
{
    uint32_t name = samples->processes.items[process].name;
    struct cs_program_time *program = CS_ROW_FOR(&sum->program_index, name, sum->programs);
    size_t awaited = cs_map_intern(&sum->awaited, process / 32, 0), bit = (size_t)1 << process % 32;

    program->name = cs_sampled_text(samples, name);
    program->ns += ns;
    program->runs += !(awaited & bit);
    cs_map_put(&sum->awaited, process / 32, awaited | bit);
}

static void add_habit(struct cs_host_sum *sum, const struct cs_habit_row *habit, uint64_t ns)
{
    uint64_t all_ns = cs_map_add(&sum->remedies_ns, cs_mix_text(0, habit->remedy), ns);

    if (all_ns > sum->habit_ns) {
        sum->habit = habit;
        sum->habit_ns = all_ns;
    }
}

/* A wait for the interpreter, or a collection, may catch a thread in any frame. And a layer that goes on to call CUDA
 * is on the GPU, however long the host took to prepare that. */
static bool shows_habit(const struct adding *adding, const struct cs_moment *moment, const struct cs_habit_row *habit)
{
    const struct cs_trace *trace = adding->host->trace;
    const struct cs_stack *caller = &trace->python_stacks.items[adding->next_call->python];

    if (!habit || !habit->is_innermost)
        return habit;
    if (moment->is_on_lock || moment->activity == CS_GC)
        return false;
    return !caller->count || !strstr(cs_trace_string(trace, caller->frames[0].place), habit->path);
}

static void add_moment(const struct cs_moment *moment, uint64_t ns, void *data)
{
    const struct adding *adding = data;
    struct cs_host_sum *sum = adding->sum;
    const struct cs_samples *samples = adding->host->sampled.samples;
    const struct cs_view *view = cs_view_of(&adding->host->views, moment->frame);

    sum->direct_ns += view->is_direct ? ns : 0;
    sum->helpers_import_ns += moment->helper_imports ? ns : 0;
    sum->on_lock_ns += moment->is_on_lock ? ns : 0;
    sum->respawning_ns += moment->activity == CS_IMPORT && view->spawning == CS_RESPAWNING ? ns : 0;
    if (moment->frame != view->user)
        add_function(&sum->hottest, samples, moment->frame, ns);
    if (view->entry)
        add_function(&sum->entry, samples, view->entry, ns);
    if (shows_habit(adding, moment, view->habit))
        add_habit(sum, view->habit, ns);
    sum->details_ns[moment->detail] += ns;
    if (moment->activity == CS_IMPORT && moment->is_marked)
        add_package(sum, adding->host, moment->frame, ns);
    if (moment->awaited)
        add_program(sum, samples, moment->awaited, ns);
    if (moment->helper) {
        struct cs_helper_time *helper = CS_ROW_FOR(&sum->helper_index, (uintptr_t)moment->helper, sum->helpers);
        *helper = (struct cs_helper_time){.stood = moment->helper, .ns = helper->ns + ns};
        sum->helped_ns += ns;
    }
}

void cs_host_sum_add(struct cs_host_sum *sum, struct cs_host *host, const struct cs_entry *entry, uint64_t ns)
{
    struct adding adding = {.sum = sum, .host = host, .next_call = &host->trace->keys.items[entry->heading.key]};
    struct cs_call_mark around = cs_mark_around(host, adding.next_call);
    bool is_told_by_call = !entry->moments && entry->activity == CS_FILE && around.activity == CS_FILE;

    sum->ns += entry->moments || is_told_by_call ? ns : 0;
    sum->details_ns[around.detail] += is_told_by_call ? ns : 0;
    cs_each_moment(host, entry, ns, add_moment, &adding);
}

void cs_host_sum_rank(struct cs_host_sum *sum)
{
    CS_RANK(sum->packages, ns);
    CS_RANK(sum->helpers, ns);
    CS_RANK(sum->programs, ns);
}

void cs_host_sum_free(struct cs_host_sum *sum)
{
    free(sum->packages.items);
    free(sum->helpers.items);
    free(sum->programs.items);
    cs_map_free(&sum->program_index);
    cs_map_free(&sum->awaited);
    cs_map_free(&sum->remedies_ns);
    cs_map_free(&sum->package_index);
    cs_map_free(&sum->helper_index);
    cs_map_free(&sum->hottest.all_ns);
    cs_map_free(&sum->entry.all_ns);
}

static int compare_instants(const void *left, const void *right)
{
    return CS_COMPARE((*(const struct cs_moment *const *)left)->sighting.instant,
                      (*(const struct cs_moment *const *)right)->sighting.instant);
}

/* Saving or loading one checkpoint makes a copy for each tensor, and so has many gaps in it. */
static bool goes_on(struct cs_host *host, const struct cs_book *book, const struct cs_moment *before,
                    const struct cs_moment *now)
{
    if (before->sighting.gap == now->sighting.gap)
        return true;
    const struct cs_key *next = &host->trace->keys.items[book->entries.items[before->sighting.entry].heading.key];
    bool is_between_copies = before->activity == CS_FILE && cs_mark_around(host, next).activity == CS_FILE;
    for (size_t at = before->sighting.instant + 1; is_between_copies && at < now->sighting.instant; at++)
        is_between_copies =
            cs_place_at(&host->views, cs_main_frame_at(host, host->instants.ns.items[at])) == now->stood &&
            cs_view_of(&host->views, cs_main_frame_at(host, host->instants.ns.items[at]))->activity == CS_FILE;
    return is_between_copies;
}

uint64_t cs_count_episodes(struct cs_host *host, const struct cs_book *book, const struct cs_moment **moments,
                           size_t count)
{
    uint64_t episodes = count > 0;

    if (count)
        qsort(moments, count, sizeof(struct cs_moment *), compare_instants);
    for (size_t i = 1; i < count; i++)
        episodes += !goes_on(host, book, moments[i - 1], moments[i]);
    return episodes;
}

struct stacks {
    CS_VECTOR(struct cs_moment) all;
    struct cs_map index;
};

static void add_to_stack(const struct cs_moment *moment, uint64_t ns, void *data)
{
    struct stacks *stacks = data;
    struct cs_moment *stack = CS_ROW_FOR(&stacks->index, moment->frame | (uint64_t)moment->activity << 32, stacks->all);

    *stack = (struct cs_moment){.activity = moment->activity, .frame = moment->frame, .ns = stack->ns + ns};
}

void cs_each_host_stack(const struct cs_host *host, const struct cs_book *book,
                        void (*visit)(enum cs_activity, uint32_t frame, uint64_t ns, void *data), void *data)
{
    struct stacks stacks = {0};

    CS_EACH(entry, book->entries)
        if (entry->moments)
            cs_each_moment(host, entry, entry->ns, add_to_stack, &stacks);
        else if (entry->activity)
            add_to_stack(&(struct cs_moment){.activity = entry->activity}, entry->ns, &stacks);
    CS_EACH(stack, stacks.all)
        visit(stack->activity, stack->frame, stack->ns, data);
    free(stacks.all.items);
    cs_map_free(&stacks.index);
}

enum cs_activity *cs_activities_by_instant(const struct cs_host *host)
{
    enum cs_activity *activities = cs_alloc(host->instants.ns.count, sizeof *activities);

    CS_EACH(moment, host->moments)
        for (size_t i = 0; i < moment->sighting.ticks; i++)
            activities[moment->sighting.instant + i] = moment->activity;
    return activities;
}
