/* The rows about copies. */
#include "report/process.h"

static bool is_transfer(const struct cs_key *key, const struct cs_cell *cell)
{
    enum cs_direction direction = cs_key_direction(key);

    return cell->all.calls && cs_key_ran(key) && direction != CS_NO_DIRECTION && direction != CS_HOST_TO_HOST;
}

/* One row a key. The merge adds up those that share a row's key, within a process as between them. */
static json_t *row_for(struct cs_findings *findings, const struct cs_key *key, const struct cs_summary *copies)
{
    struct cs_copy_cost cost = cs_cost_of_copies(&findings->bus, key, copies);

    return json_pack("{ss ss sI sI sf sf sf}", "direction", cs_direction_name(cs_key_direction(key)), "memory",
                     cs_memory_name(cs_key_memory(key)), "calls", cs_json_count(copies->calls), "bytes",
                     cs_json_count(copies->bytes), "seconds", cs_seconds(cost.own_ns), "latency_seconds",
                     cs_seconds(cost.latency_ns), "waiting_seconds", cs_seconds(cost.waiting_ns));
}

json_t *cs_json_transfers(struct cs_findings *findings)
{
    struct cs_model *model = findings->model;
    json_t *rows = json_array();

    CS_EACH_CELL(cell, model) {
        const struct cs_key *key = cs_key_of_cell(model, cell);
        if (!is_transfer(key, cell))
            continue;
        json_t *row = row_for(findings, key, &cell->all), *site = cs_json_site(model, cell->outer ? cell->outer : key);
        char *place = cs_site_text(site, true);
        json_object_set_new(row, "site", site);
        cs_set_key(row, "%s %s %s", cs_text(row, "direction"), cs_text(row, "memory"), place);
        json_array_append_new(rows, row);
        free(place);
    }
    return rows;
}

json_t *cs_json_transfer_sizes(struct cs_findings *findings)
{
    json_t *rows = json_array();

    CS_EACH_CELL(cell, findings->model) {
        const struct cs_key *key = cs_key_of_cell(findings->model, cell);
        if (!is_transfer(key, cell))
            continue;
        json_t *row = row_for(findings, key, &cell->all);
        unsigned bits = MIN(cs_size_bits(key), 62);
        json_object_set_new(row, "from_bytes", json_integer((json_int_t)(1ULL << bits >> 1)));
        json_object_set_new(row, "below_bytes", json_integer((json_int_t)(1ULL << bits)));
        cs_set_key(row, "%s %s %u", cs_text(row, "direction"), cs_text(row, "memory"), bits);
        json_array_append_new(rows, row);
    }
    return rows;
}
