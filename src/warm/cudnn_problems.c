/* Descriptors are numbered as they are created. A pass from the last call to the first then keeps each slow call, and
 * each earlier one that wrote to a descriptor which a kept call uses. Descriptors that kept calls tie together are one
 * problem. */
#include "warm/cudnn_problems.h"

struct cs_past_call {
    struct cs_backend_call *call; /* with numbers for addresses */
    uint64_t start_ns;
    bool is_kept;
};

struct descriptor {
    bool is_needed;
    size_t tied_to; /* itself, for the one that stands for a problem */
    size_t number;  /* within its problem */
};

/* Returns whether all of its descriptors are known. */
static bool number_descriptors(const struct cs_backend_history *history, struct cs_backend_call *call)
{
    call->descriptor = cs_map_get(&history->by_address, call->descriptor);
    bool are_known = call->descriptor != CS_NONE;
    for (size_t i = 0; i < cs_backend_call_descriptors(call); i++) {
        call->values[i] = cs_map_get(&history->by_address, call->values[i]);
        are_known &= call->values[i] != CS_NONE;
    }
    return are_known;
}

/* What a call that cannot be rehearsed has written to cannot be rehearsed either. */
static void forget_outputs(struct cs_backend_history *history, const struct cs_backend_call *logged)
{
    if (logged->verb == CS_VERB_FORGET || logged->verb == CS_VERB_SET_DESCRIPTORS)
        cs_map_put(&history->by_address, logged->descriptor, CS_NONE);
    for (size_t i = 0; logged->verb == CS_VERB_GET_DESCRIPTORS && i < cs_backend_call_descriptors(logged); i++)
        cs_map_put(&history->by_address, logged->values[i], CS_NONE);
}

void cs_backend_history_add(struct cs_backend_history *history, const struct cs_logged *entry)
{
    const struct cs_backend_call *logged = (const void *)entry->content;
    size_t bytes = entry->bytes - sizeof *entry;

    if (bytes < sizeof *logged || bytes != cs_backend_call_bytes(logged))
        return;
    struct cs_backend_call *call = memcpy(cs_alloc(bytes, 1), logged, bytes);
    if (call->verb == CS_VERB_CREATE)
        cs_map_put(&history->by_address, call->descriptor, history->descriptors++);
    if (call->verb >= CS_VERB_FORGET || !number_descriptors(history, call)) {
        forget_outputs(history, logged);
        free(call);
        return;
    }
    *CS_PUSH(history->calls) = (struct cs_past_call){
        .call = call, .start_ns = entry->start_ns, .is_kept = entry->duration_ns >= CS_WORTH_REHEARSING_NS};
}

static size_t leader_of(struct descriptor *descriptors, size_t at)
{
    while (descriptors[at].tied_to != at)
        at = descriptors[at].tied_to = descriptors[descriptors[at].tied_to].tied_to;
    return at;
}

static bool writes_to_needed(const struct cs_backend_call *call, const struct descriptor *descriptors)
{
    if (call->verb == CS_VERB_GET || call->verb == CS_VERB_EXECUTE)
        return false;
    if (call->verb != CS_VERB_GET_DESCRIPTORS)
        return descriptors[call->descriptor].is_needed;
    for (size_t i = 0; i < cs_backend_call_descriptors(call); i++)
        if (descriptors[call->values[i]].is_needed)
            return true;
    return false;
}

/* A plan that the GPU held up may have run slowly many times. Once is enough. */
static void keep_first_runs(struct cs_backend_history *history)
{
    struct cs_map run = {0};

    CS_EACH(past, history->calls)
        if (past->call->verb == CS_VERB_EXECUTE)
            past->is_kept = past->is_kept && cs_map_insert(&run, past->call->descriptor);
    cs_map_free(&run);
}

static void keep_what_is_needed(struct cs_backend_history *history, struct descriptor *descriptors)
{
    for (size_t at = history->calls.count; at--;) {
        struct cs_past_call *past = &history->calls.items[at];
        const struct cs_backend_call *call = past->call;
        past->is_kept |= writes_to_needed(call, descriptors);
        if (!past->is_kept)
            continue;
        descriptors[call->descriptor].is_needed = true;
        for (size_t i = 0; i < cs_backend_call_descriptors(call); i++) {
            size_t leader = leader_of(descriptors, call->descriptor);
            descriptors[call->values[i]].is_needed = true;
            descriptors[leader_of(descriptors, call->values[i])].tied_to = leader;
        }
    }
}

static void add_to_problem(struct cs_cudnn_problem *problem, struct cs_past_call *past, struct descriptor *descriptors)
{
    struct cs_backend_call *call = past->call;

    problem->start_ns = problem->words.count ? problem->start_ns : past->start_ns;
    if (call->verb == CS_VERB_CREATE)
        descriptors[call->descriptor].number = problem->descriptors++;
    call->descriptor = descriptors[call->descriptor].number;
    for (size_t i = 0; i < cs_backend_call_descriptors(call); i++)
        call->values[i] = descriptors[call->values[i]].number;
    for (size_t at = 0; at < cs_backend_call_bytes(call); at += sizeof(uint64_t))
        memcpy(CS_PUSH(problem->words), (char *)call + at, sizeof(uint64_t));
}

struct cs_cudnn_problems cs_find_cudnn_problems(struct cs_backend_history *history)
{
    struct descriptor *descriptors = cs_alloc(history->descriptors + 1, sizeof *descriptors);
    struct cs_cudnn_problems problems = {0};
    struct cs_map by_leader = {0};

    for (size_t i = 0; i < history->descriptors; i++)
        descriptors[i].tied_to = i;
    keep_first_runs(history);
    keep_what_is_needed(history, descriptors);
    CS_EACH(past, history->calls) {
        size_t leader = leader_of(descriptors, past->call->descriptor);
        if (past->is_kept)
            add_to_problem(CS_ROW_FOR(&by_leader, leader, problems.all), past, descriptors);
        free(past->call);
    }
    cs_map_free(&by_leader);
    cs_map_free(&history->by_address);
    free(history->calls.items);
    free(descriptors);
    return problems;
}
