/* The registry of rules. */
#include "rules/rule.h"

#include <assert.h>

#define RULE(constant, function, name) [CS_##constant] = cs_find_##function,

void cs_diagnose(struct cs_diagnosis *diagnosis, struct cs_model *model)
{
    static void (*const rules[CS_KIND_COUNT])(struct cs_diagnosis *) = {CS_RULES(RULE, CS_NO_RULE)};

    *diagnosis = (struct cs_diagnosis){
        .model = model,
        .claimed_ns = cs_alloc(model->ledger.book.entries.count, sizeof *diagnosis->claimed_ns),
    };
    for (size_t i = 0; i < CS_KIND_COUNT; i++)
        if (rules[i] && !(model->shares_gpu && cs_rests_on_gpu_waits(i)))
            rules[i](diagnosis);
    cs_find_notes(diagnosis);
    CS_EACH(finding, diagnosis->findings)
        assert(finding->saving_ns <= finding->cost_ns && finding->cost_ns <= model->booked_ns);
}

void cs_diagnosis_free(struct cs_diagnosis *diagnosis)
{
    CS_EACH(finding, diagnosis->findings) {
        free(finding->claimed.parts.items);
        free(finding->beside.parts.items);
        free(finding->setup.configs.items);
        free(finding->setup.loaded.items);
    }
    free(diagnosis->findings.items);
    free(diagnosis->notes.items);
    free(diagnosis->claimed_ns);
}
