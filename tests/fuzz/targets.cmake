# The functions that libFuzzer calls, for the seeded tests. ./run builds the fuzzers themselves.
add_library(fuzz_shim_side STATIC fuzz/shim_side.cc ${PROJECT_SOURCE_DIR}/shim/base/text.cc)
target_link_libraries(fuzz_shim_side PRIVATE shim_headers)

add_library(fuzz_targets STATIC fuzz/cache.cc fuzz/elf.cc fuzz/gpu_code.cc fuzz/protocol.cc
  fuzz/records.cc fuzz/rules.cc)
target_link_libraries(fuzz_targets PRIVATE unit_subjects fuzz_shim_side)
target_link_libraries(unit-tests PRIVATE fuzz_targets)

# Never linked here: this gives the linter its flags.
add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL fuzz/entry.cc)
target_compile_definitions(fuzz_entry PRIVATE TARGET=check_elf)
