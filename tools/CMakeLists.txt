add_compile_options(-fPIE -ffunction-sections)
# Nearly all of the tool's time goes into system calls, and small code compiles twice as fast.
add_compile_options($<$<CONFIG:Release>:-Os>)

# The libraries' headers that every folder needs are parsed once.
if(CUDASHIM_UNITY)
  file(CONFIGURE OUTPUT empty.cc CONTENT "")
  add_library(parsed_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
  target_link_libraries(parsed_headers PRIVATE dep_spdlog)
  foreach(header algorithm chrono filesystem functional map memory optional set spdlog/fmt/fmt.h variant)
    target_precompile_headers(parsed_headers PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endif()

# Each folder, and the folders that it may include.
cudashim_layer(base shared)
cudashim_layer(catalog base)
cudashim_layer(abi catalog)
cudashim_layer(config base)
cudashim_layer(cache base)
cudashim_layer(elf base)
cudashim_layer(loader elf)
cudashim_layer(inventory catalog loader)
cudashim_layer(finding base)
cudashim_layer(explain finding inventory)
cudashim_layer(compat abi cache config finding inventory)
cudashim_layer(smoke compat)
cudashim_layer(diagnose compat explain)
cudashim_layer(helper diagnose smoke)
cudashim_layer(health diagnose)
cudashim_layer(report cache catalog config finding)
cudashim_layer(fix health report smoke)
cudashim_layer(commands fix helper)

target_link_libraries(base_headers INTERFACE dep_spdlog) # It brings fmt.
target_link_libraries(base_layer PRIVATE dep_json)
target_link_libraries(report_layer PRIVATE dep_zlib)
target_link_libraries(commands_layer PRIVATE dep_cli11)
# Each of these includes a large library, and seldom changes.
set_source_files_properties(base/json.cc commands/main.cc finding/log.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB fact_files CONFIGURE_DEPENDS abi/facts/*.txt abi/facts/exports/*.txt)
target_sources(abi_layer PRIVATE abi/embedded.S)
set_source_files_properties(abi/embedded.S PROPERTIES
  OBJECT_DEPENDS "${fact_files}" COMPILE_OPTIONS "-Wa,-I${CMAKE_CURRENT_SOURCE_DIR}/abi")

# The tool copies hook.py into the environments that it enables.
file(READ fix/hook.py hook)
file(CONFIGURE OUTPUT hook_text.cc @ONLY
  CONTENT "namespace cudashim { const char* hook_text = R\"hook(@hook@)hook\"; }\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fix/hook.py)
target_sources(fix_layer PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/hook_text.cc)

add_library(cudashim_base STATIC)
target_link_libraries(cudashim_base PUBLIC catalog_headers PRIVATE base_layer catalog_layer)

if(CUDASHIM_SANITIZE)
  target_link_libraries(cudashim_base INTERFACE sanitizers)
endif()

find_package(Threads REQUIRED) # Before glibc 2.34, threads are a library of their own.
add_library(cudashim_core STATIC)
target_link_libraries(cudashim_core PUBLIC cudashim_base Threads::Threads PRIVATE dep_zlib)
foreach(folder abi config cache elf loader inventory finding explain compat smoke diagnose helper
    health report fix)
  target_link_libraries(cudashim_core PUBLIC ${folder}_headers PRIVATE ${folder}_layer)
endforeach()

add_subdirectory(smoke/runner)

add_executable(cudashim)
target_link_libraries(cudashim PRIVATE commands_layer cudashim_core)
set_target_properties(cudashim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS cudashim RUNTIME DESTINATION bin)

# The tool runs where library paths are broken, so it should need no library at all.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-pie CUDASHIM_STATIC)
if(CUDASHIM_STATIC AND NOT CUDASHIM_SANITIZE)
  target_link_options(cudashim PRIVATE -static-pie LINKER:--gc-sections)
else()
  message(STATUS "No static glibc: cudashim takes glibc from the system's folders")
  target_link_options(cudashim PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--disable-new-dtags,-rpath,/lib64:/lib/${arch}-linux-gnu:/usr/lib)
endif()

add_custom_target(product) # All that is installed.
add_dependencies(product alias_runtime cudashim cudashim-smoke shim)
