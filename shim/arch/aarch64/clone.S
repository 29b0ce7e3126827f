// long cudashim_clone(long flags, char* stack_top, void (*function)(void*), void* argument)
//
// glibc's clone would set the caller's errno, and sanitizers intercept it.
#include "frames.inc"
#include <sys/syscall.h>

        .text
        .p2align 2
        .globl  cudashim_clone
        .hidden cudashim_clone
        .type   cudashim_clone, %function
cudashim_clone:
        .cfi_startproc
        BTI_C
        mov     x9, x2                  // The kernel keeps x9 and x10, in both processes.
        mov     x10, x3
        mov     x2, 0
        mov     x3, 0
        mov     x4, 0
        mov     x8, SYS_clone
        svc     0
        cbz     x0, 1f
        ret
1:      .cfi_undefined x30
        mov     x29, 0
        mov     x0, x10
        blr     x9
        mov     x0, 0
        mov     x8, SYS_exit
        svc     0
        .cfi_endproc
        .size   cudashim_clone, . - cudashim_clone
