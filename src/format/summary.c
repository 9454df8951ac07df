#include "format/summary.h"

#include "format/basics.h"

/* Threads share the queue without a lock. A lost update blurs an estimate; it never touches a count of calls. */
#define GET(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define SET(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELAXED)

/* The driver stages smaller pageable uploads and returns before they are done. */
#define STAGED_BYTES (1U << 20)

static bool ran(const struct cs_key *key)
{
    return key->status == 0 && !(key->flags & CS_KEY_CAPTURED);
}

/* Waiting for one stream or event leaves the GPU idle only if the latest work is behind it. */
static bool waits_for_all(const struct cs_timed_call *call, struct cs_queue *queue)
{
    if (call->key->flags & CS_KEY_EVENT)
        return call->amount == GET(queue->event);
    if (call->key->flags & CS_KEY_STREAM)
        return call->key->stream == GET(queue->stream) || !GET(queue->queued);
    return true;
}

static void note_work(const struct cs_timed_call *call, struct cs_queue *queue)
{
    SET(queue->work, GET(queue->work) + 1);
    SET(queue->queued, GET(queue->queued) + 1);
    SET(queue->stream, call->key->stream);
    SET(queue->event, 0);
    SET(queue->drained, 0);
    SET(queue->last_submit_ns, call->start_ns + call->duration_ns);
}

static void note_drained(struct cs_queue *queue)
{
    SET(queue->queued, 0);
    SET(queue->drained, 1);
}

static void end_idle_time(struct cs_summary *summary, const struct cs_timed_call *call, struct cs_flow *flow,
                          struct cs_queue *queue)
{
    if (flow->away_ns) {
        summary->away_ns += flow->away_ns;
        summary->away_calls++;
        summary->drained_ns += GET(queue->drained) ? flow->away_ns : 0;
        flow->away_ns = 0;
    }
    if (flow->wait)
        flow->wait->overlap_ns += MIN(flow->wait_blocked_ns, cs_excess(call->start_ns, flow->wait_end_ns));
    flow->wait = NULL;
}

static void fold_drain(struct cs_summary *summary, const struct cs_timed_call *call, struct cs_flow *flow,
                       struct cs_queue *queue)
{
    uint64_t queued = GET(queue->queued);

    if (queued && cs_excess(call->start_ns, GET(queue->last_submit_ns)) < CS_AWAY_NS) {
        summary->drains++;
        summary->drain_ns += call->duration_ns;
        summary->queued += MIN(queued, CS_QUEUE_DEPTH);
    }
    /* Time away with work outstanding may have been covered by that work. */
    if (!GET(queue->drained))
        flow->away_ns = 0;
    if (queued) {
        if (!flow->wait)
            flow->wait_blocked_ns = flow->wait_longest_ns = 0;
        if (call->duration_ns >= flow->wait_longest_ns) {
            flow->wait = summary;
            flow->wait_longest_ns = call->duration_ns;
        }
        flow->wait_blocked_ns += call->duration_ns;
    }
    flow->wait_end_ns = call->start_ns + call->duration_ns;
    note_drained(queue);
}

static void count_clean(struct cs_summary *copy, uint64_t bytes, uint64_t took_ns)
{
    copy->clean_calls++;
    copy->clean_bytes += bytes;
    copy->clean_ns += took_ns;
}

static void fold_copy(struct cs_summary *summary, const struct cs_timed_call *call, struct cs_flow *flow,
                      struct cs_queue *queue)
{
    enum cs_direction direction = cs_key_direction(call->key);
    bool pageable = cs_key_memory(call->key) == CS_MEMORY_PAGEABLE;
    bool synchronous = !(call->key->flags & CS_KEY_STREAM);
    bool crosses = direction == CS_HOST_TO_DEVICE || direction == CS_DEVICE_TO_HOST;
    bool blocks = direction == CS_DEVICE_TO_HOST ? pageable || synchronous
                                                 : crosses && (pageable ? call->amount >= STAGED_BYTES : synchronous);

    /* Reading back gives the GPU nothing to do, so the idle time goes on. */
    if (direction != CS_DEVICE_TO_HOST)
        end_idle_time(summary, call, flow, queue);
    summary->after_work += GET(queue->work) != flow->work_at_copy;
    flow->work_at_copy = GET(queue->work);
    flow->copy = crosses ? summary : NULL;
    flow->copy_bytes = call->amount;
    flow->copy_ns = call->duration_ns;
    flow->copy_clean = !GET(queue->queued) || call->key->flags & CS_KEY_UNHINDERED;
    flow->copy_ended = blocks;
    if (!blocks) {
        SET(queue->drained, 0);
        return;
    }
    if (flow->copy_clean)
        count_clean(summary, call->amount, call->duration_ns);
    if (waits_for_all(call, queue))
        fold_drain(summary, call, flow, queue);
}

static void fold_wait(struct cs_summary *summary, const struct cs_timed_call *call, struct cs_flow *flow,
                      struct cs_queue *queue, uint64_t gap_ns)
{
    if (flow->copy && gap_ns < CS_AWAY_NS) {
        flow->copy->settle_ns += call->duration_ns;
        summary->settle_ns += call->duration_ns;
        if (!flow->copy_ended) {
            summary->bytes += flow->copy_bytes;
            if (flow->copy_clean)
                count_clean(flow->copy, flow->copy_bytes, flow->copy_ns + gap_ns + call->duration_ns);
        }
    }
    flow->copy = NULL;
    if (waits_for_all(call, queue))
        fold_drain(summary, call, flow, queue);
}

/* Returns the host time before the call. */
static uint64_t advance(const struct cs_timed_call *call, struct cs_queue *queue)
{
    uint64_t last_end_ns = GET(queue->last_end_ns), end_ns = call->start_ns + call->duration_ns;

    if (end_ns > last_end_ns)
        SET(queue->last_end_ns, end_ns);
    return last_end_ns ? cs_excess(call->start_ns, last_end_ns) : 0;
}

void cs_summary_fold(struct cs_summary *summary, const struct cs_timed_call *call, struct cs_flow *flow,
                     struct cs_queue *queue)
{
    const struct cs_key *key = call->key;
    uint64_t gap_ns = advance(call, queue);

    if (!summary->calls)
        summary->first_ns = call->start_ns;
    summary->last_ns = call->start_ns + call->duration_ns;
    summary->total_ns += call->duration_ns;
    summary->near_ns += gap_ns < CS_AWAY_NS ? gap_ns : 0;
    summary->histogram[cs_summary_bucket(call->duration_ns)]++;
    summary->calls++;
    flow->away_ns += gap_ns >= CS_AWAY_NS ? gap_ns : 0;
    if (!ran(key))
        return;
    if (!(key->flags & (CS_KEY_EVENT | CS_KEY_PLAN)))
        summary->bytes += call->amount;

    if (cs_role_is_work(key->role) || key->role == CS_ROLE_MEMSET) {
        end_idle_time(summary, call, flow, queue);
        flow->copy = NULL;
        note_work(call, queue);
        if (key->flags & CS_KEY_WAITED)
            fold_drain(summary, call, flow, queue);
    } else if (key->role == CS_ROLE_COPY) {
        fold_copy(summary, call, flow, queue);
    } else if (key->role == CS_ROLE_WAIT) {
        fold_wait(summary, call, flow, queue, gap_ns);
    } else if (key->role == CS_ROLE_EVENT_RECORD && key->stream == GET(queue->stream)) {
        SET(queue->event, call->amount);
    } else if (key->role == CS_ROLE_FREE) {
        summary->after_work += GET(queue->work) != flow->work_at_free;
        flow->work_at_free = GET(queue->work);
    } else if (key->role == CS_ROLE_OVERHEAD) {
        flow->wait_end_ns += call->duration_ns;
    }
}

void cs_summary_pass(const struct cs_timed_call *call, struct cs_flow *flow, struct cs_queue *queue)
{
    advance(call, queue);
    cs_flow_detach(flow);
    flow->away_ns = 0;
    if (ran(call->key) && cs_role_is_work(call->key->role))
        note_work(call, queue);
    else if (ran(call->key) && call->key->role == CS_ROLE_WAIT && waits_for_all(call, queue))
        note_drained(queue);
}

void cs_flow_detach(struct cs_flow *flow)
{
    flow->copy = NULL;
    flow->wait = NULL;
}

void cs_summary_add(struct cs_summary *sum, const struct cs_summary *part)
{
    if (!part->calls)
        return;
    sum->first_ns = sum->calls ? MIN(sum->first_ns, part->first_ns) : part->first_ns;
    sum->last_ns = MAX(sum->last_ns, part->last_ns);
    sum->calls += part->calls;
    sum->total_ns += part->total_ns;
    sum->bytes += part->bytes;
    sum->near_ns += part->near_ns;
    sum->away_ns += part->away_ns;
    sum->away_calls += part->away_calls;
    sum->drained_ns += part->drained_ns;
    sum->settle_ns += part->settle_ns;
    sum->overlap_ns += part->overlap_ns;
    sum->drains += part->drains;
    sum->drain_ns += part->drain_ns;
    sum->queued += part->queued;
    sum->after_work += part->after_work;
    sum->clean_calls += part->clean_calls;
    sum->clean_bytes += part->clean_bytes;
    sum->clean_ns += part->clean_ns;
    for (unsigned i = 0; i < CS_SUMMARY_BUCKETS; i++)
        sum->histogram[i] += part->histogram[i];
}
