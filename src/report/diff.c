#include "report/diff.h"

#include "base/memory.h"
#include "report/fields.h"
#include "report/report.h"

#include <math.h>

/* Two runs of one program differ by this much. Set-up, which goes through the kernel and the disk, differs more. */
#define STEADY_NOISE 0.15
#define SETUP_NOISE 0.5
#define NOISE_SECONDS 0.01
#define COLD_DISK_SECONDS 0.1

static bool is_noise(double before, double after, double share)
{
    return fabs(after - before) <= MAX(share * MAX(before, after), NOISE_SECONDS);
}

static const char *verdict(bool was_there, bool is_there, double before, double after, double noise)
{
    if (is_noise(before, after, noise) && (was_there == is_there || MAX(before, after) > 0))
        return "same";
    if (!was_there || !is_there)
        return was_there ? "gone" : "new";
    return after < before ? "better" : "worse";
}

/* A cold disk says nothing about the program. */
static double without_disk(const json_t *row, const char *field)
{
    return cs_number(row, field) - cs_number(json_object_get(row, "causes"), "disk");
}

static bool is_cold_start(const json_t *finding)
{
    return !strcmp(cs_text(finding, "kind"), "cold-start");
}

/* A fix moves lines about, so the closest match is taken: by id, by the line's text, by function, or by kind alone. */
static int likeness(const json_t *a, const json_t *b)
{
    const json_t *here = json_object_get(a, "site"), *there = json_object_get(b, "site");

    if (strcmp(cs_text(a, "kind"), cs_text(b, "kind")) != 0)
        return 0;
    if (!strcmp(cs_text(a, "id"), cs_text(b, "id")) &&
        (strchr(cs_text(a, "id"), '/') || !strcmp(cs_text(a, "title"), cs_text(b, "title"))))
        return 4;
    if (strchr(cs_text(a, "id"), '/') || strchr(cs_text(b, "id"), '/'))
        return 0;
    if (cs_has(a, "code") && !strcmp(cs_text(a, "code"), cs_text(b, "code")))
        return 3;
    if (!strcmp(cs_text(a, "id"), cs_text(b, "id")) || (!strcmp(cs_text(a, "title"), cs_text(b, "title")) &&
                                                        !strcmp(cs_text(here, "function"), cs_text(there, "function"))))
        return 2;
    return !is_cold_start(a) || !strcmp(cs_text(a, "title"), cs_text(b, "title"));
}

static json_t *finding_change(const json_t *old, const json_t *now)
{
    const json_t *either = now ? now : old;
    double before = without_disk(old, "saving_seconds"), after = without_disk(now, "saving_seconds");

    return json_pack("{ss ss ss sO? ss sf sf sf sf}", "id", cs_text(either, "id"), "kind", cs_text(either, "kind"),
                     "title", cs_text(either, "title"), "site", json_object_get(either, "site"), "change",
                     verdict(old, now, before, after, is_cold_start(either) ? SETUP_NOISE : 2 * STEADY_NOISE),
                     "before_seconds", before, "after_seconds", after, "saved_seconds", before - after, "size",
                     fabs(before - after));
}

static json_t *by_size(json_t *rows)
{
    cs_sort_rows(rows, "size");
    CS_EACH_ROW(row, rows)
        json_object_del(row, "size");
    return rows;
}

static json_t *diff_findings(const json_t *before, const json_t *after)
{
    json_t *olds = json_copy((json_t *)before), *news = json_copy((json_t *)after), *rows = json_array();

    for (int wanted = 4; wanted > 0; wanted--)
        for (size_t i = 0; i < json_array_size(olds); i++)
            for (size_t j = 0; j < json_array_size(news); j++)
                if (likeness(json_array_get(olds, i), json_array_get(news, j)) == wanted) {
                    json_array_append_new(rows, finding_change(json_array_get(olds, i), json_array_get(news, j)));
                    json_array_remove(olds, i--);
                    json_array_remove(news, j);
                    break;
                }
    CS_EACH_ROW(old, olds)
        json_array_append_new(rows, finding_change(old, NULL));
    CS_EACH_ROW(now, news)
        json_array_append_new(rows, finding_change(NULL, now));
    json_decref(olds);
    json_decref(news);
    return by_size(rows);
}

/* Rows that read alike, as on two GPUs, are added up. */
static void index_configurations(json_t *index, const json_t *report, const char *side)
{
    CS_EACH_ROW(row, json_object_get(report, "configurations")) {
        char *key = cs_format("%s %s", cs_text(row, "api"), cs_text(row, "description"));
        json_t *pair = json_object_get(index, key);
        if (!pair)
            json_object_set_new(
                index, key,
                pair = json_pack("{ss ss}", "api", cs_text(row, "api"), "description", cs_text(row, "description")));
        json_object_set_new(pair, side, json_real(cs_number(pair, side) + without_disk(row, "penalty_seconds")));
        free(key);
    }
}

static json_t *diff_configurations(const json_t *before, const json_t *after)
{
    json_t *index = json_object(), *rows = json_array(), *pair;
    const char *key;

    index_configurations(index, before, "before_seconds");
    index_configurations(index, after, "after_seconds");
    json_object_foreach(index, key, pair) {
        double old = cs_number(pair, "before_seconds"), now = cs_number(pair, "after_seconds");
        const char *change =
            old == now ? "same"
                       : verdict(cs_has(pair, "before_seconds"), cs_has(pair, "after_seconds"), old, now, SETUP_NOISE);
        json_object_update_new(pair,
                               json_pack("{ss sf sf sf sf}", "change", change, "before_seconds", old, "after_seconds",
                                         now, "saved_seconds", old - now, "size", fabs(old - now)));
        json_array_append(rows, pair);
    }
    json_decref(index);
    return by_size(rows);
}

static json_t *time_change(double before, double after, double noise)
{
    return json_pack("{sf sf sf ss}", "before_seconds", before, "after_seconds", after, "saved_seconds", before - after,
                     "change", verdict(true, true, before, after, noise));
}

static double steady_seconds(const json_t *report)
{
    double seconds = 0;

    CS_EACH_ROW(process, json_object_get(report, "processes"))
        seconds = MAX(seconds, cs_number(process, "steady_seconds"));
    return seconds;
}

static double first_work_seconds(const json_t *report)
{
    return MAX(0, cs_number(json_object_get(report, "startup_detail"), "first_work_seconds") -
                      cs_number(json_object_get(report, "startup"), "disk"));
}

/* Findings that overlap claim some of the same seconds, so only the largest of them is counted. */
static double predicted_seconds(const json_t *before, const json_t *changes)
{
    double separate = 0, overlapping = 0;

    CS_EACH_ROW(row, changes) {
        bool overlaps = false;
        if (is_cold_start(row) ||
            (strcmp(cs_text(row, "change"), "gone") != 0 && strcmp(cs_text(row, "change"), "better") != 0))
            continue;
        CS_EACH_ROW(finding, json_object_get(before, "findings"))
            overlaps |= !strcmp(cs_text(finding, "kind"), cs_text(row, "kind")) &&
                        json_array_size(json_object_get(finding, "overlaps"));
        separate += overlaps ? 0 : cs_number(row, "saved_seconds");
        overlapping = overlaps ? MAX(overlapping, cs_number(row, "saved_seconds")) : overlapping;
    }
    return separate + overlapping;
}

static const char *gpu_of(const json_t *report)
{
    CS_EACH_ROW(process, json_object_get(report, "processes"))
        if (cs_has(process, "gpu"))
            return cs_text(process, "gpu");
    return NULL;
}

/* A run that crashed, or that left the GPU alone, is quick for a reason that is no fix. */
static void add_caveats(json_t *caveats, const json_t *report, const char *which)
{
    bool is_whole = !cs_count(report, "unreadable_files"), is_idle = false;

    CS_EACH_ROW(process, json_object_get(report, "processes"))
        is_whole &= cs_has(process, "complete") && !cs_count(process, "lost_events");
    CS_EACH_ROW(finding, json_object_get(report, "findings"))
        is_idle |= !strcmp(cs_text(finding, "kind"), "no-gpu-work");
    if (!is_whole)
        json_array_append_new(
            caveats, json_sprintf("The %s run did not reach a normal exit, or part of its trace is missing.", which));
    if (is_idle)
        json_array_append_new(caveats, json_sprintf("A process of the %s run ran nothing on the GPU.", which));
    if (json_array_size(json_object_get(report, "filters")))
        json_array_append_new(
            caveats, json_sprintf("The %s report was saved with a filter, so it shows only part of its run.", which));
}

/* Only the reads inside CUDA's calls can be taken out. Imports between those calls slow the first work as well. */
static void add_disk_caveat(json_t *caveats, const json_t *before, const json_t *after)
{
    double old = cs_number(json_object_get(before, "startup"), "disk"),
           now = cs_number(json_object_get(after, "startup"), "disk");

    if (MAX(old, now) >= COLD_DISK_SECONDS && !is_noise(old, now, SETUP_NOISE))
        json_array_append_new(caveats, json_sprintf("The %s run read from a cold disk; record it again.",
                                                    old > now ? "first" : "second"));
}

static json_t *caveats_of(const json_t *before, const json_t *after, bool rests_on_first_work)
{
    const char *old = gpu_of(before), *now = gpu_of(after);
    json_t *caveats = json_array();

    add_caveats(caveats, before, "first");
    add_caveats(caveats, after, "second");
    if (rests_on_first_work)
        add_disk_caveat(caveats, before, after);
    if (old && now && strcmp(old, now) != 0)
        json_array_append_new(caveats, json_sprintf("The runs were on different GPUs: %s and %s.", old, now));
    return caveats;
}

static double beyond_noise(const json_t *change)
{
    return strcmp(cs_text(change, "change"), "same") != 0 ? cs_number(change, "saved_seconds") : 0;
}

/* Time that only moved between the first work and the steady state, as a warm-up moves it, is not saved. */
static double measured_seconds(const json_t *first, const json_t *steady)
{
    double sum = cs_number(first, "saved_seconds") + cs_number(steady, "saved_seconds");
    double apart = beyond_noise(first) + beyond_noise(steady);
    double largest = MAX(fabs(beyond_noise(first)), fabs(beyond_noise(steady)));

    if (apart * sum <= 0 || fabs(sum) <= MAX(2 * STEADY_NOISE * largest, NOISE_SECONDS))
        return 0;
    return fabs(sum) < fabs(apart) ? sum : apart;
}

/* A line's cold start also shrinks when the first run has filled a compiler's cache, so no fix gets the credit. */
static double cold_start_seconds(const json_t *changes, const json_t *first, double measured)
{
    double seconds = 0;

    CS_EACH_ROW(row, changes)
        if (is_cold_start(row) && !strchr(cs_text(row, "id"), '/') && !strcmp(cs_text(row, "change"), "better"))
            seconds += cs_number(row, "saved_seconds");
    return MAX(0, MIN(seconds, MIN(beyond_noise(first), measured)));
}

/* Imports and the driver's start vary by more than many a fix saves, so the verdict rests on the time after them. */
json_t *cs_report_diff(const json_t *before, const json_t *after)
{
    json_t *findings = diff_findings(json_object_get(before, "findings"), json_object_get(after, "findings"));
    json_t *wall = time_change(cs_number(before, "wall_seconds"), cs_number(after, "wall_seconds"), STEADY_NOISE);
    json_t *steady = time_change(steady_seconds(before), steady_seconds(after), STEADY_NOISE);
    json_t *first = time_change(first_work_seconds(before), first_work_seconds(after), SETUP_NOISE);
    double measured = measured_seconds(first, steady);
    const char *outcome = measured == 0 ? "same" : (measured > 0 ? "better" : "worse");

    return json_pack(
        "{si ss ss ss sf sf sf so so so so so so}", "schema", CS_SCHEMA, "before", cs_text(before, "trace"), "after",
        cs_text(after, "trace"), "change", outcome, "saved_seconds", measured, "cold_start_seconds",
        cold_start_seconds(findings, first, measured), "predicted_seconds", predicted_seconds(before, findings),
        "caveats", caveats_of(before, after, measured != 0 && beyond_noise(steady) == 0), "wall", wall, "first_work",
        first, "steady", steady, "findings", findings, "configurations", diff_configurations(before, after));
}
