#include "findings/rule.h"

static int compare_tallies(const void *left, const void *right)
{
    const struct cs_tally *a = left, *b = right;

    return a->cost_ns != b->cost_ns ? CS_COMPARE(b->cost_ns, a->cost_ns) : CS_COMPARE(a->key, b->key);
}

static void add(struct cs_tally *tally, const struct cs_key *key, const struct cs_summary *calls, uint64_t cost_ns)
{
    if (cost_ns > tally->key_ns) {
        tally->key = key;
        tally->key_ns = cost_ns;
    }
    cs_summary_add(&tally->sum, calls);
    tally->cost_ns += cost_ns;
}

struct cs_tallies cs_tally_by_site(struct cs_findings *findings, cs_cost_fn *cost, uint64_t least_calls)
{
    struct cs_model *model = findings->model;
    struct cs_tallies tallies = {0};
    struct cs_map index = {0};
    size_t kept = 0;

    CS_EACH_CELL(cell, model) {
        const struct cs_key *key = cs_key_of_cell(model, cell);
        uint64_t cost_ns = cell->steady.calls && cs_key_ran(key) ? cost(findings, key, &cell->steady) : 0;
        if (!cost_ns)
            continue;
        const struct cs_site *site = cs_site_of(&model->sites, key);
        size_t at = cs_map_intern(&index, (uintptr_t)site, tallies.by_site.count);
        struct cs_tally *tally = at >= tallies.by_site.count ? CS_PUSH(tallies.by_site) : &tallies.by_site.items[at];
        tally->site = site;
        tally->sites = 1;
        add(tally, key, &cell->steady, cost_ns);
    }
    CS_EACH(tally, tallies.by_site)
        if (tally->sum.calls >= least_calls) {
            tallies.by_site.items[kept++] = *tally;
            add(&tallies.total, tally->key, &tally->sum, tally->cost_ns);
        }
    tallies.total.sites = tallies.by_site.count = kept;
    CS_SORT(tallies.by_site, compare_tallies);
    cs_map_free(&index);
    return tallies;
}

struct cs_tally cs_tally(struct cs_findings *findings, cs_cost_fn *cost, uint64_t least_calls)
{
    struct cs_tallies tallies = cs_tally_by_site(findings, cost, least_calls);

    free(tallies.by_site.items);
    return tallies.total;
}

void cs_mention_other_sites(struct cs_finding *finding, const struct cs_tally *total)
{
    if (total->sites > 1 && cs_ratio(total->key_ns, total->cost_ns) < 0.95)
        cs_append(&finding->evidence, " This line has %.0f%% of it, and %zu other%s the rest.",
                  100 * cs_ratio(total->key_ns, total->cost_ns), total->sites - 1,
                  total->sites == 2 ? " has" : "s have");
}

uint64_t cs_steady_blocked_ns(const struct cs_findings *findings)
{
    uint64_t blocked_ns = 0;

    CS_EACH_CELL(cell, findings->model)
        blocked_ns += cs_blocked_ns(&findings->bus, cs_key_of_cell(findings->model, cell), &cell->steady);
    return blocked_ns;
}
