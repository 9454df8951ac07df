/* What the C needs to know of the processor: System V x86-64. Each folder beside this one has the same names. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CS_PROCESSOR "x86-64"
#define CS_ELF_MACHINE EM_X86_64
#define CS_FIRST_GLIBC "GLIBC_2.2.5"

/* The relocations of imports. */
#define CS_IMPORTED_CALL R_X86_64_JUMP_SLOT
#define CS_IMPORTED_ADDRESS R_X86_64_GLOB_DAT
#define CS_IMPORTED_WORD R_X86_64_64

#define CS_REGISTER_ARGUMENTS 6

/* A structure of over two words is passed as a pointer to a copy, and not on the stack. */
#define CS_PASSES_LARGE_BY_POINTER false

/* So the address stays in one known place for as long as the call lasts. */
#define CS_CALL_PUSHES_RETURN_ADDRESS true

#define CS_USES_LIBUNWIND true

/* The kernel's name for the counter, and about a third of a microsecond of it. */
#define CS_COUNTER_CLOCK "tsc"
#define CS_MOMENT_TICKS 1000

static inline uint64_t cs_read_counter(void)
{
    return __builtin_ia32_rdtsc();
}

static inline uintptr_t cs_thread_pointer(void)
{
    uintptr_t pointer;

    __asm__("movq %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* Where the frame between bottom and top keeps its return address, or NULL. inner is where its callee's lies. */
static inline const uintptr_t *cs_find_return_slot(const uintptr_t *inner, const uintptr_t *bottom,
                                                   const uintptr_t *top, uintptr_t address)
{
    (void)inner, (void)bottom;
    return top[-1] == address ? top - 1 : NULL;
}
