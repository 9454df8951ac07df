/* The path as evenly spaced points, each with its stack. What finds the stages and what names them share this. */
#pragma once

#include "path/stages.h"

#define POINTS 1000U

/* A stage has at least so many: 1.5%. */
#define LEAST_POINTS 15U

/* Calls that take turns in a loop are no stages: each must fill this share of its own stretch. */
#define LEAST_DENSITY 0.7

struct point {
    uint64_t time_ns;
    size_t tick;
    uint32_t process;
    uint32_t *frames; /* Python's, outermost first */
    unsigned depth;
    unsigned own_depth;   /* of the innermost of the application's own frames */
    unsigned plain_depth; /* of the innermost frame that is in no activity */
    enum cs_activity activity;
    bool is_before_cuda;
    uint64_t label; /* for the cut in hand; 0 for none */
};

struct piece {
    unsigned first;
    unsigned end;
    uint32_t process;
    unsigned depth; /* its points share so many frames */
    unsigned cuts;  /* that led to it */
    struct cs_wholes within;
    bool is_rest; /* what its function did outside any large callee */
    bool is_whole;
    bool is_part_of_short;
};

struct cutter {
    struct cs_members *members;
    struct point points[POINTS];
    struct cs_map first_package_frames; /* these two remember answers, by frame */
    struct cs_map passing_on;
};

static inline const struct cs_sampled_frame *frame_at(const struct cutter *cutter, uint32_t frame)
{
    return &cutter->members->samples->frames.items[frame];
}

static inline const char *path_of(const struct cutter *cutter, uint32_t frame)
{
    return cs_sampled_text(cutter->members->samples, frame_at(cutter, frame)->place);
}

static inline enum cs_activity activity_of(struct cutter *cutter, uint32_t frame)
{
    return cs_view_of(&cutter->members->views, frame)->activity;
}

static inline unsigned length_of(const struct piece *piece)
{
    return piece->end - piece->first;
}

/* The frame that named what it was cut from, or 0. */
static inline uint32_t whole_of(const struct piece *piece)
{
    return piece->within.count ? piece->within.frames[piece->within.count - 1] : 0;
}

static inline const struct point *middle_of(const struct cutter *cutter, const struct piece *piece)
{
    return &cutter->points[MIN((piece->first + piece->end) / 2, POINTS - 1)];
}

/* The first length_ns of it. */
void cs_look_at_path(struct cutter *cutter, struct cs_path *path, uint64_t length_ns, const uint64_t *first_calls_ns);
void cs_cutter_free(struct cutter *cutter);

/* Whether its name says nothing of what the application does. */
bool cs_has_empty_name(struct cutter *cutter, uint32_t frame);

/* The frame of the function that would name the piece, or 0. */
uint32_t cs_naming_frame(struct cutter *cutter, const struct piece *piece);

/* The activity that fills the piece, if one does. */
enum cs_activity cs_kind_of(const struct cutter *cutter, const struct piece *piece);

struct cs_stage cs_describe_stage(struct cutter *cutter, const struct piece *piece);
