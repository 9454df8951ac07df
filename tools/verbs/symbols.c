#include "model/sites.h"
#include "verbs.h"

static void ignore(const char *function, void *unused)
{
    (void)function, (void)unused;
}

static int resolve_file(struct cs_symbols *symbols, const char *path)
{
    struct cs_trace trace;
    char *error = NULL;

    if (cs_trace_open(&trace, path, &error))
        return cs_trouble(error);
    struct cs_sites sites = {.trace = &trace, .symbols = symbols};
    cs_symbols_load_beside(symbols, path);
    CS_EACH(key, trace.keys) {
        cs_site_of(&sites, key);
        cs_each_function(&sites, key, ignore, NULL);
    }
    cs_sites_free(&sites);
    cs_trace_close(&trace);
    return CS_EXIT_DONE;
}

static int save_symbols(int count, char **arguments)
{
    struct cs_symbols *symbols = cs_symbols_new();
    struct cs_run run;
    int status = cs_find_named_run(&run, count, arguments);

    CS_EACH(path, run.paths)
        status |= resolve_file(symbols, *path);
    cs_warn_of_symbols(symbols);
    int lines = status ? 0 : cs_symbols_save_beside(symbols, run.paths.items[0]);
    if (lines < 0)
        status = cs_trouble(cs_format("cannot write beside %s: %s", run.paths.items[0], strerror(-lines)));
    else if (!status)
        printf("saved %d native source line%s with %s\n", lines, CS_PLURAL(lines), run.name);
    cs_run_free(&run);
    cs_symbols_free(symbols);
    return status;
}

const struct cs_verb cs_verb_symbols = {
    "symbols", save_symbols, "[--run ID] [TRACE]",
    "Save a trace's native source lines with it, as run does, so that it needs no binaries", CS_RUN_OPTION};
