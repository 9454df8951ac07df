/* Counts of calls and bytes are sums over the processes. A configuration is as the process that pays most has it. */
#include "advice/advice.h"
#include "run/late.h"
#include "run/regions.h"
#include "run/rows.h"

static void add_calls(struct cs_merge *merge, const struct cs_model *model)
{
    CS_EACH(api, model->trace->apis) {
        const struct cs_api_total *total = &model->ledger.apis[api - model->trace->apis.items];
        if (!total->calls)
            continue;
        const char *name = cs_keep(merge->report, api->name);
        struct cs_call_row *row = CS_ROW_FOR(&merge->calls, (uintptr_t)name, merge->report->calls);
        row->api = name;
        row->library = row->library ? row->library : cs_keep(merge->report, api->library);
        row->total.calls += total->calls;
        row->total.failed += total->failed;
        row->total.total_ns += total->total_ns;
    }
}

static void add_config(struct cs_merge *merge, struct cs_model *model, const struct cs_config *config,
                       uint64_t identity, size_t context)
{
    struct cs_report *report = merge->report;
    struct cs_config_row *row = CS_ROW_FOR(&merge->configs, identity, report->configs);
    const struct cs_durations *warm = &config->warm;

    row->calls += config->calls;
    row->total_ns += config->total_ns;
    row->device_ns += config->device_ns;
    if (row->processes++ && cs_causes_total(&config->penalty) <= row->penalty_ns)
        return;
    row->identity = identity;
    row->api = cs_keep(report, cs_api_name(model, config->key));
    row->library = cs_keep(report, cs_api_library(model, config->key));
    row->description = cs_keep(report, config->description);
    row->site = cs_site_row_of(report, model, config->key);
    row->context = context;
    row->is_incidental =
        !cs_role_computes(config->key->role) && !config->key->subject && !(config->key->flags & CS_KEY_BUILDS);
    row->first_ns = config->first_ns;
    row->has_warm = warm->count;
    row->warm_ns = cs_durations_quantile(warm, 0.5);
    row->spread_ns = cs_durations_quantile(warm, 0.75) - cs_durations_quantile(warm, 0.25);
    row->penalty_ns = cs_causes_total(&config->penalty);
    row->causes = config->penalty;
}

/* Returns the identity by which each meets its like from other processes, or 0 if it is not worth a row. */
static uint64_t *add_configs(struct cs_merge *merge, struct cs_model *model)
{
    uint64_t *identities = cs_alloc(model->setup.configs.count, sizeof *identities);
    struct cs_map contexts = {0}, twins = {0};

    CS_EACH(config, model->setup.configs) {
        if (!cs_role_computes(config->key->role) && !cs_causes_total(&config->penalty) &&
            !(config->key->flags & CS_KEY_BUILDS))
            continue;
        size_t context = cs_map_intern(&contexts, config->context, cs_map_count(&contexts));
        uint64_t looks =
            cs_mix(cs_mix_text(cs_mix_text(0, cs_api_name(model, config->key)), config->description), context);
        size_t twin = cs_map_add(&twins, looks, 1) - 1;
        identities[config - model->setup.configs.items] = cs_mix(looks, twin) | 1;
        add_config(merge, model, config, cs_mix(looks, twin) | 1, context);
    }
    cs_map_free(&contexts);
    cs_map_free(&twins);
    return identities;
}

static void add_copies(struct cs_merge *merge, struct cs_transfer_table *table, struct cs_transfer_row which,
                       const struct cs_cell *cell, uint64_t latency_ns)
{
    uint64_t hash =
        cs_mix(cs_mix(cs_mix(cs_mix(cs_site_hash(&which.site), (uintptr_t)table), which.direction), which.memory),
               which.size_bits);
    struct cs_transfer_row *row = CS_ROW_FOR(&merge->transfers, hash, table->rows);

    if (!row->calls)
        *row = which;
    row->calls += cell->calls;
    row->bytes += cell->bytes;
    row->ns += cell->own_ns;
    row->latency_ns += latency_ns;
    row->waiting_ns += cell->waiting_ns;
    cs_mean_add(&row->timed, cell->timed.count, cell->timed.ns, cell->timed.bytes);
}

static void add_transfers(struct cs_merge *merge, struct cs_model *model)
{
    struct cs_report *report = merge->report;

    CS_EACH(key, model->trace->keys) {
        const struct cs_cell *cell = cs_cell_of(model, key);
        struct cs_transfer_row total = {.direction = cs_key_direction(key)}, size = total, site;
        if (!cell->calls || !cs_key_ran(key) || total.direction == CS_NO_DIRECTION ||
            total.direction == CS_HOST_TO_HOST)
            continue;
        uint64_t latency_ns = MIN(cell->own_ns, cs_whole((double)cell->calls * model->survey.bus.latency_ns));
        size.memory = cs_key_memory(key);
        site = size;
        size.size_bits = MIN(cs_size_bits(key), 62);
        site.site = cs_site_row_of(report, model, cell->outer ? cell->outer : key);
        add_copies(merge, &report->transfer_totals, total, cell, latency_ns);
        add_copies(merge, &report->transfer_sizes, size, cell, latency_ns);
        add_copies(merge, &report->transfers, site, cell, latency_ns);
    }
}

static void add_notes(struct cs_merge *merge, const struct cs_diagnosis *diagnosis)
{
    struct cs_report *report = merge->report;

    CS_EACH(note, diagnosis->notes) {
        struct cs_site_row site = cs_site_row_of(report, diagnosis->model, note->key);
        struct cs_note_row *row = CS_ROW_FOR(&merge->notes, cs_mix(cs_site_hash(&site), note->topic), report->notes);
        if (!row->text)
            *row = (struct cs_note_row){
                .topic = note->topic,
                .text = cs_keep_own(report, cs_note_text(diagnosis->model, note)),
                .place = cs_place_row_of(report, diagnosis->model, cs_shown_site(&diagnosis->model->sites, note->key),
                                         note->key),
                .stands_in =
                    note->topic == CS_NOTE_UNOBSERVED && cs_trace_fact(diagnosis->model->trace, "left-running"),
            };
    }
}

void cs_merge_add(struct cs_merge *merge, const struct cs_diagnosis *diagnosis, uint64_t warmup_ns)
{
    struct cs_model *model = diagnosis->model;
    struct cs_process_row *process = cs_add_process(merge->report, diagnosis);
    uint64_t start_ns = model->trace->header.start_ns, warm_ns = warmup_ns ? start_ns + warmup_ns : model->warm_mark_ns;
    uint64_t *identities = add_configs(merge, model);

    merge->is_under_warm |= model->is_under_warm;
    process->has_warmup = warm_ns;
    process->warmup_end_ns = cs_excess(warm_ns, start_ns);
    cs_add_host_pictures(merge->report, process, model);
    cs_endings_add(&merge->endings, model);
    add_calls(merge, model);
    add_transfers(merge, model);
    add_notes(merge, diagnosis);
    struct cs_seat seat = cs_book_process(&merge->book, diagnosis);
    process->seat_part = seat.part;
    cs_add_findings(merge, diagnosis, seat, identities);
    cs_add_gpu_use(merge, diagnosis, seat, identities);
    cs_add_cold_events(merge->report, model, warm_ns);
    cs_add_regions(merge->report, &merge->regions, model);
    free(identities);
}

void cs_merge_add_helper(struct cs_merge *merge, const struct cs_diagnosis *diagnosis, bool with_findings)
{
    struct cs_seat seat = cs_book_process(&merge->book, diagnosis);

    if (with_findings && merge->use == CS_MAY_HAVE_WORKED)
        cs_add_findings(merge, diagnosis, seat, NULL);
}

/* A launcher or a helper may take longer than the processes that do the work, but is not what one waits for. */
static bool outranks(const struct cs_process_row *a, uint64_t a_ns, const struct cs_process_row *b, uint64_t b_ns)
{
    return !a->work_calls != !b->work_calls ? a->work_calls : a_ns > b_ns;
}

static void look_over_processes(struct cs_report *report)
{
    const struct cs_process_row *all = report->processes.items;

    report->wall_ns = report->processes_wall_ns = cs_wall_of_processes(report);
    CS_EACH(process, report->processes) {
        const struct cs_process_row *longest = &all[report->longest], *slowest = &all[report->slowest_start];
        if (outranks(process, process->overview.ns, longest, longest->overview.ns))
            report->longest = (size_t)(process - all);
        if (outranks(process, process->startup.ns, slowest, slowest->startup.ns))
            report->slowest_start = (size_t)(process - all);
    }
}

void cs_merge_find_phases(struct cs_merge *merge)
{
    look_over_processes(merge->report);
    cs_find_ready(&merge->book, merge->report);
}

static void drop_outdated_notes(struct cs_report *report)
{
    size_t kept = 0;

    CS_EACH(note, report->notes)
        if (!note->stands_in || report->processes.count == 1)
            report->notes.items[kept++] = *note;
    report->notes.count = kept;
}

void cs_merge_finish(struct cs_merge *merge)
{
    struct cs_report *report = merge->report;
    struct cs_map *const maps[] = {&merge->findings, &merge->finding_configs, &merge->notes,  &merge->calls,
                                   &merge->configs,  &merge->transfers,       &merge->regions};

    report->has_accounts = true;
    cs_endings_finish(&merge->endings, report);
    cs_say_if_nothing_ran(merge);
    cs_finish_findings(merge);
    drop_outdated_notes(report);
    cs_find_slowest(report);
    report->longest = report->slowest.waited_for_ns ? report->slowest.process : report->longest;
    cs_find_sequence(report);
    cs_close_run_book(&merge->book, report);
    cs_finish_regions(report);
    cs_note_late_start(report);
    cs_suggest_warm_start(report);
    cs_choose_actions(report);
    cs_keep_largest_cold_events(report);
    CS_RANK(report->calls, total.total_ns);
    CS_RANK(report->configs, penalty_ns);
    CS_RANK(report->transfers.rows, ns);
    CS_RANK(report->transfer_totals.rows, ns);
    CS_RANK(report->transfer_sizes.rows, size_bits);
    for (size_t i = 0; i < CS_COUNT(maps); i++)
        cs_map_free(maps[i]);
}
