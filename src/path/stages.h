/* The way from the launch to some time, in a few stages that the application's authors would recognise. */
#pragma once

#include "path/path.h"

#define CS_MOST_STAGES 16U

/* The frames of the functions that a stage was cut from, outermost first. */
struct cs_wholes {
    uint32_t frames[CS_MOST_STAGES];
    unsigned count;
};

struct cs_stage {
    struct cs_interval when;
    uint32_t process;
    uint32_t frame;            /* of the function that names it, or of the module that is imported; or 0 */
    uint32_t above;            /* of the function that it is a part of, or 0 */
    uint32_t call;             /* the frame whose line led there, or 0 */
    enum cs_activity activity; /* of most of it, where frames or a sleep show one */
    struct cs_wholes within;
    bool has_no_frames;
    bool is_tool;
    bool is_import;      /* frame is the module's */
    bool is_before_cuda; /* of a recorded process without stacks, which is cut at its first call */
};

struct cs_stages {
    CS_VECTOR(struct cs_stage) all;
};

/* In order, with no gaps, and so many at most. first_calls_ns has each process's first CUDA call, or 0. */
struct cs_stages cs_find_stages(struct cs_path *path, uint64_t until_ns, size_t most, const uint64_t *first_calls_ns);
