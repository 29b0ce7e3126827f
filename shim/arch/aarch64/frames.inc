// For assembly files: what <cet.h> is on x86-64. The hints do nothing on older processors.
#define BTI_C hint 34
#define PACIASP hint 25
#define AUTIASP hint 29

// One object without this note would leave the whole library unprotected.
#ifdef __ARM_FEATURE_GCS_DEFAULT
#define FEATURES 7 // Branch targets, signed return addresses, guarded control stack.
#else
#define FEATURES 3
#endif
        .pushsection .note.gnu.property, "a"
        .p2align 3
        .word   4, 16, 5
        .asciz  "GNU"
        .word   0xc0000000, 4, FEATURES, 0
        .popsection

        .pushsection .note.GNU-stack, "", %progbits
        .popsection

.macro  enter size
        PACIASP
        .cfi_window_save
        stp     x29, x30, [sp, -\size]!
        .cfi_def_cfa_offset \size
        .cfi_offset x29, -\size
        .cfi_offset x30, 8 - \size
        mov     x29, sp
.endm

.macro  leave size
        ldp     x29, x30, [sp], \size
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        AUTIASP
        .cfi_window_save
.endm
