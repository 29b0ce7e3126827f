add_executable(enable-bench EXCLUDE_FROM_ALL bench/enable.cc)
target_link_libraries(enable-bench PRIVATE test_support)
add_dependencies(enable-bench product)
add_custom_target(bench-enable COMMAND enable-bench USES_TERMINAL)
