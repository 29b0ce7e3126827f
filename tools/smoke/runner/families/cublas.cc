#include "smoke/runner/families.h"
#include "smoke/runner/families/product.h"

namespace cudashim::smoke {

Checked run_cublas(const Target& target, const Gpu& gpu) {
  constexpr int m = Product::m, n = Product::n, k = Product::k;
  Library cublas = target.load(cublasGetStatusName);
  Product product;
  const float* a = gpu.upload(product.a);
  const float* b = gpu.upload(product.b);
  float* c = gpu.output(product.c.size());

  Handle handle = nullptr;
  cublas.call(cublasCreate_v2, &handle);
  cublas.call(cublasSgemm_v2, handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &Product::alpha, a, m, b,
              k, &Product::beta, c, m);
  size_t values = compare(cublasSgemm_v2.name, gpu.download(c, product.c.size()), product.c);
  cublas.call(cublasDestroy_v2, handle);
  return {phrase("a {}x{}x{} SGEMM", m, n, k), values};
}

} // namespace cudashim::smoke
