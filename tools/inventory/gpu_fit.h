// Whether the GPU code in a file runs on one GPU, with one driver.
#pragma once

#include "elf/gpu_code.h"

namespace cudashim {

struct GpuFit {
  enum class Kind {
    cubin,       // It runs as it is.
    ptx,         // The driver compiles it first.
    unknown,     // What can be seen does not run, and the rest is hidden or damaged.
    ptx_too_new, // Error 222.
    none,        // "No kernel image is available".
  };
  Kind kind;
  Release ptx_cuda; // For the two kinds of PTX: the oldest CUDA that any of it is from.

  bool fails() const { return kind == Kind::ptx_too_new || kind == Kind::none; }
};

// `driver` is its newest CUDA. One that is not known is taken to compile any PTX. A file without
// GPU code gives `unknown`.
GpuFit fit_of(const elf::GpuCodes& found, int capability, std::optional<Release> driver);

// "sm_75 sm_80 compute_90".
std::string architectures_in(const elf::GpuCodes& found);

} // namespace cudashim
