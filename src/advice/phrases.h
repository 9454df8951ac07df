/* What the words for the different kinds share. */
#pragma once

#include "advice/advice.h"
#include "base/words.h"
#include "model/sums.h"

/* A finding, and its words so far. */
struct cs_brief {
    struct cs_model *model;
    const struct cs_finding *finding;
    const struct cs_site *site; /* these two may be NULL */
    const char *code;
    char *title;
    char *evidence;
    char *fix;
    char *timing;
    struct cs_remedy remedy;
};

/* A part of a finding is mentioned from this share of it on, and decides the advice from that one. */
#define CS_MENTIONED_SHARE 0.1
#define CS_DECIDING_SHARE 0.4

/* Names the remedy, which wins the finding's whole saving unless the caller then says otherwise. */
void cs_prescribe(struct cs_brief *brief, const char *format, ...) CS_PRINTF(2, 3);

/* In the words of the application, or else of the framework. It may be NULL. */
const char *cs_phrase(const struct cs_brief *brief, enum cs_phrase phrase);

/* "generate (transformers)", if the key's call was made inside a library that the user's line called; or NULL. */
char *cs_library_behind(const struct cs_brief *brief, const struct cs_key *key);

/* What the samples show of the finding's host time. */
struct cs_host_sum cs_sum_of(const struct cs_brief *brief);

/* Whether the line can be changed by whoever runs the program. */
static inline bool cs_is_own_line(const struct cs_brief *brief)
{
    return brief->site && brief->site->owner == CS_OWN;
}

/* For host time in which Python's stack is written down again and again. */
void cs_tell_debugging(struct cs_brief *brief);

/* For small launches or copies that one habit makes. */
bool cs_has_loops_habit(const struct cs_host_sum *sum);
void cs_prescribe_by_habit(struct cs_brief *brief, const struct cs_habit_row *habit);

/* For a framework that is meant to compile whole functions. */
bool cs_runs_op_by_op(const struct cs_brief *brief, const struct cs_host_sum *sum);
void cs_prescribe_compiling(struct cs_brief *brief);

/* Fills in the remedy's why_missed. */
void cs_ask_caches(struct cs_brief *brief);

#define CS_DECLARE(constant, function, name) void cs_advise_##function(struct cs_brief *brief);
CS_KINDS(CS_DECLARE)
#undef CS_DECLARE

/* How the trace's framework waits for the GPU. */
const char *cs_wait_call(const struct cs_model *model);

/* "train.py:41", or "libfoo.so+0x1a2b". */
char *cs_place_of(struct cs_model *model, const struct cs_key *key);

/* Adds a sentence on how much of the main claim is this line's, if others share it. */
void cs_mention_other_lines(struct cs_brief *brief);

/* Adds a sentence that gives the set-up's main causes and what was loaded. */
void cs_explain_causes(struct cs_brief *brief);

/* The words for host time whose activity was seen, whether it is paid once or keeps coming back. */
void cs_tell_activity(struct cs_brief *brief);

/* A few words for a configuration, such as "conv fwd" or "kernel reduce_kernel". */
char *cs_short_name(const struct cs_config *config);

static inline bool cs_library_is(const struct cs_model *model, const struct cs_key *key, const char *library)
{
    return !strcmp(cs_api_library(model, key), library);
}

static inline double cs_percent_of_loop(const struct cs_model *model, uint64_t ns)
{
    return MIN(100, 100 * cs_ratio(ns, model->loop_ns));
}

static inline uint64_t cs_each(uint64_t total, uint64_t count)
{
    return total / MAX(count, 1);
}
