#include "findings/rule.h"

#include <inttypes.h>

#define LEAST_SAVING_NS (10 * CS_MS)

#define ROW(constant, function, name) {name, cs_find_##function},
static const struct {
    const char *name;
    void (*find)(struct cs_findings *findings);
} kinds[CS_KIND_COUNT] = {CS_KINDS(ROW)};

void cs_findings_make(struct cs_findings *findings, struct cs_model *model)
{
    *findings = (struct cs_findings){.model = model};
    cs_bus_measure(&findings->bus, model);
    for (size_t i = 0; i < CS_KIND_COUNT; i++)
        kinds[i].find(findings);
    cs_add_notes(findings);
}

void cs_findings_free(struct cs_findings *findings)
{
    CS_EACH(finding, findings->list) {
        free(finding->title);
        free(finding->evidence);
        free(finding->fix);
        free(finding->timing);
        free(finding->configs.items);
        free(finding->loaded.items);
    }
    CS_EACH(note, findings->notes)
        free(note->text);
    free(findings->list.items);
    free(findings->notes.items);
}

const char *cs_kind_name(enum cs_kind kind)
{
    return kinds[kind].name;
}

enum cs_kind cs_kind_named(const char *name)
{
    unsigned kind = 0;

    while (kind < CS_KIND_COUNT && strcmp(kinds[kind].name, name) != 0)
        kind++;
    return kind;
}

bool cs_kinds_overlap(enum cs_kind a, enum cs_kind b)
{
    static const enum cs_kind pairs[][2] = {
        {CS_LAUNCH_BOUND, CS_TINY_TRANSFERS},   {CS_LAUNCH_BOUND, CS_SYNC_STALL},   {CS_LAUNCH_BOUND, CS_ROUND_TRIP},
        {CS_LAUNCH_BOUND, CS_REPEATED_UPLOAD},  {CS_TINY_TRANSFERS, CS_SYNC_STALL}, {CS_TINY_TRANSFERS, CS_ROUND_TRIP},
        {CS_ROUND_TRIP, CS_PAGEABLE_TRANSFERS}, {CS_ROUND_TRIP, CS_SYNC_STALL},     {CS_LAUNCH_BOUND, CS_SLOW_QUERY},
        {CS_LAUNCH_BOUND, CS_ALLOCATION_CHURN},
    };

    for (size_t i = 0; i < CS_COUNT(pairs); i++)
        if ((pairs[i][0] == a && pairs[i][1] == b) || (pairs[i][0] == b && pairs[i][1] == a))
            return true;
    return false;
}

enum cs_kind cs_kind_of_recurrence(enum cs_recurrence recurrence)
{
    static const enum cs_kind by_recurrence[CS_RECURRENCE_COUNT] = {CS_COLD_START, CS_SHAPE_CHURN, CS_RECOMPILE,
                                                                    CS_REPEATED_SETUP, CS_PER_THREAD_SETUP};

    return by_recurrence[recurrence];
}

struct cs_finding *cs_add_finding(struct cs_findings *findings, enum cs_kind kind, const struct cs_key *key,
                                  uint64_t cost_ns, uint64_t saving_ns)
{
    struct cs_finding *finding = CS_PUSH(findings->list);

    *finding = (struct cs_finding){.kind = kind, .topic = "", .key = key, .cost_ns = cost_ns, .saving_ns = saving_ns};
    return finding;
}

void cs_add_note(struct cs_findings *findings, const char *topic, const struct cs_key *key, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    *CS_PUSH(findings->notes) = (struct cs_note){topic, key, cs_vformat(format, arguments)};
    va_end(arguments);
}

uint64_t cs_saving_of(const struct cs_findings *findings, enum cs_kind kind)
{
    uint64_t saving_ns = 0;

    CS_EACH(finding, findings->list)
        saving_ns += finding->kind == kind ? finding->saving_ns : 0;
    return saving_ns;
}

bool cs_matters(const struct cs_findings *findings, uint64_t saving_ns, double share)
{
    return saving_ns >= LEAST_SAVING_NS && cs_ratio(saving_ns, findings->model->steady_ns) >= share;
}

const char *cs_advice(const struct cs_findings *findings, const char *const texts[CS_FRAMEWORK_COUNT])
{
    const char *text = texts[findings->model->framework];

    return text ? text : texts[CS_NO_FRAMEWORK];
}

const char *cs_wait_call(const struct cs_findings *findings)
{
    return CS_ADVICE(
        findings,
        "cudaDeviceSynchronize()", [CS_PYTORCH] = "torch.cuda.synchronize()", [CS_JAX] = ".block_until_ready()",
        [CS_CUPY] = "cupy.cuda.Device().synchronize()", [CS_NUMBA] = "numba.cuda.synchronize()");
}

char *cs_place_of(struct cs_findings *findings, const struct cs_key *key)
{
    const struct cs_site *site = cs_site_of(&findings->model->sites, key);

    if (!site)
        return cs_copy("an unknown line");
    return site->file ? cs_format("%s:%u", cs_basename(site->file), site->line)
                      : cs_format("%s+%#" PRIx64, cs_basename(site->module), site->offset);
}
