/* A script: what one process rehearses. The planner writes it, the plan stores it, and the launcher shares all of a
 * plan's, end to end, with coldspot-cuda.so. It is a heading, then its libraries, then its steps in the order of need.
 */
#pragma once

#include "format/call_log.h"

#define CS_SCRIPTS_VARIABLE "COLDSPOT_SCRIPTS"

/* The last byte is the version of this layout, and of the parts of format/call_log.h that it uses. */
#define CS_SCRIPT_MAGIC 0x7470697263736301ULL

#define CS_MOST_SCRIPT_LIBRARIES 64
#define CS_MOST_SCRIPT_STEPS 8192

/* In one step. */
#define CS_MOST_DESCRIPTORS 8192

struct cs_script_heading {
    uint64_t magic;
    uint64_t bytes; /* of the whole script */
    uint64_t identity;
    uint64_t architecture; /* 90 for sm_90; 0 if it is not known */
    uint64_t settings;     /* of cuDNN's and cuBLAS's variables, which come first */
    uint64_t needed_ns;    /* from main until the recorded run needed the last step */
};

enum cs_item_kind {
    CS_ITEM_LIBRARY, /* struct cs_library_file. Libraries are numbered from 0 */
    CS_ITEM_KERNEL,  /* struct cs_kernel_stub */
    CS_ITEM_CUDNN,  /* one problem's struct cs_backend_call, each padded to 8 bytes, with descriptors numbered from 0 */
    CS_ITEM_MATMUL, /* struct cs_matmul */
    CS_ITEM_BATCH_NORM, /* struct cs_batch_norm */
    CS_ITEM_KINDS,
};

struct cs_script_item {
    uint32_t bytes; /* with the content, a multiple of 8 */
    uint16_t kind;
    uint16_t library; /* which the step calls */
    uint64_t needs;   /* a bit for each other library that must be loaded first */
    uint64_t content[];
};

static inline size_t cs_backend_call_bytes(const struct cs_backend_call *call)
{
    return sizeof *call + roundup((size_t)call->value_bytes, 8);
}

/* How many of its values are descriptors. */
static inline size_t cs_backend_call_descriptors(const struct cs_backend_call *call)
{
    return call->verb == CS_VERB_SET_DESCRIPTORS || call->verb == CS_VERB_GET_DESCRIPTORS
               ? call->value_bytes / sizeof *call->values
               : 0;
}
