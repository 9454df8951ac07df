#include "path/points.h"

#include "base/words.h"

#define EMPTY_NAMES "main _main run _run call forward"

/* What led there, such as a server that imports app.py, is not the application. */
static bool is_users_top_level(struct cutter *cutter, uint32_t frame)
{
    const struct cs_view *view = cs_view_of(&cutter->members->views, frame);

    return view->owner == CS_OWN && view->user == frame && view->module == frame && !view->activity;
}

/* The outermost frame beneath that which is in a package other than a framework, or 0. */
static uint32_t first_package_frame(struct cutter *cutter, uint32_t frame)
{
    size_t length = 0, first = frame ? cs_map_get(&cutter->first_package_frames, frame) : 0;

    if (first != CS_NONE)
        return (uint32_t)first;
    first = is_users_top_level(cutter, frame) ? 0 : first_package_frame(cutter, frame_at(cutter, frame)->caller);
    const char *package = first ? NULL : cs_package_of(path_of(cutter, frame), &length);
    first = package && !cs_framework_with_package(package, length) ? frame : first;
    cs_map_put(&cutter->first_package_frames, frame, first);
    return (uint32_t)first;
}

/* The application is the user's code, and the first package beneath it that is not a framework. */
static bool is_foreign(struct cutter *cutter, uint32_t frame)
{
    size_t length = 0, first_length = 0;
    const char *package = cs_package_of(path_of(cutter, frame), &length);
    const char *first = cs_package_of(path_of(cutter, first_package_frame(cutter, frame)), &first_length);

    return package && !(first && length == first_length && !strncmp(first, package, length));
}

static const char *function_of(const struct cutter *cutter, uint32_t frame)
{
    return cs_sampled_text(cutter->members->samples, frame_at(cutter, frame)->function);
}

static bool only_passes_on(struct cutter *cutter, uint32_t frame)
{
    const char *name = function_of(cutter, frame), *path = path_of(cutter, frame);

    if (cs_map_get(&cutter->passing_on, frame) == CS_NONE)
        cs_map_put(&cutter->passing_on, frame,
                   cs_is_wrapper(path, name) || cs_in_standard_library(path) || *path == '<' ||
                       is_foreign(cutter, frame));
    return cs_map_get(&cutter->passing_on, frame);
}

bool cs_has_empty_name(struct cutter *cutter, uint32_t frame)
{
    const char *name = function_of(cutter, frame);

    return only_passes_on(cutter, frame) || *name == '<' || cs_starts_with(name, "__") ||
           cs_is_one_of(name, strlen(name), EMPTY_NAMES);
}

/* A main thread that waits stands for the Python thread that works meanwhile. */
static const struct cs_stretch *leading_stretch(const struct cs_members *members, uint32_t process, size_t tick)
{
    const struct cs_stretch *main = cs_main_stretch_at(members->samples, process, tick);

    CS_EACH(number, members->samples->processes.items[process].threads) {
        const struct cs_sampled_thread *thread = &members->samples->threads.items[*number];
        const struct cs_stretch *now = cs_stretch_at(thread, tick);
        if (now && now->frame && cs_state_is_busy(now->state))
            return now;
        if (now == main && main && cs_state_is_busy(main->state))
            break;
    }
    return main;
}

static void look_at(struct cutter *cutter, struct point *point, uint32_t process)
{
    const struct cs_stretch *now = leading_stretch(cutter->members, process, point->tick);
    uint32_t frame = now && !cutter->members->all[process].tool ? now->frame : 0;

    while (frame_at(cutter, frame)->is_native)
        frame = frame_at(cutter, frame)->caller;
    point->activity =
        now && now->state == CS_ASLEEP && !activity_of(cutter, frame) ? CS_SLEEP : activity_of(cutter, frame);
    point->depth = frame_at(cutter, frame)->depth;
    point->frames = cs_alloc(point->depth, sizeof *point->frames);
    for (; frame; frame = frame_at(cutter, frame)->caller)
        point->frames[frame_at(cutter, frame)->depth - 1] = frame;
    for (unsigned at = 0; at < point->depth; at++)
        if (!activity_of(cutter, point->frames[at])) {
            point->plain_depth = at + 1;
            point->own_depth = only_passes_on(cutter, point->frames[at]) ? point->own_depth : at + 1;
        }
}

/* The end of one that came before may be seen some ticks late. */
static bool live_side_by_side(struct cs_ticks a, struct cs_ticks b)
{
    return cs_is_over_half(cs_ticks_in_common(a, b), MIN(a.end - a.first, b.end - b.first));
}

/* A pool's workers take turns on the path, and are one to its stages. */
static uint32_t first_of_pool(const struct cs_members *members, uint32_t process)
{
    const struct cs_sampled_process *all = members->samples->processes.items;

    CS_EACH(sibling, all[all[process].parent].children)
        if (*sibling == process ||
            (all[*sibling].name == all[process].name && all[*sibling].command == all[process].command &&
             live_side_by_side(members->all[*sibling].life, members->all[process].life)))
            return *sibling;
    return process;
}

/* For each process: the one under whose stack its points are seen. Where a pool or a process has too few for a stage,
 * that is its parent, so that a script of many short commands is one stage. */
static uint32_t *find_deputies(const struct cutter *cutter)
{
    const struct cs_samples *samples = cutter->members->samples;
    uint32_t *deputies = cs_alloc(samples->processes.count, sizeof *deputies);
    unsigned *counts = cs_alloc(samples->processes.count, sizeof *counts);

    for (const struct point *point = cutter->points; point < cutter->points + POINTS; point++)
        counts[point->process]++;
    for (uint32_t i = (uint32_t)samples->processes.count; --i;) {
        uint32_t parent = samples->processes.items[i].parent;
        deputies[i] = counts[i] ? first_of_pool(cutter->members, i) : i;
        if (deputies[i] == i && counts[i] < LEAST_POINTS && parent)
            deputies[i] = parent;
        counts[deputies[i]] += deputies[i] == i ? 0 : counts[i];
    }
    free(counts);
    return deputies;
}

void cs_look_at_path(struct cutter *cutter, struct cs_path *path, uint64_t length_ns, const uint64_t *first_calls_ns)
{
    const struct cs_samples *samples = path->members.samples;

    cutter->members = &path->members;
    for (unsigned at = 0; at < POINTS; at++) {
        struct point *point = &cutter->points[at];
        point->time_ns = path->when.start_ns + cs_scale(length_ns, 2 * at + 1, 2ULL * POINTS);
        size_t tick = cs_tick_from(samples, point->time_ns);
        point->process = cs_holder_at(path, point->time_ns);
        point->tick = tick - (tick && cs_time_before(samples, tick) > point->time_ns);
    }
    uint32_t *deputies = find_deputies(cutter);
    for (struct point *point = cutter->points; point < cutter->points + POINTS; point++) {
        uint32_t seen = point->process;
        for (; deputies[point->process] != point->process; point->process = deputies[point->process])
            if (deputies[point->process] == samples->processes.items[point->process].parent)
                seen = deputies[point->process];
        point->is_before_cuda =
            point->time_ns < first_calls_ns[seen] && samples->processes.items[seen].sight != CS_SIGHT_PYTHON;
        look_at(cutter, point, seen);
    }
    free(deputies);
}

void cs_cutter_free(struct cutter *cutter)
{
    for (unsigned at = 0; at < POINTS; at++)
        free(cutter->points[at].frames);
    cs_map_free(&cutter->first_package_frames);
    cs_map_free(&cutter->passing_on);
    free(cutter);
}

/* A frame of the function that most of the piece's points have at this depth, if that is at least half of them. */
static uint32_t common_frame(const struct cutter *cutter, const struct piece *piece, unsigned depth)
{
    struct cs_map counts = {0};
    uint32_t found = 0;

    for (const struct point *point = cutter->points + piece->first; point < cutter->points + piece->end && !found;
         point++) {
        if (point->process != piece->process || point->depth <= depth)
            continue;
        const struct cs_sampled_frame *frame = frame_at(cutter, point->frames[depth]);
        found = cs_is_half_or_more(cs_map_add(&counts, cs_mix(frame->place, frame->function), 1), length_of(piece))
                    ? point->frames[depth]
                    : 0;
    }
    cs_map_free(&counts);
    return found;
}

/* The outermost module of the package that is imported for longest. */
static void name_import(struct cutter *cutter, const struct piece *piece, struct cs_stage *stage)
{
    struct cs_map counts = {0};
    size_t most = 0;

    for (const struct point *point = cutter->points + piece->first; point < cutter->points + piece->end; point++) {
        unsigned at = point->activity == CS_IMPORT ? point->plain_depth : point->depth;
        uint32_t call = at && at < point->depth ? point->frames[at - 1] : 0;
        while (at < point->depth && cs_is_import_machinery(path_of(cutter, point->frames[at])))
            at++;
        size_t count = at < point->depth ? cs_map_add(&counts, frame_at(cutter, point->frames[at])->place, 1) : 0;
        if (count > most) {
            most = count;
            stage->frame = point->frames[at];
            stage->call = call;
            stage->is_import = true;
        }
    }
    cs_map_free(&counts);
}

/* The outermost function with a name that says something: beneath the cut if there is one, or else above it. A private
 * name gives way to a public one beneath it. */
uint32_t cs_naming_frame(struct cutter *cutter, const struct piece *piece)
{
    unsigned top = cs_excess(piece->depth, 1);
    uint32_t frame, found = 0;

    for (unsigned depth = top; (frame = common_frame(cutter, piece, depth)); depth++) {
        if (is_users_top_level(cutter, frame))
            found = top = 0;
        if (activity_of(cutter, frame) || cs_has_empty_name(cutter, frame))
            continue;
        if (*function_of(cutter, frame) != '_')
            return frame;
        found = found ? found : frame;
    }
    for (unsigned depth = top; !found && depth--;) {
        frame = common_frame(cutter, piece, depth);
        if (is_users_top_level(cutter, frame))
            break;
        found = frame && !cs_has_empty_name(cutter, frame) ? frame : 0;
    }
    return found;
}

static uint32_t deepest_common_frame(const struct cutter *cutter, const struct piece *piece)
{
    uint32_t found = 0;

    for (uint32_t frame, depth = 0; (frame = common_frame(cutter, piece, depth)); depth++)
        found = frame;
    return found;
}

static bool is_fork(const struct cutter *cutter, uint32_t process)
{
    const struct cs_sampled_process *all = cutter->members->samples->processes.items;

    return all[process].parent && all[process].command == all[all[process].parent].command;
}

/* For a fork that does only one thing, since its outer frames are its parent's. */
static uint32_t innermost_name(struct cutter *cutter, const struct piece *piece)
{
    uint32_t frame = deepest_common_frame(cutter, piece);

    while (frame && (cs_has_empty_name(cutter, frame) || activity_of(cutter, frame)))
        frame = frame_at(cutter, frame)->caller;
    return frame;
}

static uint32_t own_line_from(struct cutter *cutter, uint32_t frame)
{
    while (frame && (frame_at(cutter, frame)->is_native || only_passes_on(cutter, frame) || activity_of(cutter, frame)))
        frame = frame_at(cutter, frame)->caller;
    return frame;
}

/* Where its parent was meanwhile. */
static uint32_t line_of_parent(struct cutter *cutter, const struct piece *piece)
{
    uint32_t parent = cutter->members->samples->processes.items[piece->process].parent;
    const struct cs_stretch *now = cs_main_stretch_at(cutter->members->samples, parent, middle_of(cutter, piece)->tick);

    return now ? own_line_from(cutter, now->frame) : 0;
}

enum cs_activity cs_kind_of(const struct cutter *cutter, const struct piece *piece)
{
    unsigned counts[CS_ACTIVITY_COUNT] = {0};

    for (unsigned at = piece->first; at < piece->end; at++)
        if (++counts[cutter->points[at].activity] >= LEAST_DENSITY * length_of(piece))
            return cutter->points[at].activity;
    return CS_NO_ACTIVITY;
}

/* A piece that short stretches of another process were joined to may be mostly that one's. */
static struct piece as_mostly_held(const struct cutter *cutter, struct piece piece)
{
    struct cs_map counts = {0};

    for (unsigned at = piece.first; at < piece.end; at++)
        if (2 * cs_map_add(&counts, cutter->points[at].process, 1) > length_of(&piece) &&
            cutter->points[at].process != piece.process)
            piece = (struct piece){.first = piece.first, .end = piece.end, .process = cutter->points[at].process};
    cs_map_free(&counts);
    return piece;
}

static bool has_no_frames(const struct cutter *cutter, const struct piece *piece)
{
    unsigned without = 0;

    for (unsigned at = piece->first; at < piece->end; at++)
        without += !cutter->points[at].depth;
    return 2 * without > length_of(piece);
}

static bool is_part_of(struct cutter *cutter, uint32_t frame, uint32_t above)
{
    unsigned depth = frame_at(cutter, above)->depth;

    for (uint32_t at = frame; frame_at(cutter, at)->depth > depth; at = frame_at(cutter, at)->caller)
        if (is_users_top_level(cutter, at))
            return false;
    return depth < frame_at(cutter, frame)->depth &&
           strcmp(function_of(cutter, above), function_of(cutter, frame)) != 0;
}

struct cs_stage cs_describe_stage(struct cutter *cutter, const struct piece *cut)
{
    const struct piece held = as_mostly_held(cutter, *cut), *piece = &held;
    struct cs_stage stage = {.process = piece->process,
                             .activity = cs_kind_of(cutter, piece),
                             .is_tool = cutter->members->all[piece->process].tool,
                             .is_before_cuda = middle_of(cutter, piece)->is_before_cuda};

    if (stage.activity == CS_IMPORT)
        name_import(cutter, piece, &stage);
    if (!stage.is_import) {
        bool is_whole_fork = !piece->depth && is_fork(cutter, piece->process);
        stage.frame = is_whole_fork ? innermost_name(cutter, piece) : cs_naming_frame(cutter, piece);
        stage.call = stage.frame ? frame_at(cutter, stage.frame)->caller : deepest_common_frame(cutter, piece);
    }
    stage.has_no_frames = has_no_frames(cutter, piece);
    stage.call = own_line_from(cutter, stage.call);
    if (!stage.frame && cs_view_of(&cutter->members->views, stage.call)->user)
        stage.call = cs_view_of(&cutter->members->views, stage.call)->user;
    stage.call = stage.call ? stage.call : line_of_parent(cutter, piece);
    stage.above = is_part_of(cutter, stage.frame, whole_of(piece)) ? whole_of(piece) : 0;
    stage.within = piece->within;
    return stage;
}
