/* cold-start. */
#include "advice/phrases.h"

/* A lesser part of a finding is mentioned from half of its cost, and from this much. */
#define LEAST_MENTIONED_NS (10 * CS_MS)

/* A server's start is its warm-up already. */
static void prescribe_warm_up(struct cs_brief *brief)
{
    if (brief->finding->is_serving || brief->model->serving_ns == UINT64_MAX) {
        cs_prescribe(brief, "%s before you time or serve anything",
                     brief->finding->topic == CS_TOPIC_CUDA ? "Start CUDA" : "Warm up");
        brief->remedy.only_moves = true;
    }
}

static void tell_driver_start(struct cs_brief *brief)
{
    const struct cs_finding *finding = brief->finding;

    brief->title = cs_format("The first CUDA call starts the driver%s",
                             finding->setup.causes.ns[CS_CAUSE_CONTEXT] ? " and a context" : "");
    brief->evidence =
        cs_format("Every process pays this once, whatever its first call is: %s here.", CS_TIME(finding->cost_ns));
    cs_explain_causes(brief);
    brief->fix =
        cs_format("Start CUDA before you time or serve anything, with %s. One long-lived process pays it only once.",
                  cs_phrase(brief, CS_SAY_START));
    if (cs_trace_fact_is(brief->model->trace, "env.CUDA_MODULE_LOADING", "EAGER"))
        cs_append(&brief->fix,
                  " CUDA_MODULE_LOADING=EAGER makes it load every kernel of every library: set it to LAZY.");
}

static void tell_connecting(struct cs_brief *brief)
{
    brief->title = cs_copy("NCCL starts, and connects the ranks");
    brief->evidence = cs_format("Creating communicators and the first collective of each kind take %s. That includes "
                                "waiting for the last rank to get there.",
                                CS_TIME(brief->finding->cost_ns));
    cs_mention_other_lines(brief);
    brief->fix = cs_copy("Create each communicator once, and run each kind of collective on it once before you time or "
                         "serve anything. NCCL_DEBUG=INFO shows its steps.");
}

/* What comes after "The first". */
static char *name_use(const struct cs_model *model, const struct cs_config *config)
{
    static const struct {
        const char *operation;
        const char *name;
    } uses[] = {
        {"gemm", "matrix product"},
        {"matmul", "matrix product"},
        {"conv", "convolution"},
        {"attention", "attention call"},
        {"fft", "FFT"},
        {"rnn", "RNN"},
        {"batchnorm", "batch normalisation"},
        {"pool", "pooling"},
    };

    if (config->key->role == CS_ROLE_HANDLE)
        return cs_copy(config->description);
    if (config->key->role == CS_ROLE_LAUNCH && config->key->subject) {
        char *kernel = cs_short_name(config), *name = cs_format("launch of %s", kernel);
        free(kernel);
        return name;
    }
    for (size_t i = 0; i < CS_COUNT(uses) && config->key->subject; i++)
        if (cs_is_one_of(config->description, strcspn(config->description, " "), uses[i].operation))
            return cs_copy(uses[i].name);
    return cs_format("call of %s", cs_api_name(model, config->key));
}

/* The disk's part changes from run to run, and would change the title with it. */
static char *name_deed(const struct cs_model *model, const struct cs_setup_sum *sum)
{
    const struct cs_key *key = cs_config_at(model, sum->config)->key;
    const char *library = cs_api_has(model->trace, key, CS_API_LIBRARY) ? cs_api_library(model, key) : NULL;
    struct cs_causes causes = sum->causes;

    causes.ns[CS_CAUSE_DISK] = 0;
    switch (cs_causes_largest(&causes)) {
    case CS_CAUSE_LIBRARY_LOAD:
        return library ? cs_format("loads %s's libraries", library) : cs_copy("loads libraries");
    case CS_CAUSE_MODULE_LOAD:
        return library ? cs_format("loads %s's kernels", library) : cs_copy("loads code onto the GPU");
    case CS_CAUSE_PTX_JIT:
    case CS_CAUSE_COMPILE:
        return cs_copy(key->role == CS_ROLE_GRAPH_LAUNCH ? "waits for its graph to be built" : "compiles code");
    case CS_CAUSE_PLAN:
        return cs_copy("builds a plan");
    case CS_CAUSE_AUTOTUNE:
        return cs_copy("searches for its fastest kernel");
    case CS_CAUSE_ALLOCATION:
        return cs_copy("allocates memory");
    default:
        return cs_format("sets up %s", library ? library : "the driver");
    }
}

/* As a call into a library often does. */
static bool line_waits(const struct cs_brief *brief)
{
    const struct cs_site *site = cs_site_of(&brief->model->sites, brief->finding->key);

    CS_EACH(key, brief->model->trace->keys)
        if (site && (key->role == CS_ROLE_WAIT || cs_key_direction(key) == CS_DEVICE_TO_HOST) &&
            cs_site_of(&brief->model->sites, key) == site)
            return true;
    return false;
}

static void tell_warm_up(struct cs_brief *brief, const struct cs_config *config)
{
    const struct cs_model *model = brief->model;
    const struct cs_finding *finding = brief->finding;
    const char *cudnn = cs_trace_fact(model->trace, "version.cuDNN");
    bool calls_cudnn =
        !model->framework->packages && cudnn && config->is_work && cs_library_is(model, config->key, "cuDNN");

    cs_append(&brief->fix, "Run this once as a warm-up, with the same shapes and types, before you time or serve it.");
    if (calls_cudnn && cs_starts_with(cudnn, "8."))
        cs_append(&brief->fix, " On cuDNN 8, cudnnOpsInferVersionCheck(), cudnnCnnInferVersionCheck() and their "
                               "siblings load its libraries ahead of time.");
    else if (calls_cudnn && cs_starts_with(cudnn, "9."))
        cs_append(&brief->fix, " On cuDNN 9 only a real call helps: the cudnn*VersionCheck() functions do not.");
    if (finding->setup.causes.ns[CS_CAUSE_AUTOTUNE] && !model->setup.families.count)
        cs_append(&brief->fix, "%s", cs_say(model->framework, CS_SAY_OWN_SEARCH));
    if (2 * finding->setup.causes.ns[CS_CAUSE_DISK] >= finding->cost_ns)
        cs_append(&brief->fix,
                  " The disk's part goes away on the next run, while the libraries stay in the page cache.");
    brief->timing = cs_format("A timer around this line reads %s too much the first time", CS_TIME(finding->cost_ns));
    if (line_waits(brief))
        cs_append(&brief->timing, ".");
    else
        cs_append(
            &brief->timing,
            ", and later only the time to queue the work. Warm up, then call %s before each reading of the clock.",
            cs_wait_call(model));
}

static void tell_first_use(struct cs_brief *brief)
{
    const struct cs_setup_sum *sum = &brief->finding->setup;
    const struct cs_config *config = cs_config_at(brief->model, sum->config);
    char *use = name_use(brief->model, config), *deed = name_deed(brief->model, sum);

    bool says_it_twice = config->key->role == CS_ROLE_HANDLE && cs_starts_with(deed, "sets up");
    brief->title = cs_format("The first %s %s", use, says_it_twice ? "starts the library" : deed);
    cs_append(&brief->evidence, "Set-up on this line takes %s, once", CS_TIME(brief->finding->cost_ns));
    if (sum->configs.count > 1)
        cs_append(&brief->evidence, ", for this and %zu other first use%s", sum->configs.count - 1,
                  CS_PLURAL(sum->configs.count - 1));
    if (config->is_work && config->warm.count)
        cs_append(&brief->evidence, "; a later %s takes %s to queue", use,
                  CS_TIME(cs_durations_quantile(&config->warm, 0.5)));
    cs_append(&brief->evidence, ".");
    cs_explain_causes(brief);
    if (sum->behind_work_ns >= MAX(brief->finding->cost_ns / 2, LEAST_MENTIONED_NS))
        cs_append(&brief->evidence, " Loading a kernel can also wait for work that was queued before it.");
    tell_warm_up(brief, config);
    free(use);
    free(deed);
}

static void tell_before_cuda(struct cs_brief *brief)
{
    bool is_python = brief->finding->key->python || brief->model->framework != &cs_framework_native;

    brief->title = cs_copy("The host is busy before the first CUDA call");
    brief->evidence =
        cs_format("%s passes from the process's start to this line's CUDA call. coldspot does not see what "
                  "the host does in it; usually it is %s.",
                  CS_TIME(brief->finding->cost_ns),
                  is_python ? "imports, and reading or building a model" : "loading libraries and reading input");
    brief->fix = cs_format(
        "One long-lived process pays this only once.%s",
        is_python ? " python -X importtime shows which imports are slow; put off those that are not needed yet." : "");
}

static void tell_host_time(struct cs_brief *brief)
{
    const struct cs_finding *finding = brief->finding;
    uint64_t before_code_ns = 0;

    CS_EACH(part, finding->claimed.parts)
        before_code_ns += cs_entry_of(brief->model, part)->heading.setup ? part->ns : 0;
    brief->title = cs_copy("The GPU waits for the host, once");
    brief->evidence =
        cs_format("%s passes on the host, with the GPU idle, before this line's CUDA calls. It does not come back.",
                  CS_TIME(finding->cost_ns));
    cs_mention_other_lines(brief);
    if (2 * before_code_ns >= finding->cost_ns) {
        cs_append(&brief->evidence, " Code made at run time is loaded next, so much of it may be compiling.");
        brief->fix = cs_copy(
            "Run this once as a warm-up before you time or serve it, and keep the compiler's cache between runs.");
    } else {
        brief->fix =
            cs_copy("Look at what runs on or before this line, such as an import, building a model or reading a "
                    "file, and do it before you time or serve anything.");
    }
}

static void tell_upload(struct cs_brief *brief)
{
    const struct cs_tally *copies = &brief->finding->claimed;

    brief->title = cs_copy("Data goes up to the GPU, once");
    brief->evidence = cs_format("%s upload%s of %s in all, from %s memory, in %s.", CS_NUMBER(copies->count),
                                CS_PLURAL(copies->count), CS_BYTES(copies->bytes),
                                cs_memory_name(cs_key_memory(copies->key)), CS_TIME(copies->ns));
    brief->fix = cs_copy(
        "Upload before you time or serve anything, and keep the data on the GPU. A smaller type goes up sooner.");
}

static void tell_allocation(struct cs_brief *brief)
{
    const struct cs_tally *allocations = &brief->finding->claimed;

    brief->title = cs_format("%s memory is allocated as it is first needed",
                             cs_key_memory(allocations->key) == CS_MEMORY_PINNED ? "Pinned" : "GPU");
    brief->evidence = cs_format("%s allocation%s of %s in all, in %s.", CS_NUMBER(allocations->count),
                                CS_PLURAL(allocations->count), CS_BYTES(allocations->bytes), CS_TIME(allocations->ns));
    brief->fix = cs_copy(
        "Allocate, or run the largest input once, before you time or serve anything. Keep the memory afterwards.");
}

void cs_advise_cold_start(struct cs_brief *brief)
{
    static void (*const tellers[CS_TOPIC_COUNT])(struct cs_brief *) = {
        [CS_NO_TOPIC] = tell_first_use,
        [CS_TOPIC_CUDA] = tell_driver_start,
        [CS_TOPIC_BEFORE_CUDA] = tell_before_cuda,
        [CS_TOPIC_HOST] = tell_host_time,
        [CS_TOPIC_END] = tell_host_time,
        [CS_TOPIC_UPLOAD] = tell_upload,
        [CS_TOPIC_ALLOCATION] = tell_allocation,
        [CS_TOPIC_RANKS] = tell_connecting,
    };

    if (cs_is_seen(brief->finding->activity))
        cs_tell_activity(brief);
    else
        tellers[brief->finding->topic](brief);
    if (!brief->finding->topic || brief->finding->topic == CS_TOPIC_CUDA ||
        (brief->finding->is_serving && !brief->remedy.title))
        prescribe_warm_up(brief);
}

char *cs_evidence_in_sequence(const char *evidence, size_t processes, uint64_t total_ns)
{
    return cs_format("%s %s processes pay this, one after another: %s in all.", evidence, CS_NUMBER(processes),
                     CS_TIME(total_ns));
}

char *cs_fix_in_sequence(bool is_in_pool)
{
    return cs_format("Do the jobs in one long-lived process, so that this is paid once.%s",
                     is_in_pool ? " These are a pool's workers: keep one pool for all tasks, and do not set "
                                  "maxtasksperchild or max_tasks_per_child."
                                : "");
}
