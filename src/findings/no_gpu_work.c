/* Nothing ran on the GPU. */
#include "findings/rule.h"

static const char *error_meaning(uint32_t status)
{
    static const struct {
        uint32_t status;
        const char *meaning;
    } errors[] = {
        {2, "out of memory"},
        {3, "initialisation failed, as it does in a child forked after CUDA had started"},
        {34, "the driver library is only a stub"},
        {35, "no driver is installed, or it is older than this CUDA runtime needs"},
        {46, "the GPU is busy or in exclusive use"},
        {100, "no GPU is visible"},
        {101, "there is no GPU with that number"},
        {802, "the system is not ready; the fabric manager may not be running"},
        {803, "the driver's library and its kernel module differ in version"},
        {804, "this GPU does not support the forward-compatibility package"},
        {999, "the driver gave no reason"},
    };

    for (size_t i = 0; i < CS_COUNT(errors); i++)
        if (errors[i].status == status)
            return errors[i].meaning;
    return NULL;
}

static void explain_failure(struct cs_findings *findings, struct cs_finding *finding)
{
    const struct cs_model *model = findings->model;
    const struct cs_key *key = model->failed_start;
    const char *visible = cs_trace_fact(model->trace, "env.CUDA_VISIBLE_DEVICES");
    const char *meaning = cs_starts_with(cs_api_library(model, key), "CUDA") ? error_meaning(key->status) : NULL;

    finding->topic = "failed";
    finding->key = key;
    finding->title = cs_copy("CUDA failed to start, so nothing ran on the GPU");
    cs_append(&finding->evidence, "%s returned error %d%s%s.", cs_api_name(model, key), (int)key->status,
              meaning ? ": " : "", meaning ? meaning : "");
    if (visible)
        cs_append(&finding->evidence, " CUDA_VISIBLE_DEVICES is \"%s\".", visible);
    finding->fix =
        cs_copy("Run `coldspot doctor` to see the driver and its GPUs. A container needs to be given the GPU, as "
                "with docker run --gpus all.");
}

static bool any_calls(const struct cs_model *model, bool *copied)
{
    uint64_t calls = model->unfinished.count;

    for (size_t i = 0; i < model->trace->apis.count; i++)
        calls += model->apis[i].calls;
    CS_EACH_CELL(cell, model) {
        const struct cs_key *key = cs_key_of_cell(model, cell);
        *copied |= cell->all.calls && !key->status && (key->role == CS_ROLE_COPY || key->role == CS_ROLE_MEMSET);
    }
    return calls > 0;
}

void cs_find_no_gpu_work(struct cs_findings *findings)
{
    const struct cs_model *model = findings->model;
    bool copied = false, touched = any_calls(model, &copied);

    /* A trace with parts missing cannot show that nothing ran. */
    if (model->work || copied || model->unplaced_calls || model->trace->header.lost_events || model->trace->damage ||
        model->unfinished.count)
        return;
    const char *unobserved = cs_trace_fact(model->trace, "unobserved");
    if (unobserved) {
        cs_add_note(findings, "unobserved", NULL, "Nothing was recorded: %s.", unobserved);
        return;
    }
    struct cs_finding *finding = cs_add_finding(findings, CS_NO_GPU_WORK, NULL, 0, 0);
    if (!touched) {
        finding->topic = "untouched";
        finding->title = cs_copy("The program never touched CUDA");
        finding->evidence = cs_copy("No process of it called CUDA, or any of NVIDIA's libraries that coldspot knows.");
        finding->fix = cs_copy("Check that your framework is a CUDA build and not a CPU-only one (in PyTorch, "
                               "torch.version.cuda is then None), and that the program asks for the GPU.");
    } else if (model->failed_start && !model->startup.context_ns) {
        explain_failure(findings, finding);
    } else {
        finding->topic = "idle";
        finding->key = model->setups.count ? cs_setup_key(model, model->setups.items) : NULL;
        finding->title = cs_copy("CUDA started, but nothing ran on the GPU");
        finding->evidence = cs_copy("The program asked about the GPU, but launched no kernel and copied no data.");
        finding->fix = cs_copy(
            CS_ADVICE(findings, "Check that the program is told to use the GPU, and has not fallen back to the CPU.",
                      [CS_PYTORCH] = "Move the model and its inputs to the GPU: model.to(\"cuda\"), and "
                                     "x = x.to(\"cuda\"), which returns a new tensor."));
    }
}
