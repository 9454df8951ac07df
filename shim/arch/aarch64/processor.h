/* What the C needs to know of the processor: AAPCS64. x86_64/processor.h explains each name. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CS_PROCESSOR "aarch64"
#define CS_ELF_MACHINE EM_AARCH64
#define CS_FIRST_GLIBC "GLIBC_2.17"

#define CS_IMPORTED_CALL R_AARCH64_JUMP_SLOT
#define CS_IMPORTED_ADDRESS R_AARCH64_GLOB_DAT
#define CS_IMPORTED_WORD R_AARCH64_ABS64

#define CS_REGISTER_ARGUMENTS 8
#define CS_PASSES_LARGE_BY_POINTER true
#define CS_CALL_PUSHES_RETURN_ADDRESS false

/* Here its unw_getcontext is a macro, which a library that is opened privately cannot give. */
#define CS_USES_LIBUNWIND false

#define CS_COUNTER_CLOCK "arch_sys_counter"
#define CS_MOMENT_TICKS (cs_counter_hertz() / 3000000 + 2)

static inline uint64_t cs_counter_hertz(void)
{
    uint64_t hertz;

    __asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
    return hertz;
}

static inline uintptr_t cs_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

static inline uint64_t cs_read_counter(void)
{
    uint64_t ticks;

    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

/* By xpaclri, which does nothing on a processor that cannot sign. */
static inline uintptr_t cs_without_signature(uintptr_t address)
{
    register uintptr_t link __asm__("x30") = address;

    __asm__("hint 7" : "+r"(link));
    return link;
}

/* A frame keeps it where it likes. The frame pointer, which its callee saved, tells it from a copy that an earlier
 * call left behind; only in code without one is it searched for. */
static inline const uintptr_t *cs_find_return_slot(const uintptr_t *inner, const uintptr_t *bottom,
                                                   const uintptr_t *top, uintptr_t address)
{
    const uintptr_t *slot = (const uintptr_t *)(inner[-1] + sizeof *slot);

    if (slot >= bottom && slot < top && (uintptr_t)slot % sizeof *slot == 0 && cs_without_signature(*slot) == address)
        return slot;
    for (slot = bottom; slot < top; slot++)
        if (cs_without_signature(*slot) == address)
            return slot;
    return NULL;
}
