// cuBLAS and cuBLASLt are asked for the same matrix product. Matrices are stored by column.
#include "smoke/runner/families.h"

namespace cudashim::smoke {
namespace {

// All different, so that swapped arguments cannot give the right result.
constexpr int m = 48, n = 32, k = 40;
constexpr float alpha = 2, beta = 0;

// The matrices on the GPU, and the CPU's result.
struct Product {
  explicit Product(const Gpu& gpu) {
    Floats left = small_integers(m * k, 1), right = small_integers(k * n, 2);
    for (int column = 0; column < n; ++column)
      for (int row = 0; row < m; ++row)
        for (int at = 0; at < k; ++at)
          expected[column * m + row] += alpha * left[at * m + row] * right[column * k + at];
    a = gpu.upload(left);
    b = gpu.upload(right);
    c = gpu.output(m * n);
  }

  float *a, *b, *c;
  Floats expected = Floats(m * n);
};

Handle layout(const Library& cublaslt, int rows, int columns) {
  Handle handle = nullptr;
  cublaslt.call(cublasLtMatrixLayoutCreate, &handle, CUDA_R_32F, rows, columns, rows);
  return handle;
}

// CUDA 10 takes a data type where later releases take a compute type. It has no third parameter,
// and on x86-64 an extra argument is harmless.
Handle operation(const Library& cublaslt) {
  auto* version = cublaslt.find(cublasLtGetVersion);
  int type = version && version() >= 11000 ? CUBLAS_COMPUTE_32F : CUDA_R_32F;
  Handle handle = nullptr;
  cublaslt.call(cublasLtMatmulDescCreate, &handle, type, CUDA_R_32F);
  return handle;
}

} // namespace

Checked run_cublas(const Target& target, const Gpu& gpu) {
  Library cublas = target.load(cublasGetStatusName);
  auto [a, b, c, expected] = Product(gpu);

  Handle handle = nullptr;
  cublas.call(cublasCreate_v2, &handle);
  cublas.call(cublasSgemm_v2, handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &alpha, a, m, b, k, &beta,
              c, m);
  size_t values = compare(cublasSgemm_v2.name, gpu.download(c, expected.size()), expected);
  cublas.call(cublasDestroy_v2, handle);
  return {phrase("a {}x{}x{} SGEMM", m, n, k), values};
}

Checked run_cublasLt(const Target& target, const Gpu& gpu) {
  Library cublaslt = target.load(cublasLtGetStatusName);
  auto [a, b, c, expected] = Product(gpu);

  Handle handle = nullptr;
  cublaslt.call(cublasLtCreate, &handle);
  Handle c_layout = layout(cublaslt, m, n);
  // Given no algorithm, the library picks one that needs no workspace.
  cublaslt.call(cublasLtMatmul, handle, operation(cublaslt), &alpha, a, layout(cublaslt, m, k), b,
                layout(cublaslt, k, n), &beta, c, c_layout, c, c_layout, nullptr, nullptr, 0,
                nullptr);
  size_t values = compare(cublasLtMatmul.name, gpu.download(c, expected.size()), expected);
  cublaslt.call(cublasLtDestroy, handle);
  return {phrase("a {}x{}x{} matrix product", m, n, k), values};
}

} // namespace cudashim::smoke
