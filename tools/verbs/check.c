#include "verbs.h"

#define MOST_LINES 5

struct gates {
    bool has_budget;
    uint64_t budget_ns;
    bool after_warmup;
    char *kinds;
};

static void put_line(const json_t *row, const char *seconds, const char *what)
{
    char *place = cs_site_text(json_object_get(row, "site"), true);

    printf("  %s: %s: %s, %s\n", *place ? place : "(no line)", cs_text(row, "kind"), what, CS_SECONDS(row, seconds));
    free(place);
}

/* Ranks run side by side, so the budget is for the worst of them. */
static bool check_budget(const json_t *report, uint64_t budget_ns)
{
    double worst = 0;
    size_t shown = 0;

    CS_EACH_ROW(process, json_object_get(report, "processes"))
        worst = MAX(worst, cs_number(process, "cold_seconds"));
    bool passes = worst <= cs_seconds(budget_ns);
    printf("%s: cold work takes %s, %s the budget of %s\n", passes ? "ok" : "FAILED", CS_TIME(worst * 1e9),
           passes ? "within" : "over", CS_TIME(budget_ns));
    CS_EACH_ROW(finding, json_object_get(report, "findings"))
        if (!passes && json_object_size(json_object_get(finding, "causes")) && shown++ < MOST_LINES)
            put_line(finding, "cost_seconds", cs_text(finding, "title"));
    return passes;
}

static bool check_after_warmup(const json_t *report)
{
    json_t *lines = json_array();

    CS_EACH_ROW(process, json_object_get(report, "processes"))
        json_array_extend(lines, json_object_get(process, "cold_after_warmup"));
    bool passes = !json_array_size(lines);
    puts(passes ? "ok: no cold work after the warm-up" : "FAILED: there is cold work after the warm-up");
    cs_sort_rows(lines, "seconds");
    CS_EACH_ROW(line, lines) {
        char *what =
            cs_format("%s time%s from %s on, first for %s", CS_NUMBER(cs_count(line, "count")),
                      CS_PLURAL(cs_count(line, "count")), CS_SECONDS(line, "start_seconds"), cs_text(line, "api"));
        if (line_at < MOST_LINES)
            put_line(line, "seconds", what);
        free(what);
    }
    json_decref(lines);
    return passes;
}

static bool check_kinds(json_t *report, const char *kinds)
{
    cs_report_keep_kinds(report, kinds);
    const json_t *findings = json_object_get(report, "findings");

    printf(json_array_size(findings) ? "FAILED: there are findings of %s\n" : "ok: no finding of %s\n", kinds);
    CS_EACH_ROW(finding, findings)
        put_line(finding, "saving_seconds", cs_text(finding, "title"));
    return !json_array_size(findings);
}

/* A gate must not pass on a trace that could not have shown the fault. */
static char *why_undecided(const json_t *report, const struct gates *gates)
{
    bool is_marked = false, ends_after_warmup = false;

    CS_EACH_ROW(process, json_object_get(report, "processes")) {
        is_marked |= cs_has(process, "warmup_end_seconds");
        ends_after_warmup |= cs_has(process, "warmup_end_seconds") &&
                             cs_number(process, "warmup_end_seconds") <= cs_number(process, "wall_seconds");
        if (cs_count(process, "lost_events") || cs_has(process, "damage"))
            return cs_format("%s lacks some of its calls, so it cannot pass a check", cs_text(process, "file"));
    }
    CS_EACH_ROW(note, json_object_get(report, "notes"))
        if (!strcmp(cs_text(note, "topic"), "unobserved"))
            return cs_copy(cs_text(note, "text"));
    if (gates->after_warmup && !is_marked)
        return cs_copy(
            "the trace does not say where the warm-up ends; call cudaProfilerStart() (torch.cuda.profiler.start()) or "
            "coldspot_warmup_done() there, or give --warmup TIME");
    return gates->after_warmup && !ends_after_warmup
               ? cs_copy("the run ends before its warm-up does; give an earlier --warmup")
               : NULL;
}

static int judge(json_t *report, const struct gates *gates)
{
    char *undecided = why_undecided(report, gates);
    bool passes = true;

    if (undecided)
        return cs_trouble(undecided);
    if (gates->has_budget)
        passes &= check_budget(report, gates->budget_ns);
    if (gates->after_warmup)
        passes &= check_after_warmup(report);
    if (gates->kinds)
        passes &= check_kinds(report, gates->kinds);
    return cs_output_close(&(struct cs_output){.stream = stdout}, passes ? CS_EXIT_DONE : CS_EXIT_CHECK_FAILED);
}

static int check(int count, char **arguments)
{
    static const struct option options[] = {
        {"max-cold", required_argument, NULL, 'm'}, {"no-cold-after-warmup", no_argument, NULL, 'n'},
        {"warmup", required_argument, NULL, 'w'},   {"fail-on", required_argument, NULL, 'f'},
        {"run", required_argument, NULL, 'R'},      {0}};
    struct cs_report_options reading = CS_WHOLE_RUN;
    struct gates gates = {0};
    const char *run_id = NULL;

    for (int option; (option = cs_next_option(count, arguments, ":", options)) != -1;) {
        gates.has_budget |= option == 'm';
        gates.after_warmup |= option == 'n' || option == 'w';
        if (option == 'm')
            gates.budget_ns = cs_time_option("--max-cold", optarg);
        if (option == 'w')
            reading.warmup_ns = MAX(cs_time_option("--warmup", optarg), 1);
        if (option == 'R')
            run_id = optarg;
        if (option == 'f') {
            cs_kinds_option("--fail-on", optarg);
            cs_append(&gates.kinds, "%s%s", gates.kinds ? "," : "", optarg);
        }
    }
    if (!gates.has_budget && !gates.after_warmup && !gates.kinds)
        cs_usage_error("say what to check: --max-cold, --no-cold-after-warmup or --fail-on");
    json_t *report = cs_load_report(arguments + optind, (size_t)(count - optind), run_id, reading);
    int status = report ? judge(report, &gates) : CS_EXIT_TROUBLE;
    json_decref(report);
    free(gates.kinds);
    return status;
}

const struct cs_verb cs_verb_check = {
    "check", check, "OPTION... [TRACE...]", "Exit with status 1 if a run breaks a budget or a rule: a gate for CI",
    "  --max-cold TIME         the most set-up that any process may do, such as 2s\n"
    "  --no-cold-after-warmup  no line may do 1 ms of set-up after the program's mark\n"
    "  --warmup TIME           the same, where the warm-up ends at this time instead\n"
    "  --fail-on KIND,...      kinds of finding that must not appear\n"
    "  --run ID                the run to read, where a directory holds several\n"};
