# The bundle's `run`. scripts/gpu-bundle builds it, and the programs that it starts.
file(GLOB sources CONFIGURE_DEPENDS run/*.cc)
add_executable(bundle-run EXCLUDE_FROM_ALL ${sources} ../support/records.cc)
target_link_libraries(bundle-run PRIVATE cudashim_base dep_json tests_headers)
target_link_options(bundle-run PRIVATE -static-libstdc++ -static-libgcc)

if(NOT TARGET CUDA::cudart OR CUDAToolkit_VERSION VERSION_LESS 13 OR NOT CUDNN_INCLUDE_DIR)
  return()
endif()

# build.sh and tests/real/bundle.cc build these. This target only gives clang-tidy their flags.
file(GLOB sources CONFIGURE_DEPENDS adapters/*.cc network/*.cc standins/*.cc)
add_library(bundle-programs OBJECT EXCLUDE_FROM_ALL ${sources})
target_compile_definitions(bundle-programs PRIVATE OLD_RELEASE=12)
target_include_directories(bundle-programs PRIVATE .)
target_include_directories(bundle-programs SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_INCLUDE_DIR})
