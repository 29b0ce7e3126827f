// An alias jumps here with its caller's arguments and return address untouched, the target's
// address in x9 and the recipe's in x10. Above the frame record is `Entry` of adapt.cc, followed by
// x8, which points to the room for a large result.
#include "frames.inc"

        .text
        .p2align 4
        .globl  cudashim_adapt
        .type   cudashim_adapt, %function
cudashim_adapt:
        .cfi_startproc
        BTI_C
        mov     x11, sp
        enter   128
        stp     x0, x1, [sp, 16]
        stp     x2, x3, [sp, 32]
        stp     x4, x5, [sp, 48]
        stp     x6, x7, [sp, 64]
        stp     x9, x10, [sp, 80]
        stp     x11, xzr, [sp, 96]
        str     x8, [sp, 112]
        add     x0, sp, 16
        bl      cudashim_run_recipe
        tbnz    w0, 0, 1f

        ldr     x0, [sp, 104]
        .cfi_remember_state
        leave   128
        ret

1:      .cfi_restore_state
        ldp     x0, x1, [sp, 16]
        ldp     x2, x3, [sp, 32]
        ldp     x4, x5, [sp, 48]
        ldp     x6, x7, [sp, 64]
        ldr     x16, [sp, 80]
        ldr     x8, [sp, 112]
        leave   128
        br      x16
        .cfi_endproc
        .size   cudashim_adapt, . - cudashim_adapt
