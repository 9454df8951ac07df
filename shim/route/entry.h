/* Between the assembly and the C. */
#pragma once

#define CS_SLOT_COUNT 4096
#define CS_THUNK_BYTES 16

#ifndef __ASSEMBLER__

#include <stdint.h>

/* A call's arguments, lying directly below its return address. */
struct cs_registers {
    uint64_t integers[6];
    uint64_t vector_count;
    double floats[8];
    uintptr_t return_address;
    uint64_t stack[];
};

void cs_thunks(void);
uint64_t cs_invoke(const void *function, const struct cs_registers *registers, uint64_t stack_words);
uint64_t cs_intercept(unsigned slot, const struct cs_registers *registers);

/* Each returns the function that is to serve the call. */
void *cs_choose_dlsym(void *handle, const char *name, const uintptr_t *return_slot);
void *cs_choose_dlopen(const char *path, int mode, const uintptr_t *return_slot);

#endif
