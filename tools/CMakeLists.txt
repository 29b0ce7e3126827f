add_library(cudashim_base STATIC base/files.cc base/own_files.cc base/process.cc base/strings.cc)
target_include_directories(cudashim_base PUBLIC . ../shim)

# The folders follow a question's way through the tool. Each depends only on those before it.
add_library(cudashim_core STATIC
  config/rules.cc config/settings.cc
  log/json.cc log/record.cc
  cache/cache.cc
  elf/constants.cc elf/file.cc elf/reader.cc elf/symbols.cc
  loader/link_map.cc loader/search.cc loader/system.cc
  inventory/families.cc inventory/inventory.cc inventory/layouts.cc
  explain/finding.cc explain/install_advice.cc explain/launch.cc explain/load.cc explain/probes.cc
  explain/reach.cc
  compat/alias.cc compat/candidates.cc compat/judge.cc compat/plan.cc compat/use.cc
  smoke/gate.cc smoke/jobs.cc
  helper/answer.cc helper/launch.cc helper/load.cc helper/protocol.cc helper/repair.cc
  helper/scene.cc helper/start.cc)
target_link_libraries(cudashim_core PUBLIC cudashim_base PRIVATE dep_json dep_spdlog)

add_executable(cudashim cli/collector.cc cli/main.cc cli/path.cc cli/run.cc cli/smoke.cc)
target_link_libraries(cudashim PRIVATE cudashim_core dep_cli11)
set_target_properties(cudashim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS cudashim RUNTIME DESTINATION bin)

# The tool runs where library paths are broken, so it should need no library at all.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-pie CUDASHIM_STATIC)
if(CUDASHIM_STATIC)
  target_link_options(cudashim PRIVATE -static-pie LINKER:--gc-sections)
  set_target_properties(cudashim_base cudashim_core cudashim PROPERTIES POSITION_INDEPENDENT_CODE ON)
else()
  message(STATUS "No static glibc: cudashim takes glibc from the system's folders")
  target_link_options(cudashim PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--disable-new-dtags,-rpath,/lib64:/lib/x86_64-linux-gnu:/usr/lib)
endif()
add_subdirectory(smoke/runner)
add_subdirectory(abi)
