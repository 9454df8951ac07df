#include "run/regions.h"

#include "read/narrow.h"
#include "run/rows.h"

#define MOST_LISTED 12

/* A process that marked regions. */
struct cs_marker {
    uint32_t pid;
    uint64_t start_ns;
    struct cs_sampled sampled;
    struct cs_regions regions;
};

void cs_lineage_find(struct cs_lineage *lineage, const struct cs_run *run, struct cs_sample_files *files)
{
    for (size_t i = 0; run->paths.count > 1 && i < run->paths.count; i++) {
        const char *path = run->paths.items[i];
        const struct cs_file_header *header = &run->headers.items[i];
        struct cs_trace trace;
        char *error = NULL;
        if (header->flags & CS_FILE_REGIONS && !cs_trace_open(&trace, path, &error)) {
            *CS_PUSH(lineage->markers) = (struct cs_marker){
                .pid = header->pid,
                .start_ns = header->start_ns,
                .sampled = cs_samples_beside(files, path, &trace),
                .regions = trace.regions,
            };
            trace.regions = (struct cs_regions){0};
            cs_trace_close(&trace);
        }
        free(error);
    }
}

/* Without samples, only the run's first process is known to be above the others. */
static bool is_above(const struct cs_marker *marker, const struct cs_trace *trace, struct cs_sampled sampled)
{
    if (!sampled.tree || marker->sampled.tree != sampled.tree || marker->pid == trace->header.pid)
        return false;
    for (uint32_t process = sampled.process; process; process = sampled.samples->processes.items[process].parent)
        if (process == marker->sampled.process)
            return true;
    return sampled.tree->log && sampled.tree->log->pid == marker->pid;
}

void cs_lineage_hand_down(const struct cs_lineage *lineage, struct cs_trace *trace, struct cs_sampled sampled)
{
    const struct cs_file_header *header = &trace->header;
    struct cs_interval life = {header->start_ns, header->flags & CS_FILE_COMPLETE ? header->end_ns : UINT64_MAX};

    CS_EACH(marker, lineage->markers)
        if (is_above(marker, trace, sampled))
            cs_regions_inherit(&trace->regions, &marker->regions, life);
}

void cs_lineage_free(struct cs_lineage *lineage)
{
    CS_EACH(marker, lineage->markers)
        cs_regions_free(&marker->regions);
    free(lineage->markers.items);
}

void cs_scope_to_region(struct cs_scope *scope, struct cs_trace *trace, const struct cs_region *region, bool is_alone)
{
    trace->region = &region->when;
    if (is_alone)
        cs_trace_narrow(trace, cs_hull_of(&region->when), region->earlier_keys);
    scope->parts = is_alone && region->when.all.count == 1 ? NULL : &region->when;
}

/* Of the set-up that lies across an edge, a region gets its part. */
static uint64_t cold_ns_in(const struct cs_span *span, const struct cs_intervals *when)
{
    uint64_t ns = cs_excess(cs_causes_total(&span->causes), span->shared_ns);

    return cs_scale(ns, cs_overlap_ns(when, span->when), cs_excess(span->when.end_ns, span->when.start_ns));
}

/* The spans are in the order of their starts. until_ns[i] is the latest end among those up to i. */
static size_t first_span_after(const uint64_t *until_ns, size_t count, uint64_t time_ns)
{
    return CS_PARTITION(at, count, until_ns[at] <= time_ns);
}

static void add_region(struct cs_report *report, struct cs_region_row *row, struct cs_model *model,
                       const struct cs_region *region, const uint64_t *until_ns)
{
    const struct cs_span *spans = model->setup.spans.items, *costliest = NULL;
    struct cs_interval hull = cs_hull_of(&region->when);
    uint64_t cold_ns = 0, most_ns = 0;

    for (size_t i = first_span_after(until_ns, model->setup.spans.count, hull.start_ns);
         i < model->setup.spans.count && spans[i].when.start_ns < hull.end_ns; i++) {
        uint64_t ns = cold_ns_in(&spans[i], &region->when);
        cold_ns += ns;
        costliest = ns > most_ns ? &spans[i] : costliest;
        most_ns = MAX(most_ns, ns);
    }
    row->name = cs_keep(report, region->name);
    row->count = MAX(row->count, region->count);
    row->ns = MAX(row->ns, cs_overlap_ns(&region->when, model->ledger.life));
    row->is_partial |= region->is_partial;
    if (costliest && cold_ns > row->cold_ns) {
        row->cold_ns = cold_ns;
        row->cause = cs_causes_largest(&costliest->causes);
        row->site = cs_site_row_of(report, model, cs_span_key(&model->setup, costliest));
    }
}

void cs_add_regions(struct cs_report *report, struct cs_map *index, struct cs_model *model)
{
    if (!model->trace->regions.all.count)
        return;
    uint64_t *until_ns = cs_alloc(model->setup.spans.count, sizeof *until_ns), end_ns = 0;
    struct cs_interval booked = {MAX(model->ledger.life.start_ns, model->ledger.within.start_ns),
                                 MIN(model->ledger.life.end_ns, model->ledger.within.end_ns)};
    CS_EACH(span, model->setup.spans)
        until_ns[span - model->setup.spans.items] = end_ns = MAX(end_ns, span->when.end_ns);
    CS_EACH(region, model->trace->regions.all) {
        const struct cs_intervals *chosen = model->trace->region;
        bool is_shown = region->when.all.count && (chosen ? chosen == &region->when : true);
        if (is_shown && cs_intervals_touch(&region->when, booked))
            add_region(report, CS_ROW_FOR(index, cs_mix_text(0, region->name), report->regions), model, region,
                       until_ns);
    }
    free(until_ns);
}

/* A summary does not say when its calls ran, so one that reaches into a region brings others' calls with it. */
static bool is_blurred(const struct cs_model *model, const struct cs_region *region)
{
    if (!model->ledger.parts)
        return model->trace->narrowing.cuts_summaries;
    CS_EACH(calls, model->trace->folded)
        if (cs_intervals_touch(&region->when, (struct cs_interval){calls->first_ns, calls->last_ns}))
            return true;
    return false;
}

void cs_note_chosen_region(struct cs_report *report, const struct cs_model *model, const struct cs_region *region)
{
    struct cs_process_row *process = &report->processes.items[report->processes.count - 1];
    const struct cs_trace *trace = model->trace;

    report->region = cs_keep(report, region->name);
    report->may_lack_region |= region->is_partial;
    process->blind.region_is_blurred = is_blurred(model, region);
    process->is_complete |= !trace->damage && cs_hull_of(&region->when).end_ns <= trace->header.end_ns;
    if (model->ledger.parts)
        process->requests.count = 0;
}

void cs_note_other_process(struct cs_merge *merge, const struct cs_trace *trace, const struct cs_tree *tree,
                           const struct cs_region *region)
{
    cs_endings_pass_over(&merge->endings, tree, trace);
    merge->report->may_lack_region |= region || trace->damage || trace->header.flags & CS_FILE_REGIONS_CUT;
}

/* The rule's own words are of a whole program. */
static void reword_idleness(struct cs_report *report)
{
    CS_EACH(finding, report->findings)
        if (finding->kind == CS_NO_GPU_WORK && finding->topic != CS_TOPIC_FAILED) {
            finding->title = "Nothing ran on the GPU in this region";
            finding->evidence = "It launched no kernel and copied nothing.";
            finding->fix = "If it should have, check that its data and its model are on the GPU.";
        }
}

void cs_finish_regions(struct cs_report *report)
{
    CS_RANK(report->regions, ns);
    CS_RANK(report->regions, cold_ns);
    if (!report->region)
        return;
    reword_idleness(report);
    report->stages.count = 0;
    report->wall_ns = report->overview.ns;
    report->ready_ns = 0;
    CS_EACH(process, report->processes)
        report->ready_ns = MAX(report->ready_ns, MIN(process->startup.ns, report->wall_ns));
}

void cs_list_regions(char **list, struct cs_map *listed, const struct cs_regions *regions)
{
    CS_EACH(region, regions->all) {
        size_t before = cs_map_count(listed);
        if (before > MOST_LISTED || !region->when.all.count || !cs_map_insert(listed, cs_mix_text(0, region->name)))
            continue;
        if (before < MOST_LISTED)
            cs_append(list, "%s\"%s\"", before ? ", " : "", region->name);
        else
            cs_append(list, " and more");
    }
}
