/* Between the assembly and the C. */
#pragma once

#define CS_SLOT_COUNT 4096
#define CS_THUNK_BYTES 16

/* The layout of struct cs_slot, as far as the assembly needs it. */
#define CS_SLOT_BYTES 192
#define CS_SLOT_HAS_FLOATS 0

#ifndef __ASSEMBLER__

#include <stdint.h>

struct cs_call;
struct cs_slot;

/* A call's arguments, lying directly below its return address. */
struct cs_registers {
    struct cs_call *call; /* these two pass from cs_enter to cs_leave */
    struct cs_slot *slot;
    uint64_t integers[6];
    uintptr_t frame_pointer;
    uintptr_t return_address;
    uint64_t stack[];
};

/* With no stack words the function is jumped to. Otherwise it is called with that even number of them, and cs_leave
 * follows. */
struct cs_target {
    const void *function;
    uint64_t stack_words;
};

void cs_thunks(void);
struct cs_target cs_enter(struct cs_slot *slot, struct cs_registers *registers);

/* Returns result. */
uint64_t cs_leave(uint64_t result, const struct cs_registers *registers);

/* Each returns the function that is to serve the call. */
void *cs_choose_dlsym(void *handle, const char *name, const uintptr_t *return_slot);
void *cs_choose_dlopen(const char *path, int mode, const uintptr_t *return_slot);

#endif
