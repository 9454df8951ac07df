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

    printf("  %s: %s: %s", *place ? place : "(no line)", cs_text(row, "kind"), what);
    if (cs_number(row, seconds) > 0)
        printf(" (%s)", CS_SECONDS(row, seconds));
    putchar('\n');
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

/* Each line once, as the process that pays most for it has it. */
static json_t *cold_lines(const json_t *report)
{
    json_t *all = json_array(), *lines = json_array(), *seen = json_object();

    CS_EACH_ROW(process, json_object_get(report, "processes"))
        json_array_extend(all, json_object_get(process, "cold_after_warmup"));
    cs_sort_rows(all, "seconds");
    CS_EACH_ROW(line, all) {
        char *place = cs_site_text(json_object_get(line, "site"), true);
        if (!json_object_get(seen, place))
            json_array_append(lines, line);
        json_object_set_new(seen, place, json_true());
        free(place);
    }
    json_decref(all);
    json_decref(seen);
    return lines;
}

static bool check_after_warmup(const json_t *report)
{
    json_t *lines = cold_lines(report);
    size_t count = json_array_size(lines), unmarked = 0;

    puts(count ? "FAILED: there is cold work after the warm-up" : "ok: no cold work after the warm-up");
    CS_EACH_ROW(line, lines) {
        char *what =
            cs_format("%s time%s from %s on, first for %s", CS_NUMBER(cs_count(line, "count")),
                      CS_PLURAL(cs_count(line, "count")), CS_SECONDS(line, "start_seconds"), cs_text(line, "api"));
        if (line_at < MOST_LINES)
            put_line(line, "seconds", what);
        free(what);
    }
    if (count > MOST_LINES)
        printf("  and %zu more\n", count - MOST_LINES);
    CS_EACH_ROW(process, json_object_get(report, "processes"))
        unmarked += cs_count(process, "work_calls") && !cs_has(process, "warmup_end_seconds");
    if (unmarked)
        printf("  not checked: %zu process%s that did work but marked no warm-up\n", unmarked,
               unmarked == 1 ? "" : "es");
    json_decref(lines);
    return !count;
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
    if (cs_count(report, "unreadable_files"))
        return cs_format("%s has files that cannot be read, so it cannot pass a check", cs_text(report, "trace"));
    CS_EACH_ROW(finding, json_object_get(report, "findings")) {
        if (strcmp(cs_text(finding, "kind"), "no-gpu-work") != 0)
            continue;
        if (gates->kinds && cs_list_matches(gates->kinds, "no-gpu-work"))
            return NULL;
        return cs_format("there is nothing to check: %s. See coldspot report %s", cs_text(finding, "title"),
                         cs_text(report, "trace"));
    }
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
    CS_EACH_ROW(process, json_object_get(report, "processes"))
        if (!cs_has(process, "complete"))
            cs_warn("process %.0f did not reach a normal exit; checking what it did until then",
                    cs_number(process, "pid"));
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
        if (option == 'f')
            cs_add_to_list(&gates.kinds, cs_kinds_option("--fail-on", optarg));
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
