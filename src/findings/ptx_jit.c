/* The driver compiles PTX, because a module has no machine code for this GPU. */
#include "findings/rule.h"

#define LEAST_NS (20 * CS_MS)

static bool is_a_library(const struct cs_findings *findings, const struct cs_key *key)
{
    return !cs_starts_with(cs_api_library(findings->model, key), "CUDA");
}

static void explain_cache(const char *state, struct cs_finding *finding)
{
    if (!strcmp(state, "off")) {
        cs_append(&finding->evidence, " Its cache is off (CUDA_CACHE_DISABLE=1), so every run pays.");
        cs_append(&finding->fix, " Or unset CUDA_CACHE_DISABLE, and only the first run pays.");
    } else if (!strcmp(state, "unwritable")) {
        cs_append(&finding->evidence, " Its cache is unwritable, so every run pays.");
        cs_append(&finding->fix, " Or set CUDA_CACHE_PATH to a directory that is writable and lasts.");
    } else if (*state) {
        cs_append(&finding->evidence, " %s, so the next run should not pay, unless it is in a fresh container.",
                  strcmp(state, "new") != 0 ? "This code was new to its cache" : "Its cache is new");
        cs_append(&finding->fix, " Or keep the cache between runs: CUDA_CACHE_PATH names its directory.");
    }
}

/* cuDNN compiles a little PTX of its own the first time that it runs on a machine. With a working cache that is a
 * cold start like any other. A library that compiles for seconds is older than the GPU. */
bool cs_is_avoidable_jit(const struct cs_findings *findings, const struct cs_setup *setup)
{
    const char *cache = cs_trace_fact(findings->model->trace, "jit-cache");
    uint64_t jit_ns = setup->causes.ns[CS_CAUSE_PTX_JIT];

    return jit_ns && (!is_a_library(findings, cs_setup_key(findings->model, setup)) || jit_ns >= CS_SECOND ||
                      (cache && (!strcmp(cache, "off") || !strcmp(cache, "unwritable"))));
}

void cs_find_ptx_jit(struct cs_findings *findings)
{
    const struct cs_trace *trace = findings->model->trace;
    const char *architecture = cs_trace_fact(trace, "architecture"), *cache = cs_trace_fact(trace, "jit-cache");
    const char *forced = cs_trace_fact(trace, "env.CUDA_FORCE_PTX_JIT");
    struct cs_setup_list list = {.causes = 1U << CS_CAUSE_PTX_JIT};

    CS_EACH(setup, findings->model->setups)
        if (setup->recurrence == CS_ONCE && cs_is_avoidable_jit(findings, setup))
            *CS_PUSH(list.setups) = setup;
    struct cs_setup_sum sum = cs_sum_setups(findings, &list);
    struct cs_finding *finding = cs_add_setup_finding(findings, CS_PTX_JIT, &sum, LEAST_NS);
    if (finding) {
        finding->title = cs_copy("The driver compiles PTX before it can run a kernel");
        cs_append(&finding->evidence, "The driver's compiler ran for %s, in %zu load%s.", CS_TIME(finding->cost_ns),
                  sum.count, CS_PLURAL(sum.count));
        if (forced && !strcmp(forced, "1"))
            cs_append(&finding->fix, "Unset CUDA_FORCE_PTX_JIT, which makes the driver ignore machine code.");
        else if (is_a_library(findings, sum.key))
            cs_append(&finding->fix, "The PTX is %s's own. A release that is newer than this GPU has less of it.",
                      cs_api_library(findings->model, sum.key));
        else if (sum.from_text)
            cs_append(&finding->fix,
                      "The program hands the driver PTX text. Compile it to a cubin for %s ahead of time.",
                      architecture ? architecture : "this GPU");
        else
            cs_append(&finding->fix, "Build with machine code for this GPU: nvcc -arch=%s%s.",
                      architecture ? architecture : "native",
                      CS_ADVICE(findings, "", [CS_PYTORCH] = ", or add it to TORCH_CUDA_ARCH_LIST for an extension"));
        explain_cache(cache ? cache : "", finding);
    }
    cs_setup_sum_free(&sum);
}
