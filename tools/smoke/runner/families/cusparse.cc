// A tridiagonal solve has one interface from CUDA 9.0 to 13. The sparse products were all replaced.
#include "smoke/runner/families.h"

namespace cudashim::smoke {
namespace {

constexpr int order = 128, sides = 2;
// The solution is whole numbers.
constexpr float tolerance = 0.01F;

struct System {
  System() {
    // These two lie outside the matrix, and cuSPARSE requires them to be 0.
    lower.front() = upper.back() = 0;
    for (int at = 0; at < order * sides; ++at) {
      int row = at % order;
      right.push_back(diagonal[row] * solution[at] + (row > 0 ? lower[row] * solution[at - 1] : 0) +
                      (row < order - 1 ? upper[row] * solution[at + 1] : 0));
    }
  }

  Floats lower = small_integers(order, 1);
  Floats diagonal = Floats(order, 16);
  Floats upper = small_integers(order, 2);
  Floats solution = small_integers(order * sides, 3);
  Floats right;
};

} // namespace

Checked run_cusparse(const Target& target, const Gpu& gpu) {
  Library cusparse = target.load(cusparseGetErrorName);
  System system;
  const float* lower = gpu.upload(system.lower);
  const float* diagonal = gpu.upload(system.diagonal);
  const float* upper = gpu.upload(system.upper);
  float* b = gpu.upload(system.right); // The solution replaces it.

  Handle handle = nullptr;
  size_t bytes = 0;
  cusparse.call(cusparseCreate, &handle);
  cusparse.call(cusparseSgtsv2_bufferSizeExt, handle, order, sides, lower, diagonal, upper, b,
                order, &bytes);
  cusparse.call(cusparseSgtsv2, handle, order, sides, lower, diagonal, upper, b, order,
                gpu.allocate(bytes));
  size_t values = compare(cusparseSgtsv2.name, gpu.download(b, system.solution.size()),
                          system.solution, tolerance);
  cusparse.call(cusparseDestroy, handle);
  return {phrase("a {}-row tridiagonal solve", order), values};
}

} // namespace cudashim::smoke
