// vfork returns twice on one stack, so no frame of the shim's may be live when it runs.
#include <cet.h>

        .text
        .globl  vfork
        .type   vfork, @function
vfork:
        .cfi_startproc
        _CET_ENDBR
        sub     $8, %rsp
        .cfi_adjust_cfa_offset 8
        call    cudashim_before_vfork
        add     $8, %rsp
        .cfi_adjust_cfa_offset -8
        jmp     *%rax
        .cfi_endproc
        .size   vfork, . - vfork

        .section .note.GNU-stack, "", @progbits
