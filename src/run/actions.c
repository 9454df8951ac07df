/* An action is one fix, with all the findings that it cures. No two actions count the same second. */
#include "advice/advice.h"
#include "run/rows.h"

/* An action must win this share of the time in which the run did something. One for a loop need not, since a longer run
 * would pay more; but a server's loops may be its warm-up. */
#define LEAST_SHARE 0.02

#define MOST_REASONS 3

static bool is_gpus(const struct cs_finding_row *finding)
{
    return !finding->activity && finding->kind != CS_HOST_BOUND && finding->kind != CS_COMMUNICATION &&
           finding->topic != CS_TOPIC_HOST && finding->topic != CS_TOPIC_BEFORE_CUDA && finding->topic != CS_TOPIC_END;
}

static bool goes_with(const struct cs_finding_row *finding, const struct cs_finding_row *lead)
{
    bool is_plain = finding->activity == CS_GC || finding->activity == CS_CHILD || finding->activity == CS_COMPUTE;
    bool is_side_effect = (finding->kind == CS_HOST_BOUND && is_plain && finding->saving_ns <= lead->saving_ns) ||
                          (finding->kind == CS_UNEXPLAINED && finding->cost_ns <= lead->saving_ns);

    if (lead->overlaps & 1U << finding->kind && lead->kind < finding->kind)
        return true;
    if (lead->remedy.reach == CS_CURES_THE_GPU && is_gpus(finding))
        return true;
    return lead->remedy.reach && is_side_effect &&
           cs_site_hash(&finding->place.site) == cs_site_hash(&lead->place.site);
}

/* The finding whose remedy cures this one. */
static const struct cs_finding_row *lead_of(const struct cs_report *report, const struct cs_numbers *leads,
                                            const struct cs_finding_row *finding)
{
    CS_EACH(at, leads->all)
        if (&report->findings.items[*at] != finding && goes_with(finding, &report->findings.items[*at]))
            return &report->findings.items[*at];
    return finding;
}

/* lead says whose words the action takes. Findings come largest first, so that is its largest. */
static void add_cure(struct cs_report *report, struct cs_map *index, const char *title,
                     const struct cs_finding_row *lead, struct cs_cure cure)
{
    struct cs_action_row *action = CS_ROW_FOR(index, cs_mix_text(0, title), report->actions);

    if (!action->title)
        *action =
            (struct cs_action_row){.title = title,
                                   .fix = lead->fix,
                                   .cause = lead->title,
                                   .recurs = lead->kind != CS_COLD_START && lead->kind != CS_PTX_JIT,
                                   .only_moves = title == lead->remedy.title && lead->remedy.only_moves,
                                   .is_cpu = title == lead->remedy.title && lead->remedy.reach == CS_CURES_THE_GPU};
    *CS_PUSH(action->cures) = cure;
    action->saving_ns += cure.ns;
}

static uint64_t share_of(const struct cs_finding_row *finding, double multiple)
{
    return MIN(cs_whole(multiple * (double)finding->saving_ns), finding->cost_ns);
}

/* By title: what each remedy would win if it were the only one. */
static struct cs_map weigh_remedies(const struct cs_report *report)
{
    struct cs_map alone_ns = {0};

    CS_EACH(finding, report->findings) {
        cs_map_add(&alone_ns, cs_mix_text(0, CS_REMEDY_KEEP), share_of(finding, finding->remedy.kept));
        if (finding->remedy.title)
            cs_map_add(&alone_ns, cs_mix_text(0, finding->remedy.title), share_of(finding, finding->remedy.wins));
    }
    return alone_ns;
}

/* A warm-up wins nothing. */
static bool outweighs_keeping(const struct cs_map *alone_ns, const struct cs_remedy_row *remedy)
{
    return remedy->title && !remedy->only_moves &&
           cs_map_get(alone_ns, cs_mix_text(0, remedy->title)) > cs_map_get(alone_ns, cs_mix_text(0, CS_REMEDY_KEEP));
}

/* Seconds that both the caches and a finding's own remedy would spare go to the one that wins more in all. */
static void add_own_cures(struct cs_report *report, struct cs_map *index, const struct cs_map *alone_ns,
                          const struct cs_finding_row *finding)
{
    const struct cs_remedy_row *remedy = &finding->remedy;
    double wins = remedy->title ? remedy->wins : 0, kept = remedy->kept;

    if (outweighs_keeping(alone_ns, remedy))
        kept *= MAX(1 - wins, 0);
    else
        wins *= MAX(1 - kept, 0);
    if (remedy->title && share_of(finding, wins))
        add_cure(report, index, remedy->title, finding, (struct cs_cure){finding->id, share_of(finding, wins)});
    if (share_of(finding, kept))
        add_cure(report, index, CS_REMEDY_KEEP, finding, (struct cs_cure){finding->id, share_of(finding, kept)});
}

static const struct cs_finding_row *finding_with(const struct cs_report *report, const char *id)
{
    CS_EACH(finding, report->findings)
        if (finding->id == id)
            return finding;
    return NULL;
}

/* Two caches may have missed for partly the same reason. Returns whether any sentence was new. */
static bool add_new_sentences(char **text, const char *more)
{
    bool has_added = false;

    while (*more) {
        const char *stop = strstr(more, ". ");
        size_t length = stop ? (size_t)(stop + 1 - more) : strlen(more);
        if (!*text || !memmem(*text, strlen(*text), more, length)) {
            cs_append(text, "%s%.*s", *text ? " " : "", (int)length, more);
            has_added = true;
        }
        more += length + (stop != NULL);
    }
    return has_added;
}

/* It is led by the finding of which it spares most, and says why each of the main caches missed. */
static void finish_keeping(struct cs_report *report, struct cs_action_row *action)
{
    char *reasons = NULL;
    unsigned told = 0;

    CS_RANK(action->cures, ns);
    CS_EACH(cure, action->cures) {
        const struct cs_finding_row *finding = told < MOST_REASONS && cure->ns >= action->cures.items->ns / 10
                                                   ? finding_with(report, cure->finding)
                                                   : NULL;
        if (finding && cure == action->cures.items)
            action->cause =
                finding->activity == CS_IMPORT ? "The files or the bytecode of its imports are cold" : finding->title;
        if (finding && finding->remedy.why_missed)
            told += add_new_sentences(&reasons, finding->remedy.why_missed);
    }
    action->fix = cs_keep_own(report, cs_fix_by_keeping(reasons ? reasons : ""));
    free(reasons);
}

static uint64_t worked_ns(const struct cs_report *report)
{
    return cs_excess(report->wall_ns, report->serves ? report->overview.activities_ns[CS_IDLE] : 0);
}

/* A warm-up only moves time. A server gains by that, but hardly a job whose loop starves the GPU for far longer. */
static bool is_worth_telling(const struct cs_report *report, const struct cs_action_row *action)
{
    uint64_t starved_ns = report->processes.count ? report->processes.items[report->longest].starved_ns : 0;

    if (action->only_moves && !report->serves && !cs_is_half_or_more(action->saving_ns, starved_ns))
        return false;
    return (action->recurs && !report->serves) || cs_ratio(action->saving_ns, worked_ns(report)) >= LEAST_SHARE;
}

/* Processes side by side may lose the same seconds, each in its own way. The larger action has them. */
static void fit_into_run(struct cs_report *report)
{
    uint64_t left_ns = report->wall_ns;
    size_t kept = 0;

    CS_EACH(action, report->actions) {
        action->saving_ns = MIN(action->saving_ns, left_ns);
        left_ns -= action->saving_ns;
        if (action->saving_ns >= CS_MS)
            report->actions.items[kept++] = *action;
        else
            free(action->cures.items);
    }
    report->actions.count = kept;
}

void cs_actions_free(struct cs_report *report)
{
    CS_EACH(action, report->actions)
        free(action->cures.items);
    free(report->actions.items);
    report->actions = (__typeof__(report->actions)){0};
}

void cs_choose_actions(struct cs_report *report)
{
    struct cs_numbers leads = {0};
    struct cs_map index = {0};
    size_t kept = 0;

    cs_actions_free(report);
    if (report->ran_nothing)
        return;
    struct cs_map alone_ns = weigh_remedies(report);
    CS_EACH(finding, report->findings)
        if (finding->remedy.title && (finding->remedy.reach || finding->overlaps))
            *CS_PUSH(leads.all) = (uint32_t)(finding - report->findings.items);
    CS_EACH(finding, report->findings)
        if (lead_of(report, &leads, finding) == finding)
            add_own_cures(report, &index, &alone_ns, finding);
    CS_EACH(finding, report->findings) {
        const struct cs_finding_row *lead = lead_of(report, &leads, finding);
        if (lead != finding)
            add_cure(report, &index, lead->remedy.title, lead,
                     (struct cs_cure){finding->id, lead->overlaps & 1U << finding->kind ? 0 : finding->saving_ns});
    }
    CS_EACH(action, report->actions) {
        if (!strcmp(action->title, CS_REMEDY_KEEP))
            finish_keeping(report, action);
        if (is_worth_telling(report, action))
            report->actions.items[kept++] = *action;
        else
            free(action->cures.items);
    }
    report->actions.count = kept;
    CS_RANK(report->actions, saving_ns);
    fit_into_run(report);
    free(leads.all.items);
    cs_map_free(&alone_ns);
    cs_map_free(&index);
}

/* A title as the second half of a sentence. A name, such as "CUDA" or "Python's", keeps its capital. */
static void append_clause(char **text, const char *title)
{
    bool is_word = *title >= 'A' && *title <= 'Z' && title[1 + strspn(title + 1, "abcdefghijklmnopqrstuvwxyz")] == ' ';

    cs_append(text, "%c%s.", is_word ? *title - 'A' + 'a' : *title, title + 1);
}

static bool has_note(const struct cs_report *report, enum cs_note_topic topic)
{
    CS_EACH(note, report->notes)
        if (note->topic == topic)
            return true;
    return false;
}

char *cs_verdict_of(const struct cs_report *report)
{
    const struct cs_finding_row *largest = report->findings.items;
    const struct cs_action_row *first = NULL;
    uint64_t saving_ns = 0;
    char *text = NULL;

    CS_EACH(action, report->actions) {
        if (action->is_cpu && 2 * action->saving_ns >= report->actions.items->saving_ns)
            return cs_format("This job is faster on the CPU, by about %s of its %s.", CS_TIME(action->saving_ns),
                             CS_TIME(report->wall_ns));
        saving_ns += action->only_moves ? 0 : action->saving_ns;
        first = first || action->only_moves ? first : action;
    }
    if (report->findings.count && largest->kind == CS_NO_GPU_WORK)
        return cs_format("%s.", largest->title);
    if (report->serves)
        cs_append(&text, "It is ready after %s, and ", CS_TIME(report->ready_ns));
    else
        cs_append(&text, "%s takes %s, and ", report->region ? "It" : "The run", CS_TIME(report->wall_ns));
    uint64_t gpu_ns = report->overview.shares_ns[CS_SHARE_GPU],
             most_ns = report->actions.count ? report->actions.items->saving_ns : 0;
    if (has_note(report, CS_NOTE_GPU_BOUND) && gpu_ns > 2 * most_ns) {
        cs_append(&text, "the GPU itself sets the loop's pace, with %s of work%s.", CS_TIME(gpu_ns),
                  report->processes.items[report->longest].is_gpu_measured ? "" : "; --gpu-time shows which kernels");
    } else if (first && 2 * first->saving_ns >= most_ns) {
        cs_append(&text, "about %s can be won, most where ", CS_TIME(saving_ns));
        append_clause(&text, first->cause);
    } else if (report->actions.count) {
        cs_append(&text, "first calls pay %s for set-up, most where ", CS_TIME(report->actions.items->saving_ns));
        append_clause(&text, report->actions.items->cause);
    } else if (report->findings.count) {
        cs_append(&text, "no fix is known for its largest cost, where ");
        append_clause(&text, largest->title);
    } else {
        cs_append(&text, "nothing in it was found to cost much.");
    }
    return text;
}
