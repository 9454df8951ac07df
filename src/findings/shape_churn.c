/* New configurations keep arriving, and each pays for a plan or a search. */
#include "findings/rule.h"

static const struct cs_family *family_of(const struct cs_model *model, size_t config)
{
    CS_EACH(family, model->families)
        CS_EACH(member, family->configs)
            if (*member == config)
                return family;
    return NULL;
}

/* One input's size runs through many layers. The first of them has the sizes that the user knows. */
static const struct cs_family *first_layer(struct cs_model *model, const struct cs_family *costliest)
{
    const struct cs_config *config = &model->configs.items[costliest->configs.items[0]];
    size_t operation = strcspn(config->description, " ") + 1;

    CS_EACH(family, model->families) {
        const struct cs_config *other = &model->configs.items[family->configs.items[0]];
        if (family->configs.count == costliest->configs.count &&
            !strncmp(other->description, config->description, operation) &&
            cs_site_of(&model->sites, other->key) == cs_site_of(&model->sites, config->key))
            return family;
    }
    return costliest;
}

/* Arrivals are placed by the work done before them, not by the clock, which they themselves slow. */
static const char *trend(const struct cs_model *model)
{
    size_t early = 0, late = 0;

    CS_EACH(setup, model->setups)
        if (setup->recurrence == CS_NEW_SHAPE && setup->causes.ns[cs_causes_largest(&setup->causes)])
            ++*(setup->warm_work <= model->warm_work / 2 ? &early : &late);
    if (!late && model->warm_work >= 10)
        return "New shapes died out in the first half of the run, so a longer one would pay no more.";
    if (3 * late < early && model->warm_work >= 10)
        return "New shapes are dying out, but some still arrive late in the run.";
    return "New shapes are not dying out, so a longer run would keep paying.";
}

static void advise(struct cs_findings *findings, const struct cs_setup_sum *sum, struct cs_finding *finding)
{
    const char *description = findings->model->configs.items[sum->config].description;

    cs_append(&finding->fix,
              "Pad the inputs to a few fixed sizes, at the price of some memory and work on the padding.");
    if (findings->model->framework != CS_PYTORCH)
        return;
    if (cs_starts_with(description, "attention"))
        cs_append(&finding->fix, " Or take an attention backend that needs no plan: with "
                                 "torch.nn.attention.sdpa_kernel(SDPBackend.FLASH_ATTENTION). Turning cudnn.benchmark "
                                 "off does nothing for attention.");
    else if (sum->causes.ns[CS_CAUSE_AUTOTUNE])
        cs_append(&finding->fix,
                  " Or set torch.backends.cudnn.benchmark = False, which skips the search but may choose "
                  "slower kernels.");
}

void cs_find_shape_churn(struct cs_findings *findings)
{
    struct cs_model *model = findings->model;
    struct cs_setup_sum sum = cs_sum_recurring(findings, CS_NEW_SHAPE);
    struct cs_finding *finding = cs_add_setup_finding(findings, CS_SHAPE_CHURN, &sum, cs_least_recurring_ns(findings));

    if (finding) {
        const struct cs_family *family = first_layer(model, family_of(model, sum.config));
        const struct cs_config *known = &model->configs.items[family->configs.items[0]];
        size_t shapes = family->configs.count - 1;
        char *name = cs_short_name(known);
        finding->title =
            cs_format("Each new shape repeats the %s for %.*s",
                      sum.causes.ns[CS_CAUSE_AUTOTUNE] ? "search" : "planning", (int)strcspn(name, " "), name);
        cs_append(&finding->evidence, "%zu new shapes after the first, %s each", shapes,
                  CS_TIME(cs_causes_total(&sum.causes) / shapes));
        if (known->warm.count)
            cs_append(&finding->evidence, "; a known shape takes %s to queue",
                      CS_TIME(cs_durations_quantile(&known->warm, 0.5)));
        cs_append(&finding->evidence, ". What varies: %s. %s", family->variation, trend(model));
        cs_explain_causes(findings, &sum, &finding->evidence);
        advise(findings, &sum, finding);
        free(name);
    }
    cs_setup_sum_free(&sum);
}
