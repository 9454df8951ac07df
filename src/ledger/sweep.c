#include "ledger/sweep.h"

#include "base/words.h"

struct cs_swept {
    struct cs_piece piece;
    bool is_open;
    double level; /* of its precedence, when it was last booked */
};

/* When a piece opens, or else ends. */
struct cs_deadline {
    uint64_t time_ns;
    size_t piece;
};

static void push(struct cs_sweep *sweep, struct cs_deadline deadline)
{
    size_t at = sweep->heap.count;

    (void)CS_PUSH(sweep->heap);
    for (; at && sweep->heap.items[(at - 1) / 2].time_ns > deadline.time_ns; at = (at - 1) / 2)
        sweep->heap.items[at] = sweep->heap.items[(at - 1) / 2];
    sweep->heap.items[at] = deadline;
}

static size_t pop(struct cs_sweep *sweep)
{
    struct cs_deadline *heap = sweep->heap.items, last = heap[--sweep->heap.count];
    size_t first = heap[0].piece, at = 0;

    for (size_t child; (child = 2 * at + 1) < sweep->heap.count; at = child) {
        child += child + 1 < sweep->heap.count && heap[child + 1].time_ns < heap[child].time_ns;
        if (heap[child].time_ns >= last.time_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static void find_boundary(struct cs_sweep *sweep)
{
    const struct cs_scope *scope = sweep->scope;
    const uint64_t now_ns = sweep->now_ns;
    struct cs_standing_until until = {.end_ns = UINT64_MAX, .standing = CS_ON_PATH};

    while (sweep->phase < CS_EXIT && now_ns >= sweep->phase_ends_ns[sweep->phase])
        sweep->phase++;
    while (sweep->next_standing < scope->standings.count &&
           now_ns >= scope->standings.items[sweep->next_standing].end_ns)
        sweep->next_standing++;
    if (sweep->next_standing < scope->standings.count)
        until = scope->standings.items[sweep->next_standing];
    sweep->period = cs_period(sweep->phase, until.standing, now_ns >= scope->serving_ns);
    const struct cs_interval *next = scope->parts ? cs_interval_after(scope->parts, now_ns) : &scope->within;
    const struct cs_interval part = next ? *next : (struct cs_interval){0};
    sweep->is_within = cs_is_within(scope->within, now_ns) && cs_is_within(part, now_ns);
    const uint64_t boundaries_ns[] = {sweep->phase_ends_ns[sweep->phase],
                                      scope->serving_ns,
                                      scope->within.start_ns,
                                      scope->within.end_ns,
                                      part.start_ns,
                                      part.end_ns};
    sweep->boundary_ns = until.end_ns;
    for (size_t i = 0; i < CS_COUNT(boundaries_ns); i++)
        sweep->boundary_ns = boundaries_ns[i] > now_ns ? MIN(sweep->boundary_ns, boundaries_ns[i]) : sweep->boundary_ns;
}

void cs_sweep_start(struct cs_sweep *sweep, struct cs_gpu *gpu, uint64_t start_ns,
                    const uint64_t phase_ends_ns[CS_PHASE_COUNT], const struct cs_scope *scope)
{
    *sweep = (struct cs_sweep){.gpu = gpu, .now_ns = start_ns, .scope = scope, .next_instant_ns = UINT64_MAX};
    memcpy(sweep->phase_ends_ns, phase_ends_ns, sizeof sweep->phase_ends_ns);
    find_boundary(sweep);
}

void cs_sweep_free(struct cs_sweep *sweep)
{
    free(sweep->pieces.items);
    free(sweep->unused.items);
    free(sweep->heap.items);
    free(sweep->in_gap.all.items);
    free(sweep->in_label.all.items);
}

void cs_sweep_watch(struct cs_sweep *sweep, const struct cs_instants *instants, struct cs_sightings *sightings,
                    struct cs_call_sightings *in_calls)
{
    sweep->in_calls = in_calls;
    sweep->instants = instants;
    sweep->placed = sightings;
    sweep->next_instant_ns = instants->ns.count ? *instants->ns.items : UINT64_MAX;
}

static void see_in_call(struct cs_sweep *sweep, unsigned precedence)
{
    CS_EACH(swept, sweep->pieces)
        if (swept->is_open && swept->piece.precedence == precedence) {
            *CS_PUSH(sweep->in_calls->all) = (struct cs_call_sighting){
                .instant = (uint32_t)sweep->next_instant,
                .thread = swept->piece.thread,
                .key = swept->piece.heading.key,
                .setup = swept->piece.heading.setup,
            };
            return;
        }
}

static CS_COLD void pass_instants(struct cs_sweep *sweep, unsigned precedence, uint64_t until_ns)
{
    struct cs_sightings *waiting = precedence == CS_LABELLED_HOST ? &sweep->in_label : &sweep->in_gap;
    struct cs_sighting sighting = {.period = sweep->period};

    while (sweep->next_instant_ns < until_ns) {
        bool is_booked = sweep->is_within && sweep->next_instant_ns >= sweep->now_ns;
        if (is_booked && precedence >= CS_LABELLED_HOST)
            sighting.ticks++;
        else if (is_booked && precedence != CS_WAITING && sweep->in_calls)
            see_in_call(sweep, precedence);
        bool is_last = ++sweep->next_instant == sweep->instants->ns.count;
        sweep->next_instant_ns = is_last ? UINT64_MAX : sweep->instants->ns.items[sweep->next_instant];
    }
    sighting.instant = (uint32_t)sweep->next_instant - sighting.ticks;
    if (sighting.ticks)
        *CS_PUSH(waiting->all) = sighting;
}

static void place(struct cs_sweep *sweep, struct cs_sightings *waiting, const size_t entries[CS_PERIODS],
                  uint32_t thread)
{
    CS_EACH(sighting, waiting->all) {
        sighting->entry = entries[sighting->period];
        sighting->thread = thread;
        sighting->gap = sweep->gaps;
        *CS_PUSH(sweep->placed->all) = *sighting;
    }
    sweep->gaps += waiting->all.count > 0;
    waiting->all.count = 0;
}

void cs_sweep_place_gap(struct cs_sweep *sweep, const size_t entries[CS_PERIODS], uint32_t thread)
{
    place(sweep, &sweep->in_gap, entries, thread);
}

/* The last piece of a precedence to be booked takes what rounding has left. */
static void book(struct cs_sweep *sweep, struct cs_swept *swept)
{
    struct cs_piece *piece = &swept->piece;
    __auto_type tier = &sweep->tiers[piece->precedence];
    uint64_t ns = --tier->open ? MIN(tier->unbooked_ns, cs_whole(tier->level - swept->level)) : tier->unbooked_ns;

    tier->unbooked_ns -= ns;
    sweep->recorder_ns += piece->heading.account == CS_ACCOUNT_RECORDER ? ns : 0;
    tier->level = tier->open ? tier->level : 0;
    if (sweep->is_within && (ns || piece->count)) {
        cs_set_period(&piece->heading, sweep->period);
        size_t at = cs_book_find(sweep->gpu->book, piece->heading);
        struct cs_entry *entry = &sweep->gpu->book->entries.items[at];
        entry->count += piece->count;
        entry->bytes += piece->bytes;
        entry->length_ns += piece->count ? piece->gpu.length_ns : 0;
        entry->least_ns = MIN(entry->least_ns, piece->gpu.length_ns);
        cs_gpu_book(sweep->gpu, at, ns, 1, &piece->gpu);
        if (piece->booked_ns)
            *piece->booked_ns += ns;
        if (piece->precedence == CS_LABELLED_HOST) {
            size_t entries[CS_PERIODS];
            for (size_t period = 0; period < CS_PERIODS; period++)
                entries[period] = at;
            place(sweep, &sweep->in_label, entries, piece->thread);
        }
    }
    piece->count = piece->bytes = 0;
}

static void open_piece(struct cs_sweep *sweep, struct cs_swept *swept)
{
    swept->is_open = true;
    swept->level = sweep->tiers[swept->piece.precedence].level;
    sweep->tiers[swept->piece.precedence].open++;
}

static void give_out(struct cs_sweep *sweep, uint64_t until_ns)
{
    uint64_t ns = until_ns - sweep->now_ns;
    unsigned precedence = 0;

    while (precedence < CS_PRECEDENCES && !sweep->tiers[precedence].open)
        precedence++;
    if (CS_RARELY(sweep->next_instant_ns < until_ns))
        pass_instants(sweep, precedence, until_ns);
    if (precedence < CS_PRECEDENCES) {
        size_t open = sweep->tiers[precedence].open;
        sweep->tiers[precedence].level += open == 1 ? (double)ns : (double)ns / (double)open;
        sweep->tiers[precedence].unbooked_ns += ns;
    } else {
        sweep->gap.start_ns = sweep->gap.length_ns ? sweep->gap.start_ns : sweep->now_ns;
        sweep->gap.length_ns += ns;
        sweep->gap.by_period[sweep->period] += sweep->is_within ? ns : 0;
        sweep->gap.periods |= (uint32_t)(sweep->is_within && ns) << sweep->period;
    }
    sweep->now_ns = until_ns;
}

/* A piece that lies across a boundary is booked in two. */
static CS_COLD void cross_boundary(struct cs_sweep *sweep)
{
    give_out(sweep, sweep->boundary_ns);
    CS_EACH(swept, sweep->pieces)
        if (swept->is_open)
            book(sweep, swept);
    CS_EACH(swept, sweep->pieces)
        if (swept->is_open)
            open_piece(sweep, swept);
    find_boundary(sweep);
}

static void elapse(struct cs_sweep *sweep, uint64_t until_ns)
{
    while (CS_RARELY(sweep->boundary_ns < until_ns))
        cross_boundary(sweep);
    if (until_ns > sweep->now_ns)
        give_out(sweep, until_ns);
}

static void begin(struct cs_sweep *sweep, size_t at)
{
    struct cs_swept *swept = &sweep->pieces.items[at];

    if (CS_RARELY(sweep->boundary_ns == sweep->now_ns))
        cross_boundary(sweep);
    open_piece(sweep, swept);
    push(sweep, (struct cs_deadline){swept->piece.when.end_ns, at});
}

void cs_sweep_add(struct cs_sweep *sweep, const struct cs_piece *piece)
{
    if (!sweep->unused.count) {
        *CS_PUSH(sweep->unused) = sweep->pieces.count;
        (void)CS_PUSH(sweep->pieces);
    }
    size_t at = sweep->unused.items[--sweep->unused.count];
    sweep->pieces.items[at].piece = *piece;
    if (piece->when.start_ns <= sweep->now_ns)
        begin(sweep, at);
    else
        push(sweep, (struct cs_deadline){piece->when.start_ns, at});
}

void cs_sweep_advance(struct cs_sweep *sweep, uint64_t time_ns)
{
    while (sweep->heap.count && sweep->heap.items[0].time_ns <= time_ns) {
        elapse(sweep, sweep->heap.items[0].time_ns);
        size_t at = pop(sweep);
        struct cs_swept *swept = &sweep->pieces.items[at];
        if (swept->is_open) {
            book(sweep, swept);
            swept->is_open = false;
            *CS_PUSH(sweep->unused) = at;
        } else {
            begin(sweep, at);
        }
    }
    elapse(sweep, time_ns);
}
