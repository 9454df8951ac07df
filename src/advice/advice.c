#include "advice/phrases.h"

#define ADVISER(constant, function, name) cs_advise_##function,

#define MOST_FUNCTIONS_NAMED 3

/* From this share of a finding and this much, time of no known cause is worth recording again for. */
#define UNEXPLAINED_SHARE 0.25
#define LEAST_UNEXPLAINED_NS (50 * CS_MS)

static struct cs_inside look_inside(struct cs_model *model, const struct cs_finding *finding)
{
    struct cs_map times_ns = {0};

    CS_EACH(part, finding->claimed.parts) {
        const struct cs_heading *heading = &cs_entry_of(model, part)->heading;
        if (heading->account != CS_ACCOUNT_HOST && model->ledger.in_calls.all.count)
            cs_map_add(&times_ns, cs_calls_identity(heading->key, heading->setup), part->ns);
    }
    struct cs_inside inside = cs_map_count(&times_ns) ? cs_look_inside(model, &times_ns) : (struct cs_inside){0};
    cs_map_free(&times_ns);
    return inside;
}

/* A C++ name is given without its arguments. */
static void tell_inside(struct cs_brief *brief, const struct cs_inside *inside)
{
    const struct cs_finding *finding = brief->finding;
    uint64_t unexplained_ns = finding->setup.causes.ns[CS_CAUSE_OTHER];
    const struct cs_samples *samples = brief->model->host.sampled.samples;
    size_t named = 0;

    CS_EACH(function, inside->all)
        if (named < MOST_FUNCTIONS_NAMED && function->ns >= finding->cost_ns / 10)
            cs_append(&brief->evidence, "%s%s under %.*s, in %.*s",
                      named++ ? "; " : " Samples show the CPU at work for ", CS_TIME(function->ns),
                      (int)strcspn(function->name, "(<"), function->name, (int)strcspn(function->library, "."),
                      function->library);
    if (named)
        cs_append(&brief->evidence, ".");
    else if (!(samples && samples->has_native_frames) && unexplained_ns >= LEAST_UNEXPLAINED_NS &&
             cs_ratio(unexplained_ns, finding->cost_ns) >= UNEXPLAINED_SHARE)
        cs_append(&brief->evidence, " Record with --sample-native to see inside the unexplained part.");
}

/* A loop in a server's start is its warm-up. In someone else's code, there is nothing to reshape. */
static bool is_others_warm_up(const struct cs_brief *brief)
{
    const struct cs_finding *finding = brief->finding;
    uint64_t serving_ns = 0;

    if (finding->kind != CS_LAUNCH_BOUND && finding->kind != CS_TINY_TRANSFERS && finding->kind != CS_SYNC_STALL)
        return false;
    CS_EACH(part, finding->claimed.parts)
        serving_ns += cs_entry_of(brief->model, part)->heading.is_serving ? part->ns : 0;
    return brief->model->serving_ns != UINT64_MAX && cs_ratio(serving_ns, finding->claimed.ns) < CS_NOTABLE_SHARE &&
           brief->site && !cs_is_own_line(brief);
}

struct cs_advice cs_advise(struct cs_model *model, const struct cs_finding *finding, struct cs_whereabouts at,
                           const char *code)
{
    static void (*const advisers[CS_KIND_COUNT])(struct cs_brief *) = {CS_KINDS(ADVISER)};
    struct cs_brief brief = {.model = model, .finding = finding, .site = at.site, .code = code};
    struct cs_inside inside = look_inside(model, finding);

    cs_ask_caches(&brief);
    advisers[finding->kind](&brief);
    if (is_others_warm_up(&brief)) {
        free(brief.remedy.title);
        free(brief.fix);
        brief.remedy = (struct cs_remedy){0};
        brief.fix = cs_copy("This is part of the server's start, and not in your code. Only a setting of the server's "
                            "own can shorten it.");
    }
    tell_inside(&brief, &inside);
    if (finding->is_serving)
        cs_append(&brief.evidence, " The server pays this in a request, after it was ready.");
    if (at.share < 0.95)
        cs_append(&brief.evidence,
                  " Those figures are for all that lies beneath one call; the line shown has %.0f%% of it.",
                  100 * at.share);
    if (at.is_main_threads)
        cs_append(&brief.evidence, " It happens on a framework's own thread; the line is where Python stood by then.");
    return (struct cs_advice){.title = brief.title,
                              .evidence = brief.evidence,
                              .fix = brief.fix,
                              .timing = brief.timing,
                              .remedy = brief.remedy,
                              .inside = inside};
}

void cs_advice_free(struct cs_advice *advice)
{
    free(advice->title);
    free(advice->evidence);
    free(advice->fix);
    free(advice->timing);
    free(advice->remedy.title);
    free(advice->remedy.why_missed);
    free(advice->inside.all.items);
}

char *cs_evidence_off_path(const char *evidence, uint64_t counted_ns)
{
    if (!counted_ns)
        return cs_format("%s The run was waiting for another process meanwhile, so by itself this saves nothing.",
                         evidence);
    return cs_format("%s The run was waiting for this process during only %s of it.", evidence, CS_TIME(counted_ns));
}
