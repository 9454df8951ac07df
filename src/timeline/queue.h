/* What the host's calls show of the GPU's queues: one for each context. */
#pragma once

#include "base/map.h"
#include "timeline/timeline.h"

/* About as many launches as the driver queues before a launch blocks. */
#define CS_QUEUE_DEPTH 1024U

/* Behind so many, a slow launch is taken to have found the queue full. */
#define CS_NEARLY_FULL_QUEUE (CS_QUEUE_DEPTH / 2)

/* A launch or a wait that takes this long was held up. A shorter wait is the cost of asking. */
#define CS_BLOCKED_CALL_NS (50 * CS_US)

/* Further contexts share the last queue. */
#define CS_MAX_QUEUES 256U

struct cs_queue {
    uint32_t device;
    bool is_pending;       /* something was submitted, and no wait for all of it has followed */
    uint64_t pending_ns;   /* since when */
    uint64_t work;         /* how much of that a copy would have to wait for */
    uint64_t submitted_ns; /* when the latest submission returned */
    const struct cs_key *latest;
    uint64_t stream;   /* of the latest work */
    uint64_t event;    /* recorded behind the latest work, or 0 */
    uint64_t follower; /* another stream that was made to wait for the latest kernel, or 0 */
};

#define CS_ANY_WORK UINT64_MAX

/* How a call stands to its queue. Folded calls have one too, worked out from what they followed. */
struct cs_meeting {
    unsigned queue;
    bool submits;
    bool drains;               /* it returns only once all that was submitted is done */
    bool is_clean;             /* a copy with no work to wait for, or the wait for such a copy */
    bool blocks;               /* a copy that is done when it returns */
    bool follows_work;         /* a copy with work since its thread's previous one */
    uint64_t work_before;      /* a copy: all that the process has submitted, or CS_ANY_WORK among folded calls */
    struct cs_timed_call copy; /* for a wait that directly follows a copy; otherwise its key is NULL */
};

struct cs_queues {
    const struct cs_trace *trace;
    bool launches_block;
    uint64_t work;
    unsigned latest; /* the queue that was last submitted to */
    struct cs_map by_context;
    uint16_t *by_key; /* the queue plus 1 */
    struct cs_lane_queue *lanes;
    struct cs_queue queues[CS_MAX_QUEUES];
};

void cs_queues_start(struct cs_queues *queues, const struct cs_trace *trace);
void cs_queues_free(struct cs_queues *queues);

/* The queue of the key's context, or else the one given. */
unsigned cs_queue_of(struct cs_queues *queues, const struct cs_key *key, unsigned otherwise);

/* Without a context, it is the queue that its thread, or else any, last submitted to. */
unsigned cs_queue_of_step(struct cs_queues *queues, const struct cs_step *step);

/* Looks at the call against the queue as it was before it. */
void cs_queues_meet(struct cs_queues *queues, const struct cs_step *step, struct cs_meeting *meeting);

/* Then moves the queue past the call. */
void cs_queues_pass(struct cs_queues *queues, const struct cs_step *step, const struct cs_meeting *meeting);

/* The same, more quickly, for a kernel or a library's work that ran and does not drain the queue. */
void cs_queues_pass_launch(struct cs_queues *queues, const struct cs_step *step, unsigned at);

/* The same for folded calls. A copy that they followed is given without its times. */
void cs_queues_meet_folded(struct cs_queues *queues, const struct cs_folded *calls, struct cs_meeting *meeting);

/* Whether nothing is left on the queue after a call with this key, if it is on the queue's latest stream. */
bool cs_key_drains(const struct cs_queues *queues, const struct cs_key *key);

static inline bool cs_crosses_bus(const struct cs_key *key)
{
    enum cs_direction direction = cs_key_direction(key);

    return cs_key_ran(key) && (direction == CS_HOST_TO_DEVICE || direction == CS_DEVICE_TO_HOST);
}
