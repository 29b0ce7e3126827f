#include "smoke/runner/families.h"

#include <complex>
#include <numbers>

namespace cudashim::smoke {
namespace {

constexpr int points = 64, batch = 4;
// Results are near 20, and rounding costs about 0.00001.
constexpr float tolerance = 0.01F;

// Real and imaginary parts alternate.
Floats transform(const Floats& signals) {
  Floats result;
  for (int signal = 0; signal < batch; ++signal)
    for (int frequency = 0; frequency < points; ++frequency) {
      std::complex<double> sum;
      for (int time = 0; time < points; ++time) {
        const float* sample = &signals[2 * (signal * points + time)];
        sum += std::complex<double>(sample[0], sample[1]) *
               std::polar(1.0, -2 * std::numbers::pi * frequency * time / points);
      }
      result.push_back(sum.real());
      result.push_back(sum.imag());
    }
  return result;
}

} // namespace

Checked run_cufft(const Target& target, const Gpu& gpu) {
  Library cufft = target.load();
  Floats signals = small_integers(2 * points * batch, 1);
  float* from = gpu.upload(signals);
  float* to = gpu.output(signals.size());

  int plan = 0;
  cufft.call(cufftPlan1d, &plan, points, CUFFT_C2C, batch);
  cufft.call(cufftExecC2C, plan, reinterpret_cast<Complex*>(from), reinterpret_cast<Complex*>(to),
             CUFFT_FORWARD);
  size_t values =
      compare(cufftExecC2C.name, gpu.download(to, signals.size()), transform(signals), tolerance);
  cufft.call(cufftDestroy, plan);
  return {phrase("a {}-point FFT", points), values};
}

} // namespace cudashim::smoke
