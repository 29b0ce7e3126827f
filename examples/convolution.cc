// Filters an image with cuDNN and checks the result. Try: cudashim run -- ./convolution
// Exits 0 if the result is right, 1 on an error, and 77 if there is no GPU.
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static void check(int status, const char* call) {
  if (status != 0) {
    fprintf(stderr, "convolution: %s returned %d\n", call, status);
    exit(1);
  }
}

static float* upload(const std::vector<float>& values) {
  void* copy = nullptr;
  size_t bytes = values.size() * sizeof(float);
  check(cudaMalloc(&copy, bytes), "cudaMalloc");
  check(cudaMemcpy(copy, values.data(), bytes, cudaMemcpyHostToDevice), "cudaMemcpy");
  return static_cast<float*>(copy);
}

static cudnnTensorDescriptor_t square_image(int side) {
  cudnnTensorDescriptor_t image = nullptr;
  check(cudnnCreateTensorDescriptor(&image), "cudnnCreateTensorDescriptor");
  check(cudnnSetTensor4dDescriptor(image, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, side, side),
        "cudnnSetTensor4dDescriptor");
  return image;
}

int main() {
  if (cudaError_t error = cudaFree(nullptr)) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    printf("convolution: no usable GPU (%s), so nothing was computed\n",
           driver == 0 ? "no NVIDIA driver" : cudaGetErrorString(error));
    return 77;
  }

  // 1 2 3               1 2           37 47
  // 4 5 6  filtered by  3 4  gives    67 77
  // 7 8 9
  const std::vector<float> expected{37, 47, 67, 77};
  std::vector<float> result(4);
  const float* x = upload({1, 2, 3, 4, 5, 6, 7, 8, 9});
  const float* w = upload({1, 2, 3, 4});
  float* y = upload(result);

  cudnnHandle_t cudnn = nullptr;
  cudnnFilterDescriptor_t filter = nullptr;
  cudnnConvolutionDescriptor_t how = nullptr;
  check(cudnnCreate(&cudnn), "cudnnCreate");
  cudnnTensorDescriptor_t from = square_image(3), to = square_image(2);
  check(cudnnCreateFilterDescriptor(&filter), "cudnnCreateFilterDescriptor");
  check(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 2, 2),
        "cudnnSetFilter4dDescriptor");
  check(cudnnCreateConvolutionDescriptor(&how), "cudnnCreateConvolutionDescriptor");
  check(cudnnSetConvolution2dDescriptor(how, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                        CUDNN_DATA_FLOAT),
        "cudnnSetConvolution2dDescriptor");

  const auto algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
  size_t bytes = 0;
  void* workspace = nullptr;
  check(cudnnGetConvolutionForwardWorkspaceSize(cudnn, from, filter, how, to, algorithm, &bytes),
        "cudnnGetConvolutionForwardWorkspaceSize");
  check(cudaMalloc(&workspace, bytes), "cudaMalloc");

  const float one = 1, zero = 0;
  check(cudnnConvolutionForward(cudnn, &one, from, x, filter, w, how, algorithm, workspace, bytes,
                                &zero, to, y),
        "cudnnConvolutionForward");
  check(cudaMemcpy(result.data(), y, result.size() * sizeof(float), cudaMemcpyDeviceToHost),
        "cudaMemcpy");
  check(cudnnDestroy(cudnn), "cudnnDestroy");

  printf("convolution: the result is %s\n", result == expected ? "right" : "WRONG");
  return result == expected ? 0 : 1;
}
