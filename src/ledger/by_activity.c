/* Divides each entry of host time among the activities and lines of its moments. */
#include "base/words.h"
#include "ledger/keeper.h"

/* Moments that are alike, and lie together. */
struct share {
    const struct cs_moment *first;
    uint32_t moments; /* 0 where only the activity is known */
    uint32_t ticks;
    uint64_t gaps;
    uint32_t in_last_gap;
    uint32_t most_in_a_gap;
    uint64_t weight_ns;
};

struct shares {
    CS_VECTOR(struct share) all;
    uint64_t weight_ns;
    uint64_t gaps;
};

struct habit {
    uint64_t most_in_a_gap;
    uint64_t steady_gaps;
    uint64_t ticks;
};

struct divider {
    struct cs_host *host;
    struct cs_open_book *book;
    uint64_t like_ns[CS_PHASE_COUNT][CS_LENGTH_CLASSES][CS_ACTIVITY_COUNT];
    struct shares folded;
    CS_VECTOR(size_t) folded_entries; /* those that these shares are to divide */
    CS_VECTOR(struct habit) habits;   /* of each activity on each line */
    struct cs_map habit_index;
};

static uint64_t likeness(const struct cs_moment *moment)
{
    uint64_t place = moment->stood ? moment->stood->python | (uint64_t)moment->stood->native << 24 : 0;

    return place << 8 | (uint64_t)moment->activity << 3 | (uint64_t)moment->is_again << 2 |
           (uint64_t)moment->is_marked << 1 | moment->has_python;
}

/* The moments of one entry that are alike. */
struct kind {
    size_t entry;
    uint64_t likeness;
    uint32_t number; /* in the order in which the kinds were met */
    uint32_t moments;
};

static int compare_kinds(const void *left, const void *right)
{
    const struct kind *a = left, *b = right;

    return a->entry != b->entry ? CS_COMPARE(a->entry, b->entry) : CS_COMPARE(a->likeness, b->likeness);
}

/* Where each moment belongs: by entry, then by likeness, then by time as they are now. There are far fewer kinds than
 * moments, so only those are sorted. */
static uint32_t *find_positions(const struct cs_host *host)
{
    CS_VECTOR(struct kind) kinds = {0};
    struct cs_map index = {0};
    uint32_t *positions = cs_alloc(host->moments.count, sizeof *positions), first = 0;

    for (size_t i = 0; i < host->moments.count; i++) {
        struct kind own = {.entry = host->moments.items[i].sighting.entry,
                           .likeness = likeness(&host->moments.items[i])};
        struct kind *kind = CS_ROW_FOR(&index, cs_mix(own.entry, own.likeness), kinds);
        positions[i] = own.number = (uint32_t)(kind - kinds.items);
        own.moments = kind->moments + 1;
        *kind = own;
    }
    uint32_t *next = cs_alloc(kinds.count, sizeof *next);
    CS_SORT(kinds, compare_kinds);
    CS_EACH(kind, kinds) {
        next[kind->number] = first;
        first += kind->moments;
    }
    for (size_t i = 0; i < host->moments.count; i++)
        positions[i] = next[positions[i]]++;
    free(next);
    free(kinds.items);
    cs_map_free(&index);
    return positions;
}

static void sort_moments(struct cs_host *host)
{
    struct cs_moment *all = host->moments.items;
    uint32_t *positions = find_positions(host);

    for (size_t i = 0; i < host->moments.count; i++)
        for (uint32_t to; (to = positions[i]) != i;) {
            struct cs_moment displaced = all[to];
            all[to] = all[i];
            all[i] = displaced;
            positions[i] = positions[to];
            positions[to] = to;
        }
    free(positions);
}

/* Of the moments from this one that are in the same entry. Returns the next. */
static const struct cs_moment *gather(const struct cs_host *host, const struct cs_moment *first, struct shares *shares)
{
    const struct cs_moment *moment = first, *end = host->moments.items + host->moments.count;
    struct cs_map gaps = {0};

    shares->all.count = shares->weight_ns = 0;
    for (; moment < end && moment->sighting.entry == first->sighting.entry; moment++) {
        bool is_like_last = moment > first && likeness(moment) == likeness(moment - 1);
        struct share *share = is_like_last ? &shares->all.items[shares->all.count - 1] : CS_PUSH(shares->all);
        share->first = is_like_last ? share->first : moment;
        share->moments++;
        share->ticks += moment->sighting.ticks;
        bool is_new_gap = !is_like_last || moment->sighting.gap != moment[-1].sighting.gap;
        share->gaps += is_new_gap;
        share->in_last_gap = (is_new_gap ? 0 : share->in_last_gap) + moment->sighting.ticks;
        share->most_in_a_gap = MAX(share->most_in_a_gap, share->in_last_gap);
        share->weight_ns += moment->ns;
        shares->weight_ns += moment->ns;
        if (is_new_gap)
            cs_map_put(&gaps, moment->sighting.gap, 0);
    }
    shares->gaps = cs_map_count(&gaps);
    cs_map_free(&gaps);
    return moment;
}

/* Without a line of its own, it is known by the call that came next. */
static struct habit *habit_of(struct divider *divider, const struct cs_heading *heading, const struct cs_moment *moment)
{
    uint64_t place = moment->stood ? (uintptr_t)moment->stood : heading->key;

    return CS_ROW_FOR(&divider->habit_index, cs_mix(place, moment->activity), divider->habits);
}

static void survey(struct divider *divider)
{
    const struct cs_host *host = divider->host;
    struct shares shares = {0};

    for (const struct cs_moment *next = host->moments.items;
         next && next < host->moments.items + host->moments.count;) {
        if (next->sighting.entry == CS_NONE) {
            gather(host, next, &divider->folded);
            break;
        }
        const struct cs_heading *heading = &divider->book->entries.items[next->sighting.entry].heading;
        next = gather(host, next, &shares);
        CS_EACH(share, shares.all) {
            struct habit *habit = habit_of(divider, heading, share->first);
            divider->like_ns[heading->phase][heading->length_class][share->first->activity] += share->weight_ns;
            habit->most_in_a_gap = MAX(habit->most_in_a_gap, share->most_in_a_gap);
            habit->steady_gaps += heading->phase == CS_STEADY ? share->gaps : 0;
            habit->ticks += share->ticks;
        }
    }
    free(shares.all.items);
}

/* Without a Python stack, code that runs just before a load may be a compiler that has no mark. */
static bool may_be_compiling(const struct cs_moment *moment)
{
    bool runs_unnamed = !moment->has_python && (moment->activity == CS_COMPUTE || moment->activity == CS_CHILD);

    return moment->activity == CS_COMPILE || moment->activity == CS_UNSAMPLED || runs_unnamed;
}

/* What was seen for long in one gap, with only strays in others, happened once. */
static bool repeats(struct divider *divider, const struct cs_entry *whole, const struct cs_moment *moment)
{
    if (moment->activity == CS_COMPILE && moment->is_marked)
        return moment->is_again || (whole->heading.setup && whole->repeats);
    if (moment->activity == CS_UNSAMPLED || moment->sighting.entry == CS_NONE || whole->heading.phase == CS_EXIT)
        return whole->repeats;
    const struct habit *habit = habit_of(divider, &whole->heading, moment);
    bool is_one_off =
        habit->most_in_a_gap >= CS_FEW_TICKS && cs_ratio(habit->most_in_a_gap, habit->ticks) >= 1 - CS_NOTABLE_SHARE;
    if (is_one_off && !divider->folded.all.count)
        return false;
    return whole->repeats || (whole->heading.phase == CS_STEADY && moment->activity != CS_IMPORT &&
                              habit->steady_gaps >= CS_LEAST_PAUSES);
}

static void divide(struct divider *divider, size_t at, const struct shares *shares)
{
    const struct cs_entry whole = divider->book->entries.items[at];
    struct cs_entry rest = whole;
    uint64_t rest_ns = shares->weight_ns;

    CS_EACH(share, shares->all) {
        struct cs_entry part = cs_take_part(&rest, share->weight_ns, rest_ns);
        rest_ns -= share->weight_ns;
        part.activity = share->first->activity;
        part.episodes = shares->gaps ? MAX(cs_scale(whole.count, share->gaps, shares->gaps), 1) : part.count;
        if (share->moments) {
            part.stood = share->first->stood;
            part.first_moment = (uint32_t)(share->first - divider->host->moments.items);
            part.moments = share->moments;
            part.repeats = repeats(divider, &whole, share->first);
            part.heading.setup = may_be_compiling(share->first) ? whole.heading.setup : 0;
        } else if (part.activity == CS_COMPILE && !whole.heading.setup) {
            part.repeats = false;
        }
        *(share == shares->all.items ? &divider->book->entries.items[at] : CS_PUSH(divider->book->entries)) = part;
    }
}

static void divide_by_weights(struct divider *divider, size_t at, const uint64_t weights_ns[CS_ACTIVITY_COUNT])
{
    struct cs_moment kinds[CS_ACTIVITY_COUNT];
    struct shares shares = {0};

    for (unsigned activity = 0; activity < CS_ACTIVITY_COUNT; activity++)
        if (weights_ns[activity]) {
            kinds[activity] = (struct cs_moment){.activity = activity};
            *CS_PUSH(shares.all) = (struct share){.first = &kinds[activity], .weight_ns = weights_ns[activity]};
            shares.weight_ns += weights_ns[activity];
        }
    divide(divider, at, &shares);
    free(shares.all.items);
}

/* Entries too small to be hit are, taken together, divided as those like them that were. */
static void divide_missed(struct divider *divider, size_t at)
{
    const struct cs_host *host = divider->host;
    const struct cs_entry *entry = &divider->book->entries.items[at];
    uint64_t tick_ns = (host->instants.ns.items[host->ticks - 1] - *host->instants.ns.items) / MAX(host->ticks - 1, 1);

    if (entry->ns <= CS_FEW_TICKS * tick_ns)
        divide_by_weights(divider, at, divider->like_ns[entry->heading.phase][entry->heading.length_class]);
    else if (entry->heading.phase != CS_BEFORE_CUDA)
        *CS_PUSH(divider->folded_entries) = at;
}

static bool may_compute(const struct share *share)
{
    return share->first->activity == CS_COMPUTE || share->first->activity == CS_UNSAMPLED;
}

/* Moves so much of the weight of the shares that may compute, or of the others. Returns what it moved. */
static uint64_t move_shares(struct shares *from, struct shares *to, bool computes, uint64_t most_ns)
{
    uint64_t all_ns = 0, before_ns = to->weight_ns;

    CS_EACH(share, from->all)
        all_ns += may_compute(share) == computes ? share->weight_ns : 0;
    CS_EACH(share, from->all) {
        uint64_t ns = cs_scale(share->weight_ns, MIN(most_ns, all_ns), all_ns);
        if (!ns || may_compute(share) != computes)
            continue;
        *CS_PUSH(to->all) = *share;
        to->all.items[to->all.count - 1].weight_ns = ns;
        to->weight_ns += ns;
        share->weight_ns -= ns;
        from->weight_ns -= ns;
    }
    return to->weight_ns - before_ns;
}

static bool is_pause(const struct cs_entry *entry)
{
    return entry->heading.length_class && entry->heading.phase != CS_EXIT;
}

/* Between two quick calls the host computes. Whatever else it was seen to do is taken to lie in the pauses, as far as
 * they have room. */
static void divide_folded(struct divider *divider)
{
    struct shares pauses = {0}, rest = {0};
    uint64_t pause_ns = 0;

    CS_EACH(at, divider->folded_entries) {
        const struct cs_entry *entry = &divider->book->entries.items[*at];
        pause_ns += is_pause(entry) ? entry->ns : 0;
    }
    pause_ns -= move_shares(&divider->folded, &pauses, false, pause_ns);
    move_shares(&divider->folded, &pauses, true, pause_ns);
    move_shares(&divider->folded, &rest, false, UINT64_MAX);
    move_shares(&divider->folded, &rest, true, UINT64_MAX);
    CS_EACH(at, divider->folded_entries)
        divide(divider, *at, is_pause(&divider->book->entries.items[*at]) ? &pauses : &rest);
    free(pauses.all.items);
    free(rest.all.items);
}

static uint64_t frame_hash(const char *path, uint64_t line)
{
    return cs_mix(cs_mix_text(0, path), line);
}

/* Among folded calls, a tick at a line that waits or copies is taken to have fallen in that call. */
static void drop_ticks_in_calls(struct cs_host *host)
{
    const struct cs_trace *trace = host->trace;
    struct cs_map lines = {0};
    size_t kept = 0;

    if (!trace->folded.count)
        return;
    CS_EACH(calls, trace->folded) {
        const struct cs_stack *stack = CS_DEFINED(trace->python_stacks, calls->key->python);
        if (stack->count && (cs_key_waits(calls->key) || calls->key->role == CS_ROLE_COPY))
            cs_map_put(&lines, frame_hash(cs_trace_string(trace, stack->frames->place), stack->frames->position), 0);
    }
    CS_EACH(moment, host->moments) {
        const struct cs_sampled_frame *frame = &host->sampled.samples->frames.items[moment->frame];
        if (moment->sighting.entry != CS_NONE ||
            cs_map_get(&lines, frame_hash(cs_sampled_text(host->sampled.samples, frame->place), frame->position)) ==
                CS_NONE)
            host->moments.items[kept++] = *moment;
    }
    host->moments.count = kept;
    cs_map_free(&lines);
}

/* A lesser thread is not visited at every tick. In a short gap it may be at work, though it was last seen blocked. */
static void find_waits_for_peers(struct divider *divider)
{
    CS_EACH(moment, divider->host->moments) {
        size_t at = moment->sighting.entry;
        if (moment->may_await_peer && (at == CS_NONE || divider->book->entries.items[at].heading.length_class > 1))
            moment->activity = CS_PEER;
    }
}

/* A framework may wait for the GPU on a lock, which a thread of its own then opens. That is no wait for the outside. */
static void find_hidden_waits(struct divider *divider)
{
    uint64_t waiting_ns = 0, other_ns = 0;

    CS_EACH(moment, divider->host->moments) {
        size_t at = moment->sighting.entry;
        const struct cs_entry *entry = at == CS_NONE ? NULL : &divider->book->entries.items[at];
        if (!entry || cs_is_half_or_more(cs_idle_ns(entry), entry->ns))
            continue;
        if (moment->activity == CS_IDLE && moment->is_on_lock)
            moment->activity = CS_CHILD;
        if (entry->heading.phase >= CS_STEADY)
            *(moment->is_on_lock || moment->activity == CS_UNSAMPLED ? &waiting_ns : &other_ns) += moment->ns;
    }
    divider->host->sets_pace =
        divider->host->sight == CS_SIGHT_PYTHON && cs_ratio(waiting_ns, waiting_ns + other_ns) < CS_NOTABLE_SHARE;
}

/* A host that spends a third of the loop dispatching, and less of it waiting, is not held up by the GPU, whatever its
 * calls leave open. */
static void find_dispatching(struct divider *divider)
{
    uint64_t dispatching_ns = 0, waiting_ns = 0, all_ns = 0;

    CS_EACH(moment, divider->host->moments) {
        size_t at = moment->sighting.entry;
        if ((at != CS_NONE && divider->book->entries.items[at].heading.phase != CS_STEADY) ||
            moment->activity == CS_COMPILE || moment->activity == CS_IDLE)
            continue;
        dispatching_ns += moment->activity == CS_COMPUTE && moment->detail == CS_OP_BY_OP ? moment->ns : 0;
        waiting_ns += moment->activity == CS_CHILD ? moment->ns : 0;
        all_ns += moment->ns;
    }
    divider->host->dispatches =
        dispatching_ns > CS_FEW_TICKS_NS && dispatching_ns > waiting_ns && 3 * dispatching_ns >= all_ns;
    if (!divider->host->dispatches)
        return;
    CS_EACH(entry, divider->book->entries)
        if (entry->heading.phase == CS_STEADY)
            entry->unknown_ns = 0;
}

static void divide_by_samples(struct divider *divider)
{
    struct cs_host *host = divider->host;
    struct shares shares = {0};
    size_t next = 0;

    drop_ticks_in_calls(host);
    find_waits_for_peers(divider);
    find_hidden_waits(divider);
    find_dispatching(divider);
    sort_moments(host);
    survey(divider);
    for (size_t at = 0, count = divider->book->entries.count; at < count; at++)
        if (next < host->moments.count && host->moments.items[next].sighting.entry == at) {
            next = (size_t)(gather(host, &host->moments.items[next], &shares) - host->moments.items);
            divide(divider, at, &shares);
        } else if (divider->book->entries.items[at].heading.account == CS_ACCOUNT_HOST) {
            divide_missed(divider, at);
        }
    divide_folded(divider);
    free(shares.all.items);
}

/* The shim times the libraries' loads itself. */
static void divide_by_loads(struct divider *divider, const struct cs_sightings *sightings)
{
    size_t count = divider->book->entries.count;
    uint64_t *loads_ns = cs_alloc(count, sizeof *loads_ns);

    CS_EACH(sighting, sightings->all)
        for (size_t i = 0; i < sighting->ticks && sighting->entry != CS_NONE; i++)
            loads_ns[sighting->entry] += divider->host->loads.items[sighting->instant + i].duration_ns;
    for (size_t at = 0; at < count; at++) {
        uint64_t ns = divider->book->entries.items[at].ns, load_ns = MIN(loads_ns[at], ns);
        if (load_ns)
            divide_by_weights(
                divider, at, (const uint64_t[CS_ACTIVITY_COUNT]){[CS_IMPORT] = load_ns, [CS_UNSAMPLED] = ns - load_ns});
    }
    free(loads_ns);
}

/* Among folded calls, the host's time is taken to be that of the thread which submitted last. */
static void find_moments(struct cs_keeper *keeper, const struct cs_scanned *scanned)
{
    const struct cs_survey *survey = keeper->survey;
    uint32_t *ids = cs_alloc(scanned->setup->threads.count, sizeof *ids);
    size_t latest = 0;

    for (size_t i = 1; i < scanned->setup->threads.count; i++) {
        ids[i] = scanned->setup->threads.items[i].id;
        if (i < survey->last_submit_ns.count && survey->last_submit_ns.items[i] > survey->last_submit_ns.items[latest])
            latest = i;
    }
    cs_find_moments(scanned->host, &keeper->sightings, ids, ids[latest]);
    free(ids);
}

void cs_divide_by_activity(struct cs_keeper *keeper, const struct cs_scanned *scanned)
{
    struct divider *divider = cs_alloc(1, sizeof *divider);
    struct cs_host *host = scanned->host;

    divider->host = host;
    divider->book = &keeper->book;
    CS_EACH(entry, keeper->book.entries) {
        entry->activity = entry->heading.account == CS_ACCOUNT_HOST ? CS_UNSAMPLED : CS_NO_ACTIVITY;
        entry->episodes = entry->count;
    }
    if (host->ticks) {
        find_moments(keeper, scanned);
        divide_by_samples(divider);
    } else if (!host->sampled.samples) {
        divide_by_loads(divider, &keeper->sightings);
    }
    free(divider->folded.all.items);
    free(divider->folded_entries.items);
    free(divider->habits.items);
    cs_map_free(&divider->habit_index);
    free(divider);
}
