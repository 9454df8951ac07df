/* Ticks say which gaps are idle, and calls say exactly where the work between those begins and ends. The host's time at
 * either end counts only as far as ticks saw it, so a latency may be short by two ticks at each. */
#include "model/requests.h"

#include "base/words.h"

#define MOST_SLOW 4U
#define MOST_IN_SERIES 512U

/* One tick at either end may be a timer's, or a state that is out of date. */
#define LEAST_TICKS_AT_AN_END 2

/* A request is slow from so many times the median. */
#define SLOW_RATIO 1.5

struct reader {
    struct cs_requests *requests;
    const struct cs_setup *setup;
    const struct cs_host *host;
    const struct cs_moment **moments; /* by instant; NULL for one inside a call */
    size_t serving_from;              /* an instant */
    size_t next_instant;
    size_t next_span;
    int64_t *opens;  /* by key: the pauses before it that a tick saw idle, less those seen busy */
    uint64_t end_ns; /* of the calls so far */
    bool is_open;
    bool has_work;
    struct cs_request now;
    uint64_t longest_ns[CS_REQUEST_PARTS];
    uint64_t in_a_point; /* requests, in the series */
    uint64_t busy_in_startup_ns;
    struct cs_durations latencies;
    struct cs_durations parts[CS_REQUEST_PARTS];
};

const char *cs_request_part_name(unsigned part)
{
    static const char *const names[CS_PART_HOST] = {"setup", "gpu", "allocation", "calls"};

    return part < CS_PART_HOST ? names[part] : cs_activity_name(part - CS_PART_HOST);
}

static uint64_t time_at(const struct reader *reader, size_t instant)
{
    return reader->host->instants.ns.items[instant];
}

static bool is_idle(const struct reader *reader, size_t instant)
{
    return instant >= reader->serving_from && reader->moments[instant] && reader->moments[instant]->activity == CS_IDLE;
}

/* A download in the start-up is a wait for the outside too. Serving begins where the main thread comes to stand on the
 * line at which it then keeps standing between requests. Returns whether it does. */
static bool find_serving(struct reader *reader, struct cs_host *host)
{
    CS_VECTOR(struct {
        size_t first;
        uint64_t gaps;
        uint32_t last_gap;
    })
    lines = {0};
    struct cs_map index = {0};
    uint64_t idle_ns = 0;

    for (size_t i = 0; i < host->ticks; i++) {
        if (!is_idle(reader, i))
            continue;
        uint32_t user = cs_view_of(&host->views, cs_main_frame_at(host, time_at(reader, i)))->user;
        __auto_type line = CS_ROW_FOR(&index, user, lines);
        line->first = line->gaps ? line->first : i;
        line->gaps += !line->gaps || line->last_gap != reader->moments[i]->sighting.gap;
        line->last_gap = reader->moments[i]->sighting.gap;
        idle_ns += reader->moments[i]->ns;
    }
    reader->serving_from = host->ticks;
    CS_EACH(line, lines)
        reader->serving_from = MIN(reader->serving_from, line->gaps >= CS_LEAST_PAUSES ? line->first : SIZE_MAX);
    free(lines.items);
    cs_map_free(&index);
    return reader->serving_from < host->ticks &&
           cs_ratio(idle_ns, time_at(reader, host->ticks - 1) - time_at(reader, reader->serving_from)) >=
               CS_NOTABLE_SHARE;
}

static void add_part(struct reader *reader, unsigned part, uint64_t ns, const struct cs_key *place)
{
    reader->now.parts_ns[part] += ns;
    if (place && ns >= reader->longest_ns[part]) {
        reader->longest_ns[part] = ns;
        reader->now.places[part] = place;
    }
}

static void add_ticks(struct reader *reader, size_t from, size_t end)
{
    for (const struct cs_moment **moment = reader->moments + from; moment < reader->moments + end; moment++) {
        if (!*moment)
            continue;
        unsigned part = CS_PART_HOST + (*moment)->activity;
        const struct cs_key **place = &reader->now.places[part];
        reader->now.parts_ns[part] += (*moment)->ns;
        /* A line that has most of the ticks is the one that is left standing. */
        *place = reader->longest_ns[part] ? *place : (*moment)->stood;
        reader->longest_ns[part] += *place == (*moment)->stood ? 1 : -1;
    }
}

static void add_setup(struct reader *reader, uint64_t end_ns)
{
    const struct cs_setup *setup = reader->setup;

    for (; reader->next_span < setup->spans.count; reader->next_span++) {
        const struct cs_span *span = &setup->spans.items[reader->next_span];
        uint64_t ns = cs_causes_total(&span->causes);
        if (span->when.start_ns >= end_ns)
            break;
        if (span->when.end_ns <= reader->now.start_ns)
            continue;
        reader->now.span = ns > reader->longest_ns[CS_PART_SETUP] ? span : reader->now.span;
        add_part(reader, CS_PART_SETUP, ns, cs_span_key(setup, span));
    }
    reader->now.parts_ns[CS_PART_SETUP] = MIN(reader->now.parts_ns[CS_PART_SETUP], reader->now.ns);
}

static void add_to_series(struct reader *reader, struct cs_latency latency)
{
    __auto_type series = &reader->requests->series;
    size_t at = (reader->now.number - 1) / reader->in_a_point;

    if (at == MOST_IN_SERIES) {
        for (size_t i = 0; i < MOST_IN_SERIES / 2; i++)
            series->items[i] = series->items[2 * i + (series->items[2 * i + 1].ns > series->items[2 * i].ns)];
        at = series->count = MOST_IN_SERIES / 2;
        reader->in_a_point *= 2;
    }
    if (at == series->count)
        *CS_PUSH(*series) = latency;
    else if (latency.ns > series->items[at].ns)
        series->items[at] = latency;
}

/* The first keeps its place. */
static void keep_if_slowest(struct cs_requests *requests, const struct cs_request *request)
{
    size_t quickest = 1;

    *CS_PUSH(requests->slow) = *request;
    if (requests->slow.count <= 1 + MOST_SLOW)
        return;
    for (size_t i = 1; i < requests->slow.count; i++)
        quickest = requests->slow.items[i].ns <= requests->slow.items[quickest].ns ? i : quickest;
    memmove(&requests->slow.items[quickest], &requests->slow.items[quickest + 1],
            (--requests->slow.count - quickest) * sizeof *request);
}

static void close_request(struct reader *reader, uint64_t end_ns)
{
    struct cs_requests *requests = reader->requests;
    struct cs_request *request = &reader->now;

    if (!reader->is_open || !reader->has_work)
        return;
    request->number = ++requests->count;
    request->ns = cs_excess(end_ns, request->start_ns);
    add_setup(reader, end_ns);
    requests->busy_ns += request->ns;
    requests->slowest_ns = MAX(requests->slowest_ns, request->ns);
    reader->busy_in_startup_ns += cs_excess(MIN(end_ns, reader->setup->labels.startup_end_ns), request->start_ns);
    cs_durations_add(&reader->latencies, request->ns, 1);
    for (unsigned part = 0; part < CS_REQUEST_PARTS; part++)
        cs_durations_add(&reader->parts[part], request->parts_ns[part], 1);
    add_to_series(reader, (struct cs_latency){.start_ns = request->start_ns, .ns = request->ns});
    keep_if_slowest(requests, request);
}

static void open_request(struct reader *reader, uint64_t start_ns)
{
    reader->now = (struct cs_request){.start_ns = start_ns};
    memset(reader->longest_ns, 0, sizeof reader->longest_ns);
    reader->is_open = true;
    reader->has_work = false;
}

/* Ticks grow rare in a long run. A pause that none hit is idle if the earlier ones before this call were. */
static void pass_gap(struct reader *reader, uint64_t until_ns, uint32_t next_key)
{
    size_t first = reader->next_instant, end, first_idle = SIZE_MAX, end_of_idle = 0;

    while (first < reader->host->ticks && time_at(reader, first) < reader->end_ns)
        first++;
    for (end = first; end < reader->host->ticks && time_at(reader, end) < until_ns; end++)
        if (is_idle(reader, end)) {
            first_idle = MIN(first_idle, end);
            end_of_idle = end + 1;
        }
    reader->next_instant = end;
    bool is_pause = until_ns >= reader->end_ns + CS_PAUSE_NS;
    /* A thread that is not visited at every tick may seem to wait in a short gap within a request. */
    bool is_sure = end_of_idle > first_idle + 1 || !reader->is_open || reader->opens[next_key] > 0;
    bool waits = end_of_idle && is_pause && is_sure;
    if (waits) {
        bool has_tail = first_idle >= first + LEAST_TICKS_AT_AN_END,
             has_head = end >= end_of_idle + LEAST_TICKS_AT_AN_END;
        add_ticks(reader, first, has_tail ? first_idle : first);
        close_request(reader, has_tail ? time_at(reader, first_idle - 1) : reader->end_ns);
        open_request(reader, has_head ? time_at(reader, end_of_idle) : until_ns);
        first = has_head ? end_of_idle : end;
    } else if (first == end && is_pause && reader->opens[next_key] > 0) {
        close_request(reader, reader->end_ns);
        open_request(reader, until_ns);
    }
    reader->opens[next_key] += end_of_idle && is_pause ? 1 : -(is_pause && first < end && end > reader->serving_from);
    add_ticks(reader, first, end);
}

static enum cs_request_part part_of(const struct cs_key *key)
{
    enum cs_account account = cs_account_of(key);

    if (account == CS_ACCOUNT_WAIT || account == CS_ACCOUNT_COPY || account == CS_ACCOUNT_COLLECTIVE)
        return CS_PART_GPU;
    return account == CS_ACCOUNT_ALLOCATION ? CS_PART_ALLOCATION : CS_PART_CALLS;
}

/* A monitor's polls and questions go on between requests too. */
static bool is_of_a_request(const struct cs_key *key)
{
    return cs_account_of(key) != CS_ACCOUNT_QUERY && key->role != CS_ROLE_OVERHEAD && key->role != CS_ROLE_OTHER;
}

static void read_calls(struct reader *reader, const struct cs_ledger *ledger, uint64_t last_work_ns)
{
    uint64_t until_ns = MIN(ledger->within.end_ns, cs_folded_from(reader->setup->trace));
    struct cs_timeline timeline;

    cs_timeline_start(&timeline, reader->setup->trace);
    for (const struct cs_step *step; (step = cs_timeline_next(&timeline));) {
        const struct cs_timed_call *call = &step->event.call;
        if (call->start_ns >= MIN(until_ns, last_work_ns))
            break;
        if (!is_of_a_request(call->key))
            continue;
        pass_gap(reader, call->start_ns, step->event.key_id);
        add_part(reader, part_of(call->key), cs_excess(cs_end_of(call), MAX(call->start_ns, reader->end_ns)),
                 call->key);
        reader->has_work |= cs_role_submits(call->key->role);
        reader->end_ns = MAX(reader->end_ns, cs_end_of(call));
    }
    cs_timeline_free(&timeline);
    pass_gap(reader, MIN(until_ns, ledger->life.end_ns), 0);
    if (until_ns >= last_work_ns)
        close_request(reader, reader->end_ns);
    reader->requests->is_partial = cs_folded_from(reader->setup->trace) < MIN(last_work_ns, ledger->within.end_ns);
}

/* Set-up lies within the other parts, so it is the reason as soon as it is half of the delay. */
static void find_reason(const struct reader *reader, struct cs_request *request)
{
    uint64_t delay_ns = request->ns - reader->requests->median_ns;

    for (unsigned part = 0; part < CS_REQUEST_PARTS; part++) {
        uint64_t ns = MIN(cs_excess(request->parts_ns[part], cs_median_ns(&reader->parts[part])), delay_ns);
        if (part == CS_PART_SETUP ? !cs_is_half_or_more(ns, delay_ns) : ns <= request->reason_ns)
            continue;
        request->reason = part;
        request->reason_ns = ns;
        if (part == CS_PART_SETUP)
            return;
    }
    if (request->reason_ns < delay_ns / 4) {
        request->reason = CS_PART_HOST + CS_UNSAMPLED;
        request->reason_ns = delay_ns;
    }
}

static void sum_up(struct reader *reader)
{
    struct cs_requests *requests = reader->requests;
    size_t kept = 0;

    requests->first_wait_ns = time_at(reader, reader->serving_from);
    requests->first_ns = requests->slow.items->ns;
    requests->median_ns = MIN(cs_median_ns(&reader->latencies), requests->slowest_ns);
    requests->idle_in_startup_ns = cs_excess(reader->setup->labels.startup_end_ns,
                                             time_at(reader, reader->serving_from) + reader->busy_in_startup_ns);
    CS_EACH(request, requests->slow)
        if (request->ns >=
            MAX(cs_whole(SLOW_RATIO * (double)requests->median_ns), requests->median_ns + CS_LEAST_TOLD_NS)) {
            find_reason(reader, request);
            requests->slow.items[kept++] = *request;
        }
    requests->slow.count = kept;
}

void cs_find_requests(struct cs_requests *requests, const struct cs_setup *setup, struct cs_host *host,
                      const struct cs_ledger *ledger, uint64_t last_work_ns)
{
    *requests = (struct cs_requests){0};
    if (!cs_has_calls(setup->trace))
        return;
    struct reader reader = {
        .requests = requests,
        .setup = setup,
        .host = host,
        .moments = cs_alloc(host->instants.ns.count, sizeof(struct cs_moment *)),
        .opens = cs_alloc(setup->trace->keys.count, sizeof(int64_t)),
        .in_a_point = 1,
    };
    CS_EACH(moment, host->moments)
        reader.moments[moment->sighting.instant] = moment;
    if (find_serving(&reader, host))
        read_calls(&reader, ledger, last_work_ns);
    if (requests->count >= CS_LEAST_PAUSES)
        sum_up(&reader);
    else
        cs_requests_free(requests);
    cs_durations_free(&reader.latencies);
    for (unsigned part = 0; part < CS_REQUEST_PARTS; part++)
        cs_durations_free(&reader.parts[part]);
    free(reader.moments);
    free(reader.opens);
}

void cs_requests_free(struct cs_requests *requests)
{
    free(requests->slow.items);
    free(requests->series.items);
    *requests = (struct cs_requests){0};
}
