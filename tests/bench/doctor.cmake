add_executable(doctor-bench EXCLUDE_FROM_ALL bench/doctor.cc support/sandbox.cc support/records.cc)
target_link_libraries(doctor-bench PRIVATE cudashim_base dep_json tests_headers)
target_compile_definitions(doctor-bench PRIVATE
  CUDASHIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CUDASHIM_C_COMPILER="${CMAKE_C_COMPILER}")
set_target_properties(doctor-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_custom_target(bench-doctor COMMAND doctor-bench DEPENDS cudashim shim USES_TERMINAL)
