/* Which of several processes holds the others up, and why. */
#include "base/memory.h"
#include "report/fields.h"
#include "report/merge.h"

/* Processes that end within this share of each other keep pace. */
#define PACE_SHARE 0.05
#define LEAST_LOSS_SECONDS 1e-3

struct loss {
    const json_t *finding;
    size_t process;
    double seconds;
};

static double active_seconds(const json_t *process)
{
    return cs_number(process, "startup_seconds") + cs_number(process, "steady_seconds");
}

/* Sorts the rows. */
static double median(json_t *rows, const char *field)
{
    cs_sort_rows(rows, field);
    return cs_number(json_array_get(rows, json_array_size(rows) / 2), field);
}

/* The most that a process loses to a finding beyond the typical one, if that exceeds least. A process without a
 * finding loses 0 to it. With SIZE_MAX, any process will do. */
static struct loss largest_loss(const json_t *findings, size_t process, size_t workers, double least)
{
    struct loss most = {NULL, process, MAX(least, LEAST_LOSS_SECONDS)};

    CS_EACH_ROW(finding, findings) {
        const json_t *shares = json_object_get(finding, "shares");
        double typical = cs_number(json_array_get(shares, workers / 2), "seconds");
        CS_EACH_ROW(share, shares) {
            struct loss loss = {finding, cs_count(share, "process"), cs_number(share, "seconds") - typical};
            if ((process == SIZE_MAX || process == loss.process) && loss.seconds > most.seconds)
                most = loss;
        }
    }
    return most;
}

static char *explain(const struct loss *loss, double behind, double startup_behind, bool keep_pace)
{
    if (loss->finding)
        return cs_format("it loses %s more than the typical one to %s%s", CS_TIME(loss->seconds * 1e9),
                         cs_text(loss->finding, "id"), keep_pace ? ", and the others may be waiting for it" : "");
    if (keep_pace)
        return cs_copy("the processes keep pace with each other");
    if (startup_behind >= behind / 2)
        return cs_format("its start-up takes %s longer", CS_TIME(startup_behind * 1e9));
    return cs_copy("no finding explains the difference");
}

/* Ranks that meet in collectives all end together, so among those the straggler is the one that loses most. */
static json_t *choose_slowest(json_t *workers, const json_t *processes, const json_t *findings)
{
    double typical_startup = median(workers, "startup"), typical = median(workers, "seconds");
    size_t last = cs_count(json_array_get(workers, 0), "process"), count = json_array_size(workers);
    double behind = cs_number(json_array_get(workers, 0), "seconds") - typical;
    bool keep_pace = behind <= PACE_SHARE * typical;
    struct loss loss = keep_pace ? largest_loss(findings, SIZE_MAX, count, PACE_SHARE * typical)
                                 : largest_loss(findings, last, count, behind / 2);
    const json_t *slowest = json_array_get(processes, loss.finding ? loss.process : last);
    char *reason = explain(&loss, behind, cs_number(slowest, "startup_seconds") - typical_startup, keep_pace);
    json_t *row = json_pack("{sO sO sO sf sf sO? ss}", "pid", json_object_get(slowest, "pid"), "rank",
                            json_object_get(slowest, "rank"), "host", json_object_get(slowest, "host"), "seconds",
                            active_seconds(slowest), "typical_seconds", typical, "finding",
                            json_object_get(loss.finding, "id"), "reason", reason);

    free(reason);
    return row;
}

json_t *cs_slowest_process(const json_t *processes, const json_t *findings)
{
    json_t *workers = json_array();

    CS_EACH_ROW(process, processes)
        if (cs_count(process, "work_calls"))
            json_array_append_new(workers,
                                  json_pack("{sI sf sf}", "process", (json_int_t)process_at, "seconds",
                                            active_seconds(process), "startup", cs_number(process, "startup_seconds")));
    json_t *slowest = json_array_size(workers) > 1 ? choose_slowest(workers, processes, findings) : json_null();
    json_decref(workers);
    return slowest;
}
