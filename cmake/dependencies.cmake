# zlib is linked statically and the others are headers only, so cudashim needs no shared library.
# An installed package is preferred; otherwise a pinned release is downloaded.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

function(cudashim_download name include_dir url sha256)
  message(STATUS "${name} is not installed: using ${url}")
  FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(${name})
  target_include_directories(dep_${name} SYSTEM INTERFACE ${${name}_SOURCE_DIR}/${include_dir})
endfunction()

add_library(dep_spdlog INTERFACE)
find_package(spdlog 1.5 QUIET)
if(spdlog_FOUND)
  # The imported targets would link a shared libfmt; take their include paths and definitions alone.
  target_include_directories(dep_spdlog SYSTEM INTERFACE
    $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
  if(TARGET fmt::fmt)
    target_compile_definitions(dep_spdlog INTERFACE SPDLOG_FMT_EXTERNAL FMT_HEADER_ONLY=1)
  endif()
else()
  cudashim_download(spdlog include https://github.com/gabime/spdlog/archive/v1.12.0.tar.gz
    4dccf2d10f410c1e2feaff89966bfc49a1abb29ef6f08246335b110e001e09a9)
endif()

add_library(dep_cli11 INTERFACE)
find_package(CLI11 2.1 QUIET)
if(CLI11_FOUND)
  target_link_libraries(dep_cli11 INTERFACE CLI11::CLI11)
else()
  cudashim_download(cli11 include https://github.com/CLIUtils/CLI11/archive/v2.3.2.tar.gz
    aac0ab42108131ac5d3344a9db0fdf25c4db652296641955720a4fbe52334e22)
endif()

add_library(dep_json INTERFACE)
find_package(nlohmann_json 3.9 QUIET)
if(nlohmann_json_FOUND)
  target_link_libraries(dep_json INTERFACE nlohmann_json::nlohmann_json)
else()
  cudashim_download(json include https://github.com/nlohmann/json/archive/v3.11.2.tar.gz
    d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273)
endif()

# Its CMake package has had several names and layouts, so the header is looked for.
add_library(dep_utfcpp INTERFACE)
find_path(CUDASHIM_UTFCPP_DIR utf8/cpp17.h PATH_SUFFIXES utf8cpp)
if(CUDASHIM_UTFCPP_DIR)
  target_include_directories(dep_utfcpp SYSTEM INTERFACE ${CUDASHIM_UTFCPP_DIR})
else()
  cudashim_download(utfcpp source https://github.com/nemtrif/utfcpp/archive/v4.09.tar.gz
    0902218f606e942ccc10724df8a988fc993c12da4b3adeace28a7f0211970e08)
endif()

# An installed libz.a may be for another processor, or not position-independent, so it is tried.
add_library(dep_zlib INTERFACE)
target_compile_definitions(dep_zlib INTERFACE ZLIB_CONST)
find_path(CUDASHIM_ZLIB_DIR zlib.h)
find_library(CUDASHIM_ZLIB libz.a)
set(zlib_links FALSE)
if(CUDASHIM_ZLIB_DIR AND CUDASHIM_ZLIB)
  set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/zlib_probe.c)
  file(WRITE ${probe} "int inflate(void*, int);\nint main(void) { return inflate(0, 0); }\n")
  try_compile(CUDASHIM_ZLIB_LINKS ${PROJECT_BINARY_DIR} ${probe}
    COMPILE_DEFINITIONS -fPIE LINK_OPTIONS -pie LINK_LIBRARIES ${CUDASHIM_ZLIB})
  set(zlib_links ${CUDASHIM_ZLIB_LINKS})
endif()
if(zlib_links)
  target_include_directories(dep_zlib SYSTEM INTERFACE ${CUDASHIM_ZLIB_DIR})
  target_link_libraries(dep_zlib INTERFACE ${CUDASHIM_ZLIB})
else()
  cudashim_download(zlib . https://github.com/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
    9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23)
  # zlib's own build would install files. These are the sources that unpack.
  FetchContent_GetProperties(zlib)
  set(zlib_sources adler32.c crc32.c inffast.c inflate.c inftrees.c zutil.c)
  list(TRANSFORM zlib_sources PREPEND ${zlib_SOURCE_DIR}/)
  add_library(zlib_inflate STATIC ${zlib_sources})
  target_compile_options(zlib_inflate PRIVATE -fPIE -w)
  target_link_libraries(dep_zlib INTERFACE zlib_inflate)
endif()

if(BUILD_TESTING)
  add_library(dep_catch2 INTERFACE)
  find_package(Catch2 QUIET)
  if(Catch2_FOUND AND Catch2_VERSION VERSION_GREATER_EQUAL 2.13)
    target_link_libraries(dep_catch2 INTERFACE Catch2::Catch2)
    include(${Catch2_DIR}/Catch.cmake)
    if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
      target_compile_definitions(dep_catch2 INTERFACE CUDASHIM_CATCH3)
    endif()
  else()
    cudashim_download(catch2 single_include https://github.com/catchorg/Catch2/archive/v2.13.8.tar.gz
      b9b592bd743c09f13ee4bf35fc30eeee2748963184f6bea836b146e6cc2a585a)
    FetchContent_GetProperties(catch2)
    include(${catch2_SOURCE_DIR}/contrib/Catch.cmake)
  endif()
endif()
