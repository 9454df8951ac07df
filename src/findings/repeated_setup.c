/* A known plan, handle or module is built again on one thread. */
#include "findings/rule.h"

static void advise(struct cs_findings *findings, const struct cs_config *config, struct cs_finding *finding)
{
    const struct cs_model *model = findings->model;
    const char *limit = cs_trace_fact(model->trace, "env.TORCH_CUDNN_V8_API_LRU_CACHE_LIMIT");
    const char *library = cs_api_library(model, config->key);

    if (model->framework == CS_PYTORCH && config->is_work && !strcmp(library, "cuDNN"))
        cs_append(&finding->fix,
                  "PyTorch's cache of cuDNN plans is dropping plans that are still in use. Raise or unset "
                  "TORCH_CUDNN_V8_API_LRU_CACHE_LIMIT%s%s, or use fewer shapes.",
                  limit ? ", which is " : "", limit ? limit : "");
    else if (model->framework == CS_PYTORCH && !strcmp(library, "cuFFT"))
        cs_append(&finding->fix,
                  "Raise torch.backends.cuda.cufft_plan_cache.max_size. Each plan holds some GPU memory.");
    else
        cs_append(&finding->fix,
                  "Create it once, outside the loop, and keep it. It holds some GPU memory while it lives.");
    cs_append(&finding->fix, " Warming up does not help.");
}

void cs_find_repeated_setup(struct cs_findings *findings)
{
    struct cs_setup_sum sum = cs_sum_recurring(findings, CS_REBUILT);
    struct cs_finding *finding =
        cs_add_setup_finding(findings, CS_REPEATED_SETUP, &sum, cs_least_recurring_ns(findings));

    if (finding) {
        const struct cs_config *config = &findings->model->configs.items[sum.config];
        char *name = cs_short_name(config);
        const char *part = !config->is_work ? "" : (config->key->role == CS_ROLE_LAUNCH ? "module of " : "plan for ");
        finding->title = cs_format("The same %s%s is built again and again", part, name);
        cs_append(&finding->evidence,
                  "%s times, the thread built what it had built and used before: %s each, with the "
                  "destroying.",
                  CS_NUMBER(sum.count), CS_TIME(cs_causes_total(&sum.causes) / sum.count));
        cs_explain_causes(findings, &sum, &finding->evidence);
        advise(findings, config, finding);
        free(name);
    }
    cs_setup_sum_free(&sum);
}
