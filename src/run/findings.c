/* A finding that several processes share is given once, in the words of the one that suffers most. Of processes that
 * overlap in time the worst counts, and those in sequence add up. */
#include "advice/advice.h"
#include "run/rows.h"

static void take_words(struct cs_report *report, struct cs_finding_row *row, const struct cs_diagnosis *diagnosis,
                       const struct cs_finding *finding)
{
    struct cs_whereabouts at = cs_whereabouts_of(diagnosis->model, finding);
    struct cs_frames frames = cs_frames_of(&diagnosis->model->sites, at.stack);

    row->place = cs_place_row_of(report, diagnosis->model, at.site, cs_place_key(finding));
    struct cs_advice advice = cs_advise(diagnosis->model, finding, at, row->place.code);
    row->remedy = (struct cs_remedy_row){
        .title = cs_keep(report, advice.remedy.title),
        .why_missed = cs_keep(report, advice.remedy.why_missed),
        .wins = cs_ratio(advice.remedy.wins_ns, finding->saving_ns),
        .reach = advice.remedy.reach,
        .only_moves = advice.remedy.only_moves,
    };
    row->title = cs_keep(report, advice.title);
    row->evidence = cs_keep(report, advice.evidence);
    row->fix = cs_keep(report, advice.fix);
    row->timing = cs_keep(report, advice.timing);
    row->loaded.count = row->stack.count = row->inside.count = 0;
    CS_EACH(function, advice.inside.all)
        *CS_PUSH(row->inside) = (struct cs_inside_row){.function = cs_keep(report, function->name),
                                                       .library = cs_keep(report, function->library),
                                                       .ns = function->ns};
    CS_EACH(frame, frames.all)
        *CS_PUSH(row->stack) =
            (struct cs_frame_row){.site = cs_row_of_site(report, &frame->site), .is_mine = frame->is_mine};
    CS_EACH(loaded, finding->setup.loaded)
        *CS_PUSH(row->loaded) = (struct cs_loaded_row){
            .name = cs_keep(report, cs_trace_subject(diagnosis->model->trace, loaded->subject)),
            .ns = loaded->ns,
            .estimated = loaded->estimated,
        };
    cs_frames_free(&frames);
    cs_advice_free(&advice);
}

/* What is unexplained promises no saving, but is as much worth reading as if it did. */
static uint64_t weight_of(enum cs_kind kind, uint64_t cost_ns, uint64_t saving_ns)
{
    return kind == CS_UNEXPLAINED ? cost_ns : saving_ns;
}

static double counted_share(const struct cs_model *model, const struct cs_finding *finding)
{
    const struct cs_tally *const tallies[] = {&finding->claimed, &finding->beside};
    uint64_t off_path_ns = 0;

    for (size_t i = 0; i < CS_COUNT(tallies); i++)
        CS_EACH(part, tallies[i]->parts)
            off_path_ns += cs_entry_of(model, part)->heading.standing == CS_OFF_PATH ? part->ns : 0;
    return 1 - cs_ratio(off_path_ns, finding->cost_ns);
}

/* Python's arguments say which program it runs. Those of any other only say on what. */
static const char *program_without_lines(const struct cs_host *host)
{
    const struct cs_sampled_process *self = cs_sampled_self(host);

    return self->sight == CS_SIGHT_NATIVE ? cs_sampled_text(host->sampled.samples, self->name)
                                          : cs_program_of(host->sampled.samples, host->sampled.process);
}

void cs_join_finding(struct cs_merge *merge, struct cs_finding_row *row, const struct cs_diagnosis *diagnosis,
                     const struct cs_finding *finding, struct cs_seat seat, const uint64_t *identities)
{
    struct cs_report *report = merge->report;
    const struct cs_model *model = diagnosis->model;
    uint64_t weight_ns = weight_of(finding->kind, finding->cost_ns, finding->saving_ns);

    if (!row->sufferers.count || weight_ns > row->rank_ns) {
        take_words(report, row, diagnosis, finding);
        row->kind = finding->kind;
        row->kind_name = cs_kind_name(finding->kind);
        row->topic = finding->topic;
        row->activity = finding->activity;
        row->rank_ns = weight_ns;
    }
    row->overlaps |= finding->overlaps;
    row->is_estimated |=
        cs_is_light(diagnosis->model->trace) && cs_rests_on_warm_calls(finding->kind) && finding->kind != CS_COLD_START;
    *CS_PUSH(row->sufferers) = (struct cs_sufferer){
        .process = identities ? report->processes.count - 1 : CS_NONE,
        .pid = model->trace->header.pid,
        .rank = identities ? report->processes.items[report->processes.count - 1].rank : CS_NO_RANK,
        .part = seat.part,
        .team = seat.team,
        .is_job = identities ? report->processes.items[report->processes.count - 1].work_calls : cs_is_side_job(model),
        .counted = counted_share(model, finding),
        .cost_ns = finding->cost_ns,
        .saving_ns = finding->saving_ns,
        .kept_ns = cs_kept_ns(diagnosis->model, finding),
        .causes = finding->setup.causes,
    };
}

static void add_finding(struct cs_merge *merge, const struct cs_diagnosis *diagnosis, const struct cs_finding *finding,
                        struct cs_seat seat, const uint64_t *identities)
{
    struct cs_report *report = merge->report;
    struct cs_site_row site = cs_row_of_site(report, cs_site_of(&diagnosis->model->sites, cs_place_key(finding)));
    uint64_t line = cs_is_by_line(finding->kind, finding->topic, finding->activity) ? cs_site_hash(&site) : 0;
    const struct cs_model *model = diagnosis->model;
    if (cs_is_helper(model) && !site.file && !site.module)
        line = cs_mix_text(line, program_without_lines(&model->host));
    /* What a spawned child imports again has another remedy than the same line has in its parent. */
    bool is_spawned =
        finding->activity == CS_IMPORT && model->sites.program.starter && *model->sites.program.starter == '<';
    line = cs_mix(cs_mix(line, finding->is_serving), is_spawned);
    enum cs_activity activity = finding->kind == CS_RECOMPILE ? CS_NO_ACTIVITY : finding->activity;
    size_t at = cs_map_intern(&merge->findings,
                              cs_mix(cs_mix(cs_mix(cs_mix(0, finding->kind), finding->topic), activity), line),
                              report->findings.count);
    struct cs_finding_row *row = at >= report->findings.count ? CS_PUSH(report->findings) : &report->findings.items[at];

    cs_join_finding(merge, row, diagnosis, finding, seat, identities);
    CS_EACH(config, finding->setup.configs)
        if (identities && identities[*config] &&
            cs_map_insert(&merge->finding_configs, cs_mix(identities[*config], at)))
            *CS_PUSH(row->configs) = identities[*config];
}

void cs_add_findings(struct cs_merge *merge, const struct cs_diagnosis *diagnosis, struct cs_seat seat,
                     const uint64_t *identities)
{
    CS_EACH(finding, diagnosis->findings) {
        bool is_of_host = finding->activity && (finding->kind == CS_COLD_START || finding->kind == CS_HOST_BOUND);
        if (identities || is_of_host)
            add_finding(merge, diagnosis, finding, seat, identities);
    }
}

static uint64_t counted_ns(const struct cs_sufferer *sufferer, uint64_t ns)
{
    return sufferer->counted < 1 ? cs_whole(sufferer->counted * (double)ns) : ns;
}

/* Within a part of the run, the path gives each process seconds of its own, but of a team only the worst counts. Parts
 * add up where they follow one another. The sufferers must be in order, worst first. */
static bool *choose_sufferers(const struct cs_merge *merge, const struct cs_finding_row *row)
{
    const struct cs_sufferer *all = row->sufferers.items;
    bool *is_chosen = cs_alloc(row->sufferers.count, sizeof *is_chosen);
    CS_VECTOR(struct cs_link) links = {0};
    struct cs_map teams = {0}, parts = {0};

    for (size_t i = 0; i < row->sufferers.count; i++) {
        struct cs_link *link = CS_ROW_FOR(&parts, all[i].part, links);
        is_chosen[i] = all[i].counted > 0 && cs_map_insert(&teams, cs_mix(all[i].part, all[i].team));
        link->life = merge->book.parts.items[all[i].part].when;
        link->weight_ns +=
            is_chosen[i] ? counted_ns(&all[i], weight_of(row->kind, all[i].cost_ns, all[i].saving_ns)) : 0;
    }
    cs_choose_sequence(links.items, links.count);
    for (size_t i = 0; i < row->sufferers.count; i++)
        is_chosen[i] &= CS_ROW_FOR(&parts, all[i].part, links)->is_chosen;
    cs_map_free(&teams);
    cs_map_free(&parts);
    free(links.items);
    return is_chosen;
}

static bool is_in_pool(const struct cs_finding_row *row)
{
    CS_EACH(frame, row->stack)
        if (frame->site.file && (cs_ends_with(frame->site.file, "/multiprocessing/pool.py") ||
                                 cs_ends_with(frame->site.file, "/concurrent/futures/process.py")))
            return true;
    return false;
}

/* What comes after a job's work is its own. So is a helper's work, all of which counts as paid once. */
static bool is_paid_by_any_process(const struct cs_finding_row *row)
{
    bool is_helpers = row->sufferers.items->process == CS_NONE;

    return row->topic != CS_TOPIC_END && (!is_helpers || row->activity == CS_IMPORT || row->activity == CS_COMPILE);
}

static void add_up_sufferers(const struct cs_merge *merge, struct cs_finding_row *row)
{
    const struct cs_sufferer *all = row->sufferers.items;
    struct cs_report *report = merge->report;
    bool *is_chosen = choose_sufferers(merge, row);
    size_t jobs = 0;
    uint64_t most_ns = 0, kept_ns = 0;

    for (size_t i = 0; i < row->sufferers.count; i++)
        if (is_chosen[i]) {
            row->cost_ns += counted_ns(&all[i], all[i].cost_ns);
            row->saving_ns += counted_ns(&all[i], all[i].saving_ns);
            cs_causes_add(&row->causes, &all[i].causes);
            kept_ns += counted_ns(&all[i], all[i].kept_ns);
            row->in_sequence++;
            most_ns = MAX(most_ns, counted_ns(&all[i], all[i].cost_ns));
            jobs += all[i].is_job;
        }
    row->remedy.kept = cs_ratio(kept_ns, row->saving_ns);
    row->rank_ns = row->kind == CS_NO_GPU_WORK ? UINT64_MAX : weight_of(row->kind, row->cost_ns, row->saving_ns);
    if (row->in_sequence <= 1 && row->cost_ns < all->cost_ns - all->cost_ns / 10)
        row->evidence = cs_keep_own(report, cs_evidence_off_path(row->evidence, row->cost_ns));
    if (!row->in_sequence)
        row->causes = all->causes;
    row->cost_ns = row->in_sequence > 1 ? row->cost_ns : MAX(row->cost_ns, all->cost_ns);
    row->in_sequence = MAX(row->in_sequence, 1);
    bool is_paid_in_turn = row->kind == CS_COLD_START && row->in_sequence > 1;
    if (is_paid_in_turn)
        row->evidence = cs_keep_own(report, cs_evidence_in_sequence(row->evidence, row->in_sequence, row->cost_ns));
    /* A script that sleeps again and again may be polling, and then waits no longer than it must. */
    if (is_paid_in_turn && row->activity == CS_SLEEP && !row->place.site.file)
        row->remedy.title = NULL;
    else if (is_paid_in_turn && jobs > 1 && is_paid_by_any_process(row)) {
        row->fix = cs_keep_own(report, cs_fix_in_sequence(is_in_pool(row)));
        row->remedy.title = CS_REMEDY_IN_SEQUENCE;
        row->remedy.wins = 1 - cs_ratio(most_ns, row->cost_ns);
        row->remedy.only_moves = false;
    }
    free(is_chosen);
}

/* Only what every rank waits is the exchange's. The rest is a straggler's, who has a finding of its own. */
static bool keep_common_wait(const struct cs_merge *merge, struct cs_finding_row *row)
{
    size_t ranks = 0;

    CS_RANK(row->sufferers, saving_ns);
    const struct cs_sufferer least = row->sufferers.items[row->sufferers.count - 1];
    CS_EACH(process, merge->report->processes)
        ranks += process->submits && process->rank != CS_NO_RANK;
    CS_EACH(sufferer, row->sufferers)
        sufferer->saving_ns = least.saving_ns;
    if (row->sufferers.count < MAX(ranks, 2))
        return false;
    merge->report->overview.covered_ns += least.saving_ns;
    return true;
}

static void give_id(struct cs_report *report, struct cs_finding_row *row, struct cs_map *taken)
{
    char *place = cs_site_words(&row->place.site, false), *id = cs_copy(row->kind_name);

    if (row->topic)
        cs_append(&id, "/%s", cs_topic_name(row->topic));
    if (*place && (!row->topic || cs_is_by_line(row->kind, row->topic, row->activity)))
        cs_append(&id, "@%s", place);
    size_t nth = cs_map_add(taken, cs_mix_text(0, id), 1);
    if (nth > 1)
        cs_append(&id, "#%zu", nth);
    row->id = cs_keep_own(report, id);
    free(place);
}

/* That nothing ran saves no time, but it matters more than anything that does, so it comes first. */
void cs_finish_findings(struct cs_merge *merge)
{
    struct cs_report *report = merge->report;
    struct cs_map taken = {0};
    size_t kept = 0;

    CS_EACH(row, report->findings) {
        if (row->kind == CS_COMMUNICATION && !keep_common_wait(merge, row)) {
            cs_finding_row_free(row);
            continue;
        }
        CS_RANK(row->sufferers, cost_ns);
        CS_RANK(row->sufferers, saving_ns);
        add_up_sufferers(merge, row);
        report->findings.items[kept++] = *row;
    }
    report->findings.count = kept;
    CS_RANK(report->findings, rank_ns);
    CS_EACH(row, report->findings)
        give_id(report, row, &taken);
    cs_map_free(&taken);
}
