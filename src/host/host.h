/* What the host was doing. Samples only divide the ledger's host time into activities; they never add any.
 *
 * The ledger says which ticks fell in each entry of host time, and the entry is divided as those are. So a gap that is
 * far shorter than a tick is still divided rightly, if there are many like it, and a tick inside a call counts for
 * nothing. */
#pragma once

#include "host/sightings.h"
#include "host/views.h"
#include "read/sample_files.h"
#include "scan/tuning.h"
#include "timeline/timeline.h"

/* One tick of host time. In a helper that makes no calls, it is all the ticks in a row at which nothing changed. */
struct cs_moment {
    struct cs_sighting sighting;
    uint64_t ns; /* the time that its ticks stand for */
    const struct cs_key *stood;
    const struct cs_key *helper; /* where one of those stood that it waited for */
    uint32_t frame;
    uint32_t stood_frame; /* differs where the thread works for the main one */
    enum cs_activity activity : 8;
    enum cs_detail detail : 8;
    bool is_again : 1;  /* it compiles what was compiled before */
    bool is_marked : 1; /* its stack, and not only its state, shows the activity */
    bool is_torn : 1;
    bool has_many_helpers : 1; /* so each tick picks one of them */
    bool helper_imports : 1;
    bool has_python : 1;
    bool is_on_lock : 1;
    bool is_on_disk : 1;
    bool fills_cache : 1;
    bool is_listening : 1; /* on a socket, or for events */
    bool is_on_connection : 1;
    bool may_await_peer : 1; /* it does, if its gap is long enough to be a wait at all */
    uint32_t awaited;        /* a process beneath it that it waits for, and that runs another program; or 0 */
};

/* A stretch in which a compiler was seen at work, with no work of the program's own in it. */
struct cs_compile {
    struct cs_interval when;
    uint32_t origin; /* the frame that had it compiled */
    uint64_t work_before;
    bool follows_warm_work; /* since its origin's last compile */
    bool is_sequel;         /* it is first, or again, as the one before it is */
    bool is_first;          /* of its origin */
    bool is_again;          /* setup/recompiling.c decides that */
};

/* Launches and library calls outside any compiler, before a tick. */
struct cs_work_count {
    uint64_t all;
    uint64_t from_python;
    uint64_t warm; /* of a configuration that had run before */
};

/* What the frames that a call was made under say. */
struct cs_call_mark {
    enum cs_activity activity : 8;
    enum cs_detail detail : 8;
};

struct cs_host {
    struct cs_trace *trace;
    struct cs_sampled sampled;
    enum cs_sight sight;
    const struct cs_sampled_thread *main; /* or NULL */
    struct cs_views views;
    size_t first_tick;                   /* the first instant's */
    size_t ticks;                        /* of the instants; any others stand for time that was not sampled */
    struct cs_instants instants;         /* without samples: the middles of the libraries' loads */
    CS_VECTOR(uint64_t) own_instants_ns; /* those, unless they are only ticks */
    CS_VECTOR(struct cs_load) loads;
    struct cs_work_count *work; /* by instant; NULL if nothing was compiled */
    size_t counted;
    struct cs_call_mark *stack_marks; /* by the Python stack of a call; NULL without samples */
    CS_VECTOR(struct cs_compile) compiles;
    CS_VECTOR(struct cs_moment) moments; /* those of each entry lie together */
    uint64_t torn;

    /* Where the calls do not show the GPU's state, the host was hardly ever seen to wait for it on a lock. */
    bool sets_pace;

    /* The loop runs a framework's operations one by one, outside any compiled function. */
    bool dispatches;
};

void cs_host_start(struct cs_host *host, struct cs_trace *trace, struct cs_sites *sites, struct cs_sampled sampled);
void cs_host_free(struct cs_host *host);

/* The first reading shows it each call. */
void cs_host_count_work(struct cs_host *host, const struct cs_timed_call *call, bool is_warm);
static inline void cs_host_pass(struct cs_host *host, const struct cs_timed_call *call, bool is_warm)
{
    if (CS_RARELY(host->work) && cs_role_is_work(call->key->role))
        cs_host_count_work(host, call, is_warm);
}

void cs_host_finish_reading(struct cs_host *host, struct cs_interval life);

/* All zero unless the process was sampled. */
struct cs_call_mark cs_mark_around(const struct cs_host *host, const struct cs_key *key);

/* The main thread's innermost frame at the first tick from this time on, or 0. */
uint32_t cs_main_frame_at(const struct cs_host *host, uint64_t time_ns);

/* Once it is known which of them came back: keeps only the outermost of those that overlap. */
void cs_join_compiles(struct cs_host *host);

/* NULL if no compiler was at work then. */
const struct cs_compile *cs_compile_at(const struct cs_host *host, uint64_t time_ns);

/* Says what the host was doing at each of the sightings, which it sorts. thread_ids has the timeline's threads'. */
void cs_find_moments(struct cs_host *host, struct cs_sightings *sightings, const uint32_t *thread_ids,
                     uint32_t folded_thread_id);

/* For this folder's own files. */
void cs_prepare_compiles(struct cs_host *host);
void cs_find_compiles(struct cs_host *host);

static inline const struct cs_sampled_process *cs_sampled_self(const struct cs_host *host)
{
    return &host->sampled.samples->processes.items[host->sampled.process];
}
