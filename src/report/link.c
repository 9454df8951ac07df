/* Gives merged findings their ids, and ties them to configurations, to processes and to each other. */
#include "findings/findings.h"
#include "report/fields.h"
#include "report/merge.h"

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
    json_t *ids = json_array(), *overlaps = json_array(), *pids = json_array(), *ranks = json_array(), *unused;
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
    CS_EACH_ROW(share, shares) {
        json_array_append(pids, json_object_get(share, "pid"));
        json_array_append(ranks, json_object_get(share, "rank"));
    }
    size_t count = json_array_size(shares);
    json_object_update_new(finding, json_pack("{so so so so s{sf sf sf}}", "configurations", ids, "processes", pids,
                                              "ranks", ranks, "overlaps", overlaps, "saving_spread", "min",
                                              cs_number(json_array_get(shares, count - 1), "seconds"), "median",
                                              cs_number(json_array_get(shares, count / 2), "seconds"), "max",
                                              cs_number(json_array_get(shares, 0), "seconds")));
}

static bool has_topic(const json_t *finding, const char *topic)
{
    return !strcmp(cs_text(finding, "topic"), topic);
}

/* A helper that ran nothing is no finding while another process works, but a rank whose CUDA failed is. */
static bool is_moot(const json_t *finding, bool any_work, bool any_started)
{
    const json_t *first = json_array_get(json_object_get(finding, "shares"), 0);

    if (any_work)
        return !has_topic(finding, "failed") || !cs_has(first, "rank");
    return any_started && has_topic(finding, "untouched");
}

json_t *cs_link_findings(json_t *merged, const json_t *configurations, bool any_work)
{
    json_t *findings = json_array(), *taken = json_object();
    bool any_started = false;
    size_t idle = 0;

    CS_EACH_ROW(finding, merged)
        any_started |= has_topic(finding, "idle") || has_topic(finding, "failed");
    CS_EACH_ROW(finding, merged) {
        bool is_idle = cs_kind_named(cs_text(finding, "kind")) == CS_NO_GPU_WORK;
        if (is_idle && is_moot(finding, any_work, any_started))
            continue;
        give_id(finding, taken);
        /* That nothing ran saves no time, but it matters more than anything that does. */
        json_array_insert(findings, is_idle ? idle++ : json_array_size(findings), finding);
    }
    CS_EACH_ROW(finding, findings)
        link_finding(finding, findings, configurations);
    json_decref(merged);
    json_decref(taken);
    return findings;
}
