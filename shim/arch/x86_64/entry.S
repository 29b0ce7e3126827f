// The real dlopen takes its caller from its return address, and searches that object's run path.
// These pieces keep the program's own code in that role; load/caller.cc tells the rest.
#include <cet.h>

        .text

// cudashim_route_load(first, second, has_namespace, caller) returns in rax where to go, with the
// arguments and the return address as they came, and in rdx a fourth argument for it.
.macro  load_hook name, has_namespace
        .globl  \name
        .type   \name, @function
\name:
        .cfi_startproc
        _CET_ENDBR
        mov     (%rsp), %rcx
        sub     $24, %rsp
        .cfi_adjust_cfa_offset 24
        mov     %rdi, (%rsp)
        mov     %rsi, 8(%rsp)
        mov     %rdx, 16(%rsp)
        mov     $\has_namespace, %edx
        call    cudashim_route_load
        mov     %rdx, %rcx
        mov     (%rsp), %rdi
        mov     8(%rsp), %rsi
        mov     16(%rsp), %rdx
        add     $24, %rsp
        .cfi_adjust_cfa_offset -24
        jmp     *%rax
        .cfi_endproc
        .size   \name, . - \name
.endm

        load_hook dlopen, 0
        load_hook dlmopen, 1

// void* cudashim_call_from(long a, long b, long c, void* function, const void* ret_instruction)
//
// Calls function(a, b, c) so that it returns to ret_instruction, which returns here.
        .globl  cudashim_call_from
        .hidden cudashim_call_from
        .type   cudashim_call_from, @function
cudashim_call_from:
        .cfi_startproc
        push    $0                      // Ends the walk of an unwinder that gets this far.
        .cfi_adjust_cfa_offset 8
        push    $0
        .cfi_adjust_cfa_offset 8
        lea     1f(%rip), %rax
        push    %rax
        .cfi_adjust_cfa_offset 8
        push    %r8
        .cfi_adjust_cfa_offset 8
        jmp     *%rcx
1:      .cfi_adjust_cfa_offset -16
        add     $16, %rsp
        .cfi_adjust_cfa_offset -16
        ret
        .cfi_endproc
        .size   cudashim_call_from, . - cudashim_call_from

        .section .note.GNU-stack, "", @progbits
