// Each file of facts/ as a NUL-ended string. Only the pages of a family that is judged get read.
#ifdef __aarch64__
#include "arch/aarch64/frames.inc"
#else
#include <cet.h>
#endif

  .section .rodata
  .irp name, cublas, cublasLt, cudart, cudart_published, cudnn, cufft, curand, cusolver, cusparse, nvJitLink, nvrtc
  .globl cudashim_facts_\name
  .hidden cudashim_facts_\name
cudashim_facts_\name:
  .incbin "facts/\name\().txt"
  .byte 0
  .endr

  .section .note.GNU-stack, "", @progbits
