#include "export/export.h"
#include "verbs.h"

static int write_export(const char *format, const struct cs_output *output, const struct cs_run *run)
{
    struct cs_symbols *symbols = cs_symbols_new();
    char *error = NULL;

    if (!strcmp(format, "chrome"))
        cs_export_chrome(output->stream, run, symbols, &error);
    else if (!strcmp(format, "folded"))
        cs_export_folded(output->stream, run, symbols, &error);
    else if (output->partial)
        cs_export_sqlite(output->partial, run, symbols, &error);
    else
        error = cs_copy("a database needs a regular file: name one with -o");
    cs_warn_of_symbols(symbols);
    cs_symbols_free(symbols);
    return error ? cs_trouble(error) : CS_EXIT_DONE;
}

static int export_run(int count, char **arguments)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"run", required_argument, NULL, 'R'},
                                            {0}};
    const char *format = NULL, *path = NULL, *run_id = NULL;
    struct cs_output output;
    struct cs_run run;

    for (int option; (option = cs_next_option(count, arguments, ":o:", options)) != -1;)
        if (option == 'f')
            format = cs_choice_option("--format", optarg, "chrome folded sqlite");
        else
            *(option == 'o' ? &path : &run_id) = optarg;
    if (!format)
        cs_usage_error("choose a --format: chrome, folded or sqlite");
    int status = cs_find_run(&run, arguments + optind, (size_t)(count - optind), run_id);
    if (!status)
        status = cs_output_open(&output, path);
    if (!status)
        status = cs_output_close(&output, write_export(format, &output, &run));
    cs_run_free(&run);
    return status;
}

const struct cs_verb cs_verb_export = {"export", export_run, "--format FORMAT [OPTION...] [TRACE...]",
                                       "Write a trace for Perfetto, for a flame graph, or as a database",
                                       "  --format FORMAT    chrome, folded or sqlite\n"
                                       "  -o, --output FILE  write there instead of standard output\n"
                                       "  --run ID           the run to read, where a directory holds several\n"};
