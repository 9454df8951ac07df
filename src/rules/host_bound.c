/* Again and again, the GPU idles while the host does something else. */
#include "rules/rule.h"

static uint64_t pausing(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    bool is_pause = cs_in_loop(entry, CS_ACCOUNT_HOST) && cs_mean_piece_ns(entry) >= CS_LAUNCH_INTERVAL_NS;

    (void)model, (void)unused;
    return is_pause ? CS_ALL_OF_IT : 0;
}

/* A host that never waits for the GPU is what the loop waits for, though the GPU may work beside it for a while. */
static uint64_t lost_ns(const struct cs_model *model, const struct cs_tally *tally)
{
    return model->host.sets_pace && tally->stood ? cs_unhidden_ns(tally) : cs_starved_ns(tally);
}

static bool stands_alone(const struct cs_model *model, const struct cs_tally *line)
{
    return cs_matters(model, line, lost_ns(model, line), CS_LARGE_SHARE) || cs_is_large(model, lost_ns(model, line));
}

static struct cs_finding *finding_of(const struct cs_diagnosis *diagnosis, enum cs_activity activity)
{
    CS_EACH(finding, diagnosis->findings)
        if (finding->kind == CS_HOST_BOUND && finding->activity == activity)
            return finding;
    return NULL;
}

/* One fix serves a loader's or a checkpoint's lesser lines too, so they go beside its largest. Plain code has none. */
static void claim_rest(struct cs_diagnosis *diagnosis, struct cs_tally *rest, bool is_first)
{
    struct cs_finding *largest = rest->activity == CS_COMPUTE ? NULL : finding_of(diagnosis, rest->activity);

    if (largest) {
        largest->saving_ns += lost_ns(diagnosis->model, rest);
        cs_claim_beside(diagnosis, largest, rest);
    } else if (stands_alone(diagnosis->model, rest) || is_first) {
        cs_claim(diagnosis, CS_HOST_BOUND, rest, lost_ns(diagnosis->model, rest));
    }
}

static void claim_lines(struct cs_diagnosis *diagnosis, struct cs_lines *lines)
{
    CS_VECTOR(struct cs_tally) rests = {0};
    size_t earlier = diagnosis->findings.count;

    CS_EACH(line, lines->all)
        if (cs_is_seen(line->activity) && stands_alone(diagnosis->model, line))
            cs_claim(diagnosis, CS_HOST_BOUND, line, lost_ns(diagnosis->model, line));
    for (unsigned activity = CS_IMPORT; activity < CS_ACTIVITY_COUNT; activity++)
        *CS_PUSH(rests) = cs_join_activity(lines, activity);
    CS_RANK(rests, ns);
    CS_EACH(rest, rests) {
        if (rest->key && lost_ns(diagnosis->model, rest))
            claim_rest(diagnosis, rest, diagnosis->findings.count == earlier);
        cs_tally_free(rest);
    }
    free(rests.items);
}

void cs_find_host_bound(struct cs_diagnosis *diagnosis)
{
    const struct cs_query query = {
        .measure = pausing, .least_count = cs_is_helper(diagnosis->model) ? 0 : CS_LEAST_PAUSES, .by_activity = true};
    struct cs_tally pauses = cs_tally(diagnosis, &query);

    if (cs_matters(diagnosis->model, &pauses, lost_ns(diagnosis->model, &pauses), CS_BOUND_SHARE)) {
        struct cs_lines lines = cs_tally_lines(diagnosis, &query);
        claim_lines(diagnosis, &lines);
        cs_lines_free(&lines);
    }
    cs_tally_free(&pauses);
}
