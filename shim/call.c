#include "call.h"

#include "decode/decoders.h"
#include "decode/nvidia.h"
#include "device.h"
#include "nvtx.h"
#include "record/clock.h"
#include "record/define.h"
#include "record/python.h"
#include "session.h"

#include <sys/resource.h>

#define SLOW_NESTED_NS (100 * CS_US)
#define SLOW_NESTED_SETUP_NS (10 * CS_US)
#define SLOW_CHATTER_NS (20 * CS_US)
#define SLOW_NS CS_MS
#define LONG_GAP_NS (200 * CS_US)

#define DISK_BLOCK_BYTES 512

static __attribute__((cold, noinline)) uint32_t define_api(struct cs_slot *slot)
{
    char name[80];

    cs_api_plain_name(slot->api, name, sizeof name);
    uint32_t id = cs_define_api(name, cs_library_name(slot->api->library));
    __atomic_store_n(&slot->api_id, id, __ATOMIC_RELAXED);
    return id;
}

static inline uint32_t api_id(struct cs_slot *slot)
{
    uint32_t id = __atomic_load_n(&slot->api_id, __ATOMIC_RELAXED);

    return id ? id : define_api(slot);
}

static struct cs_timed_call timed(const struct cs_call *call)
{
    return (struct cs_timed_call){&call->key, call->start_ns, call->duration_ns, call->amount};
}

static void sample_usage(struct cs_thread *thread)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    thread->usage = (struct cs_usage){cs_clock_ns(CLOCK_THREAD_CPUTIME_ID), (uint64_t)usage.ru_majflt,
                                      (uint64_t)usage.ru_inblock * DISK_BLOCK_BYTES};
    thread->usage_ns = cs_ticker_now(&thread->ticker);
}

/* The last sample is from just before the call, or from before a run of quick calls that cannot have read a disk. */
static void record_usage(struct cs_thread *thread, uint64_t duration_ns)
{
    struct cs_usage before = thread->usage;
    uint64_t before_ns = thread->usage_ns;

    sample_usage(thread);
    uint64_t off_cpu_ns = cs_excess(thread->usage_ns - before_ns, thread->usage.cpu_ns - before.cpu_ns);
    struct cs_usage used = {cs_excess(duration_ns, off_cpu_ns), thread->usage.major_faults - before.major_faults,
                            thread->usage.read_bytes - before.read_bytes};
    if (used.major_faults || used.read_bytes)
        cs_lane_put_usage(thread->lane, &used);
}

void cs_call_set_stream(struct cs_call *call, uint64_t stream)
{
    if (!stream && call->slot->per_thread)
        stream = CS_CU_STREAM_PER_THREAD;
    call->key.stream = stream == CS_CU_STREAM_LEGACY ? 0 : stream;
    call->key.flags |= CS_KEY_STREAM;
}

static void decode(struct cs_call *call)
{
    const struct cs_decoder *decoder = call->slot->api->decoder;
    bool succeeded = !call->key.status;

    if (cs_has_argument(call, CS_ARG_STREAM))
        cs_call_set_stream(call, cs_argument(call, CS_ARG_STREAM));
    if (cs_has_argument(call, CS_ARG_EVENT) && cs_is_outermost(call)) {
        call->amount = cs_event_number(cs_argument(call, CS_ARG_EVENT));
        call->key.flags |= CS_KEY_AMOUNT | CS_KEY_EVENT;
    }
    if (cs_has_trait(call, CS_TRAIT_BUILDS) && succeeded)
        call->key.flags |= CS_KEY_BUILDS;
    if (decoder->after && (succeeded || decoder->always))
        decoder->after(call);
    else if (succeeded && call->slot->signature.field_count)
        cs_decode_fields.after(call);
    if (succeeded && !__atomic_load_n(&call->slot->library->described, __ATOMIC_RELAXED) && cs_is_outermost(call)) {
        cs_library_describe(call->slot->library);
        if (cs_driver()->loaded)
            cs_library_describe(cs_driver());
    }
}

static bool belongs_to_a_context(unsigned role)
{
    return cs_role_is_work(role) || (cs_role_is_setup(role) && role != CS_ROLE_INIT);
}

/* The runtime's launch knows no kernel name and its copy no kind of memory, but the driver's beneath them do. */
static bool tell_parent(const struct cs_call *call, struct cs_call *parent)
{
    const struct cs_key *key = &call->key;
    bool same_role = key->role == parent->key.role;

    if (key->status)
        return false;
    /* A library may fan out to streams of its own, but it joins them to the caller's, which comes first. */
    bool orders_work = cs_role_is_work(key->role) || key->role == CS_ROLE_EVENT_RECORD || key->role == CS_ROLE_MEMSET;
    if (orders_work && key->flags & CS_KEY_STREAM && !(parent->key.flags & CS_KEY_STREAM) &&
        cs_role_is_work(parent->key.role))
        cs_call_set_stream(parent, key->stream);
    bool downloads = cs_key_direction(key) == CS_DEVICE_TO_HOST && cs_key_memory(key) == CS_MEMORY_PAGEABLE;
    if (parent->key.role == CS_ROLE_WORK && (key->role == CS_ROLE_WAIT || downloads || key->flags & CS_KEY_WAITED))
        parent->key.flags |= CS_KEY_WAITED;
    if (!same_role || key->role == CS_ROLE_WORK || key->role == CS_ROLE_PLAN || key->role == CS_ROLE_HANDLE)
        return false;
    if (key->role == CS_ROLE_COPY) {
        if (parent->has_copy && parent->key.detail % 256 != key->detail % 256)
            return false;
        parent->has_copy = true;
        parent->amount += call->amount;
        parent->key.detail = cs_memory_detail(cs_key_direction(key), cs_key_memory(key), parent->amount);
        if (key->flags & CS_KEY_STREAM)
            cs_call_set_stream(parent, key->stream);
    }
    parent->key.flags |= key->flags & (CS_KEY_GENERATED | CS_KEY_PTX | CS_KEY_UNHINDERED |
                                       (key->role == CS_ROLE_COPY ? CS_KEY_AMOUNT : 0));
    if (key->subject && key->role != CS_ROLE_QUERY)
        parent->key.subject = key->subject;
    return true;
}

static void put_nested(struct cs_call *parent, struct cs_key *key, const struct cs_timed_call *call)
{
    struct cs_thread *thread = parent->thread;
    uint32_t id = cs_find_key(key);

    cs_lane_put_nested(thread->lane, id ? id : cs_define_key(key), call, (unsigned)(parent - thread->calls) + 1);
    for (; parent >= thread->calls; parent--)
        parent->has_nested |= !id || (cs_role_is_setup(key->role) && call->duration_ns >= SLOW_NESTED_NS);
}

/* A nested call is kept where it is slow, cold, or tells something that the outer call does not. */
static void record_nested(struct cs_call *call)
{
    struct cs_key *key = &call->key;
    struct cs_timed_call times = timed(call);

    if (tell_parent(call, call - 1))
        return;
    bool keep = call->duration_ns >= (cs_role_is_setup(key->role) ? SLOW_NESTED_SETUP_NS : SLOW_NESTED_NS) ||
                (key->status && key->role == CS_ROLE_INIT);
    if (key->role == CS_ROLE_COPY)
        keep = (keep || cs_key_direction(key) != CS_DEVICE_TO_DEVICE) && !cs_is_captured(key);
    else if (!keep && key->role != CS_ROLE_LAUNCH)
        return;
    key->api = (uint16_t)api_id(call->slot);
    key->flags &= CS_KEY_AMOUNT | CS_KEY_GENERATED | CS_KEY_PTX;
    key->stream = 0;
    if (keep || (key->role == CS_ROLE_LAUNCH && !cs_find_key(key) && cs_memo_has_room()))
        put_nested(call - 1, key, &times);
}

static inline void find_python_site(struct cs_call *call)
{
    struct cs_key *key = &call->key;

    key->range = cs_current_range();
    key->python = cs_python_stack();
    if (!key->python && call->thread->is_autograd) {
        key->python = cs_python_backward_stack();
        key->flags |= key->python ? CS_KEY_BORROWED : 0;
    }
}

/* Under Python the line that matters is Python's, and the native frames are walked only for a slow call. */
static void find_site(struct cs_call *call)
{
    struct cs_key *key = &call->key;
    struct cs_thread *thread = call->thread;
    bool waits = key->role == CS_ROLE_WAIT || key->role == CS_ROLE_COPY || key->role == CS_ROLE_POLL;

    if (cs_has_trait(call, CS_TRAIT_CHATTER) && call->duration_ns < SLOW_CHATTER_NS && !(key->flags & CS_KEY_BUILDS))
        return;
    find_python_site(call);
    if (!key->python || (call->duration_ns >= 10 * SLOW_NS && !waits && call->has_nested))
        key->native = cs_native_stack(&thread->stacks, cs_return_slot_of(call));
    else
        key->native = cs_native_caller(call->return_address);
}

static inline void put_outermost(struct cs_call *call, uint32_t key_id, bool cold)
{
    struct cs_thread *thread = call->thread;
    struct cs_timed_call times = timed(call);

    cs_lane_put_call(thread->lane, key_id, &times, call->hash, cold);
    cs_lane_set_running(thread->lane, 0, 0);
    thread->last_end_ns = call->start_ns + call->duration_ns;
}

/* Returns the id of its key. */
static uint32_t record_outermost(struct cs_call *call)
{
    struct cs_thread *thread = call->thread;
    struct cs_key *key = &call->key;

    key->api = (uint16_t)api_id(call->slot);
    if (belongs_to_a_context(key->role))
        key->context = cs_current_context();
    if (key->role != CS_ROLE_CAPTURE && cs_is_captured(key))
        key->flags |= CS_KEY_CAPTURED;
    if (call->duration_ns >= SLOW_NS && key->role != CS_ROLE_WAIT)
        record_usage(thread, call->duration_ns);
    find_site(call);
    uint32_t id = cs_find_key(key);
    bool cold = call->has_nested || key->flags & CS_KEY_BUILDS || key->role == CS_ROLE_MARK ||
                (cs_role_is_setup(key->role) && (key->role == CS_ROLE_MODULE || call->duration_ns >= SLOW_NESTED_NS));
    if (!id) {
        id = cs_define_key(key);
        cold |= key->subject || call->duration_ns >= SLOW_NS;
    }
    /* In a full trace, the work that set-up was done for is kept with it. */
    bool is_work = cs_role_is_work(key->role), prepares = cold && !is_work;
    cold |= is_work && thread->awaits_work;
    thread->awaits_work = prepares || (thread->awaits_work && !is_work);
    put_outermost(call, id, cold);
    if (thread->hashing_ns)
        cs_note_hashing(thread, thread->last_end_ns);
    if (key->context && cs_session_settings()->gpu_time)
        cs_device_start();
    return id;
}

__attribute__((noinline)) uint32_t cs_call_record(struct cs_call *call)
{
    decode(call);
    if (cs_is_outermost(call))
        return record_outermost(call);
    record_nested(call);
    return 0;
}

/* Everything that decides the key of a plain launch, as it comes and before anything is looked up. */
static inline uint64_t fingerprint_launch(struct cs_call *call)
{
    struct cs_key *key = &call->key;

    key->api = (uint16_t)api_id(call->slot);
    cs_decode_launch_stream(call);
    find_python_site(call);
    uint64_t native =
        key->python ? call->return_address : cs_native_stack(&call->thread->stacks, cs_return_slot_of(call));
    uint64_t kernel = cs_mix(cs_mix(cs_argument(call, CS_ARG_FUNC), 1), (uintptr_t)call->function);
    uint64_t site = cs_mix(cs_mix(native, 2), key->python | (uint64_t)key->range << 32);
    uint64_t queue = cs_mix(cs_mix(key->stream, 3), cs_current_context());
    uint64_t api = cs_mix(key->api, cs_kernel_epoch() << 16);

    return cs_mix(kernel + 3 * site + 5 * queue, api);
}

void cs_call_record_launch(struct cs_call *call)
{
    struct cs_thread *thread = call->thread;

    if (call->key.status || call->has_nested || call->duration_ns >= SLOW_NS || thread->awaits_work ||
        cs_any_capture()) {
        cs_call_record(call);
        return;
    }
    uint64_t fingerprint = fingerprint_launch(call);
    struct cs_known_launch *known = &thread->launches[(fingerprint >> 32) % CS_KNOWN_LAUNCHES];
    if (known->fingerprint == fingerprint && known->key_id)
        put_outermost(call, known->key_id, false);
    else
        *known = (struct cs_known_launch){fingerprint, cs_call_record(call)};
}

void cs_call_begin(struct cs_call *call)
{
    struct cs_thread *thread = call->thread;

    if (call->start_ns - thread->last_end_ns >= LONG_GAP_NS) {
        sample_usage(thread);
        call->start_ns = thread->usage_ns;
    }
    cs_lane_set_running(thread->lane, api_id(call->slot), call->start_ns);
}

void cs_call_note_copy(struct cs_call *call, uint32_t detail, uint64_t bytes)
{
    struct cs_key key = {
        .api = (uint16_t)api_id(call->slot), .role = CS_ROLE_COPY, .flags = CS_KEY_AMOUNT, .detail = detail};

    put_nested(call, &key, &(struct cs_timed_call){&key, call->start_ns + call->duration_ns, 0, bytes});
}

bool cs_call_note_load(const char *path, uint64_t start_ns, uint64_t duration_ns, bool estimated,
                       const uintptr_t *return_slot)
{
    struct cs_thread *thread = cs_this_thread;

    if (!thread || thread->busy || !thread->depth)
        return false;
    struct cs_call *parent = &thread->calls[thread->depth - 1];
    if (parent->start_ns > start_ns || cs_return_slot_of(parent) <= return_slot)
        return false;
    thread->busy = true;
    struct cs_key key = {
        .api = (uint16_t)cs_define_api("dlopen", "loader"),
        .role = CS_ROLE_DLOPEN,
        .flags = estimated ? CS_KEY_ESTIMATED : 0,
        .subject = cs_define_named_subject(cs_basename(path)),
    };
    put_nested(parent, &key, &(struct cs_timed_call){&key, start_ns, duration_ns, 0});
    thread->busy = false;
    return true;
}

void cs_thread_note(struct cs_thread *thread, const char *name, struct cs_key *key, uint64_t start_ns,
                    uint64_t duration_ns)
{
    key->api = (uint16_t)cs_define_api(name, "coldspot");
    cs_lane_put_call(thread->lane, cs_define_key(key), &(struct cs_timed_call){key, start_ns, duration_ns, 0}, 0,
                     key->role == CS_ROLE_MARK);
}
