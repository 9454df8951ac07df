/* Divides the entries of set-up by cause, and tells the spans what was booked for them. */
#include "base/words.h"
#include "ledger/keeper.h"

bool cs_costs_setup(const struct cs_groups *groups, const struct cs_entry *entry)
{
    const struct cs_heading *heading = &entry->heading;

    if (heading->account == CS_ACCOUNT_HOST)
        return groups->all.items[heading->setup].recurrence == CS_RECOMPILED;
    return heading->setup || heading->account == CS_ACCOUNT_SETUP;
}

enum cs_recurrence cs_recurrence_of(const struct cs_groups *groups, const struct cs_entry *entry)
{
    if (entry->activity == CS_COMPILE && entry->repeats)
        return CS_RECOMPILED;
    return cs_costs_setup(groups, entry) ? groups->all.items[entry->heading.setup].recurrence : CS_ONCE;
}

static void take_back_labels(struct cs_groups *groups, struct cs_setup *setup)
{
    struct cs_span **by_id = cs_index_spans(setup);
    uint64_t *booked_ns = cs_alloc(setup->spans.count, sizeof *booked_ns);

    CS_EACH(label, setup->labels.stretches)
        if (label->account == CS_ACCOUNT_SETUP) {
            booked_ns[label->span] += label->booked_ns;
            by_id[label->span]->shared_ns += cs_excess(label->when.end_ns - label->when.start_ns, label->booked_ns);
        }
    CS_EACH(span, setup->spans) {
        uint64_t total_ns = cs_causes_total(&span->causes);
        for (unsigned i = 0; i < CS_CAUSE_COUNT; i++)
            groups->all.items[span->group].booked.ns[i] += cs_scale(span->causes.ns[i], booked_ns[span->id], total_ns);
    }
    CS_EACH(label, setup->labels.stretches) {
        struct cs_causes *causes = &by_id[label->span]->causes;
        if (label->account == CS_ACCOUNT_TEARDOWN)
            causes->ns[cs_causes_largest(causes)] += label->when.end_ns - label->when.start_ns;
    }
    free(booked_ns);
    free(by_id);
}

/* Each entry begins under the first cause, which keeps what the others leave. */
static void divide_entry(struct cs_open_book *book, size_t at, struct cs_causes causes)
{
    struct cs_heading heading = book->entries.items[at].heading;

    causes.ns[CS_CAUSE_OTHER] += !cs_causes_total(&causes);
    uint64_t rest_ns = cs_causes_total(&causes);
    for (unsigned cause = 1; cause < CS_CAUSE_COUNT; rest_ns -= causes.ns[cause++]) {
        heading.cause = cause;
        if (causes.ns[cause])
            cs_book_move(book, at, heading, cs_scale(book->entries.items[at].ns, causes.ns[cause], rest_ns));
    }
}

static void sum_up_spans(struct cs_groups *groups, const struct cs_setup *setup, const struct cs_ledger *ledger)
{
    struct cs_map index = {0};

    CS_EACH(span, setup->spans) {
        struct cs_group *group = &groups->all.items[span->group];
        if (!cs_is_booked(ledger, span->when.start_ns))
            continue;
        group->python_key = group->count ? group->python_key : span->python_key;
        group->count += span->count;
        group->from_text |= span->from_text;
        group->behind_work |= span->behind_work;
        CS_EACH(loaded, span->loaded) {
            size_t at = cs_map_intern(&index, cs_mix(span->group, loaded->subject), group->loaded.count);
            if (at == group->loaded.count)
                *CS_PUSH(group->loaded) = *loaded;
            else
                group->loaded.items[at].ns += loaded->ns;
        }
    }
    cs_map_free(&index);
}

void cs_keep_compiling_seen(const struct cs_keeper *keeper, const struct cs_scanned *scanned)
{
    const struct cs_groups *groups = scanned->groups;
    const struct cs_setup *setup = scanned->setup;
    struct cs_span **by_id = cs_index_spans(setup);
    struct {
        uint64_t labelled_ns;
        uint64_t kept_ns;
    } *sums = cs_alloc(groups->all.count, sizeof *sums);

    CS_EACH(entry, keeper->book.entries)
        sums[entry->heading.setup].kept_ns += entry->heading.account == CS_ACCOUNT_HOST ? entry->ns : 0;
    CS_EACH(label, setup->labels.stretches)
        sums[label->setup].labelled_ns += label->account == CS_ACCOUNT_HOST ? label->booked_ns : 0;
    CS_EACH(label, setup->labels.stretches) {
        struct cs_span *span = by_id[label->span];
        if (label->account == CS_ACCOUNT_HOST && span->recurrence == CS_RECOMPILED)
            span->causes.ns[CS_CAUSE_COMPILE] +=
                cs_scale(label->booked_ns, sums[label->setup].kept_ns, sums[label->setup].labelled_ns);
    }
    free(sums);
    free(by_id);
}

void cs_divide_by_cause(struct cs_keeper *keeper, const struct cs_scanned *scanned)
{
    struct cs_open_book *book = &keeper->book;
    struct cs_groups *groups = scanned->groups;

    take_back_labels(groups, scanned->setup);
    sum_up_spans(groups, scanned->setup, keeper->ledger);
    for (size_t i = 0, count = book->entries.count; i < count; i++) {
        struct cs_entry *entry = &book->entries.items[i];
        struct cs_causes causes = groups->all.items[entry->heading.setup].booked;
        if (!cs_costs_setup(groups, entry))
            continue;
        /* Host time stays in its entry, where the samples will look for it. */
        if (entry->heading.account == CS_ACCOUNT_HOST) {
            entry->heading.cause = CS_CAUSE_COMPILE;
            continue;
        }
        if (entry->heading.account != CS_ACCOUNT_SETUP) {
            enum cs_cause cause = cs_causes_largest(&causes);
            causes = (struct cs_causes){0};
            causes.ns[cause] = 1;
        }
        divide_entry(book, i, causes);
    }
    CS_EACH(entry, book->entries)
        if (entry->heading.setup)
            entry->repeats =
                cs_costs_setup(groups, entry) && groups->all.items[entry->heading.setup].recurrence != CS_ONCE;
}
