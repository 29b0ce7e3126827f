#include "smoke/runner/families.h"

namespace cudashim::smoke {
namespace {

constexpr unsigned count = 1024;
// Any two points are at least 1/1024 apart, and cuRAND adds 2^-33 to keep them above 0.
constexpr float tolerance = 1e-6F;

// The first dimension of a Sobol sequence is fixed by mathematics, whereas the order of a
// pseudorandom sequence is each release's choice. It mirrors the index's Gray code about the point.
Floats sobol_points() {
  Floats points(count);
  for (unsigned index = 0; index < count; ++index) {
    float weight = 0.5F;
    for (unsigned gray = index ^ (index >> 1); gray != 0; gray >>= 1, weight /= 2)
      points[index] += (gray & 1) * weight;
  }
  return points;
}

} // namespace

Checked run_curand(const Target& target, const Gpu& gpu) {
  Library curand = target.load();
  float* points = gpu.output(count);

  Handle generator = nullptr;
  curand.call(curandCreateGenerator, &generator, CURAND_RNG_QUASI_SOBOL32);
  curand.call(curandSetQuasiRandomGeneratorDimensions, generator, 1);
  curand.call(curandGenerateUniform, generator, points, count);
  size_t values =
      compare(curandGenerateUniform.name, gpu.download(points, count), sobol_points(), tolerance);
  curand.call(curandDestroyGenerator, generator);
  return {"a Sobol generator", values};
}

} // namespace cudashim::smoke
