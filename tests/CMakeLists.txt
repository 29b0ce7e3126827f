# Tests spend their time in other processes, so their own code is built for a quick compile.
add_compile_options(-O0)

find_package(Threads REQUIRED)

add_library(test_support STATIC
  support/checks.cc support/machine.cc support/main.cc support/records.cc support/sandbox.cc)
target_link_libraries(test_support PUBLIC cudashim_base dep_catch2 tests_headers PRIVATE dep_json)
target_compile_definitions(test_support PRIVATE
  CUDASHIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CUDASHIM_C_COMPILER="${CMAKE_C_COMPILER}")

# Catch2 and the standard library are parsed once for all suites.
if(CUDASHIM_UNITY)
  file(CONFIGURE OUTPUT empty.cc CONTENT "")
  add_library(parsed_test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
  target_link_libraries(parsed_test_headers PRIVATE test_support)
  target_precompile_headers(parsed_test_headers PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/support/parsed.h>")
endif()
function(cudashim_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  if(CUDASHIM_UNITY)
    target_precompile_headers(${name} REUSE_FROM parsed_test_headers)
  endif()
endfunction()

# One program for the .cc files of a folder. Each of its cases is a CTest test with that label.
function(cudashim_suite folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    return()
  endif()
  cudashim_test_program(${folder}-tests ${sources})
  target_link_libraries(${folder}-tests PRIVATE ${ARGN})
  if(NOT folder STREQUAL unit)
    add_dependencies(${folder}-tests product)
  endif()
  # CMake splits a name at a semicolon. Catch2 2 then runs nothing, and calls that a success.
  catch_discover_tests(${folder}-tests TEST_PREFIX "${folder}: "
    PROPERTIES LABELS ${folder} SKIP_REGULAR_EXPRESSION "TEST.SKIPPED:" TIMEOUT 600
               FAIL_REGULAR_EXPRESSION "No.test.cases.matched")
endfunction()

add_library(smoke_support INTERFACE)
add_dependencies(smoke_support cudashim-smoke)
if(CUDAToolkit_FOUND)
  get_filename_component(toolkit_root ${CUDAToolkit_BIN_DIR} DIRECTORY)
  add_subdirectory(headers)
endif()
target_compile_definitions(smoke_support INTERFACE CUDASHIM_TOOLKIT_ROOT="${toolkit_root}")
cudashim_suite(smoke smoke_support)
cudashim_suite(gpu smoke_support)
add_dependencies(smoke-tests gpu-tests)
cudashim_suite(abi cudashim_core cudashim_adapt ${CMAKE_DL_LIBS})
cudashim_suite(oracle)
cudashim_suite(released dep_json)

# Only what the unit tests call, so that their second build, for scripts/sanitize, is short.
add_library(unit_subjects STATIC
  ../tools/explain/imports.cc ../tools/explain/load_error.cc ../tools/helper/protocol.cc)
target_link_libraries(unit_subjects PUBLIC cudashim_base helper_headers Threads::Threads
  PRIVATE abi_layer config_layer elf_layer finding_layer inventory_layer loader_layer)
cudashim_suite(unit unit_subjects)

foreach(folder shim redirect causes commands report fix)
  cudashim_suite(${folder} cudashim_core smoke_support)
endforeach()

target_compile_definitions(redirect-tests PRIVATE CUDASHIM_CMAKE="${CMAKE_COMMAND}")

# The layers suite reads each target's include paths from this file: "TARGET;PATH;PATH...".
get_directory_property(layers DIRECTORY ${PROJECT_SOURCE_DIR}/tools BUILDSYSTEM_TARGETS)
list(FILTER layers INCLUDE REGEX "_layer$")
set(include_paths "")
foreach(target ${layers} shim cudashim-smoke unit-tests)
  string(APPEND include_paths "${target};$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>\n")
endforeach()
file(GENERATE OUTPUT include-paths.txt CONTENT "${include_paths}"
  CONDITION $<COMPILE_LANGUAGE:CXX>)
cudashim_suite(layers)
target_compile_definitions(layers-tests PRIVATE CUDASHIM_CXX_COMPILER="${CMAKE_CXX_COMPILER}")

# These need gigabytes of downloads, so CTest does not know them: tests/real/run starts them.
file(GLOB real_sources CONFIGURE_DEPENDS real/*.cc)
if(real_sources)
  cudashim_test_program(real-tests EXCLUDE_FROM_ALL ${real_sources})
  target_link_libraries(real-tests PRIVATE cudashim_core smoke_support)
  add_dependencies(real-tests product abi-tests oracle-tests shim-tests)
endif()

file(GLOB extras CONFIGURE_DEPENDS bench/*.cmake fuzz/*.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()

add_subdirectory(bundle)
