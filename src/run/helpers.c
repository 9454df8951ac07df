#include "run/helpers.h"

#include "base/words.h"

static double share_beside(const struct cs_booked *worker, struct cs_interval when)
{
    return cs_ratio(cs_excess(MIN(worker->traced.end_ns, when.end_ns), MAX(worker->traced.start_ns, when.start_ns)),
                    when.end_ns - when.start_ns);
}

/* A process that works has a finding for its own wait, on the user's line. A helper may outlive it a little. */
static bool helps_a_worker(const struct cs_part_of_run *part, uint32_t process, struct cs_interval when)
{
    const struct cs_sampled_process *all = part->path->members.samples->processes.items;

    while ((process = all[process].parent))
        if (share_beside(&part->booked[process], when) >= 1 - CS_NOTABLE_SHARE)
            return true;
    return false;
}

static bool is_beside_a_worker(const struct cs_part_of_run *part, const struct cs_trace *trace)
{
    struct cs_interval when = {trace->header.start_ns, trace->header.end_ns};

    CS_EACH(process, part->path->notable)
        if (share_beside(&part->booked[*process], when) >= 1 - CS_NOTABLE_SHARE)
            return true;
    return false;
}

static int open_stand_in(struct cs_trace *trace, struct cs_file_header *header, const struct cs_part_of_run *part,
                         uint32_t process, struct cs_interval when, char **error)
{
    *header = (struct cs_file_header){
        .version = CS_FORMAT_VERSION,
        .pid = part->path->members.samples->processes.items[process].pid,
        .flags = CS_FILE_COMPLETE,
        .start_ns = when.start_ns,
        .origin_ns = when.end_ns,
        .end_ns = when.end_ns,
        .start_epoch_ns = when.start_ns + part->to_epoch_ns,
    };
    memcpy(header->magic, CS_MAGIC, sizeof header->magic);
    return cs_trace_open_memory(trace, "", (const uint8_t *)header, sizeof *header, error);
}

static void read_helper(struct cs_merge *merge, struct cs_symbols *symbols, struct cs_part_of_run *part,
                        uint32_t process, struct cs_trace *trace)
{
    struct cs_sampled sampled = {.samples = part->path->members.samples,
                                 .process = process,
                                 .tree = part->path->tree,
                                 .tool = part->path->members.all[process].tool,
                                 .is_helper = true,
                                 .is_beside_work = is_beside_a_worker(part, trace),
                                 .leads_to_cuda = part->path->members.all[process].leads_to_cuda};
    struct cs_scope scope = cs_scope_on_path(part->path, process, false);
    struct cs_diagnosis diagnosis;
    struct cs_model model;

    scope.is_under_warm = merge->is_under_warm;
    scope.has_run_phases = true;
    for (unsigned phase = 0; phase < CS_EXIT; phase++)
        scope.run_phase_ends_ns[phase] =
            merge->book.phase_ends_ns[phase] ? merge->book.phase_ends_ns[phase] - part->to_epoch_ns : 0;
    cs_model_build(&model, trace, sampled, symbols, &scope);
    cs_diagnose(&diagnosis, &model);
    cs_merge_add_helper(merge, &diagnosis, !helps_a_worker(part, process, model.ledger.life));
    cs_diagnosis_free(&diagnosis);
    cs_model_free(&model);
    free(scope.standings.items);
}

/* A process that works may have been another program first, until an exec. */
static void read_helpers_of(struct cs_merge *merge, struct cs_symbols *symbols, struct cs_part_of_run *part)
{
    CS_EACH(process, part->path->notable) {
        const struct cs_booked *booked = &part->booked[*process];
        struct cs_holding held =
            cs_held_by(part->path, *process,
                       (struct cs_interval){0, booked->traced.end_ns ? booked->traced.start_ns : UINT64_MAX});
        struct cs_file_header header;
        struct cs_trace trace;
        char *error = NULL;
        bool has_trace = booked->idle_trace && !booked->traced.end_ns;
        if (held.ns < (has_trace ? 1 : CS_FEW_TICKS_NS))
            continue;
        if (!(has_trace ? cs_trace_open(&trace, booked->idle_trace, &error)
                        : open_stand_in(&trace, &header, part, *process, held.when, &error))) {
            trace.header.end_ns = MAX(trace.header.end_ns, held.when.end_ns);
            read_helper(merge, symbols, part, *process, &trace);
            cs_trace_close(&trace);
        }
        free(error);
    }
}

void cs_read_helpers(struct cs_merge *merge, struct cs_symbols *symbols)
{
    CS_EACH(part, merge->book.parts)
        if (part->path)
            read_helpers_of(merge, symbols, part);
}
