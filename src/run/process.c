/* A process's row: what it was, and the sums of its process book. */
#include "advice/advice.h"
#include "rules/thresholds.h"
#include "run/rows.h"

#define MOST_LOADS 8U

static uint64_t *part_of_startup(struct cs_startup_row *startup, const struct cs_model *model,
                                 const struct cs_entry *entry)
{
    enum cs_direction direction = cs_key_direction(cs_key_of(model, entry));

    if (entry->heading.account == CS_ACCOUNT_HOST)
        return &startup->host_ns;
    if (cs_costs_setup(&model->groups, entry))
        return &startup->causes.ns[entry->heading.cause];
    if (entry->heading.account == CS_ACCOUNT_WAIT || entry->heading.account == CS_ACCOUNT_COLLECTIVE)
        return &startup->wait_ns;
    if (entry->heading.account == CS_ACCOUNT_COPY && (direction == CS_HOST_TO_DEVICE || direction == CS_DEVICE_TO_HOST))
        return direction == CS_HOST_TO_DEVICE ? &startup->upload_ns : &startup->download_ns;
    return &startup->causes.ns[entry->heading.account == CS_ACCOUNT_ALLOCATION ? CS_CAUSE_ALLOCATION : CS_CAUSE_OTHER];
}

static bool precedes_submission(const struct cs_model *model, const struct cs_entry *entry)
{
    const struct cs_key *next = cs_key_of(model, entry);

    return entry->heading.account == CS_ACCOUNT_HOST && entry->repeats && cs_role_submits(next->role) &&
           cs_key_direction(next) != CS_DEVICE_TO_HOST;
}

static void add_up_book(struct cs_process_row *row, const struct cs_diagnosis *diagnosis)
{
    const struct cs_model *model = diagnosis->model;

    CS_EACH(entry, model->ledger.book.entries) {
        struct cs_account_row *account = entry->activity ? &row->activities[entry->heading.phase][entry->activity]
                                                         : &row->accounts[entry->heading.phase][entry->heading.account];
        account->ns += entry->ns;
        account->busy_ns += entry->busy_ns;
        account->unknown_ns += entry->unknown_ns;
        row->before_submitting_ns += precedes_submission(model, entry) ? entry->ns : 0;
        row->connecting_ns += cs_connects_ranks(model, entry) ? entry->ns - entry->busy_ns : 0;
        if (entry->heading.account == CS_ACCOUNT_RECORDER)
            continue;
        row->starved_ns += entry->repeats ? cs_idle_ns(entry) : 0;
        cs_add_to_overview(&row->overview, entry, cs_claimed_for_good(diagnosis, entry));
        if (entry->heading.phase <= CS_START_UP)
            *part_of_startup(&row->startup, model, entry) += entry->ns;
    }
    if (cs_ratio(row->starved_ns, model->loop_ns) < CS_BOUND_SHARE)
        row->starved_ns = 0;
}

static void describe_startup(struct cs_report *report, struct cs_startup_row *startup, const struct cs_model *model)
{
    const struct cs_trace *trace = model->trace;
    uint64_t first_ns = MAX(MAX(trace->header.origin_ns, trace->header.start_ns), model->ledger.within.start_ns);

    startup->ns = model->phase_ns[CS_BEFORE_CUDA] + model->phase_ns[CS_START_UP];
    startup->before_cuda_ns = model->phase_ns[CS_BEFORE_CUDA];
    startup->cuda_start_ns = MIN(cs_excess(model->context_ns, first_ns), model->phase_ns[CS_START_UP]);
    startup->first_work_ns = model->phase_ns[CS_START_UP] - startup->cuda_start_ns;
    CS_EACH(load, trace->loads)
        if (load->start_ns < model->setup.labels.startup_end_ns && cs_is_within(model->ledger.within, load->start_ns))
            *CS_PUSH(startup->loads) = (struct cs_load_row){
                .path = load->path,
                .start_ns = cs_excess(load->start_ns, trace->header.start_ns),
                .ns = load->duration_ns,
                .estimated = load->estimated,
            };
    CS_RANK(startup->loads, ns);
    startup->loads.count = MIN(startup->loads.count, MOST_LOADS);
    CS_EACH(load, startup->loads)
        load->path = cs_keep(report, load->path);
}

static void add_requests(struct cs_report *report, struct cs_requests_row *row, struct cs_model *model)
{
    const struct cs_requests *requests = &model->requests;
    uint64_t start_ns = model->ledger.life.start_ns;

    *row = (struct cs_requests_row){
        .count = requests->count,
        .first_wait_ns = cs_excess(requests->first_wait_ns, start_ns),
        .busy_ns = requests->busy_ns,
        .first_ns = requests->first_ns,
        .median_ns = requests->median_ns,
        .slowest_ns = requests->slowest_ns,
        .idle_in_startup_ns = requests->idle_in_startup_ns,
        .is_partial = requests->is_partial,
    };
    CS_EACH(request, requests->slow)
        *CS_PUSH(row->slow) = (struct cs_slow_request_row){
            .number = request->number,
            .start_ns = cs_excess(request->start_ns, start_ns),
            .ns = request->ns,
            .part = cs_request_part_name(request->reason),
            .part_ns = request->reason_ns,
            .reason = cs_keep_own(report, cs_request_reason(model, request)),
            .site = cs_site_row_of(report, model, request->places[request->reason]),
        };
    CS_EACH(latency, requests->series)
        *CS_PUSH(row->series) =
            (struct cs_latency){.start_ns = cs_excess(latency->start_ns, start_ns), .ns = latency->ns};
}

/* A tree that began inside another is no second use of the run id. */
static struct cs_interval life_of_sampler(const struct cs_tree *tree)
{
    const struct cs_samples *samples = tree ? tree->samples : NULL;

    if (!samples || !samples->ticks_ns.count || (tree->log && tree->log->flags & CS_ROOT_IS_NESTED))
        return (struct cs_interval){0};
    return (struct cs_interval){*samples->ticks_ns.items, samples->ticks_ns.items[samples->ticks_ns.count - 1]};
}

static void add_facts(struct cs_report *report, struct cs_process_row *row, const struct cs_trace *trace)
{
    const char *rank = cs_trace_fact(trace, "rank"), *command = cs_trace_fact(trace, "command");

    row->rank = rank ? strtol(rank, NULL, 10) : CS_NO_RANK;
    row->has_other_ranks = cs_has_other_ranks(trace);
    row->command = cs_keep(report, command ? command : "");
    row->host = cs_keep(report, cs_trace_fact(trace, "host"));
    row->gpu = cs_keep(report, cs_trace_fact(trace, "gpu"));
    CS_EACH(fact, trace->facts) {
        bool is_version = cs_starts_with(fact->detail, "version.");
        if (is_version || cs_starts_with(fact->detail, "env."))
            *(is_version ? CS_PUSH(row->versions) : CS_PUSH(row->environment)) =
                (struct cs_fact_row){cs_keep(report, strchr(fact->detail, '.') + 1), cs_keep(report, fact->name)};
    }
}

struct cs_process_row *cs_add_process(struct cs_report *report, const struct cs_diagnosis *diagnosis)
{
    const struct cs_model *model = diagnosis->model;
    const struct cs_trace *trace = model->trace;
    const struct cs_ledger *ledger = &model->ledger;
    struct cs_process_row *row = CS_PUSH(report->processes);

    *row = (struct cs_process_row){
        .pid = trace->header.pid,
        .file = cs_keep(report, trace->path),
        .run_id = cs_keep(report, trace->run_id),
        .framework = model->framework->name,
        .damage = cs_keep(report, trace->damage),
        .is_complete = trace->header.flags & CS_FILE_COMPLETE && !trace->damage,
        .was_stopped = trace->header.flags & CS_FILE_STOPPED,
        .is_estimated = ledger->is_estimated,
        .is_light = cs_is_light(trace),
        .is_gpu_measured = ledger->is_gpu_measured,
        .blind =
            {
                .lost_events = trace->header.lost_events,
                .unplaced_calls = ledger->unplaced_calls,
                .cold_was_folded = trace->header.flags & CS_FILE_COLD_FOLDED,
                .unknown_release = cs_keep(report, cs_trace_fact(trace, "unknown-release")),
                .keys_ran_out = cs_trace_fact(trace, "overflow"),
                .began_late = cs_trace_fact(trace, CS_LATE_FACT),
                .missed_init = cs_trace_fact_is(trace, CS_LATE_FACT, CS_LATE_AFTER_INIT),
                .may_miss_calls =
                    cs_trace_fact_is(trace, CS_LATE_FACT, CS_LATE_AFTER_WORK) || cs_trace_fact(trace, CS_UNHOOKED_FACT),
            },
        .start_epoch_ns = trace->header.start_epoch_ns,
        .life_ns = ledger->life.end_ns - ledger->life.start_ns,
        .wall_ns = cs_wall_ns(model),
        .steady_ns = model->phase_ns[CS_STEADY],
        .cold_ns = model->cold_ns,
        .work_calls = model->setup.work,
        .folded_calls = ledger->folded_calls + ledger->unplaced_calls,
        .device = model->device,
        .ticks = model->host.ticks,
        .torn_ticks = model->host.torn,
        .sampler = life_of_sampler(model->host.sampled.tree),
        .end = cs_end_of_trace(model->host.sampled.tree, trace),
        .submits = model->survey.any_submits,
        .shares_gpu = model->shares_gpu,
    };
    add_facts(report, row, trace);
    add_up_book(row, diagnosis);
    add_requests(report, &row->requests, diagnosis->model);
    describe_startup(report, &row->startup, model);
    CS_EACH(call, model->unfinished)
        *CS_PUSH(row->unfinished) = (struct cs_unfinished){
            .api = cs_keep(report, call->api),
            .thread = call->thread,
            .start_ns = cs_excess(call->start_ns, trace->header.start_ns),
        };
    return row;
}
