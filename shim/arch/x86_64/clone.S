// long cudashim_clone(long flags, char* stack_top, void (*function)(void*), void* argument)
//
// glibc's clone would set the caller's errno, and sanitizers intercept it.
#include <cet.h>
#include <sys/syscall.h>

        .text
        .globl  cudashim_clone
        .hidden cudashim_clone
        .type   cudashim_clone, @function
cudashim_clone:
        .cfi_startproc
        mov     %rdx, %r8               // The kernel keeps r8 and r9, in both processes.
        mov     %rcx, %r9
        xor     %edx, %edx
        xor     %r10d, %r10d
        mov     $SYS_clone, %eax
        syscall
        test    %rax, %rax
        jz      1f
        ret
1:      .cfi_undefined rip
        xor     %ebp, %ebp
        mov     %r9, %rdi
        call    *%r8
        xor     %edi, %edi
        mov     $SYS_exit, %eax
        syscall
        .cfi_endproc
        .size   cudashim_clone, . - cudashim_clone

        .section .note.GNU-stack, "", @progbits
