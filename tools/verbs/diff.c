#include "report/diff.h"
#include "render/render.h"
#include "verbs.h"

/* Jansson limits the depth of what it loads. */
static void make_printable(json_t *value) // NOLINT(misc-no-recursion)
{
    const char *name;
    json_t *member;

    if (json_is_string(value)) {
        char *text = cs_printable(json_string_value(value), json_string_length(value));
        json_string_set(value, text);
        free(text);
    }
    CS_EACH_ROW(item, value)
        make_printable(item);
    json_object_foreach(value, name, member)
        make_printable(member);
}

/* A baseline is easier to keep as a report than as a trace. */
static json_t *load_saved(const char *path)
{
    FILE *in = fopen(path, "re");
    char mark[4] = "";
    json_error_t problem;

    if (!in) {
        cs_trouble(cs_format("cannot read %s: %m", path));
        return NULL;
    }
    if (fread(mark, 1, 3, in) != 3 || strcmp(mark, "\xef\xbb\xbf") != 0)
        rewind(in);
    json_t *report = json_loadf(in, 0, &problem);
    fclose(in);
    if (!report)
        cs_trouble(cs_format("%s is not JSON in UTF-8: line %d: %s", path, problem.line, problem.text));
    else if (cs_count(report, "schema") > CS_SCHEMA)
        cs_trouble(cs_format("%s is a report from a newer coldspot; upgrade coldspot", path));
    else if (!cs_count(report, "schema") || !json_is_array(json_object_get(report, "findings")) ||
             !json_is_array(json_object_get(report, "processes")))
        cs_trouble(cs_format("%s is not from coldspot report --format json", path));
    else {
        json_object_set_new(report, "trace", json_string_nocheck(path));
        make_printable(report);
        return report;
    }
    json_decref(report);
    return NULL;
}

static json_t *load(char *const *place)
{
    return cs_ends_with(*place, ".json") ? load_saved(*place) : cs_load_report(place, 1, NULL, CS_WHOLE_RUN);
}

static int compare(int count, char **arguments)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'}, {0}};
    const char *format = "text", *path = NULL;
    struct cs_output output;

    for (int option; (option = cs_next_option(count, arguments, ":o:", options)) != -1;)
        if (option == 'f')
            format = cs_choice_option("--format", optarg, "text json");
        else
            path = optarg;
    if (count - optind != 2)
        cs_usage_error("name two traces: the one before the change, and the one after");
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
                                     "  --format FORMAT    text (default) or json\n"
                                     "  -o, --output FILE  write there instead of standard output\n"};
