#include "base/words.h"
#include "ledger/keeper.h"

#include <assert.h>

/* Only now is it known which slow launches stood behind a busy GPU. Those had found its queue full. */
static void move_blocked_launches(struct cs_open_book *book, const struct cs_trace *trace)
{
    for (size_t i = 0, count = book->entries.count; i < count; i++) {
        struct cs_entry *entry = &book->entries.items[i];
        struct cs_heading heading = entry->heading;
        uint64_t ns = cs_excess(entry->busy_ns, cs_whole((double)entry->count * CS_CHEAP_CALL_NS));
        if (heading.account != CS_ACCOUNT_SUBMIT || trace->keys.items[heading.key].role == CS_ROLE_WORK || !ns)
            continue;
        entry->ns -= ns;
        entry->busy_ns -= ns;
        heading.account = CS_ACCOUNT_WAIT;
        size_t at = cs_book_find(book, heading);
        book->entries.items[at].ns += ns;
        book->entries.items[at].busy_ns += ns;
    }
}

static void add_total(uint32_t api, const struct cs_total *total, void *data)
{
    struct cs_keeper *keeper = data;
    struct cs_ledger *ledger = keeper->ledger;

    if (cs_trace_api(keeper->trace, api)->traits & CS_API_RECORDER)
        return;
    ledger->apis[api].calls += total->calls;
    ledger->apis[api].failed += total->failed;
    ledger->apis[api].total_ns += total->total_ns;
    ledger->unplaced_calls += total->calls;
}

static void add_up_apis(struct cs_keeper *keeper)
{
    struct cs_ledger *ledger = keeper->ledger;

    CS_EACH(key, keeper->trace->keys) {
        const struct cs_cell *cell = &ledger->cells[cs_key_id(keeper->trace, key)];
        struct cs_api_total *api = &ledger->apis[key->api];
        uint64_t calls = key->role == CS_ROLE_OVERHEAD ? 0 : cell->calls - cell->nested_calls;
        api->calls += calls;
        api->failed += key->role == CS_ROLE_POLL || !key->status ? 0 : calls;
        api->total_ns += calls ? cell->total_ns : 0;
    }
    cs_each_total(keeper->trace, add_total, keeper);
}

static void check_balance(const struct cs_ledger *ledger)
{
    uint64_t total_ns = 0;

    CS_EACH(entry, ledger->book.entries) {
        assert(entry->busy_ns + entry->unknown_ns <= entry->ns && entry->stalled_ns <= entry->ns);
        assert(!entry->activity == (entry->heading.account != CS_ACCOUNT_HOST));
        total_ns += entry->ns;
    }
    struct cs_interval booked = {MAX(ledger->life.start_ns, ledger->within.start_ns),
                                 MIN(ledger->life.end_ns, ledger->within.end_ns)};
    assert(total_ns ==
           (ledger->parts ? cs_overlap_ns(ledger->parts, booked) : cs_excess(booked.end_ns, booked.start_ns)));
}

/* The second reading. */
static void book_calls(struct cs_keeper *keeper, const struct cs_host *host, const struct cs_scope *scope)
{
    struct cs_ledger *ledger = keeper->ledger;
    const struct cs_survey *survey = keeper->survey;
    uint64_t phase_ends_ns[CS_PHASE_COUNT] = {keeper->trace->header.origin_ns, keeper->labels->startup_end_ns,
                                              MAX(survey->last_work_ns, survey->last_allocation_ns), UINT64_MAX};

    if (scope->has_run_phases)
        memcpy(phase_ends_ns, scope->run_phase_ends_ns, sizeof scope->run_phase_ends_ns);
    cs_queues_start(&keeper->queues, keeper->trace);
    cs_gpu_start(&keeper->gpu, keeper->trace, &keeper->book);
    cs_sweep_start(&keeper->sweep, &keeper->gpu, ledger->life.start_ns, phase_ends_ns, scope);
    cs_sweep_watch(&keeper->sweep, &host->instants, &keeper->sightings,
                   host->ticks && host->sampled.samples->has_native_frames ? &ledger->in_calls : NULL);
    keeper->estimate = keeper->trace->folded.count ? cs_estimate_new(keeper) : NULL;
    cs_book_steps(keeper);
    ledger->is_gpu_measured = keeper->gpu.is_measured;
    ledger->recorder_ns = keeper->sweep.recorder_ns;
    cs_gpu_finish(&keeper->gpu);
    move_blocked_launches(&keeper->book, keeper->trace);
    add_up_apis(keeper);
    cs_estimate_free(keeper->estimate);
    cs_sweep_free(&keeper->sweep);
    cs_queues_free(&keeper->queues);
}

void cs_ledger_make(struct cs_ledger *ledger, const struct cs_scanned *scanned, const struct cs_scope *scope)
{
    struct cs_keeper *keeper = cs_alloc(1, sizeof *keeper);
    struct cs_trace *trace = scanned->trace;

    *ledger = (struct cs_ledger){
        .life = cs_life_of(trace, scanned->survey),
        .within = scope->within,
        .parts = scope->parts,
        .cells = cs_alloc(trace->keys.count, sizeof *ledger->cells),
        .apis = cs_alloc(trace->apis.count, sizeof *ledger->apis),
        .is_estimated = trace->header.flags & CS_FILE_FOLDED,
    };
    keeper->ledger = ledger;
    keeper->trace = trace;
    keeper->survey = scanned->survey;
    keeper->labels = &scanned->setup->labels;
    cs_book_start(&keeper->book, trace);
    book_calls(keeper, scanned->host, scope);
    cs_divide_by_cause(keeper, scanned);
    cs_mark_loops(keeper, scanned->setup);
    cs_unmark_growth(keeper);
    cs_divide_by_activity(keeper, scanned);
    cs_book_saving(keeper, scanned);
    cs_label_copies(keeper, scanned);
    cs_keep_compiling_seen(keeper, scanned);
    CS_EACH(span, scanned->setup->spans)
        if (!cs_is_booked(ledger, span->when.start_ns))
            span->causes = (struct cs_causes){0};
    ledger->book.entries.items = keeper->book.entries.items;
    ledger->book.entries.count = keeper->book.entries.count;
    check_balance(ledger);
    cs_book_close(&keeper->book);
    free(keeper->sightings.all.items);
    free(keeper);
}

void cs_ledger_free(struct cs_ledger *ledger)
{
    free((void *)ledger->book.entries.items);
    free(ledger->in_calls.all.items);
    free(ledger->cells);
    free(ledger->apis);
}
