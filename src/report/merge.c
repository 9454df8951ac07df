/* Ranks run side by side, so their savings are not added up: a shared finding is given once, as the process that
 * suffers most has it, with the spread. Counts of calls and bytes are sums. */
#include "report/merge.h"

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
                          json_pack("{sI sO sO sf}", "process", (json_int_t)json_array_size(merge->processes), "pid",
                                    json_object_get(process, "pid"), "rank", json_object_get(process, "rank"),
                                    "seconds", cs_number(row, "saving_seconds")));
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

json_t *cs_merge_end(struct cs_merge *merge)
{
    double process_seconds = 0, wall_seconds = run_seconds(merge->processes, &process_seconds);
    json_t *configurations = to_rows(json_incref(merge->configurations), "penalty_seconds");
    json_t *transfers = to_rows(merge->transfers, "seconds");

    CS_EACH_ROW(row, configurations)
        json_object_set_new(row, "id", json_integer((json_int_t)row_at));
    json_t *findings =
        cs_link_findings(to_rows(merge->findings, "saving_seconds"), merge->configurations, merge->any_work);
    json_t *slowest = cs_slowest_process(merge->processes, findings);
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
