/* The loop's work comes in pieces that are too small: launches that cannot keep the GPU fed, and copies whose whole
 * cost is latency. Beside each are the host's short gaps between them. Where both are found, they are one habit. */
#include "rules/rule.h"

/* What the least kernel takes on the device. Batching does the same arithmetic in fewer, fuller kernels, so that goes.
 */
#define LEAST_KERNEL_NS (3 * CS_US)

/* Up to this many bits of size, a copy is as cheap as a launch. */
#define SMALL_COPY_BITS 18

static bool is_starved(const struct cs_entry *entry, unsigned length_class)
{
    return cs_in_loop(entry, entry->heading.account) && entry->heading.length_class == length_class &&
           2 * cs_idle_ns(entry) >= entry->ns;
}

static bool launches(const struct cs_key *key)
{
    return (key->role == CS_ROLE_LAUNCH || key->role == CS_ROLE_WORK || key->role == CS_ROLE_MEMSET) && cs_key_ran(key);
}

static uint64_t launching(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    (void)unused;
    return is_starved(entry, 0) && entry->heading.account == CS_ACCOUNT_SUBMIT && launches(cs_key_of(model, entry))
               ? CS_ALL_OF_IT
               : 0;
}

/* It is the cure for small launches, unless the framework makes one of every program by itself. */
static bool is_users_graph(const struct cs_model *model, const struct cs_key *key)
{
    return key->role == CS_ROLE_GRAPH_LAUNCH && !model->framework->builds_a_graph_for_each_program;
}

static uint64_t between_launches(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_key *key = cs_key_of(model, entry);

    if (entry->heading.account == CS_ACCOUNT_WAIT)
        return cs_in_loop(entry, CS_ACCOUNT_WAIT) && cs_mean_piece_ns(entry) < CS_CHEAP_CALL_NS ? CS_ALL_OF_IT : 0;
    if (!is_starved(entry, 0) || launching(model, entry, unused) || is_users_graph(model, key))
        return 0;
    if (entry->heading.account == CS_ACCOUNT_HOST ||
        (key->role == CS_ROLE_COPY && cs_size_bits(key) <= SMALL_COPY_BITS))
        return CS_ALL_OF_IT;
    return cs_whole((double)entry->count * CS_CHEAP_CALL_NS);
}

/* A framework's own work for each step makes pauses of a millisecond or so, which go with the steps. With a site, it is
 * only those that were seen inside the very line that launches. */
static uint64_t between_steps(const struct cs_model *model, const struct cs_entry *entry, const void *site)
{
    bool is_dispatch = (entry->activity == CS_COMPUTE || entry->activity == CS_CHILD) && entry->stood &&
                       cs_site_of((struct cs_sites *)&model->sites, entry->stood) == site;

    return is_starved(entry, 1) && entry->heading.account == CS_ACCOUNT_HOST && (!site || is_dispatch) ? CS_ALL_OF_IT
                                                                                                       : 0;
}

/* If the pauses are more than a lesser part, those on other lines are the program's. */
static struct cs_tally tally_rest(const struct cs_diagnosis *diagnosis, const struct cs_tally *work,
                                  const struct cs_key *line)
{
    struct cs_tally rest = cs_tally(diagnosis, &(struct cs_query){.measure = between_launches});
    struct cs_tally pauses = cs_tally(diagnosis, &(struct cs_query){.measure = between_steps});
    const struct cs_site *site = cs_site_of(&diagnosis->model->sites, line);

    if (2 * pauses.ns > work->ns + rest.ns) {
        cs_tally_free(&pauses);
        pauses = site ? cs_tally(diagnosis, &(struct cs_query){.measure = between_steps, .data = site})
                      : (struct cs_tally){0};
    }
    cs_tally_join(&rest, &pauses);
    return rest;
}

/* The line that spends most on its launches and on the gaps before them. A borrowed stack is no one line's. */
static uint64_t feeding(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_key *key = cs_key_of(model, entry);

    (void)unused;
    return is_starved(entry, 0) && cs_role_is_work(key->role) && !(key->flags & CS_KEY_BORROWED) ? CS_ALL_OF_IT : 0;
}

static bool is_tiny(const struct cs_key *key)
{
    return cs_crosses_bus(key) && cs_size_bits(key) <= CS_TINY_COPY_BITS;
}

static uint64_t copying(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    (void)unused;
    return cs_in_loop(entry, CS_ACCOUNT_COPY) && is_tiny(cs_key_of(model, entry)) ? CS_ALL_OF_IT : 0;
}

/* With no work between two copies, the host's time between them goes with them. */
static uint64_t looping(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_cell *cell = cs_cell_of(model, cs_key_of(model, entry));

    (void)unused;
    if (!cs_in_loop(entry, CS_ACCOUNT_HOST) || entry->heading.length_class || !is_tiny(cs_key_of(model, entry)))
        return 0;
    return cs_scale(entry->ns, cs_excess(cell->calls, cell->after_work), cell->calls);
}

static uint64_t in_other_calls(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    bool is_other = cs_in_loop(entry, CS_ACCOUNT_QUERY) || cs_in_loop(entry, CS_ACCOUNT_ALLOCATION);

    return is_other || copying(model, entry, unused) ? CS_ALL_OF_IT : looping(model, entry, unused);
}

/* Kernels also run beneath the queries, allocations and tiny copies between their launches. Where those take longer
 * than all the rest, a GPU that keeps up says nothing of the kernels' size. */
static bool is_outweighed(const struct cs_diagnosis *diagnosis, const struct cs_tally *work,
                          const struct cs_tally *rest)
{
    const struct cs_model *model = diagnosis->model;
    struct cs_tally others =
        cs_tally(diagnosis, &(struct cs_query){.measure = in_other_calls, .sees = CS_ALSO_CLAIMED});
    uint64_t others_ns = others.ns, own_ns = work->ns;

    CS_EACH(part, rest->parts)
        own_ns += cs_excess(part->ns, in_other_calls(model, cs_entry_of(model, part), NULL));
    cs_tally_free(&others);
    return others_ns > own_ns;
}

static void claim_launches(struct cs_diagnosis *diagnosis)
{
    struct cs_tally work = cs_tally(diagnosis, &(struct cs_query){.measure = launching});
    struct cs_tally lines = cs_tally(diagnosis, &(struct cs_query){.measure = feeding});
    struct cs_tally rest = tally_rest(diagnosis, &work, lines.key);
    uint64_t cost_ns = work.ns + rest.ns, idle_ns = cs_starved_ns(&work) + cs_starved_ns(&rest);
    uint64_t least_kernels_ns = MIN(work.busy_ns + rest.busy_ns, cs_whole((double)work.count * LEAST_KERNEL_NS));
    uint64_t saving_ns = MIN(idle_ns + least_kernels_ns, cs_whole((1 - CS_LEAST_LEFT_BY_BATCHING) * (double)cost_ns));
    bool is_rapid = work.count >= CS_LEAST_LAUNCHES &&
                    (cost_ns / work.count <= CS_LAUNCH_INTERVAL_NS || diagnosis->model->host.dispatches);

    if (is_rapid && !is_outweighed(diagnosis, &work, &rest) &&
        cs_matters(diagnosis->model, lines.key ? &lines : &work, saving_ns, CS_BOUND_SHARE)) {
        struct cs_finding *finding = cs_claim(diagnosis, CS_LAUNCH_BOUND, &work, saving_ns);
        cs_claim_beside(diagnosis, finding, &rest);
        finding->key = lines.key;
    }
    cs_tally_free(&work);
    cs_tally_free(&rest);
    cs_tally_free(&lines);
}

void cs_find_launch_bound(struct cs_diagnosis *diagnosis)
{
    struct cs_tally copies = cs_tally(diagnosis, &(struct cs_query){.measure = copying, .least_count = CS_LEAST_CALLS});
    struct cs_tally loop = cs_tally(diagnosis, &(struct cs_query){.measure = looping, .least_count = CS_LEAST_CALLS});
    uint64_t saving_ns = cs_unhidden_ns(&copies) + cs_unhidden_ns(&loop);

    claim_launches(diagnosis);
    bool is_one_habit = cs_was_claimed(diagnosis, &copies), overlaps = is_one_habit || cs_was_claimed(diagnosis, &loop);
    double share = is_one_habit ? CS_TINY_SHARE_IF_SHARED : CS_LARGE_SHARE;
    if (copies.count >= CS_LEAST_TINY_COPIES && cs_matters(diagnosis->model, &copies, cs_unhidden_ns(&copies), share)) {
        struct cs_finding *finding =
            (overlaps ? cs_claim_alternative : cs_claim)(diagnosis, CS_TINY_TRANSFERS, &copies, saving_ns);
        cs_claim_beside(diagnosis, finding, &loop);
    }
    cs_tally_free(&copies);
    cs_tally_free(&loop);
}
