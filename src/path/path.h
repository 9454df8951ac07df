/* The critical path of a tree of processes: at each instant, the one that the run was waiting for.
 *
 * It is found from the samples alone, by walking back from the end. Where a process waited while another worked, the
 * walk goes to that one; at a process's birth, it goes to its parent. */
#pragma once

#include "path/members.h"
#include "scan/scope.h"

/* A stretch of the path that one process holds. */
struct cs_leg {
    struct cs_interval when;
    uint32_t process;
};

struct cs_path {
    const struct cs_tree *tree;
    struct cs_members members;
    struct cs_interval when;
    CS_VECTOR(struct cs_leg) legs; /* in order, and with no gaps */
    uint64_t first_call_ns;        /* to CUDA, by any process */
    uint64_t serving_ns;           /* when it first waited for a request, or UINT64_MAX */
    uint32_t server;               /* the process that did */
    CS_VECTOR(uint32_t) notable;   /* the processes that hold a leg or are recorded, in order */
    struct cs_leg_list *legs_of;   /* by process: where it is on the path, or beside it */
};

/* The tree must have ticks. */
void cs_path_start(struct cs_path *path, const struct cs_tree *tree);
void cs_path_add_trace(struct cs_path *path, uint32_t process, const struct cs_file_header *header);
void cs_path_find(struct cs_path *path);
void cs_path_free(struct cs_path *path);

/* Ranks may wait for each other by spinning, which samples cannot tell from work. So a rank is never off the path. The
 * caller frees the standings. */
struct cs_scope cs_scope_on_path(const struct cs_path *path, uint32_t process, bool is_rank);

/* How much of this stretch the process holds, and from when to when. */
struct cs_holding {
    uint64_t ns;
    struct cs_interval when;
};

struct cs_holding cs_held_by(const struct cs_path *path, uint32_t process, struct cs_interval within);

/* For this folder's own files. */
void cs_walk_back(struct cs_path *path, uint32_t last);
void cs_find_serving(struct cs_path *path);
void cs_give_legs_to_commands(struct cs_path *path);
void cs_find_tools(struct cs_path *path);

/* The process that holds the path then. */
uint32_t cs_holder_at(const struct cs_path *path, uint64_t time_ns);
