/* From a thunk to the real function and back: the thread's stack of open calls, and their times. */
#include "call.h"
#include "loads.h"
#include "record/python.h"
#include "route/imports.h"
#include "session.h"

#include <errno.h>

/* Passed on beyond what a signature lists, in case a minor release adds an argument. */
#define SPARE_STACK_WORDS 2

static uint64_t invoke(const struct cs_slot *slot, const void *function, const struct cs_registers *registers)
{
    return cs_invoke(function, registers, slot->signature.stack_words + SPARE_STACK_WORDS);
}

static bool is_open(const struct cs_call *call, const struct cs_registers *here)
{
    return cs_frame_is_live(cs_return_slot_of(call), call->return_address, &here->return_address);
}

/* With the thread busy, and room for the call. */
static inline struct cs_call *push(struct cs_thread *thread, unsigned depth, struct cs_slot *slot,
                                   const struct cs_registers *registers)
{
    struct cs_call *call = &thread->calls[depth];

    call->thread = thread;
    call->slot = slot;
    call->registers = registers;
    call->return_address = registers->return_address;
    call->function = NULL;
    call->amount = call->hash = 0;
    call->key = (struct cs_key){.role = slot->api->role};
    call->has_nested = call->has_copy = false;
    return call;
}

static inline void start(struct cs_thread *thread, unsigned depth, struct cs_call *call)
{
    call->start_ns = cs_ticker_now(&thread->ticker);
    if (!depth)
        cs_call_begin(call);
    thread->depth = depth + 1;
    thread->busy = false;
}

static struct cs_call *enter(struct cs_thread *thread, struct cs_slot *slot, const struct cs_registers *registers)
{
    if (cs_open_load.return_slot)
        cs_load_settle(&registers->return_address, false);
    while (thread->depth && !is_open(&thread->calls[thread->depth - 1], registers))
        thread->depth--;
    if (thread->depth == CS_MAX_DEPTH)
        return NULL;
    thread->busy = true;
    struct cs_call *call = push(thread, thread->depth, slot, registers);
    if (slot->api->decoder->before)
        slot->api->decoder->before(call);
    start(thread, thread->depth, call);
    return call;
}

/* The thread differs in a child that was forked during the call, and the call where a coroutine took its place. */
static bool is_still_ours(const struct cs_thread *thread, const struct cs_call *call,
                          const struct cs_registers *registers)
{
    return thread == cs_this_thread && call->registers == registers;
}

/* Leaves the thread busy. */
static inline void pop(struct cs_call *call, uint64_t end_ns, uint64_t result)
{
    struct cs_thread *thread = call->thread;

    if (cs_open_load.return_slot)
        cs_load_settle(cs_return_slot_of(call), false);
    thread->busy = true;
    thread->depth = (unsigned)(call - thread->calls);
    call->duration_ns = end_ns - call->start_ns;
    call->key.status = cs_has_trait(call, CS_TRAIT_VALUE) ? 0 : (uint32_t)result;
}

static __attribute__((noinline)) uint64_t intercept_any(struct cs_slot *slot, const struct cs_registers *registers)
{
    int *error = &errno, saved = *error;

    if (slot->import) {
        void *target = cs_import_bind(slot);
        if (target && !cs_slot_at(target))
            return invoke(slot, target, registers);
        slot = target ? cs_slot_at(target) : slot;
    }
    struct cs_thread *thread = cs_this_thread ? cs_this_thread : cs_thread_begin();
    if (slot->signature.traits & CS_TRAIT_WATCHED) {
        if (thread && !thread->busy && !thread->is_autograd)
            cs_python_watch_backward();
        thread = NULL;
    }
    struct cs_call *call = thread && !thread->busy ? enter(thread, slot, registers) : NULL;
    *error = saved;
    uint64_t result = invoke(slot, slot->real, registers);
    if (!call && !slot->import)
        return result;
    uint64_t end_ns = call ? cs_ticker_now(&thread->ticker) : 0;
    saved = *error;
    struct cs_slot *bound = slot->import ? cs_slot_at(cs_import_adopt(slot)) : slot;
    if (call && is_still_ours(thread, call, registers)) {
        call->slot = bound ? bound : slot;
        pop(call, end_ns, result);
        if (call->slot->library)
            cs_call_record(call);
        else if (!thread->depth)
            cs_lane_set_running(thread->lane, 0, 0);
        thread->busy = false;
    }
    *error = saved;
    return result;
}

/* Most calls are the program's own launches, so they have a path that asks nothing else. */
static __attribute__((noinline)) uint64_t intercept_launch(struct cs_slot *slot, const struct cs_registers *registers,
                                                           struct cs_thread *thread)
{
    int *error = &errno, saved = *error;

    thread->busy = true;
    struct cs_call *call = push(thread, 0, slot, registers);
    start(thread, 0, call);
    *error = saved;
    uint64_t result = invoke(slot, slot->real, registers);
    saved = *error;
    if (is_still_ours(thread, call, registers)) {
        pop(call, cs_ticker_now(&thread->ticker), result);
        cs_call_record_launch(call);
        thread->busy = false;
    }
    *error = saved;
    return result;
}

uint64_t cs_intercept(unsigned index, const struct cs_registers *registers)
{
    struct cs_slot *slot = &cs_slots[index];
    struct cs_thread *thread = cs_this_thread;
    /* The jump through the import is no load that a race detector sees, so this pairs with the slot's last store. */
    const struct cs_api *api = __atomic_load_n(&slot->api, __ATOMIC_ACQUIRE);

    if (api->role != CS_ROLE_LAUNCH || slot->import || !thread || thread->busy || cs_open_load.return_slot)
        return intercept_any(slot, registers);
    if (!thread->depth)
        return intercept_launch(slot, registers, thread);
    struct cs_call *parent = &thread->calls[thread->depth - 1];
    if (parent->key.role != CS_ROLE_LAUNCH || !is_open(parent, registers))
        return intercept_any(slot, registers);
    /* The commonest nested call is only the runtime's launch over again. It names the kernel, and is not timed. */
    if (api->library == CS_LIBRARY_DRIVER)
        parent->function = (void *)registers->integers[slot->signature.places[CS_ARG_FUNC]];
    return invoke(slot, slot->real, registers);
}
