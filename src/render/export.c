#include "render/export.h"

#include "base/words.h"

/* Also notes their pids. */
static uint64_t first_start(const struct cs_run *run, struct cs_map *pids)
{
    uint64_t epoch_ns = UINT64_MAX;

    CS_EACH(header, run->headers) {
        epoch_ns = MIN(epoch_ns, header->start_epoch_ns);
        cs_map_put(pids, header->pid, 0);
    }
    return epoch_ns;
}

static void warn(const char *message, void *unused)
{
    (void)unused;
    cs_warn("%s", message);
}

int cs_export_each(const struct cs_run *run, struct cs_symbols *symbols,
                   void (*visit)(const struct cs_exported *, void *), void *data, char **error)
{
    struct cs_map pids = {0};
    uint64_t first_epoch_ns = first_start(run, &pids);
    struct cs_sample_files *samples = cs_sample_files_new();
    int status = 0;

    CS_EACH(path, run->paths) {
        struct cs_trace trace;
        struct cs_model model;
        status = cs_trace_open(&trace, *path, error);
        if (status)
            break;
        cs_symbols_load_beside(symbols, *path);
        cs_model_build(&model, &trace, cs_samples_beside(samples, *path, &trace), symbols, &CS_WHOLE_LIFE);
        visit(&(struct cs_exported){&model, (size_t)(path - run->paths.items) + 1,
                                    cs_excess(trace.header.start_epoch_ns, first_epoch_ns), &pids},
              data);
        if (trace.damage)
            cs_warn("%s %s; exporting what can be read", *path, trace.damage);
        if (model.ledger.folded_calls + model.ledger.unplaced_calls)
            cs_warn("%s holds %s calls only as summaries%s", *path,
                    CS_NUMBER(model.ledger.folded_calls + model.ledger.unplaced_calls),
                    cs_is_light(&trace) ? ", estimated from a sample" : "");
        cs_model_free(&model);
        cs_trace_close(&trace);
    }
    cs_sample_files_each_warning(samples, warn, NULL);
    cs_sample_files_free(samples);
    cs_map_free(&pids);
    return status;
}

void cs_each_exported_thread(const struct cs_exported *process, void (*visit)(const struct cs_sampled_thread *, void *),
                             void *data)
{
    const struct cs_samples *samples = process->model->host.sampled.samples;
    CS_VECTOR(uint32_t) family = {0};

    if (samples)
        *CS_PUSH(family) = process->model->host.sampled.process;
    for (size_t i = 0; i < family.count; i++) {
        const struct cs_sampled_process *member = &samples->processes.items[family.items[i]];
        CS_EACH(number, member->threads)
            visit(&samples->threads.items[*number], data);
        CS_EACH(child, member->children)
            if (cs_map_get(process->pids, samples->processes.items[*child].pid) == CS_NONE)
                *CS_PUSH(family) = *child;
    }
    free(family.items);
}
