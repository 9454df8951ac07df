/* A known plan or handle is built again on each new thread. */
#include "findings/rule.h"

void cs_find_per_thread_setup(struct cs_findings *findings)
{
    struct cs_setup_sum sum = cs_sum_recurring(findings, CS_REBUILT_PER_THREAD);
    struct cs_finding *finding =
        cs_add_setup_finding(findings, CS_PER_THREAD_SETUP, &sum, cs_least_recurring_ns(findings));

    if (finding) {
        const struct cs_config *config = &findings->model->configs.items[sum.config];
        char *name = cs_short_name(config);
        finding->title = cs_format("Each new thread builds the %s%s again", config->is_work ? "plan for " : "", name);
        cs_append(&finding->evidence, "%s short-lived threads each built what another had built before, %s a thread.",
                  CS_NUMBER(sum.threads), CS_TIME(cs_causes_total(&sum.causes) / sum.threads));
        cs_explain_causes(findings, &sum, &finding->evidence);
        finding->fix = cs_copy(CS_ADVICE(
            findings, "Do the GPU's work on a few long-lived threads, each keeping its handles and plans.",
            [CS_PYTORCH] =
                "PyTorch keeps cuDNN's plans for each thread. Do the GPU's work on long-lived threads, such as "
                "those of one concurrent.futures.ThreadPoolExecutor, and warm each up."));
        free(name);
    }
    cs_setup_sum_free(&sum);
}
