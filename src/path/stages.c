/* Goes down from the outermost frame while one callee has nearly all of the time, and cuts where the time divides. */
#include "base/words.h"
#include "path/points.h"

/* Cutting stops at so many stages. One that is all of a kind is cut only if it is long. */
#define ENOUGH_STAGES 12U
#define LONG_STAGE (POINTS / 4)

/* Where that leaves few stages, one that takes this long is cut again, whatever its share. */
#define FEW_STAGES 9U
#define SLOW_STAGE_NS (3 * CS_SECOND)

struct pieces {
    CS_VECTOR(struct piece) all;
};

/* The stretches of the piece that one label fills. */
static struct pieces find_runs(const struct cutter *cutter, const struct piece *whole)
{
    const struct point *points = cutter->points;
    struct pieces runs = {0};

    for (unsigned first = whole->first; first < whole->end; first++) {
        unsigned end = first + 1, count = 1;
        if (!points[first].label)
            continue;
        for (unsigned at = end; at < whole->end && at - end < LEAST_POINTS; at++)
            if (points[at].label == points[first].label) {
                end = at + 1;
                count++;
            }
        if (count < LEAST_POINTS || count < LEAST_DENSITY * (end - first))
            continue;
        *CS_PUSH(runs.all) = (struct piece){.first = first, .end = end, .process = points[first].process};
        first = end - 1;
    }
    return runs;
}

static void join_to_neighbour(struct pieces *pieces, size_t at)
{
    struct piece *all = pieces->all.items;

    if (at)
        all[at - 1].end = all[at].end;
    else
        all[1].first = all->first;
    memmove(all + at, all + at + 1, (--pieces->all.count - at) * sizeof *all);
}

/* The runs and what lies between them, in no more than so many pieces. */
static struct pieces cover(const struct cutter *cutter, const struct piece *whole, struct pieces runs, size_t most)
{
    struct pieces pieces = {0};
    unsigned next = whole->first;

    *CS_PUSH(runs.all) = (struct piece){.first = whole->end, .end = whole->end};
    CS_EACH(run, runs.all) {
        uint32_t process = whole->process
                               ? whole->process
                               : middle_of(cutter, &(struct piece){.first = next, .end = run->first})->process;
        *CS_PUSH(pieces.all) = (struct piece){.first = next,
                                              .end = run->first,
                                              .process = process,
                                              .depth = whole->depth,
                                              .cuts = whole->cuts + 1,
                                              .is_rest = true,
                                              .is_whole = true};
        run->depth = whole->process ? whole->depth + 1 : 0;
        run->cuts = whole->cuts + 1;
        *CS_PUSH(pieces.all) = *run;
        next = run->end;
    }
    while (pieces.all.count > 1) {
        size_t least = 0;
        for (size_t i = 1; i < pieces.all.count; i++)
            least = length_of(&pieces.all.items[i]) < length_of(&pieces.all.items[least]) ? i : least;
        if (pieces.all.count <= most && length_of(&pieces.all.items[least]) >= LEAST_POINTS)
            break;
        join_to_neighbour(&pieces, least);
    }
    free(runs.all.items);
    return pieces;
}

/* By the callee and the line that called it. Imports in a row are one, however they were reached. */
static uint64_t label_of(struct cutter *cutter, const struct point *point, const struct piece *piece)
{
    unsigned below = piece->depth;

    if (point->process != piece->process || point->depth <= piece->depth)
        return 0;
    while (below < point->plain_depth && cs_has_empty_name(cutter, point->frames[below]))
        below++;
    if (below >= point->plain_depth && point->activity == CS_IMPORT)
        return 1;
    if (piece->depth > point->own_depth)
        return 0;
    const struct cs_sampled_frame *callee = frame_at(cutter, point->frames[piece->depth]);
    return cs_mix(cs_mix(callee->place, callee->function), frame_at(cutter, callee->caller)->position) | 2;
}

/* Beneath an import, a compiler and the like, the names are no longer the application's. */
static bool is_inside_activity(const struct cutter *cutter, const struct piece *piece)
{
    unsigned inside = 0;

    for (const struct point *point = cutter->points + piece->first; point < cutter->points + piece->end; point++)
        inside += point->plain_depth < piece->depth && piece->depth <= point->depth;
    return cs_is_over_half(inside, length_of(piece));
}

/* Empty if it cannot be cut. */
static struct pieces cut(struct cutter *cutter, struct piece piece, size_t most)
{
    for (; !is_inside_activity(cutter, &piece); piece.depth++) {
        for (unsigned at = piece.first; at < piece.end; at++)
            cutter->points[at].label = label_of(cutter, &cutter->points[at], &piece);
        struct pieces pieces = cover(cutter, &piece, find_runs(cutter, &piece), most);
        if (pieces.all.count > 1)
            return pieces;
        bool goes_on = pieces.all.count && !pieces.all.items->is_rest;
        free(pieces.all.items);
        if (!goes_on)
            break;
    }
    return (struct pieces){0};
}

/* How much a cut of the piece is wanted; 0 for not at all. */
static unsigned urgency_of(const struct cutter *cutter, const struct piece *piece, size_t stages)
{
    enum { NONE, LATER, FIRST };

    if (piece->is_whole || length_of(piece) < 2 * LEAST_POINTS)
        return NONE;
    enum cs_activity kind = cs_kind_of(cutter, piece);
    if (!piece->is_part_of_short && (!kind || length_of(piece) >= LONG_STAGE))
        return FIRST;
    uint64_t ns = cutter->points[piece->end - 1].time_ns - cutter->points[piece->first].time_ns;
    return stages <= FEW_STAGES && kind != CS_IMPORT && ns >= SLOW_STAGE_NS ? LATER : NONE;
}

/* A cut near the top says more than one far down. Of equals, the longest comes first. */
static bool comes_before(const struct piece *a, const struct piece *b)
{
    return a->cuts != b->cuts ? a->cuts < b->cuts : length_of(a) > length_of(b);
}

static struct piece *next_to_cut(const struct cutter *cutter, const struct pieces *pieces)
{
    struct piece *best = NULL;
    unsigned most = 0;

    CS_EACH(piece, pieces->all) {
        unsigned urgency = urgency_of(cutter, piece, pieces->all.count);
        if (urgency > most || (best && urgency == most && comes_before(piece, best))) {
            best = piece;
            most = urgency;
        }
    }
    return best;
}

/* A short stage is at first cut only once, so that its parts all carry its name. */
static void cut_all(struct cutter *cutter, struct pieces *pieces, size_t most)
{
    for (struct piece *whole; pieces->all.count < MIN(most, ENOUGH_STAGES) && (whole = next_to_cut(cutter, pieces));) {
        struct pieces parts = cut(cutter, *whole, most - pieces->all.count + 1), joined = {0};
        uint32_t above = cs_naming_frame(cutter, whole);
        whole->is_whole = true;
        CS_EACH(part, parts.all) {
            bool is_beneath = above && frame_at(cutter, above)->depth <= part->depth - !part->is_rest;
            part->within = whole->within;
            if (is_beneath && above != whole_of(whole))
                part->within.frames[part->within.count++] = above;
            part->is_part_of_short = above && whole_of(part) == above && length_of(whole) < LONG_STAGE;
        }
        CS_EACH(piece, pieces->all) {
            if (piece != whole || !parts.all.count)
                *CS_PUSH(joined.all) = *piece;
            else
                CS_EACH(part, parts.all)
                    *CS_PUSH(joined.all) = *part;
        }
        free(parts.all.items);
        free(pieces->all.items);
        *pieces = joined;
    }
}

struct cs_stages cs_find_stages(struct cs_path *path, uint64_t until_ns, size_t most, const uint64_t *first_calls_ns)
{
    const struct piece whole = {.end = POINTS};
    struct cutter *cutter = cs_alloc(1, sizeof *cutter);
    uint64_t start_ns = path->when.start_ns, length_ns = cs_excess(until_ns, start_ns);
    struct cs_stages stages = {0};

    cs_look_at_path(cutter, path, length_ns, first_calls_ns);
    for (struct point *point = cutter->points; point < cutter->points + POINTS; point++)
        point->label = 2 * (uint64_t)point->process + point->is_before_cuda;
    struct pieces pieces = cover(cutter, &whole, find_runs(cutter, &whole), most);
    cut_all(cutter, &pieces, most);
    CS_EACH(piece, pieces.all) {
        struct cs_stage *stage = CS_PUSH(stages.all);
        *stage = cs_describe_stage(cutter, piece);
        stage->when = (struct cs_interval){start_ns + cs_scale(length_ns, piece->first, POINTS),
                                           start_ns + cs_scale(length_ns, piece->end, POINTS)};
    }
    free(pieces.all.items);
    cs_cutter_free(cutter);
    return stages;
}
