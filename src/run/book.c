#include "run/book.h"

#include "base/words.h"
#include "run/bids.h"

#include <assert.h>

struct cs_part_of_run *cs_part_with(const struct cs_run_book *book, struct cs_sampled sampled)
{
    size_t at = sampled.process ? cs_map_get(&book->by_tree, (uintptr_t)sampled.tree) : CS_NONE;

    return at == CS_NONE ? NULL : &book->parts.items[at];
}

void cs_find_paths(struct cs_run_book *book, const struct cs_run *run, struct cs_sample_files *files)
{
    for (size_t i = 0; i < run->paths.count; i++) {
        struct cs_trace trace = {.header = run->headers.items[i]};
        struct cs_sampled sampled = cs_samples_beside(files, run->paths.items[i], &trace);
        if (!sampled.process)
            continue;
        struct cs_part_of_run *part = CS_ROW_FOR(&book->by_tree, (uintptr_t)sampled.tree, book->parts);
        if (!part->path) {
            part->path = cs_alloc(1, sizeof *part->path);
            part->booked = cs_alloc(sampled.samples->processes.count, sizeof *part->booked);
            part->to_epoch_ns = MIN(trace.header.start_epoch_ns, (uint64_t)INT64_MAX) - trace.header.start_ns;
            cs_path_start(part->path, sampled.tree);
        }
        cs_path_add_trace(part->path, sampled.process, &trace.header);
    }
    /* Readers look at these parts while the merge adds others, so they must not move. */
    CS_RESERVE(book->parts, book->parts.count + run->paths.count + 1);
    CS_EACH(part, book->parts) {
        cs_path_find(part->path);
        part->when = (struct cs_interval){part->path->when.start_ns + part->to_epoch_ns,
                                          part->path->when.end_ns + part->to_epoch_ns};
    }
}

static void add_entry(struct cs_part_of_run *part, uint32_t pid, const struct cs_entry *entry, uint64_t claimed_ns)
{
    const struct cs_heading *heading = &entry->heading;
    uint64_t identity = (uint64_t)pid << 32 | heading->phase << 16 | heading->account << 8 | entry->activity;

    if (!entry->ns)
        return;
    struct cs_book_row *row = CS_ROW_FOR(&part->row_index, identity, part->rows);
    *row = (struct cs_book_row){
        .pid = pid,
        .phase = heading->phase,
        .account = heading->account,
        .activity = entry->activity,
        .time = {row->time.ns + entry->ns, row->time.busy_ns + entry->busy_ns,
                 row->time.unknown_ns + entry->unknown_ns},
    };
    if (heading->account != CS_ACCOUNT_RECORDER)
        cs_add_to_overview(&part->overview, entry, claimed_ns);
}

/* A rank that starts the others, as Lightning's first does, is of their team. */
static uint32_t team_of(const struct cs_part_of_run *part, uint32_t process)
{
    uint32_t parent = part->path->members.samples->processes.items[process].parent;

    return part->path->members.all[part->booked[process].is_rank && part->booked[parent].is_rank ? parent : process]
        .team;
}

static void note_launch(struct cs_run_book *book, uint32_t pid, struct cs_interval when)
{
    bool is_first = !book->when.end_ns || when.start_ns < book->when.start_ns;

    book->first_pid = is_first ? pid : book->first_pid;
    book->when =
        (struct cs_interval){is_first ? when.start_ns : book->when.start_ns, MAX(book->when.end_ns, when.end_ns)};
}

static struct cs_part_of_run *add_unsampled(struct cs_run_book *book, const struct cs_model *model)
{
    const struct cs_run_events *log = model->host.sampled.tree ? model->host.sampled.tree->log : NULL;
    const struct cs_ledger *ledger = &model->ledger;
    struct cs_part_of_run *part =
        book->parts.count < book->parts.capacity ? &book->parts.items[book->parts.count++] : CS_PUSH(book->parts);

    assert(part);
    *part = (struct cs_part_of_run){0};
    part->to_epoch_ns = MIN(model->trace->header.start_epoch_ns, (uint64_t)INT64_MAX) - ledger->life.start_ns;
    part->when =
        (struct cs_interval){ledger->life.start_ns + part->to_epoch_ns, ledger->life.end_ns + part->to_epoch_ns};
    note_launch(book, model->trace->header.pid, part->when);
    if (log && log->pid && !book->is_filtered && log->start_ns <= ledger->life.start_ns)
        note_launch(book, log->pid,
                    (struct cs_interval){log->start_ns + part->to_epoch_ns,
                                         MAX(cs_end_of_root(log).time_ns, ledger->life.end_ns) + part->to_epoch_ns});
    return part;
}

/* A process that gives the GPU no work is booked later, with the run's phases. */
struct cs_seat cs_book_process(struct cs_run_book *book, const struct cs_diagnosis *diagnosis)
{
    const struct cs_model *model = diagnosis->model;
    uint32_t process = model->host.sampled.process;
    struct cs_part_of_run *part = cs_part_with(book, model->host.sampled);
    struct cs_booked alone = {0}, *booked = part ? &part->booked[process] : &alone;
    bool is_later = part && !model->survey.any_submits && !cs_is_helper(model);

    part = part ? part : add_unsampled(book, model);
    if (model->survey.any_submits) {
        booked->traced = (struct cs_interval){
            booked->traced.end_ns ? booked->traced.start_ns : model->ledger.life.start_ns, model->ledger.life.end_ns};
        booked->first_call_ns = booked->first_call_ns ? booked->first_call_ns : model->trace->header.origin_ns;
        booked->is_rank = cs_has_other_ranks(model->trace);
    }
    CS_EACH(entry, model->ledger.book.entries)
        if (entry->heading.standing == CS_ON_PATH && !is_later) {
            add_entry(part, model->trace->header.pid, entry, cs_claimed_for_good(diagnosis, entry));
            booked->ns += entry->ns;
        }
    if (!is_later)
        cs_predict_warm_start(&part->overview.warm, diagnosis->model);
    return (struct cs_seat){.part = (size_t)(part - book->parts.items),
                            .team = part->path ? team_of(part, process) : 0};
}

static uint64_t ready_of(const struct cs_process_row *process)
{
    return MIN(process->start_epoch_ns, (uint64_t)INT64_MAX) +
           (process->requests.count ? process->requests.first_wait_ns : process->startup.ns);
}

static bool serves_after(const struct cs_process_row *process, const struct cs_process_row *earlier)
{
    return process->requests.count && process->start_epoch_ns >= ready_of(earlier) + earlier->steady_ns;
}

/* Of the first process that works, or of the slowest that starts beside it; or of a server that begins only when that
 * has done its work, as a reloader's child does. */
static size_t last_to_be_ready(const struct cs_report *report)
{
    const struct cs_process_row *first = NULL, *last = NULL;

    CS_EACH(process, report->processes)
        first = process->submits && (!first || ready_of(process) < ready_of(first)) ? process : first;
    if (!first)
        return CS_NONE;
    CS_EACH(process, report->processes)
        if (process->submits && process->start_epoch_ns <= ready_of(first) &&
            (!last || ready_of(process) > ready_of(last)))
            last = process;
    CS_EACH(process, report->processes)
        last = last && !last->requests.count && serves_after(process, last) ? process : last;
    return last ? (size_t)(last - report->processes.items) : CS_NONE;
}

void cs_find_ready(struct cs_run_book *book, const struct cs_report *report)
{
    uint64_t *ends_ns = book->phase_ends_ns, serving_ns = 0;

    CS_EACH(part, book->parts) {
        if (!part->path)
            continue;
        note_launch(book, part->path->members.samples->processes.items[cs_holder_at(part->path, 0)].pid, part->when);
        if (part->path->serving_ns != UINT64_MAX)
            serving_ns = MAX(serving_ns, part->path->serving_ns + part->to_epoch_ns);
    }
    book->ready_process = last_to_be_ready(report);
    book->serves =
        serving_ns || (book->ready_process != CS_NONE && report->processes.items[book->ready_process].requests.count);
    ends_ns[CS_BEFORE_CUDA] = ends_ns[CS_START_UP] = book->when.end_ns;
    if (book->ready_process != CS_NONE)
        ends_ns[CS_START_UP] = ready_of(&report->processes.items[book->ready_process]);
    ends_ns[CS_START_UP] =
        MAX(MIN(serving_ns ? serving_ns : ends_ns[CS_START_UP], book->when.end_ns), book->when.start_ns);
    CS_EACH(process, report->processes) {
        if (!process->submits)
            continue;
        ends_ns[CS_BEFORE_CUDA] =
            MIN(ends_ns[CS_BEFORE_CUDA], process->start_epoch_ns + process->startup.before_cuda_ns);
        ends_ns[CS_STEADY] =
            MAX(ends_ns[CS_STEADY], process->start_epoch_ns + process->startup.ns + process->steady_ns);
    }
    ends_ns[CS_BEFORE_CUDA] = MIN(ends_ns[CS_BEFORE_CUDA], ends_ns[CS_START_UP]);
}

static enum cs_phase phase_at(const struct cs_run_book *book, uint64_t time_ns)
{
    unsigned phase = CS_BEFORE_CUDA;

    while (phase < CS_EXIT && time_ns >= book->phase_ends_ns[phase])
        phase++;
    return phase;
}

static void add_unbooked(struct cs_part_of_run *part, uint32_t pid, enum cs_phase phase, enum cs_activity activity,
                         uint64_t ns)
{
    add_entry(
        part, pid,
        &(struct cs_entry){.heading = {.account = activity ? CS_ACCOUNT_HOST : CS_ACCOUNT_TEARDOWN, .phase = phase},
                           .activity = activity,
                           .ns = ns},
        0);
}

/* After its trace has ended, a process gives back its context. What else is left was too brief to be sampled. */
static void book_rest_of_path(const struct cs_run_book *book, struct cs_part_of_run *part)
{
    const struct cs_samples *samples = part->path->members.samples;

    CS_EACH(process, part->path->notable) {
        const struct cs_booked *booked = &part->booked[*process];
        uint32_t pid = samples->processes.items[*process].pid;
        struct cs_holding all = cs_held_by(part->path, *process, (struct cs_interval){0, UINT64_MAX});
        uint64_t left_ns = cs_excess(all.ns, booked->ns);
        uint64_t leaving_ns =
            booked->traced.end_ns
                ? cs_held_by(part->path, *process, (struct cs_interval){booked->traced.end_ns, UINT64_MAX}).ns
                : 0;
        leaving_ns = MIN(leaving_ns, left_ns);
        add_unbooked(part, pid, CS_EXIT, CS_NO_ACTIVITY, leaving_ns);
        add_unbooked(part, pid, phase_at(book, all.when.start_ns + part->to_epoch_ns), CS_UNSAMPLED,
                     left_ns - leaving_ns);
    }
}

/* A part that another overlaps is scaled down to what is left to it. */
static void add_part(struct cs_report *report, const struct cs_part_of_run *part, uint64_t taken_ns)
{
    uint64_t whole_ns = part->when.end_ns - part->when.start_ns, *sums = (uint64_t *)&report->overview;
    const uint64_t *own = (const uint64_t *)&part->overview;

    CS_EACH(row, part->rows) {
        struct cs_book_row scaled = *row;
        scaled.time = (struct cs_account_row){cs_scale(row->time.ns, taken_ns, whole_ns),
                                              cs_scale(row->time.busy_ns, taken_ns, whole_ns),
                                              cs_scale(row->time.unknown_ns, taken_ns, whole_ns)};
        if (scaled.time.ns)
            *CS_PUSH(report->book) = scaled;
    }
    for (size_t i = 0; i < sizeof part->overview / sizeof *own; i++)
        sums[i] += cs_scale(own[i], taken_ns, whole_ns);
}

/* The part of the process that holds the others up comes first, then those that use the GPU, and the longer first. */
static void join_parts(struct cs_run_book *book, struct cs_report *report)
{
    struct cs_bid *bids = cs_alloc(book->parts.count, sizeof *bids);
    struct cs_part_of_run unseen = {.when = {0, 1}};

    for (size_t i = 0; i < book->parts.count; i++) {
        struct cs_interval when = book->parts.items[i].when;
        bids[i] = (struct cs_bid){.when = when, .bidder = i, .precedence = when.end_ns - when.start_ns};
    }
    CS_EACH(process, report->processes)
        bids[process->seat_part].precedence |= (uint64_t)process->submits << 62;
    bids[report->processes.items[report->longest].seat_part].precedence = UINT64_MAX;
    struct cs_vacancies vacant = cs_share_out(book->when, bids, book->parts.count);
    for (size_t i = 0; i < book->parts.count; i++)
        add_part(report, &book->parts.items[bids[i].bidder], bids[i].won_ns);
    CS_EACH(when, vacant.all)
        add_unbooked(&unseen, book->first_pid, phase_at(book, when->start_ns), CS_UNSAMPLED,
                     when->end_ns - when->start_ns);
    add_part(report, &unseen, 1);
    free(unseen.rows.items);
    cs_map_free(&unseen.row_index);
    free(vacant.all.items);
    free(bids);
}

static void free_book(struct cs_run_book *book)
{
    CS_EACH(part, book->parts) {
        if (part->path)
            cs_path_free(part->path);
        free(part->path);
        free(part->booked);
        free(part->rows.items);
        cs_map_free(&part->row_index);
    }
    free(book->parts.items);
    cs_map_free(&book->by_tree);
}

void cs_close_run_book(struct cs_run_book *book, struct cs_report *report)
{
    uint64_t recorder_ns = 0;

    if (!report->processes.count) {
        free_book(book);
        return;
    }
    CS_EACH(part, book->parts)
        if (part->path)
            book_rest_of_path(book, part);
    join_parts(book, report);
    CS_EACH(row, report->book)
        recorder_ns += row->account == CS_ACCOUNT_RECORDER ? row->time.ns : 0;
    report->has_book = true;
    report->serves = book->serves;
    report->launch_epoch_ns = book->when.start_ns;
    if (!book->is_filtered)
        report->wall_ns = cs_excess(book->when.end_ns - book->when.start_ns, recorder_ns);
    report->ready_ns = MIN(book->phase_ends_ns[CS_START_UP] - book->when.start_ns, report->wall_ns);
    cs_add_stages(book, report);
    cs_add_lanes(book, report);
    free_book(book);
}
