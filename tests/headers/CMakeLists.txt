add_library(headers-check OBJECT api.cc)
target_include_directories(headers-check PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_include_directories(headers-check SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(headers-check PRIVATE -Wno-deprecated-declarations)

list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
add_test(NAME headers:wrong-declarations-do-not-compile
  COMMAND ${CMAKE_CXX_COMPILER} ${CMAKE_CXX20_STANDARD_COMPILE_OPTION} -fsyntax-only ${includes}
    -I${PROJECT_SOURCE_DIR}/tools "-DDECLARATIONS=\"wrong.def\"" ${CMAKE_CURRENT_SOURCE_DIR}/api.cc)
string(JOIN ".*" every_mistake
  "cuInit has another type" "cuDriverGetVersion has another type"
  "cuMemGetInfo_v2 has another type" "cuDevicePrimaryCtxRetain has another type"
  "cuDeviceGetAttribute has another type" "cuRenamed is a macro"
  "CUDA_ERROR_NO_DEVICE has another value")
set_tests_properties(headers:wrong-declarations-do-not-compile PROPERTIES
  LABELS headers PASS_REGULAR_EXPRESSION "${every_mistake}")
