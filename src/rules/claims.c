#include "rules/claims.h"

#include "base/words.h"
#include "rules/thresholds.h"

#include <assert.h>

/* An entry's time is laid out as idle, then unknown, then busy. This is a stretch of that. */
static struct cs_interval available(const struct cs_diagnosis *diagnosis, const struct cs_query *query, size_t at)
{
    const struct cs_entry *entry = &diagnosis->model->ledger.book.entries.items[at];
    bool may_have_waited = entry->heading.account == CS_ACCOUNT_HOST || entry->heading.account == CS_ACCOUNT_SUBMIT;
    const uint64_t ends_ns[] = {
        [CS_ANY_STATE] = entry->ns,
        [CS_NOT_BUSY] = entry->ns - entry->busy_ns,
        [CS_NOT_AWAITED] = may_have_waited ? cs_idle_ns(entry) : entry->ns - entry->busy_ns,
        [CS_ONLY_IDLE] = cs_idle_ns(entry),
    };

    return (struct cs_interval){query->sees == CS_UNCLAIMED ? diagnosis->claimed_ns[at] : 0, ends_ns[query->gpu]};
}

static void add_part(struct cs_tally *tally, const struct cs_entry *entry, size_t at, struct cs_interval taken,
                     bool by_activity)
{
    uint64_t busy_ns = cs_excess(taken.end_ns, MAX(taken.start_ns, entry->ns - entry->busy_ns));

    *CS_PUSH(tally->parts) =
        (struct cs_part){.entry = at, .start_ns = taken.start_ns, .ns = taken.end_ns - taken.start_ns};
    tally->ns += taken.end_ns - taken.start_ns;
    tally->busy_ns += busy_ns;
    tally->unknown_ns += cs_excess(taken.end_ns, MAX(taken.start_ns, cs_idle_ns(entry))) - busy_ns;
    tally->count += by_activity ? entry->episodes : entry->count;
    tally->bytes += entry->bytes;
    tally->faults += entry->faults;
}

static uint64_t line_of(struct cs_model *model, const struct cs_query *query, const struct cs_entry *entry,
                        uint32_t key)
{
    const struct cs_key *stood = query->by_activity ? entry->stood : NULL;
    const struct cs_site *site = cs_site_of(&model->sites, stood ? stood : &model->trace->keys.items[key]);
    uint64_t line = query->by_module && site && site->module ? cs_mix_text(0, site->module) : (uintptr_t)site;

    line = query->by_serving ? cs_mix(line, entry->heading.is_serving) : line;
    return query->by_activity ? cs_mix(line, entry->activity) : line;
}

/* Waiting for the outside is no cost of the program's, and the rank that is waited for gets the finding. A process that
 * the run is not waiting for may wait as it likes, and one that gives the GPU no work may then do as it likes. */
static bool is_no_cost(const struct cs_model *model, const struct cs_query *query, const struct cs_entry *entry)
{
    bool waits = entry->activity == CS_CHILD || entry->activity == CS_SLEEP;

    if (entry->heading.account == CS_ACCOUNT_RECORDER || (cs_is_helper(model) && entry->heading.standing != CS_ON_PATH))
        return true;
    if (entry->activity == CS_IDLE || entry->activity == CS_PEER)
        return !query->with_waits || entry->heading.standing == CS_OFF_PATH;
    return waits && entry->heading.standing == CS_OFF_PATH;
}

static int compare_lines(const void *left, const void *right)
{
    const struct cs_tally *a = left, *b = right;

    return a->ns != b->ns ? CS_COMPARE(b->ns, a->ns) : CS_COMPARE(a->parts.items->entry, b->parts.items->entry);
}

static void drop_rare_lines(struct cs_lines *lines, uint64_t least_count)
{
    size_t kept = 0;

    CS_EACH(line, lines->all) {
        line->line_ns = line->ns;
        line->lines = 1;
        if (line->count >= least_count)
            lines->all.items[kept++] = *line;
        else
            cs_tally_free(line);
    }
    lines->all.count = kept;
}

struct cs_lines cs_tally_lines(const struct cs_diagnosis *diagnosis, const struct cs_query *query)
{
    struct cs_model *model = diagnosis->model;
    struct cs_map index = {0}, by_key = {0};
    struct cs_lines lines = {0};

    CS_EACH(entry, model->ledger.book.entries) {
        size_t at = (size_t)(entry - model->ledger.book.entries.items);
        struct cs_interval taken = available(diagnosis, query, at);
        if (taken.end_ns <= taken.start_ns || is_no_cost(model, query, entry))
            continue;
        uint64_t wanted_ns = query->measure(model, entry, query->data);
        if (!wanted_ns)
            continue;
        taken.end_ns = taken.start_ns + MIN(taken.end_ns - taken.start_ns, wanted_ns);
        uint32_t key = query->at_wait && entry->heading.after ? entry->heading.after : entry->heading.key;
        struct cs_tally *line = CS_ROW_FOR(&index, line_of(model, query, entry, key), lines.all);
        uint64_t key_ns = cs_map_add(&by_key, key, taken.end_ns - taken.start_ns);
        if (!line->key || key_ns > cs_map_get(&by_key, cs_key_id(model->trace, line->key)))
            line->key = &model->trace->keys.items[key];
        if (query->by_activity) {
            line->stood = line->stood ? line->stood : entry->stood;
            line->activity = entry->activity;
        }
        add_part(line, entry, at, taken, query->by_activity);
    }
    drop_rare_lines(&lines, query->least_count);
    CS_SORT(lines.all, compare_lines);
    cs_map_free(&index);
    cs_map_free(&by_key);
    return lines;
}

void cs_lines_free(struct cs_lines *lines)
{
    CS_EACH(line, lines->all)
        cs_tally_free(line);
    free(lines->all.items);
}

void cs_tally_free(struct cs_tally *tally)
{
    free(tally->parts.items);
    *tally = (struct cs_tally){0};
}

void cs_tally_join(struct cs_tally *sum, struct cs_tally *more)
{
    if (!sum->key) {
        sum->key = more->key;
        sum->stood = more->stood;
        sum->activity = more->activity;
        sum->line_ns = more->line_ns;
        sum->lines = more->lines;
    }
    CS_EACH(part, more->parts)
        *CS_PUSH(sum->parts) = *part;
    sum->ns += more->ns;
    sum->busy_ns += more->busy_ns;
    sum->unknown_ns += more->unknown_ns;
    sum->count += more->count;
    sum->bytes += more->bytes;
    sum->faults += more->faults;
    cs_tally_free(more);
}

struct cs_tally cs_join_activity(struct cs_lines *lines, enum cs_activity activity)
{
    struct cs_tally sum = {0};
    size_t count = 0;

    CS_EACH(line, lines->all)
        if (line->key && line->activity == activity) {
            cs_tally_join(&sum, line);
            count++;
        }
    sum.lines = count;
    return sum;
}

struct cs_tally cs_tally(const struct cs_diagnosis *diagnosis, const struct cs_query *query)
{
    struct cs_lines lines = cs_tally_lines(diagnosis, query);
    struct cs_tally sum = {0};

    CS_EACH(line, lines.all)
        cs_tally_join(&sum, line);
    sum.lines = lines.all.count;
    cs_lines_free(&lines);
    return sum;
}

bool cs_is_large(const struct cs_model *model, uint64_t ns)
{
    return ns >= CS_LARGE_NS && cs_ratio(ns, MAX(model->worked_ns, ns)) >= CS_LARGE_SHARE;
}

/* A run that is all start-up has hardly any loop, so a small saving must also reach a part of that share of the run. */
bool cs_matters(const struct cs_model *model, const struct cs_tally *tally, uint64_t saving_ns, double share)
{
    if (!tally->key || saving_ns < CS_LEAST_SAVING_NS)
        return false;
    if (saving_ns < CS_LARGE_NS && cs_ratio(saving_ns, model->worked_ns) < share * CS_NOTABLE_SHARE)
        return false;
    return cs_ratio(saving_ns, model->loop_ns) >= share ||
           cs_is_large(model, cs_scale(saving_ns, tally->line_ns, tally->ns));
}

static void take(struct cs_diagnosis *diagnosis, struct cs_finding *finding, struct cs_tally *from, struct cs_tally *to)
{
    CS_EACH(part, from->parts) {
        uint64_t *claimed_ns = &diagnosis->claimed_ns[part->entry];
        assert(part->start_ns == *claimed_ns || finding->overlaps);
        *claimed_ns = MAX(*claimed_ns, part->start_ns + part->ns);
    }
    finding->cost_ns += from->ns;
    cs_tally_join(to, from);
}

static struct cs_finding *add_finding(struct cs_diagnosis *diagnosis, enum cs_kind kind, struct cs_tally *tally,
                                      uint64_t saving_ns, uint32_t overlaps)
{
    struct cs_finding *finding = CS_PUSH(diagnosis->findings);

    *finding = (struct cs_finding){
        .kind = kind,
        .activity = tally->activity,
        .key = tally->key,
        .stood = tally->stood,
        .saving_ns = saving_ns,
        .overlaps = overlaps,
    };
    take(diagnosis, finding, tally, &finding->claimed);
    return finding;
}

struct cs_finding *cs_claim(struct cs_diagnosis *diagnosis, enum cs_kind kind, struct cs_tally *tally,
                            uint64_t saving_ns)
{
    return add_finding(diagnosis, kind, tally, saving_ns, 0);
}

bool cs_was_claimed(const struct cs_diagnosis *diagnosis, const struct cs_tally *tally)
{
    CS_EACH(part, tally->parts)
        if (diagnosis->claimed_ns[part->entry] != part->start_ns)
            return true;
    return false;
}

struct cs_finding *cs_claim_alternative(struct cs_diagnosis *diagnosis, enum cs_kind kind, struct cs_tally *tally,
                                        uint64_t saving_ns)
{
    struct cs_finding *last = &diagnosis->findings.items[diagnosis->findings.count - 1];

    last->overlaps = 1U << kind;
    return add_finding(diagnosis, kind, tally, saving_ns, 1U << last->kind);
}

void cs_claim_beside(struct cs_diagnosis *diagnosis, struct cs_finding *finding, struct cs_tally *tally)
{
    take(diagnosis, finding, tally, &finding->beside);
}
