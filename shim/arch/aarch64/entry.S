// The real dlopen takes its caller from its return address, and searches that object's run path.
// These pieces keep the program's own code in that role; load/caller.cc tells the rest.
#include "frames.inc"

        .text
        .p2align 2

// cudashim_route_load(first, second, has_namespace, caller) returns in x0 where to go, with the
// arguments and the return address as they came, and in x1 a fourth argument for it.
.macro  load_hook name, has_namespace
        .globl  \name
        .type   \name, %function
\name:
        .cfi_startproc
        BTI_C
        mov     x3, x30
        enter   48
        stp     x0, x1, [sp, 16]
        str     x2, [sp, 32]
        mov     w2, \has_namespace
        bl      cudashim_route_load
        mov     x16, x0
        mov     x3, x1
        ldp     x0, x1, [sp, 16]
        ldr     x2, [sp, 32]
        leave   48
        br      x16
        .cfi_endproc
        .size   \name, . - \name
.endm

        load_hook dlopen, 0
        load_hook dlmopen, 1

// void* cudashim_call_from(long a, long b, long c, void* function, const void* epilogue)
//
// Calls function(a, b, c) so that it returns to one of runtime_epilogues, which pops the frame
// that is made for it and returns here.
        .globl  cudashim_call_from
        .hidden cudashim_call_from
        .type   cudashim_call_from, %function
cudashim_call_from:
        .cfi_startproc
        BTI_C
        enter   16
        adr     x30, 2f
        ldrb    w9, [x4, 7]
        cmp     w9, 0xd5                // The second instruction is autiasp, not ret.
        b.ne    1f
        PACIASP
1:      stp     x29, x30, [sp, -16]!
        .cfi_adjust_cfa_offset 16
        mov     x29, sp
        mov     x30, x4
        mov     x16, x3
        br      x16
2:      .cfi_adjust_cfa_offset -16
        leave   16
        ret
        .cfi_endproc
        .size   cudashim_call_from, . - cudashim_call_from
