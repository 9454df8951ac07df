/* Code keeps being compiled, or graphs instantiated. */
#include "findings/rule.h"

void cs_find_recompile(struct cs_findings *findings)
{
    struct cs_setup_sum sum = cs_sum_recurring(findings, CS_RECOMPILED);
    struct cs_finding *finding = cs_add_setup_finding(findings, CS_RECOMPILE, &sum, cs_least_recurring_ns(findings));

    if (finding && sum.key->role == CS_ROLE_GRAPH_BUILD) {
        finding->title = cs_copy("A CUDA graph is captured and instantiated again and again");
        cs_append(&finding->evidence, "%zu graphs after the first, %s each.", sum.count,
                  CS_TIME(cs_causes_total(&sum.causes) / sum.count));
        finding->fix =
            cs_copy("Build the graph once and replay it, copying each new input into the buffers that it captured.");
    } else if (finding) {
        char *name = cs_short_name(&findings->model->configs.items[sum.config]);
        finding->title = cs_copy("Code is compiled again and again");
        cs_append(
            &finding->evidence,
            "%zu compilations after the first, %s each, such as of %s. This counts the host's time up to each load "
            "of newly made code, so any other work of yours between the calls is in it too.",
            sum.count, CS_TIME(cs_causes_total(&sum.causes) / sum.count), name);
        finding->fix = cs_copy(CS_ADVICE(
            findings, "Compile once and keep the result. Pass what varies as an argument, not in the source.",
            [CS_PYTORCH] = "Pad the inputs to a few fixed shapes, or use torch.compile(dynamic=True). "
                           "TORCH_LOGS=recompiles says what changed each time.",
            [CS_JAX] =
                "Pad the inputs to a few fixed shapes, and call jax.jit once, outside the loop. Padding costs some "
                "memory and work. JAX_LOG_COMPILES=1 names each compilation."));
        free(name);
    }
    cs_setup_sum_free(&sum);
}
