/* Reads a report back from its JSON. */
#include "base/fields.h"
#include "run/reading.h"
#include "run/rows.h"

#include <stdio.h>

static const char *text_of(struct cs_report *report, const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);

    return json_is_string(value)
               ? cs_keep_own(report, cs_printable(json_string_value(value), json_string_length(value)))
               : NULL;
}

static const char *text_or_empty(struct cs_report *report, const json_t *object, const char *name)
{
    const char *text = text_of(report, object, name);

    return text ? text : cs_keep(report, "");
}

static uint64_t ns_of(const json_t *object, const char *name)
{
    return cs_whole(cs_number(object, name) * CS_SECOND);
}

static void read_finding(struct cs_report *report, const json_t *row)
{
    const json_t *site = json_object_get(row, "site");
    struct cs_finding_row *finding = CS_PUSH(report->findings);

    *finding = (struct cs_finding_row){
        .id = text_or_empty(report, row, "id"),
        .kind_name = text_or_empty(report, row, "kind"),
        .kind = cs_kind_named(cs_text(row, "kind")),
        .activity = cs_activity_named(cs_text(row, "activity")),
        .title = text_or_empty(report, row, "title"),
        .place =
            {
                .site =
                    {
                        .file = text_of(report, site, "file"),
                        .function = text_or_empty(report, site, "function"),
                        .module = text_of(report, site, "module"),
                        .position = cs_count(site, cs_has(site, "file") ? "line" : "offset"),
                    },
                .code = cs_quote_line(report, text_of(report, site, "file"), text_of(report, row, "code"), 1),
            },
        .cost_ns = MAX(ns_of(row, "cost_seconds"), ns_of(row, "saving_seconds")),
        .saving_ns = ns_of(row, "saving_seconds"),
        .overlaps = json_array_size(json_object_get(row, "overlaps")) > 0,
        .causes.ns[CS_CAUSE_DISK] = ns_of(json_object_get(row, "causes"), "disk"),
    };
    const char *topic = strchr(finding->id, '/');
    for (unsigned i = 0; topic && i < CS_TOPIC_COUNT; i++)
        if (cs_is_one_of(topic + 1, strcspn(topic + 1, "@#"), cs_topic_name(i)))
            finding->topic = i;
}

/* False for a row of a later release's account or phase. */
static bool read_row(struct cs_book_row *read, const json_t *row)
{
    for (unsigned phase = 0; phase < CS_PHASE_COUNT; phase++)
        for (unsigned account = 0; account < CS_ACCOUNT_COUNT; account++)
            if (!strcmp(cs_text(row, "phase"), cs_phase_name(phase)) &&
                !strcmp(cs_text(row, "account"), cs_account_name(account))) {
                *read = (struct cs_book_row){.phase = phase,
                                             .account = account,
                                             .activity = cs_activity_named(cs_text(row, "activity")),
                                             .time.ns = ns_of(row, "seconds")};
                return true;
            }
    return false;
}

static void read_account(struct cs_process_row *process, const json_t *row)
{
    struct cs_book_row read;

    if (read_row(&read, row))
        *(read.activity ? &process->activities[read.phase][read.activity]
                        : &process->accounts[read.phase][read.account]) = read.time;
}

static void read_book(struct cs_report *report, const json_t *document)
{
    struct cs_book_row read;

    report->has_book = cs_has(document, "accounts");
    report->ready_ns = ns_of(document, "ready_seconds");
    report->serves = cs_has(document, "serves");
    report->processes_wall_ns = report->has_book ? cs_wall_of_processes(report) : report->wall_ns;
    CS_EACH_ROW(row, json_object_get(document, "accounts"))
        if (read_row(&read, row))
            *CS_PUSH(report->book) = read;
    CS_EACH_ROW(row, json_object_get(document, "stages"))
        *CS_PUSH(report->stages) = (struct cs_stage_row){.name = text_or_empty(report, row, "name"),
                                                         .within = text_of(report, row, "within"),
                                                         .ns = ns_of(row, "seconds")};
}

static void read_process(struct cs_report *report, const json_t *document, const json_t *row)
{
    const json_t *requests = json_object_get(row, "requests"), *startup = json_object_get(document, "startup_detail");
    struct cs_process_row *process = CS_PUSH(report->processes);

    *process = (struct cs_process_row){
        .gpu = text_of(report, row, "gpu"),
        .is_complete = cs_has(row, "complete"),
        .shares_gpu = cs_has(row, "shared_gpu"),
        .before_submitting_ns = ns_of(row, "before_submitting_seconds"),
        .blind.lost_events = cs_count(row, "lost_events"),
        .start_epoch_ns = ns_of(row, "start_epoch_seconds"),
        .life_ns = ns_of(row, "wall_seconds"),
        .wall_ns = ns_of(row, "wall_seconds"),
        .steady_ns = ns_of(row, "steady_seconds"),
        .work_calls = cs_count(row, "work_calls"),
        .ticks = cs_count(row, "samples"),
        .requests.count = cs_count(requests, "count"),
        .requests.idle_in_startup_ns = ns_of(requests, "idle_in_startup_seconds"),
        .startup.ns = ns_of(row, "startup_seconds"),
        .startup.first_work_ns = ns_of(startup, "first_work_seconds"),
        .startup.causes.ns[CS_CAUSE_DISK] = ns_of(json_object_get(document, "startup"), "disk"),
    };
    report->has_accounts |= cs_has(row, "accounts");
    if (cs_count(row, "pid") == cs_count(startup, "pid"))
        report->slowest_start = report->processes.count - 1;
    CS_EACH_ROW(account, json_object_get(row, "accounts"))
        read_account(process, account);
}

static struct cs_report *read_rows(const json_t *document, const char *path)
{
    struct cs_report *report = cs_report_new();

    report->name = cs_keep_own(report, cs_printable(path, strlen(path)));
    report->wall_ns = ns_of(document, "wall_seconds");
    report->unreadable_files = cs_count(document, "unreadable_files");
    report->ending.failure = text_of(report, document, "failure");
    CS_EACH_ROW(row, json_object_get(document, "notes"))
        if (!strcmp(cs_text(row, "topic"), "unobserved"))
            CS_PUSH(report->notes)->topic = CS_NOTE_UNOBSERVED;
    CS_EACH_ROW(row, json_object_get(document, "calls"))
        *CS_PUSH(report->calls) =
            (struct cs_call_row){.api = text_or_empty(report, row, "api"), .total.calls = cs_count(row, "calls")};
    CS_EACH_ROW(row, json_object_get(document, "transfers"))
        *CS_PUSH(report->transfers.rows) = (struct cs_transfer_row){
            .memory = !strcmp(cs_text(row, "memory"), "pinned") ? CS_MEMORY_PINNED : CS_MEMORY_UNKNOWN,
            .bytes = cs_count(row, "bytes"),
        };
    CS_EACH_ROW(filter, json_object_get(document, "filters"))
        *CS_PUSH(report->filters) = "";
    CS_EACH_ROW(row, json_object_get(document, "processes"))
        read_process(report, document, row);
    read_book(report, document);
    CS_EACH_ROW(row, json_object_get(document, "findings"))
        read_finding(report, row);
    CS_EACH_ROW(row, json_object_get(document, "configurations"))
        *CS_PUSH(report->configs) = (struct cs_config_row){
            .api = text_or_empty(report, row, "api"),
            .description = text_or_empty(report, row, "description"),
            .calls = cs_count(row, "calls"),
            .penalty_ns = ns_of(row, "penalty_seconds"),
            .causes.ns[CS_CAUSE_DISK] = ns_of(json_object_get(row, "causes"), "disk"),
        };
    return report;
}

/* NULL unless it is UTF-8. An editor may have put a byte order mark first, and the file may be a pipe. */
static char *read_text(FILE *in)
{
    char *bytes = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&bytes, &capacity, 0, in);
    char *text = cs_without_marks(length > 0 ? bytes : "", (size_t)MAX(length, 0));

    free(bytes);
    return text;
}

static const char *missing_in_rows(const json_t *report, const char *table, const char *number)
{
    if (!json_is_array(json_object_get(report, table)))
        return table;
    CS_EACH_ROW(row, json_object_get(report, table))
        if (!json_is_number(json_object_get(row, number)))
            return number;
    return NULL;
}

/* A field that is absent would read as 0, and so as a saving. */
static const char *missing_field(const json_t *report)
{
    const char *missing[] = {
        json_is_number(json_object_get(report, "schema")) ? NULL : "schema",
        missing_in_rows(report, "processes", "steady_seconds"),
        json_array_size(json_object_get(report, "processes")) ? NULL : "processes",
        missing_in_rows(report, "findings", "saving_seconds"),
        missing_in_rows(report, "configurations", "penalty_seconds"),
        json_is_number(json_object_get(report, "wall_seconds")) ? NULL : "wall_seconds",
        json_is_number(json_object_get(json_object_get(report, "startup_detail"), "first_work_seconds"))
            ? NULL
            : "first_work_seconds",
    };

    for (size_t i = 0; i < CS_COUNT(missing); i++)
        if (missing[i])
            return missing[i];
    return NULL;
}

struct cs_report *cs_report_load(const char *path, char **error)
{
    FILE *in = fopen(path, "re");
    struct cs_report *report = NULL;
    json_error_t problem;

    if (!in) {
        *error = cs_format("cannot read %s: %m", path);
        return NULL;
    }
    char *text = read_text(in);
    json_t *document = text ? json_loads(text, 0, &problem) : NULL;
    fclose(in);
    if (!text)
        *error = cs_format("%s is neither a trace nor JSON in UTF-8: it is in another encoding", path);
    else if (!document)
        *error = cs_format("%s is neither a trace nor JSON in UTF-8: line %d: %s", path, problem.line, problem.text);
    else if (cs_count(document, "schema") > CS_SCHEMA)
        *error = cs_format("%s is a report from a newer coldspot; upgrade coldspot", path);
    else if (missing_field(document))
        *error = cs_format("%s is not from coldspot report --format json: \"%s\" is missing or of another type", path,
                           missing_field(document));
    else
        report = read_rows(document, path);
    json_decref(document);
    free(text);
    return report;
}
