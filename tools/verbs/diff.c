#include "report/diff.h"
#include "render/render.h"
#include "verbs.h"

#include <sys/stat.h>

/* A baseline is easier to keep as a report than as a trace. */
static json_t *load(char *const *place)
{
    struct stat status;
    char *error = NULL;
    bool exists = !stat(*place, &status);

    if (exists ? S_ISDIR(status.st_mode) || cs_holds_a_trace(*place) : !cs_ends_with(*place, ".json"))
        return cs_load_report(place, 1, NULL, CS_WHOLE_RUN);
    json_t *report = cs_report_load(*place, &error);
    if (!report)
        cs_trouble(error);
    return report;
}

static int compare(int count, char **arguments)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'}, {0}};
    const char *format = NULL, *path = NULL;
    struct cs_output output;

    for (int option; (option = cs_next_option(count, arguments, ":o:", options)) != -1;)
        if (option == 'f')
            format = cs_choice_option("--format", optarg, "text json");
        else
            path = optarg;
    if (count - optind != 2)
        cs_usage_error("name two traces: the one before the change, and the one after");
    if (!format)
        format = path && cs_ends_with(path, ".json") ? "json" : "text";
    json_t *before = load(&arguments[optind]), *after = before ? load(&arguments[optind + 1]) : NULL;
    int status = after ? cs_output_open(&output, path) : CS_EXIT_TROUBLE;
    if (!status) {
        struct cs_terminal terminal = cs_terminal_on(output.stream);
        json_t *diff = cs_report_diff(before, after);
        if (!strcmp(format, "json"))
            cs_render_json(output.stream, diff);
        else
            cs_render_diff(&terminal, diff);
        json_decref(diff);
        status = cs_output_close(&output, status);
    }
    json_decref(before);
    json_decref(after);
    return status;
}

const struct cs_verb cs_verb_diff = {"diff", compare, "[OPTION...] BEFORE AFTER",
                                     "Say what a change saved or cost, from two traces or saved .json reports",
                                     "  --format FORMAT    text or json (default: text, or the ending of FILE)\n"
                                     "  -o, --output FILE  write there instead of standard output\n"};
