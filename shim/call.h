/* One intercepted call, and how it is recorded. */
#pragma once

#include "decode/nvidia.h"
#include "known.h"
#include "meter.h"
#include "record/lane.h"
#include "record/native.h"
#include "route/slot.h"
#include "ticker.h"

#define CS_MAX_DEPTH 8
#define CS_PENDING_DOWNLOADS 4

#define CS_LONG_GAP_NS (200 * CS_US)
#define CS_SLOW_NESTED_NS (100 * CS_US)

struct cs_thread;

struct cs_call {
    struct cs_thread *thread;
    struct cs_slot *slot;
    const struct cs_registers *registers;
    uintptr_t return_address;
    uint64_t start_ns;
    uint64_t duration_ns;
    void *function;   /* of the driver's launch beneath a runtime's */
    uint64_t context; /* of an outermost call: a launch's from its start, another's once a nested call needs it */
    uint64_t python;  /* the fingerprint of its Python stack, if it is outermost and no chatter */
    uint64_t amount;
    uint64_t hash;
    struct cs_key key;
    bool has_nested;
    bool has_copy; /* key.detail and amount describe a copy */
};

struct cs_span {
    const void *start;
    uint64_t bytes;
};

struct cs_thread {
    struct cs_lane *lane;
    int *error; /* its errno */
    unsigned depth;
    bool busy;
    bool is_autograd;
    bool awaits_work; /* its latest cold call has been followed by none */
    uint64_t last_end_ns;
    uint64_t hashing_ns; /* spent after the current call, and yet to be recorded */
    struct cs_ticker ticker;
    struct cs_call calls[CS_MAX_DEPTH];
    struct cs_stack_cache *stacks;
    struct cs_meter meter;
    struct cs_span downloads[CS_PENDING_DOWNLOADS];
    struct cs_known known;
};

/* A signal handler may make a call at any moment, and goes by this flag. */
static CS_INLINE void cs_set_busy(struct cs_thread *thread, bool busy)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->busy = busy;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline uint64_t cs_argument_at(const struct cs_call *call, unsigned place)
{
    return place < CS_REGISTER_ARGUMENTS ? call->registers->integers[place]
                                         : call->registers->stack[place - CS_REGISTER_ARGUMENTS];
}

static inline void *cs_pointer_at(const struct cs_call *call, unsigned place)
{
    return (void *)cs_argument_at(call, place);
}

static inline bool cs_has_argument(const struct cs_call *call, enum cs_argument argument)
{
    return call->slot->signature.places[argument] != CS_NO_ARGUMENT;
}

/* 0 if the call has no such argument. The upper half of a 32-bit argument is rubbish. */
static inline uint64_t cs_argument(const struct cs_call *call, enum cs_argument argument)
{
    return cs_has_argument(call, argument) ? cs_argument_at(call, call->slot->signature.places[argument]) : 0;
}

static inline void *cs_pointer(const struct cs_call *call, enum cs_argument argument)
{
    return (void *)cs_argument(call, argument);
}

static inline bool cs_has_trait(const struct cs_call *call, enum cs_trait trait)
{
    return call->slot->signature.traits & trait;
}

static inline bool cs_has_manner(const struct cs_slot *slot, unsigned any_of)
{
    return slot->manners & any_of;
}

static inline bool cs_is_outermost(const struct cs_call *call)
{
    return call == call->thread->calls;
}

static inline const uintptr_t *cs_return_slot_of(const struct cs_call *call)
{
    return &call->registers->return_address;
}

/* Whether the call whose return address was at slot is still in progress, seen from a call whose own is at here. An
 * exception or longjmp ends a call without our knowing. A slot that is far away is on another stack, perhaps freed. */
static inline bool cs_frame_is_live(const uintptr_t *slot, uintptr_t return_address, const uintptr_t *here)
{
    return (uintptr_t)slot - (uintptr_t)here - 1 < (8U << 20) && *slot == return_address;
}

static inline struct cs_timed_call cs_call_times(const struct cs_call *call)
{
    return (struct cs_timed_call){&call->key, call->start_ns, call->duration_ns, call->amount};
}

uint16_t cs_api_id(struct cs_slot *slot);

void cs_call_begin_slowly(struct cs_call *call);

/* For an outermost call that is about to be made. May move its start_ns on. */
static CS_INLINE void cs_call_begin(struct cs_call *call)
{
    struct cs_thread *thread = call->thread;
    uint16_t api = __atomic_load_n(&call->slot->api_id, __ATOMIC_RELAXED);

    if (CS_RARELY(!api || call->start_ns - thread->last_end_ns >= CS_LONG_GAP_NS))
        cs_call_begin_slowly(call);
    else
        cs_lane_set_running(thread->lane, api, call->start_ns);
}

/* These are for a call that has returned. */
void cs_call_decode(struct cs_call *call);
void cs_call_record(struct cs_call *call);

static CS_INLINE void cs_call_set_stream(struct cs_call *call, uint64_t stream)
{
    if (!stream && call->slot->per_thread)
        stream = CS_CU_STREAM_PER_THREAD;
    call->key.stream = stream == CS_CU_STREAM_LEGACY ? 0 : stream;
    call->key.flags |= CS_KEY_STREAM;
}

/* Records something that is no CUDA call, between the thread's calls. */
void cs_thread_note(struct cs_thread *thread, const char *name, struct cs_key *key, uint64_t start_ns,
                    uint64_t duration_ns);
