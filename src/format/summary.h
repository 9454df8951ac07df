/* Summaries of calls. The recorder makes them once a trace is full, and the model makes the same ones out of single
 * calls, so a rule that reads summaries works on a run of any length. */
#pragma once

#include "format/format.h"

#define CS_SUMMARY_BUCKETS 32

/* Host time with no call on any thread counts as being away from this length on. */
#define CS_AWAY_NS 500000ULL

/* About as many launches as the driver queues before a launch blocks. */
#define CS_QUEUE_DEPTH 1024U

/* The calls of one key in one window, on one lane. On disk as it stands here. */
struct cs_summary {
    uint32_t bytes_of_record;
    uint32_t key;
    uint64_t first_ns; /* when the first call began */
    uint64_t last_ns;  /* when the last call ended */
    uint64_t calls;
    uint64_t total_ns;
    uint64_t bytes;       /* copied or allocated; for a wait, those of the copies that it settled */
    uint64_t near_ns;     /* the short gaps before the calls: host time with no call on any thread */
    uint64_t away_ns;     /* the long gaps that these submissions ended... */
    uint64_t away_calls;  /* ...how many submissions did so... */
    uint64_t drained_ns;  /* ...and the part that followed a wait for all work */
    uint64_t settle_ns;   /* time in waits that directly followed a copy: on both the copy and the wait */
    uint64_t overlap_ns;  /* for each wait, the lesser of its length and the time to the next submission */
    uint64_t drains;      /* calls that waited for all work, soon after its submission... */
    uint64_t drain_ns;    /* ...their time... */
    uint64_t queued;      /* ...and the work that they found queued */
    uint64_t after_work;  /* copies with work since the previous copy, or frees with work since the previous free */
    uint64_t clean_calls; /* copies that had no work before them to wait for, and whose end was seen... */
    uint64_t clean_bytes;
    uint64_t clean_ns;
    uint32_t histogram[CS_SUMMARY_BUCKETS]; /* by cs_summary_bucket() */
};

/* What the threads of a process know together about the GPU's queue. */
struct cs_queue {
    uint64_t last_end_ns;
    uint64_t last_submit_ns;
    uint64_t work;   /* submissions of work, ever */
    uint64_t queued; /* those since the last wait for all work */
    uint64_t stream; /* of the latest work */
    uint64_t event;  /* recorded behind the latest work, or 0 */
    uint64_t drained;
};

/* One thread's calls whose account is still open. */
struct cs_flow {
    struct cs_summary *copy; /* the copy that a wait would settle */
    uint64_t copy_bytes;
    uint64_t copy_ns;
    bool copy_clean;
    bool copy_ended;
    struct cs_summary *wait; /* the longest wait since the last submission */
    uint64_t wait_longest_ns;
    uint64_t wait_blocked_ns;
    uint64_t wait_end_ns;
    uint64_t away_ns;
    uint64_t work_at_copy;
    uint64_t work_at_free;
};

struct cs_timed_call {
    const struct cs_key *key;
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t amount;
};

/* Counts 0 to 15 one by one, then in eight steps for each doubling. */
static inline unsigned cs_log_step(uint64_t value)
{
    unsigned shift = value < 16 ? 0 : cs_bit_width(value) - 4;
    return 8 * shift + (unsigned)(value >> shift);
}

/* The least value whose cs_log_step() is step. */
static inline uint64_t cs_log_step_start(unsigned step)
{
    return step < 16 ? step : (uint64_t)(8 + step % 8) << (step / 8 - 1);
}

#define CS_WINDOW_SHIFT 24
#define CS_MAX_WINDOWS 304U

/* Windows begin 17 ms wide, and then stay about an eighth of the time gone by. */
static inline unsigned cs_window_of(uint64_t since_origin_ns)
{
    return cs_log_step(since_origin_ns >> CS_WINDOW_SHIFT);
}

/* Bucket n holds durations from 2^(n+7) ns up to twice that; the first and last are open-ended. */
static inline unsigned cs_summary_bucket(uint64_t duration_ns)
{
    unsigned width = cs_bit_width(duration_ns >> 8);
    return width < CS_SUMMARY_BUCKETS ? width : CS_SUMMARY_BUCKETS - 1;
}

void cs_summary_fold(struct cs_summary *summary, const struct cs_timed_call *call, struct cs_flow *flow,
                     struct cs_queue *queue);

/* Notes a call that is accounted for elsewhere, so that its time is not taken for a gap. */
void cs_summary_pass(const struct cs_timed_call *call, struct cs_flow *flow, struct cs_queue *queue);

/* Call before the summaries that flow points to go away. */
void cs_flow_detach(struct cs_flow *flow);

void cs_summary_add(struct cs_summary *sum, const struct cs_summary *part);
