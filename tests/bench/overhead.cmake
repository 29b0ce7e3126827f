# What the shim costs a healthy program: `cmake --build build --target bench-overhead`.
set(here ${CMAKE_CURRENT_LIST_DIR}/overhead)
add_library(overhead_empty SHARED EXCLUDE_FROM_ALL ${here}/empty.c)
add_library(overhead_plugin SHARED EXCLUDE_FROM_ALL ${here}/empty.c)
set_target_properties(overhead_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/overhead_plugins)

add_executable(overhead_opener EXCLUDE_FROM_ALL ${here}/opener.c)
target_link_libraries(overhead_opener PRIVATE ${CMAKE_DL_LIBS})
target_link_options(overhead_opener PRIVATE
  LINKER:--enable-new-dtags,-rpath,${CMAKE_CURRENT_BINARY_DIR}/overhead_plugins)

add_executable(overhead_driver EXCLUDE_FROM_ALL ${here}/driver.cc)
target_link_libraries(overhead_driver PRIVATE cudashim_base)

add_custom_target(bench-overhead
  COMMAND overhead_driver $<TARGET_FILE:shim> $<TARGET_FILE:overhead_empty>
          $<TARGET_FILE:overhead_opener>
  DEPENDS cudashim shim overhead_empty overhead_plugin overhead_opener
  USES_TERMINAL)
