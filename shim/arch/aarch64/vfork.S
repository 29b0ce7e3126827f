// vfork returns twice on one stack, so no frame of the shim's may be live when it runs.
#include "frames.inc"

        .text
        .p2align 2
        .globl  vfork
        .type   vfork, %function
vfork:
        .cfi_startproc
        BTI_C
        enter   16
        bl      cudashim_before_vfork
        leave   16
        mov     x16, x0
        br      x16
        .cfi_endproc
        .size   vfork, . - vfork
