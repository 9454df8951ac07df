/* A model in, findings and notes out. They hold figures; the words are made from them later. */
#pragma once

#include "model/model.h"
#include "rules/kinds.h"
#include "rules/warm_start.h"

struct cs_part {
    size_t entry;
    uint64_t start_ns; /* within the entry, whose idle time comes first and whose busy time last */
    uint64_t ns;
};

/* Parts of the process book's entries, added up over one line or several. */
struct cs_tally {
    CS_VECTOR(struct cs_part) parts;
    const struct cs_key *key;   /* the costliest on the costliest line */
    const struct cs_key *stood; /* of a tally by activity: where its thread stood, if that is known... */
    enum cs_activity activity;  /* ...and what it did */
    uint64_t line_ns;           /* that line's cost */
    size_t lines;
    uint64_t ns;
    uint64_t busy_ns;
    uint64_t unknown_ns;
    uint64_t count;
    uint64_t bytes;
    uint64_t faults;
};

/* What the set-up in a tally was. */
struct cs_setup_sum {
    struct cs_causes causes;
    uint64_t count;
    size_t config;                  /* the costliest */
    const struct cs_key *other_key; /* of the configuration with the most time of no known cause */
    const struct cs_key *python_key;
    uint64_t behind_work_ns;
    bool from_text;
    CS_VECTOR(size_t) configs;
    CS_VECTOR(struct cs_loaded) loaded; /* slowest first */
};

struct cs_finding {
    enum cs_kind kind;
    enum cs_topic topic;
    enum cs_activity activity;
    bool is_serving;            /* of a cold start: a server paid it once it was ready */
    const struct cs_key *key;   /* where it happens, or NULL */
    const struct cs_key *stood; /* for host time: where it was spent, if not at that call */
    uint64_t cost_ns;           /* the sum of its claims */
    uint64_t saving_ns;
    uint32_t overlaps;       /* a bit for each kind that is another fix for some of the same seconds */
    struct cs_tally claimed; /* its main claim... */
    struct cs_tally beside;  /* ...and a second one, as its rule's file explains */
    struct cs_setup_sum setup;
};

enum cs_note_topic {
    CS_NOTE_WARM,
    CS_NOTE_WARM_CUDA,
    CS_NOTE_COMPILING,
    CS_NOTE_UNOBSERVED,
    CS_NOTE_TIMING,
    CS_NOTE_HASH_TRANSFERS,
    CS_NOTE_NO_CUDNN,
    CS_NOTE_GPU_STATE,
    CS_NOTE_OWN_CLIENT,
    CS_NOTE_GRAPHS,
    CS_NOTE_FOLDED,
    CS_NOTE_OVERFLOW,
    CS_NOTE_BLOCKING,
    CS_NOTE_GPU_TIME,
    CS_NOTE_SAMPLING,
    CS_NOTE_PYTHON,
    CS_NOTE_LIGHT,
    CS_NOTE_SHARED_GPU,
    CS_NOTE_UNKNOWN_RELEASE,
    CS_NOTE_GPU_BOUND,
    CS_NOTE_LATE,
    CS_NOTE_TOPIC_COUNT,
};

/* Worth knowing, but it claims no time. */
struct cs_note {
    enum cs_note_topic topic;
    const struct cs_key *key;
    struct cs_mean figures;
};

struct cs_diagnosis {
    struct cs_model *model;
    uint64_t *claimed_ns; /* by entry */
    CS_VECTOR(struct cs_finding) findings;
    CS_VECTOR(struct cs_note) notes;
};

void cs_diagnose(struct cs_diagnosis *diagnosis, struct cs_model *model);
void cs_diagnosis_free(struct cs_diagnosis *diagnosis);

/* The key whose site is the finding's, or NULL. */
static inline const struct cs_key *cs_place_key(const struct cs_finding *finding)
{
    return finding->stood ? finding->stood : finding->key;
}

static inline const struct cs_entry *cs_entry_of(const struct cs_model *model, const struct cs_part *part)
{
    return &model->ledger.book.entries.items[part->entry];
}

/* A wait for other ranks is a finding only if they all wait, which one process cannot know. */
static inline uint64_t cs_claimed_for_good(const struct cs_diagnosis *diagnosis, const struct cs_entry *entry)
{
    return entry->activity == CS_PEER ? 0 : diagnosis->claimed_ns[entry - diagnosis->model->ledger.book.entries.items];
}

/* Time behind a busy GPU costs something and saves nothing. */
static inline uint64_t cs_unhidden_ns(const struct cs_tally *tally)
{
    return tally->ns - tally->busy_ns;
}

/* The host may have been waiting for the GPU in some way that makes no call. So its time is a loss only if the GPU is
 * known to have been idle. */
static inline uint64_t cs_starved_ns(const struct cs_tally *tally)
{
    return tally->ns - tally->busy_ns - tally->unknown_ns;
}
