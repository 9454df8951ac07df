#include "call.h"

#include "decode/decoders.h"
#include "device.h"
#include "nvtx.h"
#include "record/define.h"
#include "record/python.h"
#include "session.h"

#define SLOW_CHATTER_NS (20 * CS_US)
#define SLOW_NS CS_MS

static CS_COLD uint16_t define_api(struct cs_slot *slot)
{
    char name[80];

    cs_api_plain_name(slot->api, name, sizeof name);
    uint16_t id = (uint16_t)cs_define_api(name, cs_library_name(slot->api->library));
    __atomic_store_n(&slot->api_id, id, __ATOMIC_RELAXED);
    return id;
}

uint16_t cs_api_id(struct cs_slot *slot)
{
    uint16_t id = __atomic_load_n(&slot->api_id, __ATOMIC_RELAXED);

    return CS_RARELY(!id) ? define_api(slot) : id;
}

static CS_COLD void record_usage(struct cs_thread *thread, uint64_t duration_ns)
{
    struct cs_usage used = cs_meter_charge(&thread->meter, duration_ns);

    if (used.major_faults || used.read_bytes)
        cs_lane_put_usage(thread->lane, &used);
}

CS_HOT void cs_call_decode(struct cs_call *call)
{
    const struct cs_slot *slot = call->slot;
    bool succeeded = !call->key.status;

    if (cs_has_argument(call, CS_ARG_STREAM))
        cs_call_set_stream(call, cs_argument(call, CS_ARG_STREAM));
    if (cs_has_argument(call, CS_ARG_EVENT) && cs_is_outermost(call)) {
        call->amount = cs_event_number(cs_argument(call, CS_ARG_EVENT));
        call->key.flags |= CS_KEY_AMOUNT | CS_KEY_EVENT;
    }
    if (cs_has_trait(call, CS_TRAIT_BUILDS) && succeeded)
        call->key.flags |= CS_KEY_BUILDS;
    if (slot->decode && (succeeded || cs_has_manner(slot, CS_MANNER_DECODED_ALWAYS)))
        slot->decode(call);
}

static void describe_versions(struct cs_library *library)
{
    if (__atomic_load_n(&library->described, __ATOMIC_RELAXED))
        return;
    cs_library_describe(library);
    if (cs_driver()->loaded)
        cs_library_describe(cs_driver());
}

static bool belongs_to_a_context(unsigned role)
{
    return cs_role_is_work(role) || (cs_role_is_setup(role) && role != CS_ROLE_INIT);
}

static bool needs_site(const struct cs_call *call)
{
    return !cs_has_trait(call, CS_TRAIT_CHATTER) || call->duration_ns >= SLOW_CHATTER_NS ||
           call->key.flags & CS_KEY_BUILDS;
}

/* Chatter has a site too seldom for its stack to be read before the call. */
static CS_INLINE uint64_t python_of(const struct cs_call *call)
{
    return CS_RARELY(cs_has_trait(call, CS_TRAIT_CHATTER)) ? cs_python_fingerprint() : call->python;
}

/* Under Python the line that matters is Python's, and the native frames are walked only for a slow call. */
static void find_site(struct cs_call *call)
{
    struct cs_key *key = &call->key;
    struct cs_thread *thread = call->thread;
    bool waits = key->role == CS_ROLE_WAIT || key->role == CS_ROLE_COPY || key->role == CS_ROLE_POLL;

    key->range = cs_current_range();
    key->python = cs_python_stack(python_of(call));
    if (!key->python && thread->is_autograd) {
        key->python = cs_python_backward_stack();
        key->flags |= key->python ? CS_KEY_BORROWED : 0;
    }
    if (!key->python || (call->duration_ns >= 10 * SLOW_NS && !waits && call->has_nested))
        key->native = cs_native_stack(&thread->stacks, cs_return_slot_of(call));
    else
        key->native = cs_native_caller(call->return_address);
}

/* All that find_site goes by for a call that is not slow, before any of it is looked up. */
static CS_INLINE uint64_t stir_site(struct cs_call *call)
{
    struct cs_thread *thread = call->thread;
    uint64_t python = python_of(call);

    if (CS_RARELY(!python) && thread->is_autograd)
        python = cs_python_backward_stack();
    uint64_t native =
        CS_RARELY(!python) ? cs_native_stack(&thread->stacks, cs_return_slot_of(call)) : call->return_address;
    return cs_stir(cs_stir(cs_stir(cs_stir(0, python), native), cs_native_generation()), cs_current_range());
}

static __attribute__((noinline)) uint32_t look_up_key(struct cs_call *call, bool *is_new)
{
    if (!call->key.status)
        describe_versions(call->slot->library);
    if (needs_site(call))
        find_site(call);
    uint32_t id = cs_find_key(&call->key);
    *is_new = !id;
    if (id)
        return id;
    cs_describe_context(call->key.context);
    return cs_define_key(&call->key);
}

/* A key that the thread knows may be left without its site. */
static uint32_t key_id_of(struct cs_call *call, bool *is_new)
{
    if (call->duration_ns >= SLOW_NS || call->key.role == CS_ROLE_LAUNCH)
        return look_up_key(call, is_new);
    uint64_t fingerprint = cs_mix(cs_key_hash(&call->key), needs_site(call) ? stir_site(call) : 0);
    uint32_t id = cs_known_get(&call->thread->known, fingerprint);
    if (CS_RARELY(!id)) {
        id = look_up_key(call, is_new);
        cs_known_put(&call->thread->known, fingerprint, id);
    }
    return id;
}

static CS_INLINE void put(struct cs_call *call, uint32_t key_id, bool cold)
{
    struct cs_thread *thread = call->thread;
    struct cs_timed_call times = cs_call_times(call);

    thread->last_end_ns = call->start_ns + call->duration_ns;
    cs_lane_put_call(thread->lane, key_id, &times, call->hash, cold);
    cs_lane_set_running(thread->lane, 0, 0);
}

/* Returns the id of its key. */
static CS_HOT uint32_t record_any(struct cs_call *call)
{
    struct cs_thread *thread = call->thread;
    struct cs_key *key = &call->key;
    bool is_new = false;

    cs_call_decode(call);
    key->api = cs_api_id(call->slot);
    if (belongs_to_a_context(key->role))
        key->context = call->context && key->role == CS_ROLE_WORK ? call->context : cs_current_context();
    if (CS_RARELY(cs_any_capture()) && key->role != CS_ROLE_CAPTURE && cs_is_captured(key))
        key->flags |= CS_KEY_CAPTURED;
    if (call->duration_ns >= SLOW_NS && key->role != CS_ROLE_WAIT)
        record_usage(thread, call->duration_ns);
    uint32_t id = key_id_of(call, &is_new);
    bool cold =
        call->has_nested || key->flags & CS_KEY_BUILDS || key->role == CS_ROLE_MARK ||
        (cs_role_is_setup(key->role) && (key->role == CS_ROLE_MODULE || call->duration_ns >= CS_SLOW_NESTED_NS)) ||
        (is_new && (key->subject || call->duration_ns >= SLOW_NS));
    /* In a full trace, the work that set-up was done for is kept with it. */
    bool is_work = cs_role_is_work(key->role), prepares = cold && !is_work;
    cold |= is_work && thread->awaits_work;
    thread->awaits_work = prepares || (thread->awaits_work && !is_work);
    put(call, id, cold);
    if (CS_RARELY(thread->hashing_ns))
        cs_note_hashing(thread, thread->last_end_ns);
    if (CS_RARELY(is_new) && key->context && cs_session_settings()->gpu_time)
        cs_device_start();
    return id;
}

/* Most calls are launches that the thread has made before. Those are known by their arguments, and not decoded. */
static CS_INLINE void record_launch(struct cs_call *call)
{
    struct cs_known *known = &call->thread->known;
    uint64_t sum = stir_site(call);

    sum = cs_stir(sum, call->context);
    cs_decode_launch_stream(call);
    sum = cs_stir(cs_stir(sum, (uintptr_t)call->slot), call->key.stream);
    sum = cs_stir(cs_stir(sum, cs_argument(call, CS_ARG_FUNC)), (uintptr_t)call->function);
    uint64_t fingerprint = cs_mix(sum, cs_kernel_epoch());
    uint32_t id = cs_known_get(known, fingerprint);
    if (CS_RARELY(!id)) {
        id = record_any(call);
        /* The runtime gives a thread its context in the course of a launch. */
        if (call->key.context == call->context)
            cs_known_put(known, fingerprint, id);
        return;
    }
    call->key.api = cs_api_id(call->slot);
    put(call, id, false);
}

static CS_HOT void record_bare(struct cs_call *call)
{
    struct cs_slot *slot = call->slot;
    uint16_t id = __atomic_load_n(&slot->bare_key_id, __ATOMIC_ACQUIRE);

    if (CS_RARELY(!id)) {
        __atomic_store_n(&slot->bare_key_id, (uint16_t)record_any(call), __ATOMIC_RELEASE);
        return;
    }
    call->key.api = cs_api_id(slot);
    put(call, id, false);
}

void cs_call_record(struct cs_call *call)
{
    bool is_plain = !call->key.status && !call->has_nested;

    if (call->key.role == CS_ROLE_LAUNCH &&
        !CS_RARELY(!is_plain || call->duration_ns >= SLOW_NS || call->thread->awaits_work || cs_any_capture()))
        record_launch(call);
    else if (is_plain && cs_has_manner(call->slot, CS_MANNER_BARE) && !needs_site(call))
        record_bare(call);
    else
        record_any(call);
}

CS_COLD void cs_call_begin_slowly(struct cs_call *call)
{
    struct cs_thread *thread = call->thread;
    uint64_t gap_ns = call->start_ns - thread->last_end_ns;
    int saved = *thread->error;

    if (gap_ns >= CS_LONG_GAP_NS && cs_meter_pass_gap(&thread->meter, gap_ns, call->start_ns))
        call->start_ns = cs_ticker_now(&thread->ticker);
    cs_lane_set_running(thread->lane, cs_api_id(call->slot), call->start_ns);
    *thread->error = saved;
}

void cs_thread_note(struct cs_thread *thread, const char *name, struct cs_key *key, uint64_t start_ns,
                    uint64_t duration_ns)
{
    key->api = (uint16_t)cs_define_api(name, "coldspot");
    cs_lane_put_call(thread->lane, cs_define_key(key), &(struct cs_timed_call){key, start_ns, duration_ns, 0}, 0,
                     key->role == CS_ROLE_MARK);
}
