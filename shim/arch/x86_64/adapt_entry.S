// An alias jumps here with its caller's arguments and return address untouched, the target's
// address in r10 and the recipe's in r11. The frame is `Entry` of adapt.cc, followed by rax, which
// counts the vector arguments of a variadic call.
#include <cet.h>

  .text
  .globl cudashim_adapt
  .type cudashim_adapt, @function
  .p2align 4
cudashim_adapt:
  .cfi_startproc
  _CET_ENDBR
  sub $88, %rsp
  .cfi_adjust_cfa_offset 88
  mov %rdi, 0(%rsp)
  mov %rsi, 8(%rsp)
  mov %rdx, 16(%rsp)
  mov %rcx, 24(%rsp)
  mov %r8, 32(%rsp)
  mov %r9, 40(%rsp)
  mov %r10, 48(%rsp)
  mov %r11, 56(%rsp)
  lea 96(%rsp), %rdi
  mov %rdi, 64(%rsp)
  movq $0, 72(%rsp)
  mov %rax, 80(%rsp)
  mov %rsp, %rdi
  call cudashim_run_recipe
  test %al, %al
  jnz 1f

  mov 72(%rsp), %rax
  .cfi_remember_state
  add $88, %rsp
  .cfi_adjust_cfa_offset -88
  ret

1:
  .cfi_restore_state
  mov 0(%rsp), %rdi
  mov 8(%rsp), %rsi
  mov 16(%rsp), %rdx
  mov 24(%rsp), %rcx
  mov 32(%rsp), %r8
  mov 40(%rsp), %r9
  mov 48(%rsp), %r10
  mov 80(%rsp), %rax
  add $88, %rsp
  .cfi_adjust_cfa_offset -88
  jmp *%r10
  .cfi_endproc
  .size cudashim_adapt, . - cudashim_adapt

  .section .note.GNU-stack, "", @progbits
