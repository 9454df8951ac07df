/* Follows the calls that build one problem of cuDNN's, to tell whether it is safe to run, and on how much memory.
 *
 * A fault in a kernel would poison the program's context. So only those operations run whose addressing cannot depend
 * on data, and only on tensors that are plain arrays in the GPU's memory. */
#pragma once

#include "warm/script.h"

#include <stdbool.h>

#define CS_MOST_TENSORS 32
#define CS_MOST_RANK 8

struct cs_tensor {
    uint64_t descriptor;
    int64_t uid;
    uint64_t element_bytes;
    uint64_t rank;
    uint64_t stride_count;
    uint64_t sizes[CS_MOST_RANK];
    uint64_t strides[CS_MOST_RANK];
    bool is_virtual;
};

/* Zeroed, it has seen no call. */
struct cs_graph {
    struct cs_tensor tensors[CS_MOST_TENSORS];
    size_t tensor_count;
    size_t graph_count;
    bool is_unsafe;
};

/* Where the tensors lie in scratch memory. */
struct cs_placement {
    int64_t uids[CS_MOST_TENSORS];
    uint64_t offsets[CS_MOST_TENSORS];
    size_t count;
    uint64_t bytes;
};

/* 0 if it is not known. */
uint64_t cs_bytes_of_cudnn_type(uint64_t type);

/* From its first element to its last. UINT64_MAX if that is not known, as with a negative stride. */
uint64_t cs_tensor_bytes(const struct cs_tensor *tensor);

/* For a call whose values are all there. */
void cs_graph_follow(struct cs_graph *graph, const struct cs_backend_call *call);

/* Returns false if it must not run. */
bool cs_graph_place(const struct cs_graph *graph, struct cs_placement *placement);
