#include "ledger/split.h"

#include "base/words.h"

#include <assert.h>

/* Of a wait that follows a copy. A copy that blocked leaves it nothing to do but ask. */
static uint64_t most_left_to_copy_ns(const struct cs_survey *survey, const struct cs_calls *waits)
{
    const struct cs_meeting *meeting = &waits->meeting;

    if (meeting->blocks)
        return cs_most_copy_ns(&survey->bus, meeting->copy.key, waits->count, 0);
    if (meeting->is_clean)
        return UINT64_MAX;
    return cs_excess(cs_most_copy_ns(&survey->bus, meeting->copy.key, waits->count, meeting->copy.amount),
                     meeting->copy.duration_ns);
}

/* Of calls that wait for earlier work without saying for how long. */
static uint64_t most_own_ns(const struct cs_survey *survey, const struct cs_calls *calls)
{
    const struct cs_key *key = calls->key;

    if (key->role == CS_ROLE_COPY && calls->meeting.blocks && !calls->meeting.is_clean)
        return cs_most_copy_ns(&survey->bus, key, calls->count, calls->bytes);
    if ((key->role == CS_ROLE_FREE || key->role == CS_ROLE_RELEASE) && calls->finds_work)
        return cs_whole((double)calls->count * (double)cs_most_release_ns(survey, key));
    if (key->role == CS_ROLE_LAUNCH && survey->queues.launches_block)
        return calls->count * CS_CHEAP_CALL_NS;
    return UINT64_MAX;
}

struct cs_split cs_split_calls(const struct cs_survey *survey, const struct cs_calls *calls)
{
    const struct cs_breakdown *nested = &calls->nested;
    struct cs_split split = {.recorder_ns = nested->recorder_ns};
    uint64_t rest_ns = calls->total_ns - nested->recorder_ns;

    if (calls->key->role == CS_ROLE_WAIT) {
        split.copy_ns = calls->meeting.copy.key ? MIN(rest_ns, most_left_to_copy_ns(survey, calls)) : 0;
        split.wait_ns = rest_ns - split.copy_ns;
    } else {
        bool allocates_itself = cs_account_of(calls->key) == CS_ACCOUNT_ALLOCATION;
        uint64_t blocked_ns = calls->key->role == CS_ROLE_COPY ? 0 : nested->blocked_ns;
        split.allocation_ns = allocates_itself ? 0 : nested->causes.ns[CS_CAUSE_ALLOCATION];
        rest_ns -= split.allocation_ns;
        split.own_ns = MIN(rest_ns - blocked_ns, most_own_ns(survey, calls));
        split.wait_ns = rest_ns - split.own_ns;
    }
    assert(split.wait_ns + split.copy_ns + split.allocation_ns + split.recorder_ns + split.own_ns == calls->total_ns);
    return split;
}

void cs_split_trim(struct cs_split *split, uint64_t labelled_ns)
{
    uint64_t *parts[] = {&split->allocation_ns, &split->own_ns, &split->copy_ns, &split->wait_ns, &split->recorder_ns};

    for (size_t i = 0; i < CS_COUNT(parts); i++) {
        uint64_t taken_ns = MIN(*parts[i], labelled_ns);
        *parts[i] -= taken_ns;
        labelled_ns -= taken_ns;
    }
}

void cs_count_calls(const struct cs_trace *trace, struct cs_cell *cells, const struct cs_calls *calls,
                    const struct cs_split *split)
{
    const struct cs_meeting *meeting = &calls->meeting;
    struct cs_cell *cell = &cells[cs_key_id(trace, calls->key)];

    cell->when.start_ns = cell->calls ? MIN(cell->when.start_ns, calls->when.start_ns) : calls->when.start_ns;
    cell->when.end_ns = MAX(cell->when.end_ns, calls->when.end_ns);
    cell->calls += calls->count;
    cell->total_ns += calls->total_ns - split->recorder_ns;
    cell->bytes += calls->bytes;
    if (calls->key->role == CS_ROLE_COPY) {
        cs_widen(&cell->rounds, meeting->work_before == CS_ANY_WORK
                                    ? CS_ANY_ROUNDS
                                    : (struct cs_interval){meeting->work_before, meeting->work_before + 1});
        cell->own_ns += split->own_ns + split->allocation_ns;
        cell->waiting_ns += split->wait_ns;
        cell->after_work += meeting->follows_work ? calls->count : 0;
        if (meeting->is_clean && meeting->blocks)
            cs_mean_add(&cell->timed, calls->count, split->own_ns, calls->bytes);
    } else if (meeting->copy.key) {
        struct cs_cell *copy = &cells[cs_key_id(trace, meeting->copy.key)];
        copy->own_ns += split->copy_ns;
        copy->waiting_ns += split->wait_ns;
        if (meeting->is_clean && !meeting->blocks) {
            uint64_t gap_ns = calls->count == 1 ? cs_excess(calls->when.start_ns, cs_end_of(&meeting->copy)) : 0;
            cs_mean_add(&copy->timed, calls->count, meeting->copy.duration_ns + gap_ns + split->copy_ns,
                        meeting->copy.amount);
        }
    }
}

void cs_count_nested_copies(struct cs_cell *cell, const struct cs_key *outer, struct cs_mean copies)
{
    cell->calls += copies.count;
    cell->nested_calls += copies.count;
    cell->own_ns += copies.ns;
    cell->bytes += copies.bytes;
    cell->outer = cell->outer ? cell->outer : outer;
}
