/* What the samples say of each process of a tree: when it lived, when it worked, and what it waited for. */
#pragma once

#include "host/views.h"
#include "read/sample_files.h"

struct cs_member {
    struct cs_ticks life;
    CS_SLICE(struct cs_ticks) work; /* in order */
    const struct cs_sampled_thread *main;
    char *tool;         /* its package, if it is one as tools.c defines them */
    bool is_recorded;   /* it has a trace, so it uses CUDA */
    bool leads_to_cuda; /* it or a descendant does */
    bool holds_path;    /* at some time */
    uint32_t team;      /* the first of the processes that share one job with it; mostly itself */
};

struct cs_members {
    const struct cs_samples *samples;
    struct cs_member *all; /* by their numbers in the samples */
    struct cs_ticks *all_work;
    struct cs_sites no_sites;
    struct cs_views views;
};

void cs_members_start(struct cs_members *members, const struct cs_samples *samples);

/* Once it is known which are recorded. */
void cs_members_study(struct cs_members *members);

void cs_members_free(struct cs_members *members);

/* The stretch of work that holds this tick, or else the stretch without any. */
struct cs_spell {
    struct cs_ticks when;
    bool works;
};

struct cs_spell cs_spell_at(const struct cs_member *member, size_t tick);

/* How many of these ticks it worked at. */
size_t cs_ticks_worked(const struct cs_member *member, struct cs_ticks when);

/* What its main thread waits for, or CS_ENDED. */
enum cs_state cs_wait_at(struct cs_members *members, uint32_t process, size_t tick);

bool cs_descends_from(const struct cs_members *members, uint32_t process, uint32_t ancestor);

static inline bool cs_lives_at(const struct cs_member *member, size_t tick)
{
    return tick >= member->life.first && tick < member->life.end;
}
