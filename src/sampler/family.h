/* The processes that descend from the run's first one, and their threads. One that is found stays followed until it
 * ends, whoever its parent is by then. */
#pragma once

#include "sampler/hidden.h"
#include "sampler/listening.h"
#include "sampler/native.h"
#include "sampler/proc.h"
#include "sampler/python.h"

struct cs_followed_thread {
    struct cs_task task;
    uint32_t number;
    struct cs_python_thread python;
    enum cs_state state; /* with the frame, as last written */
    uint32_t frame;
    uint32_t visited_tick; /* 0 before the first visit */
    uint32_t due_tick;
    uint32_t visits;
    uint32_t still_visits; /* in a row, at which it had not run */
    uint64_t visited_ns;
    uint64_t run_ns;
    uint64_t user_ticks;
    uint64_t kernel_ticks;
    struct cs_task_io io;
    bool fills_cache;
    bool has_run; /* since its first visit */
    bool has_ended;
    struct cs_listening listening;
};

struct cs_followed {
    pid_t pid;
    uint32_t number;
    bool matters; /* it is the first, or it uses CUDA */
    bool is_recorded;
    bool has_new_threads;
    bool lacks_command;
    char name[17];
    enum cs_sight sight;
    uint32_t search_tick; /* when to look for an interpreter again */
    uint32_t searches;
    bool was_blocked;     /* on what the system would not say, as when the process may no longer be read */
    uint32_t looked_tick; /* when the interpreter's threads were last looked at */
    struct cs_watch watch;
    struct cs_python python;
    struct cs_native native;
    CS_VECTOR(struct cs_followed_thread) threads;
};

struct cs_family {
    const struct cs_root *root;
    struct cs_log *log;
    CS_VECTOR(struct cs_followed) processes;
    size_t threads;
    struct {
        size_t process;
        size_t thread;
    } next;               /* of the lesser threads, which take turns */
    struct cs_ids listed; /* the system's processes that had been judged by the last search */
    bool is_root_seen_off;
    size_t unjudged; /* forks that may yet turn out to be the run's */
};

/* Finds the processes and threads that are new. */
void cs_family_search(struct cs_family *family);

/* Follows a process that is known to be of the run, whoever its parent is. NULL if it has ended. */
struct cs_followed *cs_family_adopt(struct cs_family *family, pid_t pid);

/* Finds the new threads of one process. */
void cs_family_find_threads(struct cs_family *family, struct cs_followed *process);

/* Lets go of those that have ended. */
void cs_family_prune(struct cs_family *family);
