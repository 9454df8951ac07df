#include "export/export.h"

#include "base/words.h"

static uint64_t first_start(const struct cs_run *run)
{
    uint64_t epoch_ns = UINT64_MAX;

    CS_EACH(path, run->paths) {
        struct cs_file_header header;
        char *error = NULL;
        if (!cs_trace_read_header(*path, &header, &error))
            epoch_ns = MIN(epoch_ns, header.start_epoch_ns);
        free(error);
    }
    return epoch_ns;
}

int cs_export_each(const struct cs_run *run, struct cs_symbols *symbols,
                   void (*visit)(const struct cs_exported *, void *), void *data, char **error)
{
    uint64_t first_epoch_ns = first_start(run);

    CS_EACH(path, run->paths) {
        struct cs_trace trace;
        struct cs_model model;
        int status = cs_trace_open(&trace, *path, error);
        if (status)
            return status;
        cs_symbols_load_beside(symbols, *path);
        cs_model_build(&model, &trace, symbols, (struct cs_interval){0, UINT64_MAX});
        visit(&(struct cs_exported){&model, (size_t)(path - run->paths.items) + 1,
                                    cs_excess(trace.header.start_epoch_ns, first_epoch_ns)},
              data);
        if (trace.damage)
            cs_warn("%s %s; exporting what can be read", *path, trace.damage);
        if (model.folded_calls + model.unplaced_calls)
            cs_warn("%s holds %s calls only as summaries", *path, CS_NUMBER(model.folded_calls + model.unplaced_calls));
        cs_model_free(&model);
        cs_trace_close(&trace);
    }
    return 0;
}
