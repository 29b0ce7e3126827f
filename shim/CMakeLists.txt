# This code runs inside other people's processes. It needs glibc alone, and only symbols that glibc
# 2.17 has, so one build serves old and new systems.
add_library(shim_rules INTERFACE)
target_link_libraries(shim_rules INTERFACE shim_headers)
target_compile_options(shim_rules INTERFACE
  -fPIC -fvisibility=hidden -fno-stack-protector -fno-sanitize=all -fno-plt -ffunction-sections
  -fasynchronous-unwind-tables -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS
  ${arch_shim_flags}
  # glibc declares many hooked arguments non-null, yet programs pass null and get an error back.
  -fno-delete-null-pointer-checks
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics>)
# Each segment less is a mapping less at every start.
target_link_options(shim_rules INTERFACE
  -nostdlib -fno-sanitize=all
  LINKER:--no-undefined,--as-needed,--gc-sections,--hash-style=gnu
  LINKER:-z,now,-z,relro,-z,noseparate-code,-z,noexecstack,-z,nodelete)
target_link_libraries(shim_rules INTERFACE c)
# Keeps the compiler from turning these loops into calls to themselves.
set_source_files_properties(base/memory.cc PROPERTIES COMPILE_OPTIONS -ffreestanding)

add_library(shim_logging OBJECT
  base/memory.cc base/process.cc base/scratch.cc base/text.cc
  log/record.cc log/shared_state.cc log/sink.cc)
target_link_libraries(shim_logging PUBLIC shim_rules)

add_library(shim SHARED
  lifetime.cc
  ${arch_dir}/clone.S ${arch_dir}/entry.S ${arch_dir}/vfork.S
  base/cuda_names.cc base/next.cc base/objects.cc
  log/dup.cc log/trail.cc
  ask/courier.cc ask/failure.cc ask/helper.cc ask/settings.cc
  load/arrivals.cc load/bare_name.cc load/caller.cc load/dlopen.cc load/old_loader.cc
  load/question.cc load/repair.cc load/trace.cc
  launch/build_steps.cc
  launch/child_environment.cc launch/compilers.cc launch/exec.cc launch/fork.cc launch/launch.cc
  launch/own_environment.cc launch/path.cc launch/shell.cc launch/silenced.cc launch/spawn.cc
  launch/system.cc launch/wait.cc)
# Of the catalog, the shim sees only the table of families.
cudashim_headers(family_rows catalog/families.def tools/catalog/families.def)
cudashim_headers(family_traits catalog/traits.h tools/catalog/traits.h)
target_link_libraries(shim PRIVATE shim_logging family_rows_headers family_traits_headers)
target_link_options(shim PRIVATE LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(shim PROPERTIES
  OUTPUT_NAME cudashim
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER_LANGUAGE C)
install(TARGETS shim LIBRARY DESTINATION lib)

# A folder that holds nothing else, for `cudashim env` to put on LD_LIBRARY_PATH.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cudashim)
file(CREATE_LINK ../libcudashim.so ${PROJECT_BINARY_DIR}/lib/cudashim/libcudashim.so SYMBOLIC)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cudashim DESTINATION lib)

# The code that aliases call. It is apart from the shim, which another namespace does not have.
include(alias/adapt.cmake)
add_library(alias_runtime SHARED alias/trap.cc)
target_link_libraries(alias_runtime PRIVATE cudashim_adapt shim_logging)
target_link_options(alias_runtime PRIVATE
  LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/alias/exports.map)
set_target_properties(alias_runtime PROPERTIES
  OUTPUT_NAME cudashim-alias
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec
  LINKER_LANGUAGE C)
install(TARGETS alias_runtime LIBRARY DESTINATION libexec)

