file(GLOB sources CONFIGURE_DEPENDS *.cc families/*.cc)
add_executable(cudashim-smoke ${sources})
cudashim_headers(runner smoke/runner tools/smoke/runner)
target_link_libraries(cudashim-smoke PRIVATE
  runner_headers cudashim_base Threads::Threads ${CMAKE_DL_LIBS})

# The library under test must get the libstdc++ and the search path that it would get in the user's
# program, so the runner brings neither and exports nothing.
target_link_options(cudashim-smoke PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections)
set_target_properties(cudashim-smoke PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec SKIP_BUILD_RPATH ON INSTALL_RPATH ""
  UNITY_BUILD ${CUDASHIM_UNITY} UNITY_BUILD_BATCH_SIZE 0)
# Each test names its sizes and its tolerance alike, so they stay apart and share a parsed header.
file(GLOB tests families/*.cc)
set_source_files_properties(${tests} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CUDASHIM_UNITY)
  target_precompile_headers(cudashim-smoke PRIVATE families.h)
endif()
install(TARGETS cudashim-smoke RUNTIME DESTINATION libexec)
