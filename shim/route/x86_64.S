/* All of the shim that depends on the processor: System V x86-64. */
#include "route/entry.h"

#define FUNCTION(name) .globl name; .type name, @function; .p2align 4; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define ENTER .byte 0xf3, 0x0f, 0x1e, 0xfa /* endbr64 */

    .text

/* Thunk n says which slot was called. */
    .hidden cs_thunks
FUNCTION(cs_thunks)
    .set slot, 0
    .rept CS_SLOT_COUNT
    ENTER
    movl $slot, %r11d
    jmp capture
    .p2align 4
    .set slot, slot + 1
    .endr
END(cs_thunks)

/* Lays out a struct cs_registers, and hands it to cs_intercept. */
    .hidden capture
FUNCTION(capture)
    subq $120, %rsp
    .cfi_adjust_cfa_offset 120
    movq %rdi, 0(%rsp)
    movq %rsi, 8(%rsp)
    movq %rdx, 16(%rsp)
    movq %rcx, 24(%rsp)
    movq %r8, 32(%rsp)
    movq %r9, 40(%rsp)
    movq %rax, 48(%rsp)
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq %xmm\n, 56 + 8 * \n(%rsp)
    .endr
    movl %r11d, %edi
    movq %rsp, %rsi
    call cs_intercept
    addq $120, %rsp
    .cfi_adjust_cfa_offset -120
    ret
END(capture)

/* cs_invoke(function, registers, stack_words) */
    .hidden cs_invoke
FUNCTION(cs_invoke)
    pushq %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    movq %rdi, %r11
    movq %rsi, %r10
    incq %rdx
    andq $-2, %rdx /* an even number of words keeps the stack aligned */
    jz 2f
1:  pushq 120(%r10, %rdx, 8)
    decq %rdx
    jnz 1b
2:  movq 0(%r10), %rdi
    movq 8(%r10), %rsi
    movq 16(%r10), %rdx
    movq 24(%r10), %rcx
    movq 32(%r10), %r8
    movq 40(%r10), %r9
    movq 48(%r10), %rax
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq 56 + 8 * \n(%r10), %xmm\n
    .endr
    call *%r11
    leave
    .cfi_def_cfa %rsp, 8
    ret
END(cs_invoke)

/* dlopen and dlsym search from the point of view of whoever called them, which they learn from the return address.
 * So each asks its chooser where to go, and jumps there with the caller's return address still in place. */
.macro LOADER_HOOK name, chooser
FUNCTION(\name)
    ENTER
    movq %rsp, %rdx
    pushq %rdi
    .cfi_adjust_cfa_offset 8
    pushq %rsi
    .cfi_adjust_cfa_offset 8
    pushq %rdx
    .cfi_adjust_cfa_offset 8
    call \chooser
    popq %rdx
    .cfi_adjust_cfa_offset -8
    popq %rsi
    .cfi_adjust_cfa_offset -8
    popq %rdi
    .cfi_adjust_cfa_offset -8
    jmp *%rax
END(\name)
.endm

LOADER_HOOK dlsym, cs_choose_dlsym
LOADER_HOOK dlopen, cs_choose_dlopen

    .section .note.GNU-stack, "", @progbits
