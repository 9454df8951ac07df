#include "call/outer.h"

#include "call/rehearsable.h"
#include "decode/decoders.h"
#include "record/call_log.h"
#include "record/define.h"
#include "record/python.h"
#include "thread/emit.h"
#include "thread/ranges.h"

#define SLOW_NS CS_MS

void (*cs_after_new_key)(void);

static CS_COLD void record_usage(struct cs_thread *thread, uint64_t duration_ns)
{
    struct cs_usage used = cs_meter_charge(&thread->meter, duration_ns);

    if (used.major_faults || used.read_bytes)
        cs_lane_put_usage(thread->lane, &used);
}

static void describe_versions(struct cs_library *library)
{
    if (__atomic_load_n(&library->described, __ATOMIC_RELAXED))
        return;
    cs_library_describe(library);
    if (cs_driver()->loaded)
        cs_library_describe(cs_driver());
}

/* Each context has a queue of its own. While there is only one, a copy or a wait need not say which. */
static bool belongs_to_a_context(unsigned role)
{
    bool uses_queue = cs_role_submits(role) || role == CS_ROLE_WAIT;

    return cs_role_computes(role) || (cs_role_is_setup(role) && role != CS_ROLE_INIT) ||
           (uses_queue && cs_has_several_contexts());
}

static bool needs_site(const struct cs_call *call)
{
    return !cs_has_trait(call, CS_TRAIT_CHATTER) || call->duration_ns >= CS_SLOW_CHATTER_NS ||
           call->key.flags & CS_KEY_BUILDS;
}

/* Chatter has a site too seldom for its stack to be read before the call. */
static CS_INLINE uint64_t python_of(const struct cs_call *call)
{
    return CS_RARELY(cs_has_trait(call, CS_TRAIT_CHATTER)) ? cs_python_fingerprint() : call->python;
}

static CS_INLINE uint32_t native_of(struct cs_call *call)
{
    struct cs_thread *thread = call->thread;

    if (!call->native)
        call->native = cs_native_stack(&thread->stacks, cs_return_slot_of(call), &thread->unwinding_ns);
    return call->native;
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
        key->native = native_of(call);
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
    uint64_t native = CS_RARELY(!python) ? native_of(call) : call->return_address;
    return cs_stir(cs_stir(cs_stir(cs_stir(0, python), native), cs_native_generation()), cs_current_range());
}

static __attribute__((noinline)) uint32_t look_up_key(struct cs_call *call, bool *is_new)
{
    if (!call->key.status)
        describe_versions(call->slot->library);
    if (needs_site(call))
        find_site(call);
    uint32_t id = cs_find_key_sparing(&call->key);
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

static CS_COLD void note_own_time(struct cs_thread *thread)
{
    if (thread->hashing_ns)
        cs_note_overhead(thread, "hashing", thread->last_end_ns, thread->hashing_ns);
    if (thread->unwinding_ns)
        cs_note_overhead(thread, "unwinding", thread->last_end_ns, thread->unwinding_ns);
    thread->hashing_ns = thread->unwinding_ns = 0;
}

static CS_INLINE void put(struct cs_call *call, uint32_t key_id, bool cold)
{
    struct cs_thread *thread = call->thread;
    struct cs_timed_call times = cs_call_times(call);

    thread->last_end_ns = call->start_ns + call->duration_ns;
    cs_lane_put_call(thread->lane, key_id, &times, call->hash, cold);
    cs_lane_set_running(thread->lane, 0, 0);
    if (CS_RARELY(thread->hashing_ns | thread->unwinding_ns))
        note_own_time(thread);
}

/* A library may set up again for each thread, with nothing beneath the call to show for it. */
static CS_COLD bool is_threads_first_slow_run(struct cs_call *call)
{
    uint64_t fingerprint = cs_mix(cs_mix(1, call->key.subject), call->key.api);
    bool is_first = !cs_known_get(&call->thread->known, fingerprint);

    if (is_first)
        cs_known_put(&call->thread->known, fingerprint, 1);
    return is_first;
}

/* Whether a full trace should still keep the call singly. cuDNN makes a cheap handle for each call of a recurrent
 * network, and those must not use up the room. */
static CS_INLINE bool is_cold(struct cs_call *call, bool is_new)
{
    const struct cs_key *key = &call->key;
    bool is_slow = call->duration_ns >= SLOW_NS;
    bool is_trifling = key->role == CS_ROLE_HANDLE && call->duration_ns < CS_SLOW_CHATTER_NS && !is_new;
    bool sets_up = (key->flags & CS_KEY_BUILDS && !is_trifling) || key->role == CS_ROLE_MODULE ||
                   (cs_role_is_setup(key->role) && call->duration_ns >= CS_SLOW_NESTED_NS);
    bool is_first_use = is_new && (key->subject || is_slow);

    return call->has_nested || sets_up || is_first_use || key->role == CS_ROLE_MARK ||
           (CS_RARELY(is_slow) && key->role == CS_ROLE_WORK && is_threads_first_slow_run(call));
}

/* Returns the id of its key. */
static CS_HOT uint32_t record_any(struct cs_call *call)
{
    struct cs_thread *thread = call->thread;
    struct cs_key *key = &call->key;
    bool is_new = false;

    cs_call_decode(call);
    if (CS_RARELY(cs_call_log))
        cs_log_if_rehearsable(call);
    key->api = cs_api_id(call->slot);
    if (belongs_to_a_context(key->role))
        key->context = call->context && cs_role_is_work(key->role) ? call->context : cs_current_context();
    if (CS_RARELY(cs_is_captured(key)) && key->role != CS_ROLE_CAPTURE)
        key->flags |= CS_KEY_CAPTURED;
    if (call->duration_ns >= SLOW_NS && key->role != CS_ROLE_WAIT)
        record_usage(thread, call->duration_ns);
    uint32_t id = key_id_of(call, &is_new);
    bool cold = is_cold(call, is_new);
    /* In a full trace, the work that set-up was done for is kept with it. */
    bool is_work = cs_role_is_work(key->role), prepares = cold && !is_work;
    cold |= is_work && thread->awaits_work;
    thread->awaits_work = prepares || (thread->awaits_work && !is_work);
    put(call, id, cold);
    if (CS_RARELY(is_new) && key->context && cs_after_new_key)
        cs_after_new_key();
    return id;
}

/* Most calls are launches that the thread has made before. Those are known by their arguments, and not decoded. */
static CS_INLINE void record_launch(struct cs_call *call)
{
    struct cs_known *known = &call->thread->known;
    uint64_t site = stir_site(call), sum = cs_stir(cs_stir(0, cs_kernel_epoch()), call->context);

    cs_decode_launch_stream(call);
    sum = cs_stir(cs_stir(sum, (uintptr_t)call->slot), call->key.stream);
    sum = cs_stir(cs_stir(sum, cs_argument(call, CS_ARG_FUNC)), (uintptr_t)call->function);
    uint64_t fingerprint = cs_mix(sum, site); /* two chains, which the processor works on side by side */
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
    uint64_t fingerprint = cs_mix(0, (uintptr_t)slot);
    uint32_t id = cs_known_get(&call->thread->known, fingerprint);

    if (CS_RARELY(!id)) {
        cs_known_put(&call->thread->known, fingerprint, record_any(call));
        return;
    }
    call->key.api = cs_api_id(slot);
    put(call, id, false);
}

/* The linker inlines it into both of its callers. */
extern CS_INLINE void cs_call_record(struct cs_call *call)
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

    uint64_t faults = cs_meter_managed_faults(&thread->meter);
    if (faults)
        cs_lane_put_faults(thread->lane, faults);
    if (gap_ns >= CS_LONG_GAP_NS && cs_meter_pass_gap(&thread->meter, gap_ns, call->start_ns))
        call->start_ns = cs_ticker_now(&thread->ticker);
    cs_lane_set_running(thread->lane, cs_api_id(call->slot), call->start_ns);
    *thread->error = saved;
}
