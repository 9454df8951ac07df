#include "thread/emit.h"

#include "record/define.h"

#include <stdio.h>

static unsigned traits_of(const struct cs_slot *slot)
{
    unsigned traits = slot->signature.traits;

    return cs_library_traits(slot->api->library) | (traits & CS_TRAIT_ENTRY_POINT ? CS_API_PROBE : 0) |
           (traits & CS_TRAIT_WHOLE ? CS_API_WHOLE : 0) | (traits & CS_TRAIT_CALLBACK ? CS_API_CALLBACK : 0) |
           (traits & CS_TRAIT_ANALYSIS ? CS_API_ANALYSIS | CS_API_WHOLE : 0);
}

/* By the name that a programmer writes: without _v2. */
static CS_COLD uint16_t define_api(struct cs_slot *slot)
{
    char name[80];

    snprintf(name, sizeof name, "%s", slot->api->name);
    char *suffix = strrchr(name, '_');
    if (suffix && suffix[1] == 'v')
        *suffix = 0;
    uint16_t id = (uint16_t)cs_define_api(name, cs_library_name(slot->api->library), traits_of(slot));
    __atomic_store_n(&slot->api_id, id, __ATOMIC_RELAXED);
    return id;
}

uint16_t cs_api_id(struct cs_slot *slot)
{
    uint16_t id = __atomic_load_n(&slot->api_id, __ATOMIC_RELAXED);

    return CS_RARELY(!id) ? define_api(slot) : id;
}

void cs_thread_note(struct cs_thread *thread, const char *name, struct cs_key *key, uint64_t start_ns,
                    uint64_t duration_ns)
{
    key->api = (uint16_t)cs_define_api(name, "coldspot", CS_API_RECORDER);
    cs_lane_put_call(thread->lane, cs_define_key(key), &(struct cs_timed_call){key, start_ns, duration_ns, 0}, 0,
                     key->role == CS_ROLE_MARK);
}

void cs_emit_nested(struct cs_call *parent, struct cs_key *key, const struct cs_timed_call *call)
{
    struct cs_thread *thread = parent->thread;
    uint32_t id = cs_find_key(key);
    unsigned depth = (unsigned)(parent - thread->calls) + 1;
    bool cold = !id || (cs_role_is_setup(key->role) && call->duration_ns >= CS_SLOW_NESTED_NS);

    for (; parent >= thread->calls; parent--)
        parent->has_nested |= cold;
    thread->calls->is_explained = true;
    cs_lane_put_nested(thread->lane, id ? id : cs_define_key(key), call, depth, thread->calls->has_nested);
}

CS_COLD void cs_note_overhead(struct cs_thread *thread, const char *name, uint64_t start_ns, uint64_t duration_ns)
{
    struct cs_key key = {.role = CS_ROLE_OVERHEAD};

    if (thread->depth) {
        key.api = (uint16_t)cs_define_api(name, "coldspot", CS_API_RECORDER);
        cs_emit_nested(&thread->calls[thread->depth - 1], &key,
                       &(struct cs_timed_call){&key, start_ns, duration_ns, 0});
    } else {
        cs_thread_note(thread, name, &key, start_ns, duration_ns);
        thread->last_end_ns = start_ns + duration_ns;
    }
}

void cs_call_note_copy(struct cs_call *call, uint32_t detail, uint64_t bytes)
{
    struct cs_key key = {.api = cs_api_id(call->slot), .role = CS_ROLE_COPY, .flags = CS_KEY_AMOUNT, .detail = detail};

    cs_emit_nested(call, &key, &(struct cs_timed_call){&key, call->start_ns + call->duration_ns, 0, bytes});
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
    cs_set_busy(thread, true);
    struct cs_key key = {
        .api = (uint16_t)cs_define_api("dlopen", "loader", CS_API_LIBRARY),
        .role = CS_ROLE_DLOPEN,
        .flags = estimated ? CS_KEY_ESTIMATED : 0,
        .subject = cs_define_named_subject(cs_basename(path)),
    };
    cs_emit_nested(parent, &key, &(struct cs_timed_call){&key, start_ns, duration_ns, 0});
    cs_set_busy(thread, false);
    return true;
}
