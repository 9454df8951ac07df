#include "render/render.h"

#include <math.h>

#define MOST_ROWS 10
#define FIXED_SHARE 0.25

static bool is(const json_t *row, const char *change)
{
    return !strcmp(cs_text(row, "change"), change);
}

/* A finding that only shrank may mean no more than a quieter machine. */
static bool any_fixed(const json_t *findings)
{
    CS_EACH_ROW(row, findings)
        if (strcmp(cs_text(row, "kind"), "cold-start") != 0 && (is(row, "gone") || is(row, "better")) &&
            cs_number(row, "after_seconds") <= FIXED_SHARE * cs_number(row, "before_seconds"))
            return true;
    return false;
}

static void put_verdict(const struct cs_terminal *terminal, const json_t *diff)
{
    double saved = cs_number(diff, "saved_seconds"), predicted = cs_number(diff, "predicted_seconds");
    double cold = cs_number(diff, "cold_start_seconds");
    const json_t *caveats = json_object_get(diff, "caveats"), *wall = json_object_get(diff, "wall");

    fputs(terminal->bold, terminal->out);
    if (is(diff, "better") && predicted > 0 && json_array_size(caveats))
        cs_put_wrapped(terminal, "",
                       "The second run is faster by %s, and %s was predicted, but the runs may not be alike.",
                       CS_TIME(saved * 1e9), CS_TIME(predicted * 1e9));
    else if (is(diff, "better") && predicted > 0 && !any_fixed(json_object_get(diff, "findings")))
        cs_put_wrapped(terminal, "", "The second run is faster by %s. Its findings are smaller by %s, but still there.",
                       CS_TIME(saved * 1e9), CS_TIME(predicted * 1e9));
    else if (is(diff, "better") && predicted > 0 && saved > cold)
        cs_put_wrapped(terminal, "", "The fix worked: it saved %s, and %s was predicted.",
                       CS_TIME((saved - cold) * 1e9), CS_TIME(predicted * 1e9));
    else if (!is(diff, "same"))
        cs_put_wrapped(terminal, "", "The second run is %s by %s.", saved > 0 ? "faster" : "slower",
                       CS_TIME(fabs(saved) * 1e9));
    else if (predicted > 0)
        cs_put_wrapped(terminal, "", "Findings are smaller by %s, but the run is no faster than noise would make it.",
                       CS_TIME(predicted * 1e9));
    else
        cs_put_wrapped(terminal, "", "No change beyond the noise between two runs.");
    fputs(terminal->plain, terminal->out);
    if (cold > 0)
        cs_put_wrapped(terminal, "",
                       "Cold starts are shorter by %s, which may only be a cache that the first run filled.",
                       CS_TIME(cold * 1e9));
    if (is(diff, "same") && !is(wall, "same"))
        cs_put_wrapped(terminal, "",
                       "The whole runs differ by %s, but outside the GPU's work: in imports, the driver's start, the "
                       "disk or the exit.",
                       CS_TIME(fabs(cs_number(wall, "saved_seconds")) * 1e9));
    CS_EACH_ROW(caveat, caveats)
        cs_put_wrapped(terminal, "! ", "%s", json_string_value(caveat));
}

static void add_row(struct cs_table *table, const json_t *row, const char *name)
{
    CS_TABLE_ROW(table, cs_text(row, "change"), is(row, "new") ? "-" : CS_SECONDS(row, "before_seconds"),
                 is(row, "gone") ? "-" : CS_SECONDS(row, "after_seconds"), name);
}

static void put_changes(const struct cs_terminal *terminal, const json_t *rows, const char *heading)
{
    struct cs_table table = {.alignments = "lrrl"};
    size_t changed = 0;

    cs_put_heading(terminal, "%s", heading);
    CS_EACH_ROW(row, rows) {
        if (is(row, "same") || changed++ >= MOST_ROWS)
            continue;
        if (changed == 1)
            CS_TABLE_ROW(&table, "", "before", "after", "");
        char *name = cs_has(row, "id") ? cs_copy(cs_text(row, "id")) : cs_configuration_label(row);
        add_row(&table, row, name);
        free(name);
    }
    cs_table_put(terminal, &table);
    if (changed > MOST_ROWS)
        cs_put_wrapped(terminal, "  ", "and %zu more changed", changed - MOST_ROWS);
    if (changed < json_array_size(rows) || !changed)
        cs_put_wrapped(terminal, "  ", "%zu within noise", json_array_size(rows) - changed);
}

void cs_render_diff(const struct cs_terminal *terminal, const json_t *diff)
{
    struct cs_table times = {.alignments = "lrrl"};

    put_verdict(terminal, diff);
    cs_put_heading(terminal, "From %s to %s", cs_text(diff, "before"), cs_text(diff, "after"));
    CS_TABLE_ROW(&times, "", "before", "after", "");
    add_row(&times, json_object_get(diff, "wall"), "the whole run");
    add_row(&times, json_object_get(diff, "first_work"), "the first work, once CUDA had started");
    add_row(&times, json_object_get(diff, "steady"), "the steady state");
    cs_table_put(terminal, &times);
    put_changes(terminal, json_object_get(diff, "findings"), "Findings, by the saving that each predicts");
    put_changes(terminal, json_object_get(diff, "configurations"), "Penalties of configurations");
}
