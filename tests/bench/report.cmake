add_executable(report-bench EXCLUDE_FROM_ALL bench/report.cc)
target_link_libraries(report-bench PRIVATE cudashim_base)
add_custom_target(bench-report COMMAND report-bench $<TARGET_FILE:cudashim>
  DEPENDS cudashim USES_TERMINAL)
