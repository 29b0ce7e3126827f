add_executable(explain-bench EXCLUDE_FROM_ALL bench/explain.cc support/sandbox.cc support/records.cc)
target_link_libraries(explain-bench PRIVATE cudashim_base dep_json tests_headers)
target_compile_definitions(explain-bench PRIVATE
  CUDASHIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CUDASHIM_C_COMPILER="${CMAKE_C_COMPILER}")
set_target_properties(explain-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_custom_target(bench-explain COMMAND explain-bench DEPENDS cudashim shim USES_TERMINAL)
