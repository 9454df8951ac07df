/* Narrows a finished report. Nothing that is left refers to what was taken out. */
#include "base/memory.h"
#include "report/fields.h"
#include "report/report.h"

#include <fnmatch.h>

bool cs_list_matches(const char *list, const char *name)
{
    char *copy = cs_copy(list), *rest = copy;
    bool matches = false;

    for (const char *pattern; !matches && (pattern = strsep(&rest, ", "));)
        matches = *pattern && !fnmatch(pattern, name, 0);
    free(copy);
    return matches;
}

static void keep_rows(json_t *report, const char *table, const char *field, const char *list)
{
    json_t *kept = json_array();

    CS_EACH_ROW(row, json_object_get(report, table))
        if (cs_list_matches(list, cs_text(row, field)))
            json_array_append(kept, row);
    json_object_set_new(report, table, kept);
}

/* Each id in the list becomes what new_ids has for it, or is dropped. */
static void replace_ids(json_t *finding, const char *list, const json_t *new_ids)
{
    json_t *kept = json_array();

    CS_EACH_ROW(id, json_object_get(finding, list)) {
        json_t *now = json_is_string(id) ? json_object_get(new_ids, json_string_value(id))
                                         : json_array_get(new_ids, (size_t)json_integer_value(id));
        if (now && !json_is_null(now))
            json_array_append(kept, now);
    }
    json_object_set_new(finding, list, kept);
}

void cs_report_keep_kinds(json_t *report, const char *kinds)
{
    json_t *ids = json_object(), *slowest = json_object_get(report, "slowest_process");

    keep_rows(report, "findings", "kind", kinds);
    keep_rows(report, "cold_events", "kind", kinds);
    CS_EACH_ROW(finding, json_object_get(report, "findings"))
        json_object_set(ids, cs_text(finding, "id"), json_object_get(finding, "id"));
    CS_EACH_ROW(finding, json_object_get(report, "findings"))
        replace_ids(finding, "overlaps", ids);
    if (cs_has(slowest, "finding") && !json_object_get(ids, cs_text(slowest, "finding")))
        json_object_set_new(slowest, "finding", json_null());
    json_array_append_new(json_object_get(report, "filters"), json_sprintf("--kind %s", kinds));
    json_decref(ids);
}

/* A configuration's id is its position, so those that stay are numbered again. */
void cs_report_keep_apis(json_t *report, const char *patterns)
{
    json_t *ids = json_array();
    char *shown = cs_printable(patterns, strlen(patterns));

    keep_rows(report, "calls", "api", patterns);
    keep_rows(report, "configurations", "api", patterns);
    keep_rows(report, "cold_events", "api", patterns);
    CS_EACH_ROW(row, json_object_get(report, "configurations")) {
        while (json_array_size(ids) < cs_count(row, "id"))
            json_array_append_new(ids, json_null());
        json_object_set_new(row, "id", json_integer((json_int_t)row_at));
        json_array_append(ids, json_object_get(row, "id"));
    }
    CS_EACH_ROW(finding, json_object_get(report, "findings"))
        replace_ids(finding, "configurations", ids);
    json_array_append_new(json_object_get(report, "filters"), json_sprintf("--api %s", shown));
    json_decref(ids);
    free(shown);
}
