#include "render/render.h"
#include "verbs.h"

#define FORMATS "text json csv html"

struct request {
    struct cs_report_options options;
    const char *format;
    const char *output;
    const char *table;
    const char *run_id;
    char *kinds;
    char *apis;
    bool all;
};

static void read_option(struct request *request, int option)
{
    if (option == 'f')
        request->format = cs_choice_option("--format", optarg, FORMATS);
    else if (option == 'o')
        request->output = optarg;
    else if (option == 'T')
        request->table = cs_choice_option("--table", optarg, CS_CSV_TABLES);
    else if (option == 'a')
        request->all = true;
    else if (option == 'R')
        request->run_id = optarg;
    else if (option == 'p')
        request->options.pid = cs_number_option("--pid", optarg);
    else if (option == 'r')
        request->options.rank = cs_number_option("--rank", optarg);
    else if (option == 'F')
        request->options.from_ns = cs_time_option("--from", optarg);
    else if (option == 't')
        request->options.to_ns = MAX(cs_time_option("--to", optarg), 1);
    else if (option == 'A')
        cs_add_to_list(&request->apis, optarg);
    else if (option == 'k')
        cs_add_to_list(&request->kinds, cs_kinds_option("--kind", optarg));
}

static struct request read_request(int count, char **arguments)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'},
        {"table", required_argument, NULL, 'T'},  {"all", no_argument, NULL, 'a'},
        {"run", required_argument, NULL, 'R'},    {"pid", required_argument, NULL, 'p'},
        {"rank", required_argument, NULL, 'r'},   {"from", required_argument, NULL, 'F'},
        {"to", required_argument, NULL, 't'},     {"kind", required_argument, NULL, 'k'},
        {"api", required_argument, NULL, 'A'},    {0}};
    struct request request = {.options = CS_WHOLE_RUN};

    for (int option; (option = cs_next_option(count, arguments, ":o:", options)) != -1;)
        read_option(&request, option);
    const char *ending = request.output ? strrchr(request.output, '.') : NULL;
    if (!request.format)
        request.format = ending && cs_list_matches(FORMATS, ending + 1) ? ending + 1 : (request.table ? "csv" : "text");
    if (request.table && strcmp(request.format, "csv") != 0)
        cs_usage_error("--table goes with --format csv");
    if (request.options.to_ns && request.options.to_ns <= request.options.from_ns)
        cs_usage_error("--to must be later than --from");
    return request;
}

static void render(const struct request *request, FILE *out, const json_t *report)
{
    struct cs_terminal terminal = cs_terminal_on(out);

    if (!strcmp(request->format, "json"))
        cs_render_json(out, report);
    else if (!strcmp(request->format, "csv"))
        cs_render_csv(out, report, request->table ? request->table : "configurations");
    else if (!strcmp(request->format, "html"))
        cs_render_html(out, report);
    else
        cs_render_text(&terminal, report, request->all);
}

static int report_on_run(int count, char **arguments)
{
    struct request request = read_request(count, arguments);
    json_t *report = cs_load_report(arguments + optind, (size_t)(count - optind), request.run_id, request.options);
    struct cs_output output;
    int status = report ? cs_output_open(&output, request.output) : CS_EXIT_TROUBLE;

    if (!status) {
        if (request.kinds)
            cs_report_keep_kinds(report, request.kinds);
        if (request.apis)
            cs_report_keep_apis(report, request.apis);
        render(&request, output.stream, report);
        status = cs_output_close(&output, status);
    }
    json_decref(report);
    free(request.kinds);
    free(request.apis);
    return status;
}

const struct cs_verb cs_verb_report = {
    "report", report_on_run, "[OPTION...] [TRACE...]",
    "Print the findings and the tables; of the newest trace here by default",
    "  --format FORMAT    text, json, csv or html (default: text, or the ending of FILE)\n"
    "  -o, --output FILE  write there instead of standard output\n"
    "  --table TABLE      for csv: configurations (default), findings, calls, transfers or processes\n"
    "  --all              for text: every finding in full, and every row\n"
    "  --run ID           the run to read, where a directory holds several\n"
    "  --pid PID          only this process\n"
    "  --rank RANK        only this rank\n"
    "  --from TIME        only what began after this time since its process started, such as 10s\n"
    "  --to TIME          only what began before this time\n"
    "  --kind KIND,...    only findings of these kinds\n"
    "  --api NAME,...     only these calls and their configurations; * matches anything\n"};
