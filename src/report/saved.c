/* Reads a report back from its JSON. */
#include "base/memory.h"
#include "report/fields.h"
#include "report/report.h"

#include <stdio.h>

/* Jansson limits the depth of what it loads. */
static void make_printable(json_t *value)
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

/* An editor may have put a byte order mark first. The file may be a pipe, which cannot be rewound. */
static void skip_mark(FILE *in)
{
    int first = fgetc(in);

    if (first == 0xef && fgetc(in) == 0xbb && fgetc(in) == 0xbf)
        return;
    ungetc(first, in);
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

json_t *cs_report_load(const char *path, char **error)
{
    FILE *in = fopen(path, "re");
    json_error_t problem;

    if (!in) {
        *error = cs_format("cannot read %s: %m", path);
        return NULL;
    }
    skip_mark(in);
    json_t *report = json_loadf(in, 0, &problem);
    fclose(in);
    if (!report) {
        *error = cs_format("%s is neither a trace nor JSON in UTF-8: line %d: %s", path, problem.line, problem.text);
    } else if (cs_count(report, "schema") > CS_SCHEMA) {
        *error = cs_format("%s is a report from a newer coldspot; upgrade coldspot", path);
    } else if (missing_field(report)) {
        *error = cs_format("%s is not from coldspot report --format json: \"%s\" is missing or of another type", path,
                           missing_field(report));
    } else {
        json_object_set_new(report, "trace", json_string_nocheck(path));
        make_printable(report);
        return report;
    }
    json_decref(report);
    return NULL;
}
