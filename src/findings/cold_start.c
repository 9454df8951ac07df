/* First use paid for set-up, once. One finding for the driver's start, and one for each line. */
#include "findings/rule.h"

#define LEAST_NS CS_MS
#define LEAST_NOTED_LEAD_NS (500 * CS_MS)
#define DRIVER_CAUSES (1U << CS_CAUSE_DRIVER_INIT | 1U << CS_CAUSE_CONTEXT)

/* What the driver's start loads, and reads from the disk, belongs with it. */
static bool is_drivers(const struct cs_setup *setup)
{
    uint64_t driver_ns = setup->causes.ns[CS_CAUSE_DRIVER_INIT] + setup->causes.ns[CS_CAUSE_CONTEXT];
    uint64_t beside_ns = setup->causes.ns[CS_CAUSE_LIBRARY_LOAD] + setup->causes.ns[CS_CAUSE_DISK];

    return driver_ns && driver_ns + beside_ns == cs_causes_total(&setup->causes);
}

/* A few new shapes, too cheap to call churn, are still first uses. Cheap repeats are neither, and are left out. */
static bool is_cold_start(const struct cs_findings *findings, const struct cs_setup *setup)
{
    return setup->recurrence == CS_ONCE ||
           (!setup->repeats && !cs_saving_of(findings, cs_kind_of_recurrence(setup->recurrence)));
}

static void find_driver_start(struct cs_findings *findings)
{
    struct cs_setup_list whole = {.causes = CS_ALL_CAUSES}, part = {.causes = DRIVER_CAUSES};

    CS_EACH(setup, findings->model->setups)
        if (is_cold_start(findings, setup)) {
            struct cs_setup_list *list = is_drivers(setup) ? &whole : &part;
            *CS_PUSH(list->setups) = setup;
        }
    struct cs_setup_sum sum = cs_sum_setups(findings, &whole), more = cs_sum_setups(findings, &part);
    if (cs_causes_total(&more.causes) > cs_causes_total(&sum.causes))
        sum.key = more.key;
    cs_causes_add(&sum.causes, &more.causes);
    sum.count += more.count;
    CS_EACH(config, more.configs)
        *CS_PUSH(sum.configs) = *config;
    struct cs_finding *finding = cs_add_setup_finding(findings, CS_COLD_START, &sum, LEAST_NS);
    if (finding) {
        const char *loading = cs_trace_fact(findings->model->trace, "env.CUDA_MODULE_LOADING");
        finding->topic = "cuda";
        finding->title = cs_format("The first CUDA call starts the driver%s",
                                   sum.causes.ns[CS_CAUSE_CONTEXT] ? " and a context" : "");
        cs_append(&finding->evidence, "Every process pays this once, whatever its first call is: %s here.",
                  CS_TIME(finding->cost_ns));
        cs_explain_causes(findings, &sum, &finding->evidence);
        cs_append(&finding->fix,
                  "Start CUDA before you time or serve anything, with %s. One long-lived process pays it "
                  "only once.",
                  CS_ADVICE(findings,
                            "cudaFree(0)", [CS_PYTORCH] = "torch.cuda.synchronize()", [CS_JAX] = "jax.devices()",
                            [CS_CUPY] = "cupy.cuda.runtime.free(0)", [CS_NUMBA] = "numba.cuda.current_context()"));
        if (loading && !strcmp(loading, "EAGER"))
            cs_append(&finding->fix,
                      " CUDA_MODULE_LOADING=EAGER makes it load every kernel of every library: unset it.");
    }
    cs_setup_sum_free(&sum);
    cs_setup_sum_free(&more);
}

static void describe(struct cs_findings *findings, const struct cs_setup_sum *sum, struct cs_finding *finding)
{
    const struct cs_config *config = &findings->model->configs.items[sum->config];
    char *name = strcmp(config->description, "set-up") != 0 ? cs_short_name(config)
                                                            : cs_copy(cs_api_name(findings->model, config->key));
    size_t others = sum->configs.count - 1;

    finding->title = others ? cs_format("First use of %s and %zu more pays for set-up", name, others)
                            : cs_format("First use of %s pays for set-up", name);
    cs_append(&finding->evidence, "Set-up on this line takes %s, once", CS_TIME(finding->cost_ns));
    if (config->is_work && config->warm.count)
        cs_append(&finding->evidence, "; a later %s takes %s to queue", name,
                  CS_TIME(cs_durations_quantile(&config->warm, 0.5)));
    cs_append(&finding->evidence, ".");
    cs_explain_causes(findings, sum, &finding->evidence);
    if (sum->lead_ns >= MAX(finding->cost_ns / 2, 10 * CS_MS))
        cs_append(&finding->evidence,
                  " Another %s passed on the host before code made at run time was loaded. It is "
                  "not counted, but much of it may be compiling.",
                  CS_TIME(sum->lead_ns));
    if (sum->behind_work_ns >= MAX(finding->cost_ns / 2, 10 * CS_MS))
        cs_append(&finding->evidence, " Loading a kernel can also wait for work that was queued before it.");
    const struct cs_site *site = cs_site_of(&findings->model->sites, sum->key);
    if (site && !site->file && sum->first->python_key) {
        char *place = cs_place_of(findings, sum->first->python_key);
        cs_append(&finding->evidence, " It happens on a worker thread; Python's latest CUDA call was from %s.", place);
        free(place);
    }
    free(name);
}

static void advise(struct cs_findings *findings, const struct cs_setup_sum *sum, struct cs_finding *finding)
{
    const struct cs_model *model = findings->model;
    const char *cudnn = cs_trace_fact(model->trace, "version.cuDNN");
    bool calls_cudnn = !model->framework && cudnn && model->configs.items[sum->config].is_work &&
                       !strcmp(cs_api_library(model, model->configs.items[sum->config].key), "cuDNN");

    cs_append(&finding->fix,
              "Run this once as a warm-up, with the same shapes and types, before you time or serve it.");
    if (calls_cudnn && cs_starts_with(cudnn, "8."))
        cs_append(&finding->fix, " On cuDNN 8, cudnnOpsInferVersionCheck(), cudnnCnnInferVersionCheck() and their "
                                 "siblings load its libraries ahead of time.");
    else if (calls_cudnn && cs_starts_with(cudnn, "9."))
        cs_append(&finding->fix, " On cuDNN 9 only a real call helps: the cudnn*VersionCheck() functions do not.");
    if (model->framework == CS_PYTORCH && sum->causes.ns[CS_CAUSE_AUTOTUNE] && !cs_saving_of(findings, CS_SHAPE_CHURN))
        cs_append(&finding->fix,
                  " Part of it is the search that torch.backends.cudnn.benchmark asks for, which may "
                  "find faster kernels: with steady shapes, time a step both ways before you turn it off.");
    if (2 * sum->causes.ns[CS_CAUSE_DISK] >= finding->cost_ns)
        cs_append(&finding->fix,
                  " The disk's part goes away on the next run, while the libraries stay in the page cache.");
    cs_append(&finding->timing,
              "A timer around this line reads %s too much the first time, and later only the time to "
              "queue the work. Warm up, then call %s before each reading of the clock.",
              CS_TIME(finding->cost_ns), cs_wait_call(findings));
}

void cs_find_cold_start(struct cs_findings *findings)
{
    struct cs_model *model = findings->model;
    CS_VECTOR(struct cs_setup_list) lines = {0};
    struct cs_map index = {0};

    CS_EACH(setup, model->setups) {
        if (!is_cold_start(findings, setup) || is_drivers(setup) || !cs_causes_total(&setup->causes))
            continue;
        const struct cs_site *site = cs_site_of(&model->sites, cs_setup_key(model, setup));
        /* Offsets inside a framework mean nothing to its user, so each module is one place. */
        uint64_t place = site && site->module ? cs_mix_text(0, site->module) : (uintptr_t)site;
        size_t at = cs_map_intern(&index, place, lines.count);
        struct cs_setup_list *line = at >= lines.count ? CS_PUSH(lines) : &lines.items[at];
        if (!line->setups.count)
            line->causes = CS_ALL_CAUSES & ~DRIVER_CAUSES;
        if (cs_saving_of(findings, CS_PTX_JIT) && cs_is_avoidable_jit(findings, setup))
            line->causes &= ~(1U << CS_CAUSE_PTX_JIT);
        *CS_PUSH(line->setups) = setup;
    }
    CS_EACH(line, lines) {
        struct cs_setup_sum sum = cs_sum_setups(findings, line);
        struct cs_finding *finding = cs_add_setup_finding(findings, CS_COLD_START, &sum, LEAST_NS);
        if (finding) {
            describe(findings, &sum, finding);
            advise(findings, &sum, finding);
        } else if (sum.lead_ns >= LEAST_NOTED_LEAD_NS) {
            cs_add_note(findings, "compiling", sum.key,
                        "%s passed on the host before this line loaded code made at run time. It is not counted as "
                        "set-up, but much of it may be compiling, which a warm-up would move too.",
                        CS_TIME(sum.lead_ns));
        }
        cs_setup_sum_free(&sum);
    }
    find_driver_start(findings);
    cs_map_free(&index);
    free(lines.items);
}
