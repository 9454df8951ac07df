/* What the rules share. */
#pragma once

#include "base/words.h"
#include "findings/findings.h"

#define CS_DECLARE(constant, function, name) void cs_find_##function(struct cs_findings *findings);
CS_KINDS(CS_DECLARE)
#undef CS_DECLARE

void cs_add_notes(struct cs_findings *findings);

/* A cost recurs if it is paid at least this often. */
#define CS_LEAST_CALLS 5

struct cs_finding *cs_add_finding(struct cs_findings *findings, enum cs_kind kind, const struct cs_key *key,
                                  uint64_t cost_ns, uint64_t saving_ns);
void cs_add_note(struct cs_findings *findings, const char *topic, const struct cs_key *key, const char *format, ...)
    CS_PRINTF(4, 5);

/* The sum over the findings of this kind so far. */
uint64_t cs_saving_of(const struct cs_findings *findings, enum cs_kind kind);

/* Whether a saving is at least 10 ms, and this share of the steady state. */
bool cs_matters(const struct cs_findings *findings, uint64_t saving_ns, double share);

static inline double cs_percent_of_steady(const struct cs_findings *findings, uint64_t ns)
{
    return MIN(100, 100 * cs_ratio(ns, findings->model->steady_ns));
}

/* The text for the trace's framework, or else the first, which suits any. */
const char *cs_advice(const struct cs_findings *findings, const char *const texts[CS_FRAMEWORK_COUNT]);
#define CS_ADVICE(findings, ...) cs_advice(findings, (const char *const[CS_FRAMEWORK_COUNT]){__VA_ARGS__})

/* How the trace's framework waits for the GPU. */
const char *cs_wait_call(const struct cs_findings *findings);

/* "train.py:41", or "libfoo.so+0x1a2b". */
char *cs_place_of(struct cs_findings *findings, const struct cs_key *key);

/* Steady-state calls added up, over one site or over several. */
struct cs_tally {
    const struct cs_key *key; /* the costliest */
    uint64_t key_ns;
    const struct cs_site *site;
    struct cs_summary sum;
    uint64_t cost_ns;
    size_t sites;
};

struct cs_tallies {
    CS_VECTOR(struct cs_tally) by_site; /* costliest first */
    struct cs_tally total;              /* its key is the costliest site's */
};

/* A rule's measure of one key's steady calls. 0 leaves them out. */
typedef uint64_t cs_cost_fn(const struct cs_findings *findings, const struct cs_key *key,
                            const struct cs_summary *calls);

/* Sites with fewer than least_calls are left out. Free by_site.items afterwards. */
struct cs_tallies cs_tally_by_site(struct cs_findings *findings, cs_cost_fn *cost, uint64_t least_calls);

/* The same, for a rule that needs only the total. */
struct cs_tally cs_tally(struct cs_findings *findings, cs_cost_fn *cost, uint64_t least_calls);

/* Adds a sentence on how much of the tally is this line's, if others share it. */
void cs_mention_other_sites(struct cs_finding *finding, const struct cs_tally *total);

/* The time in waits that left newer work queued. With this share of its time in them, the host is ahead of the GPU. */
#define CS_AHEAD_SHARE 0.1
static inline uint64_t cs_ahead_ns(const struct cs_summary *waits)
{
    return cs_excess(waits->total_ns, MAX(waits->drain_ns, waits->settle_ns));
}

/* The steady state's time in waits for earlier work, of any call. */
uint64_t cs_steady_blocked_ns(const struct cs_findings *findings);

/* Set-up added up. */
struct cs_setup_sum {
    struct cs_causes causes;
    size_t count;
    size_t threads;
    size_t config;            /* the costliest */
    const struct cs_key *key; /* on the costliest line */
    const struct cs_setup *first;
    const struct cs_setup *last;
    const char *library; /* that holds most of the unexplained time */
    uint64_t lead_ns;
    uint64_t behind_work_ns;
    bool from_text;
    bool goes_on_folded; /* the largest kind of recurring set-up also takes whatever set-up was folded */
    CS_VECTOR(size_t) configs;
    CS_VECTOR(struct cs_loaded) loaded; /* slowest first */
};

/* A list of set-ups, and the causes in them that are to count, as bits. */
struct cs_setup_list {
    CS_VECTOR(const struct cs_setup *) setups;
    unsigned causes;
};

#define CS_ALL_CAUSES ((1U << CS_CAUSE_COUNT) - 1)

/* Frees the list. */
struct cs_setup_sum cs_sum_setups(struct cs_findings *findings, struct cs_setup_list *list);
struct cs_setup_sum cs_sum_recurring(struct cs_findings *findings, enum cs_recurrence recurrence);

/* Adds a finding for the sum and returns it, or returns NULL if it is below least_ns. Call cs_setup_sum_free after. */
struct cs_finding *cs_add_setup_finding(struct cs_findings *findings, enum cs_kind kind, const struct cs_setup_sum *sum,
                                        uint64_t least_ns);
void cs_setup_sum_free(struct cs_setup_sum *sum);

/* Recurring set-up matters from 20 ms and a twentieth of the time after the start-up. */
uint64_t cs_least_recurring_ns(const struct cs_findings *findings);

/* Whether the set-up's compiling of PTX is for ptx-jit to report, and not for cold-start. */
bool cs_is_avoidable_jit(const struct cs_findings *findings, const struct cs_setup *setup);

/* Adds a sentence that gives the main causes and what was loaded. */
void cs_explain_causes(struct cs_findings *findings, const struct cs_setup_sum *sum, char **text);

/* A few words for a configuration, such as "conv fwd" or "kernel reduce_kernel". */
char *cs_short_name(const struct cs_config *config);
