# The recipe interpreter. It runs between a caller and its callee, so until it calls or refuses
# it may use no library and touch no vector register: hence no stack protector and no sanitizer.
add_library(cudashim_adapt OBJECT
  ${CMAKE_CURRENT_LIST_DIR}/adapt.cc ${arch_dir}/adapt_entry.S)
set_target_properties(cudashim_adapt PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(cudashim_adapt PUBLIC shim_headers)
set(adapt_flags -fno-exceptions -fno-rtti -fno-builtin -fno-stack-protector -fno-sanitize=all
  -fvisibility=hidden -mgeneral-regs-only ${arch_shim_flags})
target_compile_options(cudashim_adapt PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${adapt_flags}>")
