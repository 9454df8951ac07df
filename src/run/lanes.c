/* The critical path as rows: exactly, and as the page's few lanes. */
#include "run/book.h"

#define MOST_LANES 24U
#define MOST_LEGS_IN_A_LANE 200U

/* Legs with less than the width of the narrowest between them are drawn as one. */
static void draw_legs(struct cs_lane_row *lane, const struct cs_path *path, uint32_t process, uint64_t to_run_ns)
{
    uint64_t least_gap_ns = (path->when.end_ns - path->when.start_ns) / MOST_LEGS_IN_A_LANE;

    CS_EACH(leg, path->legs) {
        struct cs_interval *last = lane->legs.count ? &lane->legs.items[lane->legs.count - 1] : NULL;
        struct cs_interval when = {leg->when.start_ns + to_run_ns, leg->when.end_ns + to_run_ns};
        if (leg->process == process && last && when.start_ns - last->end_ns < least_gap_ns)
            last->end_ns = when.end_ns;
        else if (leg->process == process)
            *CS_PUSH(lane->legs) = when;
    }
}

static const char *program_of(struct cs_report *report, const struct cs_path *path, uint32_t process)
{
    return cs_keep_own(report, cs_short_command(cs_program_of(path->members.samples, process)));
}

static void add_lane(struct cs_report *report, const struct cs_path *path, uint32_t process, uint64_t to_run_ns)
{
    const struct cs_samples *samples = path->members.samples;
    const struct cs_member *member = &path->members.all[process];
    struct cs_holding held = cs_held_by(path, process, path->when);
    struct cs_interval life = {cs_time_before(samples, member->life.first), cs_time_before(samples, member->life.end)};
    struct cs_lane_row *lane = CS_PUSH(report->lanes);

    if (held.ns)
        life = (struct cs_interval){MIN(life.start_ns, held.when.start_ns), MAX(life.end_ns, held.when.end_ns)};
    *lane = (struct cs_lane_row){
        .pid = samples->processes.items[process].pid,
        .program = program_of(report, path, process),
        .life = {MAX(life.start_ns, path->when.start_ns) + to_run_ns, MIN(life.end_ns, path->when.end_ns) + to_run_ns},
    };
    draw_legs(lane, path, process, to_run_ns);
}

/* For those that hold enough of the path to be seen, and those that use CUDA. Where there is no room for all, the path
 * comes first. */
static void add_lanes(struct cs_report *report, const struct cs_path *path, uint64_t to_run_ns)
{
    CS_VECTOR(struct {
        uint64_t held_ns;
        uint64_t earliness;
        uint32_t process;
    })
    chosen = {0};

    CS_EACH(process, path->notable) {
        uint64_t held_ns = cs_held_by(path, *process, path->when).ns;
        if (path->members.all[*process].is_recorded || held_ns > report->wall_ns / MOST_LEGS_IN_A_LANE)
            *CS_PUSH(chosen) =
                (__typeof__(*chosen.items)){.held_ns = held_ns, .earliness = ~*process, .process = *process};
    }
    CS_RANK(chosen, held_ns);
    chosen.count = MIN(chosen.count, MOST_LANES - report->lanes.count);
    CS_RANK(chosen, earliness);
    CS_EACH(each, chosen)
        add_lane(report, path, each->process, to_run_ns);
    free(chosen.items);
}

static void add_legs(struct cs_report *report, const struct cs_path *path, uint64_t to_run_ns)
{
    const char **programs = cs_alloc(path->members.samples->processes.count, sizeof *programs);

    CS_EACH(leg, path->legs) {
        if (!programs[leg->process])
            programs[leg->process] = program_of(report, path, leg->process);
        *CS_PUSH(report->legs) = (struct cs_leg_row){
            .pid = path->members.samples->processes.items[leg->process].pid,
            .program = programs[leg->process],
            .when = {leg->when.start_ns + to_run_ns, leg->when.end_ns + to_run_ns},
        };
    }
    free(programs);
}

void cs_add_lanes(const struct cs_run_book *book, struct cs_report *report)
{
    CS_EACH(part, book->parts) {
        if (!part->path)
            continue;
        const struct cs_samples *samples = part->path->members.samples;
        uint32_t command = samples->processes.items[1].first_command;
        if (command && part->when.start_ns == book->when.start_ns)
            report->command = cs_keep(report, cs_sampled_text(samples, command));
        add_lanes(report, part->path, part->to_epoch_ns - book->when.start_ns);
        add_legs(report, part->path, part->to_epoch_ns - book->when.start_ns);
    }
}
