// The table `cudashim_fact_texts` of facts.h, with each file of facts/ as a NUL-ended string. Only
// the pages of a family that is judged get read.
#ifdef __aarch64__
#include "arch/aarch64/frames.inc"
#else
#include <cet.h>
#endif

  // Adds a pointer to the table. It leads to a text that `directive` makes.
  .macro column part, directive, argument
  .pushsection .rodata, \part
1:\directive "\argument"
  .byte 0
  .popsection
  .quad 1b
  .endm

  .macro row id, facts
  .ifnc \facts, no_facts
  column 0, .ascii, \id
  column 1, .incbin, facts/\id\().txt
  column 1, .incbin, facts/exports/\id\().txt
  .ifc \facts, published
  column 1, .incbin, facts/\id\()_published.txt
  .else
  column 0, .ascii
  .endif
  .endif
  .endm

  .section .data.rel.ro, "aw"
  .balign 8
  .globl cudashim_fact_texts
  .hidden cudashim_fact_texts
cudashim_fact_texts:
#define FAMILY(id, stems, versioning, facts, ...) row id, facts
#include "catalog/families.def"
  .quad 0, 0, 0, 0

  .section .note.GNU-stack, "", @progbits
