// Multiplies two matrices with cuBLAS and checks the product. Try: cudashim run -- ./sgemm
// Exits 0 if the product is right, 1 on an error, and 77 if there is no GPU.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static void check(int status, const char* call) {
  if (status != 0) {
    fprintf(stderr, "sgemm: %s returned %d\n", call, status);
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

int main() {
  if (cudaError_t error = cudaFree(nullptr)) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    printf("sgemm: no usable GPU (%s), so nothing was computed\n",
           driver == 0 ? "no NVIDIA driver" : cudaGetErrorString(error));
    return 77;
  }

  // Stored by column:  1 3 5     7 10     76 103
  //                    2 4 6  x  8 11  =  100 136
  //                              9 12
  const std::vector<float> expected{76, 100, 103, 136};
  std::vector<float> result(4);
  const float* a = upload({1, 2, 3, 4, 5, 6});
  const float* b = upload({7, 8, 9, 10, 11, 12});
  float* c = upload(result);

  const float one = 1, zero = 0;
  cublasHandle_t cublas = nullptr;
  check(cublasCreate(&cublas), "cublasCreate");
  check(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 3, &one, a, 2, b, 3, &zero, c, 2),
        "cublasSgemm");
  check(cudaMemcpy(result.data(), c, result.size() * sizeof(float), cudaMemcpyDeviceToHost),
        "cudaMemcpy");
  check(cublasDestroy(cublas), "cublasDestroy");

  printf("sgemm: the product is %s\n", result == expected ? "right" : "WRONG");
  return result == expected ? 0 : 1;
}
