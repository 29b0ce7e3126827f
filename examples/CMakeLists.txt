# Real CUDA programs, so they need the toolkit. Each is also a test that is skipped with no GPU.
function(cudashim_example name)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE CUDA::cudart ${ARGN})
  add_test(NAME gpu:${name}-example COMMAND ${name})
  set_tests_properties(gpu:${name}-example PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
endfunction()

if(TARGET CUDA::cudart AND TARGET CUDA::cublas)
  cudashim_example(sgemm CUDA::cublas)
endif()

if(TARGET CUDA::cudart)
  find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
  if(CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
    cudashim_example(convolution ${CUDNN_LIBRARY})
    target_include_directories(convolution SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  endif()
endif()

add_test(NAME demo COMMAND ${PROJECT_SOURCE_DIR}/scripts/demo ${PROJECT_BINARY_DIR})
set_tests_properties(demo PROPERTIES LABELS examples
  PASS_REGULAR_EXPRESSION "ImportError: libcublas.so.9.0.*built for CUDA 9.0.*trained: y = 3.000 x \\+ 2.000.*Start cannot spawn.*ptxas could not.*compiled a kernel"
  FAIL_REGULAR_EXPRESSION "The demo expected")
