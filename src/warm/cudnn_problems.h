/* Sorts a process's calls of cuDNN's backend into problems, and keeps of each what was slow and what that needs. */
#pragma once

#include "base/map.h"
#include "warm/script.h"

/* Zeroed, it is empty. */
struct cs_backend_history {
    CS_VECTOR(struct cs_past_call) calls;
    struct cs_map by_address;
    size_t descriptors;
};

/* The content of a CS_ITEM_CUDNN. */
struct cs_cudnn_problem {
    uint64_t start_ns;
    CS_VECTOR(uint64_t) words;
    size_t descriptors;
};

struct cs_cudnn_problems {
    CS_VECTOR(struct cs_cudnn_problem) all;
};

/* For a CS_LOGGED_BACKEND_CALL, whose content may be anything. */
void cs_backend_history_add(struct cs_backend_history *history, const struct cs_logged *entry);

/* Frees the history. The caller frees each problem's words. */
struct cs_cudnn_problems cs_find_cudnn_problems(struct cs_backend_history *history);
