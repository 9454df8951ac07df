#include "timeline/queue.h"

#include "base/words.h"

/* The driver stages an asynchronous pageable upload up to this size, and returns at once. A synchronous one waits for
 * earlier work, however small it is. */
#define MOST_STAGED_BYTES (2U << 20)

struct cs_lane_queue {
    unsigned queue; /* of its latest call that had a context, plus 1 */
    struct cs_timed_call copy;
    bool copy_was_clean;
    uint64_t work_at_copy;
};

void cs_queues_start(struct cs_queues *queues, const struct cs_trace *trace)
{
    *queues = (struct cs_queues){
        .trace = trace,
        .launches_block = cs_trace_fact_is(trace, "env.CUDA_LAUNCH_BLOCKING", "1"),
        .by_key = cs_alloc(trace->keys.count, sizeof *queues->by_key),
        .lanes = cs_alloc(trace->lanes.count, sizeof *queues->lanes),
    };
    CS_EACH(key, trace->keys)
        if (key->context) {
            size_t at = cs_map_intern(&queues->by_context, key->context, cs_map_count(&queues->by_context));
            queues->by_key[cs_key_id(trace, key)] = (uint16_t)MIN(at + 1, CS_MAX_QUEUES);
        }
    CS_EACH(context, trace->contexts) {
        size_t at = cs_map_get(&queues->by_context, context->handle);
        if (at < CS_MAX_QUEUES)
            queues->queues[at].device = context->device;
    }
}

void cs_queues_free(struct cs_queues *queues)
{
    cs_map_free(&queues->by_context);
    free(queues->by_key);
    free(queues->lanes);
}

unsigned cs_queue_of(struct cs_queues *queues, const struct cs_key *key, unsigned otherwise)
{
    unsigned known = queues->by_key[cs_key_id(queues->trace, key)];

    return known ? known - 1 : otherwise;
}

unsigned cs_queue_of_step(struct cs_queues *queues, const struct cs_step *step)
{
    unsigned own = queues->lanes[step->lane].queue, known = queues->by_key[step->event.key_id];

    return known ? known - 1 : (own ? own - 1 : queues->latest);
}

/* Without a size, it goes by the least that the key allows. */
static CS_INLINE bool copy_blocks(const struct cs_key *key, uint64_t bytes)
{
    if (!cs_crosses_bus(key))
        return false;
    if (!(key->flags & CS_KEY_STREAM))
        return true;
    uint64_t least_bytes = cs_size_bits(key) ? 1ULL << (cs_size_bits(key) - 1) : 0;
    return cs_key_memory(key) == CS_MEMORY_PAGEABLE &&
           (cs_key_direction(key) == CS_DEVICE_TO_HOST || MAX(bytes, least_bytes) > MOST_STAGED_BYTES);
}

bool cs_key_drains(const struct cs_queues *queues, const struct cs_key *key)
{
    if (!cs_key_ran(key))
        return false;
    if (cs_role_is_work(key->role))
        return key->flags & CS_KEY_WAITED || queues->launches_block;
    return key->role == CS_ROLE_WAIT || key->role == CS_ROLE_POLL || copy_blocks(key, 0);
}

/* Waiting for one stream or event leaves the GPU idle only if the latest work is behind it. */
static CS_INLINE bool is_behind_latest(const struct cs_timed_call *call, const struct cs_queue *queue)
{
    if (call->key->flags & CS_KEY_EVENT)
        return call->amount == queue->event;
    if (queue->follower && call->key->stream == queue->follower)
        return true;
    return !(call->key->flags & CS_KEY_STREAM) || call->key->stream == queue->stream || !queue->work ||
           cs_role_is_work(call->key->role);
}

void cs_queues_meet(struct cs_queues *queues, const struct cs_step *step, struct cs_meeting *meeting)
{
    const struct cs_timed_call *call = &step->event.call;
    const struct cs_key *key = call->key;
    const struct cs_lane_queue *lane = &queues->lanes[step->lane];

    *meeting = (struct cs_meeting){
        .queue = cs_queue_of_step(queues, step),
        .submits = cs_role_submits(key->role) && cs_key_ran(key),
    };
    const struct cs_queue *queue = &queues->queues[meeting->queue];
    meeting->drains = key->role != CS_ROLE_COPY && cs_key_drains(queues, key) && is_behind_latest(call, queue);
    if (key->role == CS_ROLE_COPY) {
        meeting->is_clean = (!queue->work && !step->is_among_folded) || key->flags & CS_KEY_UNHINDERED;
        meeting->blocks = copy_blocks(key, call->amount);
        meeting->drains = meeting->blocks && is_behind_latest(call, queue);
        meeting->follows_work = queues->work != lane->work_at_copy;
        meeting->work_before = step->is_among_folded ? CS_ANY_WORK : queues->work;
    } else if (key->role == CS_ROLE_WAIT && lane->copy.key && step->gap_ns < CS_PAUSE_NS && !step->is_among_folded) {
        meeting->copy = lane->copy;
        meeting->is_clean = lane->copy_was_clean;
        meeting->blocks = copy_blocks(lane->copy.key, lane->copy.amount);
    }
}

static CS_INLINE void submit(struct cs_queues *queues, const struct cs_step *step, unsigned at)
{
    const struct cs_timed_call *call = &step->event.call;
    struct cs_queue *queue = &queues->queues[at];

    queue->pending_ns = queue->is_pending ? queue->pending_ns : call->start_ns;
    queue->is_pending = true;
    queue->submitted_ns = cs_end_of(call);
    queue->latest = call->key;
    queues->latest = at;
    queues->lanes[step->lane].queue = at + 1;
    queues->lanes[step->lane].copy.key = NULL;
}

static CS_INLINE void add_work(struct cs_queues *queues, struct cs_queue *queue, const struct cs_key *key)
{
    queues->work++;
    queue->work++;
    queue->stream = key->stream;
    queue->event = 0;
}

void cs_queues_pass_launch(struct cs_queues *queues, const struct cs_step *step, unsigned at)
{
    submit(queues, step, at);
    add_work(queues, &queues->queues[at], step->event.call.key);
    queues->queues[at].follower = 0;
}

void cs_queues_pass(struct cs_queues *queues, const struct cs_step *step, const struct cs_meeting *meeting)
{
    const struct cs_timed_call *call = &step->event.call;
    const struct cs_key *key = call->key;
    struct cs_lane_queue *lane = &queues->lanes[step->lane];
    struct cs_queue *queue = &queues->queues[meeting->queue];

    if (meeting->submits && cs_role_computes(key->role)) {
        cs_queues_pass_launch(queues, step, meeting->queue);
    } else if (meeting->submits) {
        submit(queues, step, meeting->queue);
        if (cs_crosses_bus(key)) {
            lane->copy = *call;
            lane->copy_was_clean = meeting->is_clean;
            lane->work_at_copy = queues->work;
        } else {
            add_work(queues, queue, key);
        }
    } else if (key->role == CS_ROLE_WAIT) {
        lane->copy.key = NULL;
    } else if (key->role == CS_ROLE_EVENT_RECORD && key->stream == queue->stream) {
        queue->event = call->amount;
    } else if (key->role == CS_ROLE_EVENT_WAIT && queue->event && call->amount == queue->event) {
        queue->follower = key->stream;
    }
    if (meeting->drains) {
        queue->is_pending = false;
        queue->work = 0;
    }
}

void cs_queues_meet_folded(struct cs_queues *queues, const struct cs_folded *calls, struct cs_meeting *meeting)
{
    const struct cs_key *key = calls->key, *before = calls->follows;

    *meeting = (struct cs_meeting){
        .queue = cs_queue_of(queues, key, queues->latest),
        .submits = cs_role_submits(key->role) && cs_key_ran(key),
        .drains = cs_key_drains(queues, key) && key->role != CS_ROLE_POLL && !(calls->situation & CS_SITUATION_PARTIAL),
    };
    if (key->role == CS_ROLE_COPY) {
        meeting->is_clean = (before && cs_key_drains(queues, before)) || key->flags & CS_KEY_UNHINDERED;
        meeting->blocks = copy_blocks(key, calls->bytes / MAX(calls->calls, 1));
        meeting->drains = meeting->blocks && !(calls->situation & CS_SITUATION_PARTIAL);
        meeting->follows_work = !before || before->role != CS_ROLE_COPY;
        meeting->work_before = CS_ANY_WORK;
    } else if (key->role == CS_ROLE_WAIT && before && cs_crosses_bus(before) &&
               !cs_is_half_or_more(calls->pauses, calls->calls)) {
        meeting->copy.key = before;
        meeting->blocks = copy_blocks(before, 0);
    }
}
