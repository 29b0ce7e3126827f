#include "smoke/runner/families.h"

namespace cudashim::smoke {
namespace {

constexpr int order = 32, sides = 4;
// The solution is whole numbers. This leaves room for TF32 inside the library.
constexpr float tolerance = 0.05F;

// Symmetric, and positive definite because the diagonal outweighs the rest of its row.
Floats make_matrix() {
  Floats matrix = small_integers(order * order, 1);
  for (int column = 0; column < order; ++column) {
    for (int row = 0; row < column; ++row)
      matrix[column * order + row] = matrix[row * order + column];
    matrix[column * order + column] = 8 * order;
  }
  return matrix;
}

Floats multiply(const Floats& matrix, const Floats& solution) {
  Floats product(solution.size());
  for (int side = 0; side < sides; ++side)
    for (int row = 0; row < order; ++row)
      for (int at = 0; at < order; ++at)
        product[side * order + row] += matrix[at * order + row] * solution[side * order + at];
  return product;
}

} // namespace

Checked run_cusolver(const Target& target, const Gpu& gpu) {
  Library cusolver = target.load();
  Floats matrix = make_matrix(), solution = small_integers(order * sides, 2);
  float* a = gpu.upload(matrix);
  float* b = gpu.upload(multiply(matrix, solution)); // The solution replaces it.
  int* info = gpu.upload(std::vector{0});

  Handle handle = nullptr;
  int floats = 0;
  cusolver.call(cusolverDnCreate, &handle);
  cusolver.call(cusolverDnSpotrf_bufferSize, handle, CUBLAS_FILL_MODE_LOWER, order, a, order,
                &floats);
  auto* workspace = static_cast<float*>(gpu.allocate(std::max(floats, 1) * sizeof(float)));
  cusolver.call(cusolverDnSpotrf, handle, CUBLAS_FILL_MODE_LOWER, order, a, order, workspace,
                floats, info);
  if (int problem = gpu.download(info, 1)[0])
    throw Failed(
        phrase("cusolverDnSpotrf rejected a positive definite matrix, with info {}", problem));
  cusolver.call(cusolverDnSpotrs, handle, CUBLAS_FILL_MODE_LOWER, order, sides, a, order, b, order,
                info);
  size_t values =
      compare(cusolverDnSpotrs.name, gpu.download(b, solution.size()), solution, tolerance);
  cusolver.call(cusolverDnDestroy, handle);
  return {phrase("a {}x{} Cholesky solve", order, order), values};
}

} // namespace cudashim::smoke
