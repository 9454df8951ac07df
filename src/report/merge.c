/* Ranks run side by side, so their savings are not added up: a shared finding is given once, as the process that
 * suffers most has it, with the spread. Counts of calls and bytes are sums. */
#include "report/process.h"

#define MOST_COLD_EVENTS 2000U

/* Rows by their key. Jansson keeps an object's keys in the order in which they came. */
struct cs_merge {
    json_t *processes;
    json_t *calls;
    json_t *configurations;
    json_t *transfers;
    json_t *transfer_sizes;
    json_t *findings;
    json_t *notes;
    json_t *cold_events;
    json_t *slowest_start; /* the part whose start-up is shown */
    bool any_work;
};

struct cs_merge *cs_merge_begin(void)
{
    struct cs_merge *merge = cs_alloc(1, sizeof *merge);

    *merge = (struct cs_merge){json_array(),  json_object(), json_object(), json_object(), json_object(),
                               json_object(), json_object(), json_array(),  NULL,          false};
    return merge;
}

static void add_to(json_t *sum, const json_t *row, const char *field)
{
    const json_t *value = json_object_get(row, field);
    uint64_t count = (uint64_t)json_integer_value(json_object_get(sum, field)) + (uint64_t)json_integer_value(value);

    if (json_is_integer(value))
        json_object_set_new(sum, field, json_integer(cs_json_count(count)));
    else if (json_is_real(value))
        json_object_set_new(sum, field, json_real(cs_number(sum, field) + json_real_value(value)));
}

static void add_rows(json_t *table, const json_t *rows)
{
    static const char *const sums[] = {"calls", "failed", "bytes", "seconds", "latency_seconds", "waiting_seconds"};

    CS_EACH_ROW(row, rows) {
        json_t *known = json_object_get(table, cs_text(row, "key"));
        for (size_t i = 0; known && i < CS_COUNT(sums); i++)
            add_to(known, row, sums[i]);
        if (!known)
            json_object_set(table, cs_text(row, "key"), row);
    }
}

static void add_configurations(json_t *table, const json_t *rows)
{
    CS_EACH_ROW(row, rows) {
        json_t *known = json_object_get(table, cs_text(row, "key"));
        if (json_is_null(row))
            continue;
        json_object_set_new(row, "processes", json_integer(1));
        bool is_worse = !known || cs_number(row, "penalty_seconds") > cs_number(known, "penalty_seconds");
        for (size_t i = 0; known && i < 4; i++)
            add_to(is_worse ? row : known, is_worse ? known : row,
                   (const char *[]){"calls", "seconds", "gpu_seconds", "processes"}[i]);
        if (is_worse)
            json_object_set(table, cs_text(row, "key"), row);
    }
}

/* While it is merged, a finding's configurations are a set of keys, and "shares" has each process's saving. */
static void add_finding(struct cs_merge *merge, json_t *row, const json_t *part)
{
    const json_t *process = json_object_get(part, "process"), *own = json_object_get(part, "configurations");
    json_t *known = json_object_get(merge->findings, cs_text(row, "key"));
    json_t *configs = known ? json_incref(json_object_get(known, "configurations")) : json_object();
    json_t *shares = known ? json_incref(json_object_get(known, "shares")) : json_array();

    CS_EACH_ROW(position, json_object_get(row, "configurations"))
        json_object_set_new(configs, cs_text(json_array_get(own, (size_t)json_integer_value(position)), "key"),
                            json_true());
    json_array_append_new(shares,
                          json_pack("{sI sO sf}", "process", (json_int_t)json_array_size(merge->processes), "pid",
                                    json_object_get(process, "pid"), "seconds", cs_number(row, "saving_seconds")));
    json_object_set_new(row, "configurations", configs);
    json_object_set_new(row, "shares", shares);
    if (!known || cs_number(row, "saving_seconds") > cs_number(known, "saving_seconds"))
        json_object_set(merge->findings, cs_text(row, "key"), row);
}

static void keep_largest(json_t *rows, size_t most)
{
    cs_sort_rows(rows, "seconds");
    while (json_array_size(rows) > most)
        json_array_remove(rows, json_array_size(rows) - 1);
}

/* A launcher or a helper may start for longer than the processes that do the work, but is not what one waits for. */
static bool starts_slower(const json_t *part, const json_t *other)
{
    const json_t *a = json_object_get(part, "process"), *b = json_object_get(other, "process");

    if (!other || !cs_count(a, "work_calls") != !cs_count(b, "work_calls"))
        return !other || cs_count(a, "work_calls");
    return cs_number(a, "startup_seconds") > cs_number(b, "startup_seconds");
}

void cs_merge_add(struct cs_merge *merge, json_t *part)
{
    json_t *process = json_object_get(part, "process");
    bool is_idle = false;

    add_rows(merge->calls, json_object_get(part, "calls"));
    add_rows(merge->transfers, json_object_get(part, "transfers"));
    add_rows(merge->transfer_sizes, json_object_get(part, "transfer_sizes"));
    add_rows(merge->notes, json_object_get(part, "notes"));
    add_configurations(merge->configurations, json_object_get(part, "configurations"));
    CS_EACH_ROW(row, json_object_get(part, "findings")) {
        is_idle |= !strcmp(cs_text(row, "kind"), cs_kind_name(CS_NO_GPU_WORK));
        add_finding(merge, row, part);
    }
    merge->any_work |= !is_idle;
    json_array_extend(merge->cold_events, json_object_get(part, "cold_events"));
    if (json_array_size(merge->cold_events) > 2 * (size_t)MOST_COLD_EVENTS)
        keep_largest(merge->cold_events, MOST_COLD_EVENTS);
    json_array_append(merge->processes, process);
    if (starts_slower(part, merge->slowest_start)) {
        json_decref(merge->slowest_start);
        merge->slowest_start = json_pack("{sO sO sO}", "process", process, "startup", json_object_get(part, "startup"),
                                         "startup_detail", json_object_get(part, "startup_detail"));
    }
    json_decref(part);
}

/* Frees the table. */
static json_t *to_rows(json_t *table, const char *order)
{
    json_t *rows = json_array(), *row;
    const char *key;

    json_object_foreach(table, key, row) {
        json_object_del(row, "key");
        json_array_append(rows, row);
    }
    cs_sort_rows(rows, order);
    json_decref(table);
    return rows;
}

static void give_id(json_t *finding, json_t *taken)
{
    char *place = cs_site_text(json_object_get(finding, "site"), false), *id = cs_copy(cs_text(finding, "kind"));

    if (*cs_text(finding, "topic"))
        cs_append(&id, "/%s", cs_text(finding, "topic"));
    else if (*place)
        cs_append(&id, "@%s", place);
    uint64_t twins = cs_count(taken, id);
    json_object_set_new(taken, id, json_integer((json_int_t)twins + 1));
    if (twins)
        cs_append(&id, "#%llu", (unsigned long long)twins + 1);
    json_object_set_new(finding, "id", json_string(id));
    json_object_del(finding, "topic");
    free(place);
    free(id);
}

static bool share_a_process(const json_t *a, const json_t *b)
{
    CS_EACH_ROW(one, json_object_get(a, "shares"))
        CS_EACH_ROW(other, json_object_get(b, "shares"))
            if (cs_count(one, "process") == cs_count(other, "process"))
                return true;
    return false;
}

static void link_finding(json_t *finding, const json_t *findings, const json_t *configurations)
{
    json_t *ids = json_array(), *overlaps = json_array(), *pids = json_array(), *unused;
    json_t *shares = json_object_get(finding, "shares");
    enum cs_kind kind = cs_kind_named(cs_text(finding, "kind"));
    const char *key;

    json_object_foreach(json_object_get(finding, "configurations"), key, unused)
        if (json_object_get(configurations, key))
            json_array_append(ids, json_object_get(json_object_get(configurations, key), "id"));
    if (kind != CS_COLD_START)
        CS_EACH_ROW(other, findings)
            if (cs_kinds_overlap(kind, cs_kind_named(cs_text(other, "kind"))) && share_a_process(finding, other))
                json_array_append(overlaps, json_object_get(other, "id"));
    cs_sort_rows(shares, "seconds");
    CS_EACH_ROW(share, shares)
        json_array_append(pids, json_object_get(share, "pid"));
    size_t count = json_array_size(shares);
    json_object_update_new(finding, json_pack("{so so so s{sf sf sf}}", "configurations", ids, "processes", pids,
                                              "overlaps", overlaps, "saving_spread", "min",
                                              cs_number(json_array_get(shares, count - 1), "seconds"), "median",
                                              cs_number(json_array_get(shares, count / 2), "seconds"), "max",
                                              cs_number(json_array_get(shares, 0), "seconds")));
}

static double active_seconds(const json_t *process)
{
    return cs_number(process, "startup_seconds") + cs_number(process, "steady_seconds");
}

/* The finding on which this process loses most beyond the typical one. A process without a finding loses 0 to it. */
static json_t *why_slowest(const json_t *findings, size_t process, size_t workers, double *most)
{
    json_t *reason = NULL;

    CS_EACH_ROW(finding, findings) {
        const json_t *shares = json_object_get(finding, "shares");
        double typical = cs_number(json_array_get(shares, workers / 2), "seconds");
        CS_EACH_ROW(share, shares)
            if (cs_count(share, "process") == process && cs_number(share, "seconds") - typical > *most) {
                *most = cs_number(share, "seconds") - typical;
                reason = finding;
            }
    }
    return reason;
}

static json_t *slowest_process(const json_t *processes, const json_t *findings)
{
    json_t *workers = json_array(), *result = json_null();

    CS_EACH_ROW(process, processes)
        if (cs_count(process, "work_calls"))
            json_array_append_new(workers,
                                  json_pack("{sI sf sf}", "process", (json_int_t)process_at, "seconds",
                                            active_seconds(process), "startup", cs_number(process, "startup_seconds")));
    size_t count = json_array_size(workers);
    cs_sort_rows(workers, "startup");
    double typical_startup = cs_number(json_array_get(workers, count / 2), "startup");
    cs_sort_rows(workers, "seconds");
    if (count > 1) {
        size_t at = cs_count(json_array_get(workers, 0), "process");
        const json_t *slowest = json_array_get(processes, at);
        double typical = cs_number(json_array_get(workers, count / 2), "seconds"),
               behind = active_seconds(slowest) - typical;
        double startup_behind = cs_number(slowest, "startup_seconds") - typical_startup,
               explained = MAX(behind / 2, 1e-3);
        const json_t *finding = why_slowest(findings, at, count, &explained);
        char *reason = finding ? cs_format("it loses %s more than the typical one to %s", CS_TIME(explained * 1e9),
                                           cs_text(finding, "id"))
                       : startup_behind >= explained
                           ? cs_format("its start-up takes %s longer", CS_TIME(startup_behind * 1e9))
                           : cs_copy("no finding explains the difference");
        result = json_pack("{sO sO sO sf sf sO? ss}", "pid", json_object_get(slowest, "pid"), "rank",
                           json_object_get(slowest, "rank"), "host", json_object_get(slowest, "host"), "seconds",
                           active_seconds(slowest), "typical_seconds", typical, "finding",
                           json_object_get(finding, "id"), "reason", reason);
        free(reason);
    }
    json_decref(workers);
    return result;
}

static json_t *transfer_totals(const json_t *transfers, double wall_seconds)
{
    json_t *table = json_object(), *copies = json_deep_copy(transfers);

    CS_EACH_ROW(row, copies) {
        json_object_del(row, "site");
        json_object_del(row, "memory");
        cs_set_key(row, "%s", cs_text(row, "direction"));
    }
    add_rows(table, copies);
    json_decref(copies);
    json_t *totals = to_rows(table, "seconds");
    CS_EACH_ROW(row, totals)
        json_object_set_new(row, "share", json_real(wall_seconds > 0 ? cs_number(row, "seconds") / wall_seconds : 0));
    return totals;
}

/* One process is timed by its own clock. Several are placed against each other by the wall clock. */
static double run_seconds(const json_t *processes, double *process_seconds)
{
    double first = 0, last = 0;

    CS_EACH_ROW(process, processes) {
        double start =
            cs_number(process, "start_epoch_seconds") - cs_number(json_array_get(processes, 0), "start_epoch_seconds");
        first = MIN(first, start);
        last = MAX(last, start + cs_number(process, "wall_seconds"));
        *process_seconds += cs_number(process, "wall_seconds");
    }
    return last - first;
}

/* A helper that ran nothing is no finding while another process works, but one whose CUDA failed is. */
static json_t *finish_findings(struct cs_merge *merge, json_t *configurations)
{
    json_t *all = to_rows(merge->findings, "saving_seconds"), *findings = json_array(), *taken = json_object();
    bool any_started = false;

    CS_EACH_ROW(finding, all)
        any_started |= !strcmp(cs_text(finding, "topic"), "idle") || !strcmp(cs_text(finding, "topic"), "failed");
    CS_EACH_ROW(finding, all) {
        const char *topic = cs_text(finding, "topic");
        const json_t *first = json_array_get(
            merge->processes, cs_count(json_array_get(json_object_get(finding, "shares"), 0), "process"));
        bool is_moot = !strcmp(cs_text(finding, "kind"), cs_kind_name(CS_NO_GPU_WORK)) &&
                       ((merge->any_work && !(!strcmp(topic, "failed") && cs_has(first, "rank"))) ||
                        (any_started && !strcmp(topic, "untouched")));
        if (is_moot)
            continue;
        give_id(finding, taken);
        json_array_append(findings, finding);
    }
    CS_EACH_ROW(finding, findings)
        link_finding(finding, findings, configurations);
    json_decref(all);
    json_decref(taken);
    return findings;
}

json_t *cs_merge_end(struct cs_merge *merge)
{
    double process_seconds = 0, wall_seconds = run_seconds(merge->processes, &process_seconds);
    json_t *configurations = to_rows(json_incref(merge->configurations), "penalty_seconds");
    json_t *transfers = to_rows(merge->transfers, "seconds");

    CS_EACH_ROW(row, configurations)
        json_object_set_new(row, "id", json_integer((json_int_t)row_at));
    json_t *findings = finish_findings(merge, merge->configurations),
           *slowest = slowest_process(merge->processes, findings);
    CS_EACH_ROW(finding, findings)
        json_object_del(finding, "shares");
    keep_largest(merge->cold_events, MOST_COLD_EVENTS);
    json_t *report =
        json_pack("{si sf so so so so sO? sO? so so so so so so}", "schema", CS_SCHEMA, "wall_seconds", wall_seconds,
                  "processes", merge->processes, "slowest_process", slowest, "findings", findings, "notes",
                  to_rows(merge->notes, ""), "startup", json_object_get(merge->slowest_start, "startup"),
                  "startup_detail", json_object_get(merge->slowest_start, "startup_detail"), "configurations",
                  configurations, "calls", to_rows(merge->calls, "seconds"), "transfers", transfers, "transfer_totals",
                  transfer_totals(transfers, process_seconds), "transfer_sizes",
                  to_rows(merge->transfer_sizes, "from_bytes"), "cold_events", merge->cold_events);
    if (!merge->slowest_start) {
        json_decref(report);
        report = NULL;
    }
    json_decref(merge->configurations);
    json_decref(merge->slowest_start);
    free(merge);
    return report;
}
