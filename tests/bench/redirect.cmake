add_executable(redirect-bench EXCLUDE_FROM_ALL bench/redirect.cc bench/planning.cc)
target_link_libraries(redirect-bench PRIVATE test_support smoke_support cudashim_core)
add_dependencies(redirect-bench product)
add_custom_target(bench-redirect COMMAND redirect-bench USES_TERMINAL)
