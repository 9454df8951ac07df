#include "findings/rule.h"

#define MOST_NAMES 3

/* Adds up by some number, and remembers which has the most. */
struct contest {
    struct cs_map sums;
    uint64_t best_ns;
};

static bool takes_lead(struct contest *contest, uint64_t id, uint64_t ns)
{
    uint64_t sum_ns = cs_map_intern(&contest->sums, id, 0) + ns;

    cs_map_put(&contest->sums, id, sum_ns);
    if (sum_ns <= contest->best_ns)
        return false;
    contest->best_ns = sum_ns;
    return true;
}

static void add_loaded(struct cs_setup_sum *sum, struct cs_map *index, const struct cs_setup *setup)
{
    CS_EACH(loaded, setup->loaded) {
        size_t at = cs_map_intern(index, loaded->subject, sum->loaded.count);
        if (at == sum->loaded.count)
            *CS_PUSH(sum->loaded) = *loaded;
        else
            sum->loaded.items[at].ns += loaded->ns;
    }
}

static int compare_loaded(const void *left, const void *right)
{
    const struct cs_loaded *a = left, *b = right;

    return a->ns != b->ns ? CS_COMPARE(b->ns, a->ns) : CS_COMPARE(a->subject, b->subject);
}

struct cs_setup_sum cs_sum_setups(struct cs_findings *findings, struct cs_setup_list *list)
{
    struct cs_model *model = findings->model;
    struct contest configs = {0}, sites = {0}, libraries = {0};
    struct cs_map threads = {0}, loaded = {0};
    struct cs_setup_sum sum = {0};

    CS_EACH(entry, list->setups) {
        const struct cs_setup *setup = *entry;
        const struct cs_key *key = cs_setup_key(model, setup);
        const char *library = cs_api_library(model, model->configs.items[setup->config].key);
        struct cs_causes causes = {0};
        for (unsigned i = 0; i < CS_CAUSE_COUNT; i++)
            causes.ns[i] = list->causes >> i & 1 ? setup->causes.ns[i] : 0;
        uint64_t ns = cs_causes_total(&causes);
        if (!ns)
            continue;
        if (cs_map_get(&configs.sums, setup->config) == CS_NONE)
            *CS_PUSH(sum.configs) = setup->config;
        if (takes_lead(&configs, setup->config, ns))
            sum.config = setup->config;
        if (takes_lead(&sites, (uintptr_t)cs_site_of(&model->sites, key), ns))
            sum.key = key;
        if (takes_lead(&libraries, (uintptr_t)library, causes.ns[CS_CAUSE_OTHER]))
            sum.library = library;
        cs_causes_add(&sum.causes, &causes);
        cs_map_put(&threads, setup->thread, 0);
        if (list->causes >> CS_CAUSE_MODULE_LOAD & 1)
            add_loaded(&sum, &loaded, setup);
        sum.first = sum.count++ ? sum.first : setup;
        sum.last = setup;
        sum.lead_ns += setup->lead_ns;
        sum.behind_work_ns += setup->behind_work ? causes.ns[CS_CAUSE_MODULE_LOAD] : 0;
        sum.from_text |= setup->from_text;
    }
    sum.threads = cs_map_count(&threads);
    CS_SORT(sum.loaded, compare_loaded);
    cs_map_free(&configs.sums);
    cs_map_free(&sites.sums);
    cs_map_free(&libraries.sums);
    cs_map_free(&threads);
    cs_map_free(&loaded);
    free(list->setups.items);
    return sum;
}

struct cs_setup_sum cs_sum_recurring(struct cs_findings *findings, enum cs_recurrence recurrence)
{
    struct cs_setup_list list = {.causes = CS_ALL_CAUSES};
    uint64_t totals_ns[CS_RECURRENCE_COUNT] = {0};

    CS_EACH(setup, findings->model->setups) {
        totals_ns[setup->recurrence] += cs_causes_total(&setup->causes);
        if (setup->recurrence == recurrence)
            *CS_PUSH(list.setups) = setup;
    }
    struct cs_setup_sum sum = cs_sum_setups(findings, &list);
    sum.goes_on_folded = findings->model->folded_builds >= CS_LEAST_CALLS;
    for (unsigned other = CS_ONCE + 1; other < CS_RECURRENCE_COUNT; other++)
        sum.goes_on_folded &= totals_ns[other] <= totals_ns[recurrence];
    return sum;
}

struct cs_finding *cs_add_setup_finding(struct cs_findings *findings, enum cs_kind kind, const struct cs_setup_sum *sum,
                                        uint64_t least_ns)
{
    uint64_t folded_ns = sum->goes_on_folded ? findings->model->folded_setup_ns : 0;
    uint64_t total_ns = cs_causes_total(&sum->causes) + folded_ns;

    if (!sum->count || total_ns < least_ns)
        return NULL;
    struct cs_finding *finding = cs_add_finding(findings, kind, sum->key, total_ns, total_ns);
    finding->causes = sum->causes;
    finding->causes.ns[CS_CAUSE_OTHER] += folded_ns;
    CS_EACH(config, sum->configs)
        *CS_PUSH(finding->configs) = *config;
    CS_EACH(loaded, sum->loaded)
        *CS_PUSH(finding->loaded) = *loaded;
    return finding;
}

void cs_setup_sum_free(struct cs_setup_sum *sum)
{
    free(sum->configs.items);
    free(sum->loaded.items);
}

uint64_t cs_least_recurring_ns(const struct cs_findings *findings)
{
    return MAX(20 * CS_MS, findings->model->steady_ns / 20);
}

/* Those that took a twentieth of the cause's time or more. */
static void name_loaded(const struct cs_model *model, const struct cs_setup_sum *sum, enum cs_cause cause, char **text)
{
    unsigned named = 0;

    CS_EACH(loaded, sum->loaded) {
        const char *name = cs_trace_subject(model->trace, loaded->subject);
        bool is_module = cs_starts_with(name, "module ");
        if (is_module != (cause == CS_CAUSE_MODULE_LOAD) || loaded->ns < sum->causes.ns[cause] / 20 ||
            named == MOST_NAMES)
            continue;
        name += cs_starts_with(name, "module in ") ? strlen("module in ") : (is_module ? strlen("module ") : 0);
        const char *version = strstr(name, ".so.");
        cs_append(text, "%s%.*s", named++ ? ", " : " (", version ? (int)(version - name) : 100, name);
    }
    if (named)
        cs_append(text, ")");
}

void cs_explain_causes(struct cs_findings *findings, const struct cs_setup_sum *sum, char **text)
{
    static const char *const phrases[CS_CAUSE_COUNT] = {
        "starting the driver",
        "creating the context",
        "loading libraries",
        "creating handles",
        "loading kernels",
        "compiling PTX",
        "compiling",
        "choosing and building plans",
        "timing candidates",
        "allocating",
        "waiting for the disk",
        "unexplained",
    };
    struct cs_causes left = sum->causes;
    uint64_t total_ns = cs_causes_total(&left);

    for (unsigned told = 0; told < 5; told++) {
        enum cs_cause cause = cs_causes_largest(&left);
        if (told && left.ns[cause] < MAX(total_ns / 25, 1))
            break;
        cs_append(text, "%s%s %s", told ? ", " : (*text ? " That is " : "That is "), CS_TIME(left.ns[cause]),
                  phrases[cause]);
        if (cause == CS_CAUSE_LIBRARY_LOAD || cause == CS_CAUSE_MODULE_LOAD)
            name_loaded(findings->model, sum, cause, text);
        else if (cause == CS_CAUSE_OTHER && sum->library)
            cs_append(text, " inside %s%s", cs_starts_with(sum->library, "CUDA") ? "the " : "", sum->library);
        left.ns[cause] = 0;
    }
    cs_append(text, ".");
    if (sum->goes_on_folded)
        cs_append(text, " Set-up went on for another %s after the trace was full.",
                  CS_TIME(findings->model->folded_setup_ns));
}

/* Of "void at::native::reduce_kernel<512>(float*)", the part that is "reduce_kernel". */
static char *name_kernel(const char *description)
{
    const char *start = description, *at = description;

    for (; *at && *at != '<' && (*at != '(' || cs_starts_with(at, "(anonymous")); at++)
        if (*at == ':' || (*at == ' ' && !cs_starts_with(description, "kernel at ")))
            start = at + 1;
    int length = (int)(at - start);
    while (length > 40 && (start[40] & 0xc0) == 0x80 && start < at)
        start++, length--;
    return cs_format("%s%.*s%s", cs_starts_with(start, "kernel at ") ? "" : "kernel ", MIN(length, 40), start,
                     length > 40 ? "..." : "");
}

char *cs_short_name(const struct cs_config *config)
{
    const char *description = config->description;
    size_t length = strcspn(description, " ");

    if (config->key->role == CS_ROLE_LAUNCH || config->key->role == CS_ROLE_FUNCTION)
        return name_kernel(description);
    /* The words before the data type or the first size. */
    for (const char *word = description + length; *word == ' '; word = description + length) {
        size_t size = strcspn(word + 1, " ");
        if (strcspn(word + 1, "=0123456789") < size && !cs_starts_with(description, "graph"))
            break;
        length += 1 + size;
    }
    return cs_format("%.*s", (int)length, description);
}
