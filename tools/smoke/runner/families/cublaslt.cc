#include "smoke/runner/families.h"
#include "smoke/runner/families/product.h"

namespace cudashim::smoke {
namespace {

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

Checked run_cublaslt(const Target& target, const Gpu& gpu) {
  constexpr int m = Product::m, n = Product::n, k = Product::k;
  Library cublaslt = target.load(cublasLtGetStatusName);
  Product product;
  const float* a = gpu.upload(product.a);
  const float* b = gpu.upload(product.b);
  float* c = gpu.output(product.c.size());

  Handle handle = nullptr;
  cublaslt.call(cublasLtCreate, &handle);
  Handle c_layout = layout(cublaslt, m, n);
  // Given no algorithm, the library picks one that needs no workspace.
  cublaslt.call(cublasLtMatmul, handle, operation(cublaslt), &Product::alpha, a,
                layout(cublaslt, m, k), b, layout(cublaslt, k, n), &Product::beta, c, c_layout, c,
                c_layout, nullptr, nullptr, 0, nullptr);
  size_t values = compare(cublasLtMatmul.name, gpu.download(c, product.c.size()), product.c);
  cublaslt.call(cublasLtDestroy, handle);
  return {phrase("a {}x{}x{} matrix product", m, n, k), values};
}

} // namespace cudashim::smoke
