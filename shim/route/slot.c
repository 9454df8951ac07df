#include "route/slot.h"

#include "format/basics.h"

struct cs_slot cs_slots[CS_SLOT_COUNT];
static unsigned claimed;

static unsigned slots_in_use(void)
{
    return MIN(__atomic_load_n(&claimed, __ATOMIC_RELAXED), CS_SLOT_COUNT);
}

static void *thunk(unsigned index)
{
    return (void *)((uintptr_t)cs_thunks + (uintptr_t)index * CS_THUNK_BYTES);
}

/* No lock, as this runs beneath the loader's. Two threads may each make a slot for one function, which is harmless. */
void *cs_slot_thunk(const struct cs_slot *wanted)
{
    for (unsigned i = 0, count = slots_in_use(); i < count; i++) {
        const struct cs_slot *slot = &cs_slots[i];
        if (__atomic_load_n(&slot->api, __ATOMIC_ACQUIRE) == wanted->api && slot->real == wanted->real &&
            slot->library == wanted->library && slot->import == wanted->import && slot->symbol == wanted->symbol &&
            slot->version == wanted->version && slot->per_thread == wanted->per_thread)
            return thunk(i);
    }
    unsigned index = slots_in_use() < CS_SLOT_COUNT ? __atomic_fetch_add(&claimed, 1, __ATOMIC_RELAXED) : CS_SLOT_COUNT;
    if (index >= CS_SLOT_COUNT || cs_signature_parse(wanted->api->signature, &cs_slots[index].signature))
        return (void *)wanted->real;
    struct cs_slot *slot = &cs_slots[index];
    slot->real = wanted->real;
    slot->library = wanted->library;
    slot->import = wanted->import;
    slot->symbol = wanted->symbol;
    slot->version = wanted->version;
    slot->per_thread = wanted->per_thread;
    __atomic_store_n(&slot->api, wanted->api, __ATOMIC_RELEASE);
    return thunk(index);
}

struct cs_slot *cs_slot_at(const void *address)
{
    uintptr_t index = ((uintptr_t)address - (uintptr_t)cs_thunks) / CS_THUNK_BYTES;

    return index < CS_SLOT_COUNT ? &cs_slots[index] : NULL;
}

void *cs_wrap_symbol(const char *symbol, void *real, uintptr_t caller)
{
    struct cs_slot wanted = {.real = real, .library = cs_library_at((uintptr_t)real)};
    const struct cs_library *calling = cs_library_at(caller);

    wanted.api = wanted.library ? cs_api_by_symbol(symbol, &wanted.per_thread) : NULL;
    if (!wanted.api || wanted.api->library != wanted.library->kind)
        return real;
    /* libcudnn only forwards to its parts, under the same names. That is one call, not two. */
    if (calling && calling->kind == wanted.library->kind)
        return real;
    return cs_slot_thunk(&wanted);
}

void cs_slots_forget_ids(void)
{
    for (unsigned i = 0; i < slots_in_use(); i++)
        cs_slots[i].api_id = 0;
}
