/* All of a finding's words, for the framework that the trace shows. Nothing here detects anything. */
#pragma once

#include "advice/whereabouts.h"
#include "model/inside.h"

/* What else a remedy cures. */
enum cs_reach {
    CS_CURES_ITSELF,
    CS_CURES_ITS_LINE, /* the other costs of the loop on its line, which only go with it */
    CS_CURES_THE_GPU,  /* that, and all that using a GPU costs */
};

/* Findings whose remedies have one title are one action. */
struct cs_remedy {
    char *title; /* an order; NULL for a cost about which nothing can be done */
    uint64_t wins_ns;
    enum cs_reach reach;
    bool only_moves;  /* the time is still spent, but before it matters */
    char *why_missed; /* why the caches did not spare it, or NULL */
};

struct cs_advice {
    char *title;
    char *evidence;
    char *fix;
    char *timing; /* what a timer around the line would really measure, or NULL */
    struct cs_remedy remedy;
    struct cs_inside inside;
};

/* code is the text of the line at which it happens, or NULL. */
struct cs_advice cs_advise(struct cs_model *model, const struct cs_finding *finding, struct cs_whereabouts at,
                           const char *code);
void cs_advice_free(struct cs_advice *advice);

/* For a cold start that processes pay one after another: one process's words, with what they have to add. */
char *cs_evidence_in_sequence(const char *evidence, size_t processes, uint64_t total_ns);
char *cs_fix_in_sequence(bool is_in_pool);
#define CS_REMEDY_IN_SEQUENCE "Do the jobs in one long-lived process"

#define CS_REMEDY_KEEP "Keep what the start compiles and reads"

/* What a start with full caches would spare of a finding, whatever its remedy. */
uint64_t cs_kept_ns(struct cs_model *model, const struct cs_finding *finding);
char *cs_fix_by_keeping(const char *why_missed);

/* Of the notes on `coldspot warm`. */
char *cs_warm_note_text(enum cs_note_topic topic, uint64_t saving_ns);

/* For a finding of which the run waited for only so much. */
char *cs_evidence_off_path(const char *evidence, uint64_t counted_ns);

char *cs_note_text(const struct cs_model *model, const struct cs_note *note);
const char *cs_note_topic_name(enum cs_note_topic topic);

/* What took longer than in the median request, as a noun. */
char *cs_request_reason(const struct cs_model *model, const struct cs_request *request);
