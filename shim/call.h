/* One intercepted call, and how it is recorded. */
#pragma once

#include "record/lane.h"
#include "record/native.h"
#include "route/slot.h"
#include "ticker.h"

#define CS_MAX_DEPTH 8
#define CS_PENDING_DOWNLOADS 4
#define CS_KNOWN_LAUNCHES 512

struct cs_thread;

struct cs_call {
    struct cs_thread *thread;
    struct cs_slot *slot;
    const struct cs_registers *registers;
    uintptr_t return_address;
    void *function; /* of the driver's launch beneath a runtime's */
    uint64_t start_ns;
    uint64_t duration_ns;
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

struct cs_known_launch {
    uint64_t fingerprint;
    uint32_t key_id;
};

struct cs_thread {
    struct cs_lane *lane;
    struct cs_stack_cache *stacks;
    unsigned depth;
    bool busy;
    bool is_autograd;
    bool awaits_work; /* its latest cold call has been followed by none */
    struct cs_ticker ticker;
    uint64_t last_end_ns;
    uint64_t usage_ns;
    struct cs_usage usage;
    uint64_t hashing_ns; /* spent after the current call, and yet to be recorded */
    struct cs_call calls[CS_MAX_DEPTH];
    struct cs_span downloads[CS_PENDING_DOWNLOADS];
    struct cs_known_launch launches[CS_KNOWN_LAUNCHES];
};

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
    return slot > here && slot - here < (1 << 20) && *slot == return_address;
}

/* For an outermost call that is about to be made. May move its start_ns on. */
void cs_call_begin(struct cs_call *call);

/* For a call that has returned. Gives the id of an outermost call's key. */
uint32_t cs_call_record(struct cs_call *call);

/* The same for an outermost launch. One that the thread has made before is not decoded again. */
void cs_call_record_launch(struct cs_call *call);

void cs_call_set_stream(struct cs_call *call, uint64_t stream);

/* Records one more copy that the call makes, beside the one that it stands for. */
void cs_call_note_copy(struct cs_call *call, uint32_t detail, uint64_t bytes);

/* Records a library load inside the thread's current call. False if there is no such call. */
bool cs_call_note_load(const char *path, uint64_t start_ns, uint64_t duration_ns, bool estimated,
                       const uintptr_t *return_slot);

/* Records something that is no CUDA call, between the thread's calls. */
void cs_thread_note(struct cs_thread *thread, const char *name, struct cs_key *key, uint64_t start_ns,
                    uint64_t duration_ns);
