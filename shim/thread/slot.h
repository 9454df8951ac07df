/* A slot stands for one real function, and its thunk is what the program calls instead. Every route leads to the same
 * slot, so a function's address is the same however it was obtained. */
#pragma once

#include "arch/entry.h"
#include "thread/api.h"

/* What a slot's calls can be spared. */
enum cs_manner {
    CS_MANNER_MINOR = 1 << 0,  /* beneath another call, it says nothing of where the time went */
    CS_MANNER_BARE = 1 << 1,   /* a quick call that succeeds always has the same key */
    CS_MANNER_LOOKUP = 1 << 2, /* asks about a kernel, which loads that the first time */
    CS_MANNER_DRIVERS = 1 << 3,
    CS_MANNER_DECODED_BEFORE = 1 << 4,
    CS_MANNER_DECODED_ALWAYS = 1 << 5,
    CS_MANNER_UNBOUND = 1 << 6,
    CS_MANNER_UNRECORDED = 1 << 7,
};

/* What every call needs comes first, in one cache line, and is copied there from the API's row. */
struct cs_slot {
    uint8_t way;
    uint8_t manners;
    uint8_t role;
    uint8_t stack_words; /* as struct cs_target has them */
    uint16_t api_id;
    bool is_glanced; /* see call/light.h */
    bool per_thread;
    const struct cs_api *api; /* stored last */
    const void *real;
    void (*decode)(struct cs_call *call);
    int32_t counter; /* from cs_counter_for() */
    struct cs_signature signature;
    uint64_t title_hash;
    struct cs_library *library; /* NULL while the import is unbound */
    void **import;              /* the unbound import that leads here, if any */
    const char *symbol;
    const char *version;
    struct cs_slot *next; /* in its bucket */
} __attribute__((aligned(64)));

extern struct cs_slot cs_slots[CS_SLOT_COUNT];

/* A slot that no one has yet, or NULL if none is left. */
struct cs_slot *cs_slot_claim(void);

void cs_slots_forget_ids(void);
