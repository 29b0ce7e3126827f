add_compile_options(-fPIE -ffunction-sections)

file(GLOB base_sources CONFIGURE_DEPENDS base/*.cc)
add_library(cudashim_base STATIC ${base_sources})
target_include_directories(cudashim_base PUBLIC . ../shim)

add_subdirectory(abi)
add_subdirectory(smoke/runner)

# The folders follow a question's way through the tool. Each depends only on those before it.
foreach(folder config log cache elf loader inventory explain compat smoke helper health report)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(APPEND core_sources ${sources})
endforeach()
find_package(Threads REQUIRED)
add_library(cudashim_core STATIC ${core_sources})
target_link_libraries(cudashim_core PUBLIC cudashim_abi cudashim_base
  PRIVATE dep_json dep_spdlog Threads::Threads)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(cudashim ${cli_sources})
target_link_libraries(cudashim PRIVATE cudashim_core dep_cli11)
set_target_properties(cudashim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS cudashim RUNTIME DESTINATION bin)

# The tool runs where library paths are broken, so it should need no library at all.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-pie CUDASHIM_STATIC)
if(CUDASHIM_STATIC)
  target_link_options(cudashim PRIVATE -static-pie LINKER:--gc-sections)
else()
  message(STATUS "No static glibc: cudashim takes glibc from the system's folders")
  target_link_options(cudashim PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--disable-new-dtags,-rpath,/lib64:/lib/${arch}-linux-gnu:/usr/lib)
endif()

add_custom_target(product) # All that is installed.
add_dependencies(product alias_runtime cudashim cudashim-smoke shim)
