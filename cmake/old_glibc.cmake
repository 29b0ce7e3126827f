# Fills the gaps in the headers of glibc 2.17, which releases are built against.
include(CheckSymbolExists)

foreach(constant DF_1_PIE=0x08000000 EM_CUDA=190)
  string(REGEX REPLACE "=.*" "" name ${constant})
  check_symbol_exists(${name} elf.h CUDASHIM_HAS_${name})
  if(NOT CUDASHIM_HAS_${name})
    add_compile_definitions(${constant})
  endif()
endforeach()

# Before 2.24, C++ sees wait's status as a void*, and the shim's hooks would not match.
set(old_glibc_hooks "")
check_symbol_exists(w_termsig sys/wait.h CUDASHIM_HAS_UNION_WAIT)
if(CUDASHIM_HAS_UNION_WAIT)
  set(old_glibc_hooks "$<$<COMPILE_LANGUAGE:CXX>:-include${CMAKE_CURRENT_LIST_DIR}/old_wait.h>")
endif()
