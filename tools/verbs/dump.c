#include "render/dump.h"
#include "verbs.h"

static int dump_file(const char *path)
{
    struct cs_trace trace;
    char *error = NULL;

    if (cs_trace_open(&trace, path, &error))
        return cs_trouble(error);
    cs_render_dump(stdout, &trace);
    if (trace.damage)
        cs_warn("%s %s; that is all that can be read", path, trace.damage);
    cs_trace_close(&trace);
    return CS_EXIT_DONE;
}

static int dump(int count, char **arguments)
{
    struct cs_run run;
    int status = cs_find_named_run(&run, count, arguments);

    CS_EACH(path, run.paths)
        status |= dump_file(*path);
    cs_run_free(&run);
    return cs_output_close(&(struct cs_output){.stream = stdout}, status);
}

const struct cs_verb cs_verb_dump = {"dump", dump, "[--run ID] [TRACE...]", "Print each event as a line of text",
                                     CS_RUN_OPTION};
