/* A slot stands for one real function, and its thunk is what the program calls instead. Every route leads to the same
 * slot, so a function's address is the same however it was obtained. */
#pragma once

#include "api.h"
#include "route/entry.h"

struct cs_slot {
    const struct cs_api *api; /* stored last */
    const void *real;
    struct cs_library *library; /* NULL while the import is unbound */
    void **import;              /* the unbound import that leads here, if any */
    const char *symbol;
    const char *version;
    bool per_thread;
    uint32_t api_id;
    struct cs_signature signature;
};

extern struct cs_slot cs_slots[CS_SLOT_COUNT];

/* The thunk of a slot like this one, or its real function if no slot is left. */
void *cs_slot_thunk(const struct cs_slot *wanted);

/* The slot that address is the thunk of, or NULL. */
struct cs_slot *cs_slot_at(const void *address);

/* What a caller should get for an exported symbol: its thunk, or real itself if the call is none of our business. */
void *cs_wrap_symbol(const char *symbol, void *real, uintptr_t caller);

void cs_slots_forget_ids(void);
