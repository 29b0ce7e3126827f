# What differs between processors is here, in shim/arch and in tools/base/arch.h.
set(arch ${CMAKE_SYSTEM_PROCESSOR})
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT arch MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "cudashim runs on x86-64 and aarch64 Linux with glibc (WSL2 included).")
endif()
set(arch_dir ${PROJECT_SOURCE_DIR}/shim/arch/${arch})

if(arch STREQUAL "x86_64")
  # One library without this mark would turn a process's shadow stack off.
  set(arch_shim_flags -fcf-protection=full)
else()
  # Text is classed in the same way on both.
  add_compile_options(-fsigned-char)
  set(arch_shim_flags -mbranch-protection=standard)
  # Atomics would otherwise be calls into libgcc, which the shim does not link.
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-mno-outline-atomics CUDASHIM_HAS_OUTLINE_ATOMICS)
  if(CUDASHIM_HAS_OUTLINE_ATOMICS)
    list(APPEND arch_shim_flags -mno-outline-atomics)
  endif()
endif()
