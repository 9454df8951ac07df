/* What the shim tells the planner of `coldspot warm --cuda`, through memory that they share: the calls that a later
 * start could rehearse. It is no part of a trace, and is gone when the plan has been made. */
#pragma once

#include "format/basics.h"

#include <link.h>

#define CS_CALL_LOG_VARIABLE "COLDSPOT_CALL_LOG"
#define CS_CALL_LOG_MAGIC 0x676f6c6c6c616301ULL
#define CS_CALL_LOG_BYTES (128U << 20)

/* A quicker call is rehearsed only if a slow one needs it. */
#define CS_WORTH_REHEARSING_NS (200 * CS_US)

/* In one call of cuDNN's backend. */
#define CS_MOST_BACKEND_VALUES 1024

struct cs_call_log {
    uint64_t magic;
    uint64_t is_closed;
    uint64_t claimed;
    uint8_t entries[CS_CALL_LOG_BYTES - 3 * sizeof(uint64_t)];
};

enum cs_logged_kind {
    CS_LOGGED_LIBRARY = 1,  /* struct cs_library_file; other entries name it by the key in `library` */
    CS_LOGGED_KERNEL,       /* struct cs_kernel_stub, whose module is a key */
    CS_LOGGED_CUDNN_HANDLE, /* no content */
    CS_LOGGED_CUDNN_HELPER, /* no content: a library that cuDNN will open by name, and the program has loaded */
    CS_LOGGED_BACKEND_CALL, /* struct cs_backend_call, whose descriptors are addresses */
    CS_LOGGED_MATMUL,       /* struct cs_matmul */
    CS_LOGGED_RESET,        /* no content */
    CS_LOGGED_BATCH_NORM,   /* struct cs_batch_norm */
};

struct cs_logged {
    uint32_t bytes; /* with the content, a multiple of 8; stored last */
    uint32_t kind;
    uint64_t pid;
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t library;
    uint64_t content[];
};

struct cs_library_file {
    uint64_t identity;
    char path[]; /* empty for the executable */
};

struct cs_kernel_stub {
    uint64_t module;
    uint64_t offset;
};

enum cs_backend_verb {
    CS_VERB_CREATE,
    CS_VERB_SET,
    CS_VERB_SET_HANDLE,
    CS_VERB_SET_DESCRIPTORS,
    CS_VERB_GET,
    CS_VERB_GET_DESCRIPTORS,
    CS_VERB_FINALIZE,
    CS_VERB_EXECUTE,
    CS_VERB_FORGET, /* the descriptor holds something that is not written down, such as a pointer */
};

/* Values follow a plain set, and 64-bit descriptors a set or get of those. */
struct cs_backend_call {
    uint32_t verb;
    uint32_t value_bytes;
    int32_t attribute; /* or the kind that is created */
    int32_t type;
    uint64_t descriptor;
    uint64_t count;
    uint64_t values[];
};

/* The attributes of cuBLASLt's descriptors are kept under their own numbers, which are below these. */
#define CS_MATMUL_ATTRIBUTES 38
#define CS_LAYOUT_ATTRIBUTES 9
#define CS_PREFERENCE_ATTRIBUTES 13

enum { CS_MATRIX_A, CS_MATRIX_B, CS_MATRIX_C, CS_MATRIX_D, CS_MATRICES };

enum cs_matmul_flag {
    CS_MATMUL_RUNS = 1 << 0,     /* otherwise only its heuristics were asked for */
    CS_MATMUL_ADDS_C = 1 << 1,   /* beta is not 0, which takes another kernel */
    CS_MATMUL_IN_PLACE = 1 << 2, /* C is D */
    CS_MATMUL_HAS_PREFERENCE = 1 << 3,
};

/* Of a pointer, only whether it was set. */
struct cs_matmul {
    struct {
        uint64_t operation[CS_MATMUL_ATTRIBUTES];
        uint64_t layouts[CS_MATRICES][CS_LAYOUT_ATTRIBUTES];
    } problem;
    uint64_t preference[CS_PREFERENCE_ATTRIBUTES];
    uint64_t flags;
};

#define CS_BATCH_NORM_RANK 6 /* cuDNN takes 4 or 5 */

enum cs_batch_norm_pass { CS_NORM_INFERENCE, CS_NORM_TRAINING, CS_NORM_BACKWARD };

/* By cuDNN's legacy API. All of its large tensors are taken to be like its input. */
struct cs_batch_norm {
    uint32_t pass;
    int32_t mode;
    int32_t type;
    int32_t rank;
    int32_t sizes[CS_BATCH_NORM_RANK];
    int32_t strides[CS_BATCH_NORM_RANK];
};

/* Tells one build of a loaded library from another: by the sizes of its segments, and by its notes, which hold its
 * build id. */
static inline uint64_t cs_library_identity(uintptr_t base, const ElfW(Phdr) * segments, unsigned count)
{
    uint64_t hash = 1;

    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        const uint8_t *bytes = (const uint8_t *)(base + segment->p_vaddr);
        hash = cs_mix(cs_mix(hash, segment->p_vaddr), segment->p_memsz);
        for (size_t i = 0; segment->p_type == PT_NOTE && i < segment->p_memsz; i++)
            hash = cs_mix(hash, bytes[i]);
    }
    return hash;
}
