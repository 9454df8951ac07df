/* That nothing ran on the GPU is a fact about the run. It is told once, by the processes that got furthest. */
#include "run/rows.h"

static struct cs_finding why_nothing_ran(const struct cs_model *model)
{
    struct cs_finding finding = {.kind = CS_NO_GPU_WORK, .topic = CS_TOPIC_UNTOUCHED};

    if (model->failed_start && !model->context_ns) {
        finding.topic = CS_TOPIC_FAILED;
        finding.key = model->failed_start;
    } else if (model->use == CS_CALLED_CUDA) {
        finding.topic = CS_TOPIC_IDLE;
        finding.key = model->setup.spans.count ? cs_span_key(&model->setup, model->setup.spans.items) : NULL;
    }
    return finding;
}

void cs_add_gpu_use(struct cs_merge *merge, const struct cs_diagnosis *diagnosis, struct cs_seat seat,
                    const uint64_t *identities)
{
    struct cs_finding_row *reason = &merge->why_nothing_ran;

    merge->use = MAX(merge->use, diagnosis->model->use);
    if (diagnosis->model->use == CS_MAY_HAVE_WORKED)
        return;
    struct cs_finding finding = why_nothing_ran(diagnosis->model);
    if (finding.topic > reason->topic) {
        cs_finding_row_free(reason);
        *reason = (struct cs_finding_row){0};
    }
    if (finding.topic >= reason->topic)
        cs_join_finding(merge, reason, diagnosis, &finding, seat, identities);
}

static bool has_a_rank(const struct cs_finding_row *row)
{
    CS_EACH(sufferer, row->sufferers)
        if (sufferer->rank != CS_NO_RANK)
            return true;
    return false;
}

/* CUDA's failure is seen whatever else went unseen, and a rank's is told though the other ranks worked. */
void cs_say_if_nothing_ran(struct cs_merge *merge)
{
    struct cs_report *report = merge->report;
    struct cs_finding_row *reason = &merge->why_nothing_ran;
    bool none_worked = merge->use != CS_MAY_HAVE_WORKED;
    bool has_failed = reason->topic == CS_TOPIC_FAILED && (none_worked || has_a_rank(reason));

    report->ran_nothing = none_worked && !report->ending.hidden.count;
    if (reason->topic && (report->ran_nothing || has_failed))
        *CS_PUSH(report->findings) = *reason;
    else
        cs_finding_row_free(reason);
}
