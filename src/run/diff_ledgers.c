/* Two runs' accounts, and how much work each did. */
#include "run/diff.h"

#include "base/words.h"
#include "run/sequence.h"

/* A fix adds or saves a few calls a step. Beyond this ratio, the runs did different work. */
#define MOST_WORK_RATIO 1.25
#define LEAST_WORK_DIFFERENCE 10

struct ledger {
    uint64_t ns[CS_ACCOUNT_COUNT][CS_ACTIVITY_COUNT];
    uint64_t startup_ns;
};

static void add_process(struct ledger *ledger, const struct cs_process_row *process)
{
    ledger->startup_ns += cs_own_startup_ns(process);
    for (unsigned phase = 0; phase < CS_PHASE_COUNT; phase++)
        for (unsigned account = 0; account < CS_ACCOUNT_COUNT; account++)
            ledger->ns[account][CS_NO_ACTIVITY] += process->accounts[phase][account].ns;
    for (unsigned activity = CS_IMPORT; activity < CS_ACTIVITY_COUNT; activity++)
        ledger->ns[CS_ACCOUNT_HOST][activity] += cs_activity_ns(process, activity);
}

static struct ledger ledger_of_book(const struct cs_report *report)
{
    struct ledger ledger = {.startup_ns = report->ready_ns};

    CS_EACH(row, report->book)
        ledger.ns[row->account][row->activity] += row->time.ns;
    return ledger;
}

/* The part of a stage's name that says what runs: "part" of "whole > part (deed)". */
static char *part_of(const char *name)
{
    const char *joint = strstr(name, CS_STAGE_JOINT), *part = joint ? joint + strlen(CS_STAGE_JOINT) : name;
    const char *deed = strstr(part, " (");

    return cs_format("%.*s", (int)(deed ? (size_t)(deed - part) : strlen(part)), part);
}

/* "outer > inner > ": the functions that a stage was cut from. Where a report does not list them, its name has one. */
static char *wholes_of(const struct cs_stage_row *stage, bool are_listed)
{
    const char *joint = strstr(stage->name, CS_STAGE_JOINT);
    char *wholes = are_listed && *stage->within ? cs_format("%s" CS_STAGE_JOINT, stage->within) : cs_copy("");

    if (joint)
        cs_append(&wholes, "%.*s" CS_STAGE_JOINT, (int)(joint - stage->name), stage->name);
    return wholes;
}

static bool is_left_whole(const struct cs_report *report, const char *whole, bool are_listed)
{
    char *wanted = cs_format(CS_STAGE_JOINT "%s" CS_STAGE_JOINT, whole);
    bool is_stage = false, is_cut = false;

    CS_EACH(stage, report->stages) {
        char *part = part_of(stage->name), *wholes = wholes_of(stage, are_listed);
        is_stage |= !strcmp(part, whole);
        is_cut |= cs_starts_with(wholes, wanted + strlen(CS_STAGE_JOINT)) || strstr(wholes, wanted);
        free(part);
        free(wholes);
    }
    free(wanted);
    return is_stage && !is_cut;
}

/* One run may have cut a function that the other left whole. Then the whole is what can be compared. */
static char *name_in_common(const struct cs_stage_row *stage, const struct cs_report *other, bool are_listed)
{
    char *wholes = wholes_of(stage, are_listed), *name = NULL;

    for (char *whole = wholes, *joint; !name && (joint = strstr(whole, CS_STAGE_JOINT));
         whole = joint + strlen(CS_STAGE_JOINT)) {
        *joint = '\0';
        name = is_left_whole(other, whole, are_listed) ? cs_copy(whole) : NULL;
    }
    free(wholes);
    return name ? name : part_of(stage->name);
}

static bool lists_wholes(const struct cs_report *report)
{
    CS_EACH(stage, report->stages)
        if (!stage->within)
            return false;
    return true;
}

/* A short stage that only one run has may lie within a neighbour in the other. */
static bool may_be_cut_differently(const struct cs_diff *diff, const struct cs_comparison *time)
{
    return !(time->before_ns && time->after_ns) &&
           cs_ratio(time->size_ns, MAX(diff->before->ready_ns, diff->after->ready_ns)) < CS_NOTABLE_SHARE;
}

/* Stages of one name are added up, since processes that do the same in turn cannot be told apart. */
static void diff_stages(struct cs_diff *diff)
{
    const struct cs_report *const reports[] = {diff->before, diff->after};
    bool are_listed = lists_wholes(diff->before) && lists_wholes(diff->after);
    struct cs_map index = {0};

    for (size_t side = 0; side < CS_COUNT(reports); side++)
        CS_EACH(stage, reports[side]->stages) {
            char *name = name_in_common(stage, reports[!side], are_listed);
            struct cs_stage_change *change = CS_ROW_FOR(&index, cs_mix_text(0, name), diff->stages);
            free(change->name);
            change->name = name;
            *(side ? &change->time.after_ns : &change->time.before_ns) += MIN(stage->ns, CS_LONGEST_NS);
        }
    CS_EACH(change, diff->stages) {
        change->time = cs_compare(change->time.before_ns, change->time.after_ns, CS_PART_NOISE);
        if (may_be_cut_differently(diff, &change->time))
            change->time.change = CS_SAME;
    }
    CS_RANK(diff->stages, time.size_ns);
    cs_map_free(&index);
}

/* For a report without the run's book. Of working processes that overlap the longest counts, and those in sequence add
 * up. */
static struct ledger ledger_of(const struct cs_report *report)
{
    CS_VECTOR(struct cs_link) links = {0};
    struct ledger ledger = {0};

    CS_EACH(process, report->processes)
        *CS_PUSH(links) = cs_link_of(report, process, process->work_calls ? process->wall_ns : 0);
    cs_choose_sequence(links.items, links.count);
    CS_EACH(link, links)
        if (link->is_chosen)
            add_process(&ledger, &report->processes.items[link->process]);
    free(links.items);
    return ledger;
}

static bool was_sampled(const struct cs_report *report)
{
    CS_EACH(process, report->processes)
        if (process->ticks)
            return true;
    return false;
}

static void join_activities(struct ledger *ledger)
{
    uint64_t *host_ns = ledger->ns[CS_ACCOUNT_HOST];

    for (unsigned activity = CS_IMPORT; activity < CS_ACTIVITY_COUNT; activity++) {
        host_ns[CS_NO_ACTIVITY] += host_ns[activity];
        host_ns[activity] = 0;
    }
}

void cs_diff_ledgers(struct cs_diff *diff)
{
    bool have_books = diff->before->has_book && diff->after->has_book;
    struct ledger (*read)(const struct cs_report *) = have_books ? ledger_of_book : ledger_of;
    struct ledger before = read(diff->before), after = read(diff->after);

    diff->wall = have_books
                     ? cs_compare(diff->before->wall_ns, diff->after->wall_ns, CS_STEADY_NOISE)
                     : cs_compare(diff->before->processes_wall_ns, diff->after->processes_wall_ns, CS_STEADY_NOISE);
    if (have_books)
        diff_stages(diff);
    diff->startup = cs_compare(before.startup_ns, after.startup_ns, CS_STEADY_NOISE);
    if (!diff->before->has_accounts || !diff->after->has_accounts)
        return;
    if (was_sampled(diff->before) != was_sampled(diff->after)) {
        join_activities(&before);
        join_activities(&after);
    }
    for (unsigned account = 0; account < CS_ACCOUNT_RECORDER; account++)
        for (unsigned activity = 0; activity < CS_ACTIVITY_COUNT; activity++)
            if (before.ns[account][activity] || after.ns[account][activity])
                *CS_PUSH(diff->accounts) = (struct cs_account_change){
                    .account = account,
                    .activity = activity,
                    .time = cs_compare(before.ns[account][activity], after.ns[account][activity],
                                       account == CS_ACCOUNT_SETUP ? CS_SETUP_NOISE : CS_PART_NOISE),
                };
    CS_RANK(diff->accounts, time.size_ns);
}

static uint64_t work_of(const struct cs_report *report)
{
    uint64_t calls = 0;

    CS_EACH(process, report->processes)
        calls += process->work_calls;
    return calls;
}

static bool is_more(uint64_t calls, uint64_t others)
{
    return (double)calls > MOST_WORK_RATIO * (double)others;
}

/* Fewer steps run every configuration less often. A fix that drops or fuses some kernels leaves most as they were. */
void cs_diff_work(struct cs_diff *diff)
{
    struct cs_work_change *work = &diff->work;
    size_t shared = 0, changed = 0;

    *work = (struct cs_work_change){.before = work_of(diff->before), .after = work_of(diff->after)};
    CS_EACH(config, diff->configs) {
        uint64_t more = work->before > work->after ? config->calls_before : config->calls_after;
        uint64_t fewer = work->before > work->after ? config->calls_after : config->calls_before;
        shared += fewer && more > 1;
        changed += fewer && is_more(more, fewer);
    }
    uint64_t most = MAX(work->before, work->after), least = MIN(work->before, work->after);
    work->differs =
        is_more(most, least) && most - least >= LEAST_WORK_DIFFERENCE && (!shared || cs_is_over_half(changed, shared));
}
