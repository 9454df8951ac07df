/* Nothing ran on the GPU. */
#include "rules/rule.h"

void cs_find_no_gpu_work(struct cs_diagnosis *diagnosis)
{
    const struct cs_model *model = diagnosis->model;
    struct cs_finding finding = {.kind = CS_NO_GPU_WORK, .topic = CS_TOPIC_UNTOUCHED};

    if (model->use == CS_MAY_HAVE_WORKED)
        return;
    if (model->failed_start && !model->context_ns) {
        finding.topic = CS_TOPIC_FAILED;
        finding.key = model->failed_start;
    } else if (model->use == CS_CALLED_CUDA) {
        finding.topic = CS_TOPIC_IDLE;
        finding.key = model->setup.spans.count ? cs_span_key(&model->setup, model->setup.spans.items) : NULL;
    }
    *CS_PUSH(diagnosis->findings) = finding;
}
