cmake_minimum_required(VERSION 3.18)
project(cudashim VERSION 0.1.0 LANGUAGES C CXX ASM)

include(cmake/arch.cmake)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

option(BUILD_TESTING "Build the tests, the benchmarks and the examples" ON)
option(CUDASHIM_WERROR "Treat compiler warnings as errors" OFF)
option(CUDASHIM_SANITIZE "Build with ASan and UBSan; see scripts/sanitize" OFF)
option(CUDASHIM_UNITY "Compile each folder of tools/ as one unit, which is much faster" ON)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CUDASHIM_WERROR)
  add_compile_options(-Werror)
endif()

add_compile_definitions(CUDASHIM_VERSION="${PROJECT_VERSION}")

include(cmake/no_compiler_rpath.cmake)
include(cmake/old_glibc.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

# The build tree has the installed layout (bin, lib, libexec), and each part finds the others by a
# relative path. That is why the folders are fixed and do not follow GNUInstallDirs.
add_subdirectory(shim)
target_compile_options(shim PRIVATE ${old_glibc_hooks})
if(BUILD_TESTING)
  find_package(CUDAToolkit QUIET)
  enable_testing()
  add_subdirectory(examples)
endif()
if(CUDASHIM_SANITIZE)
  include(cmake/sanitize.cmake)
endif()
add_subdirectory(tools)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

include(cmake/package.cmake)
