// Which builds of the large packages serve which GPUs. A capability of 86 is 8.6.
#pragma once

#include "catalog/families.h"

#include <span>

namespace cudashim {

// One of the builds that PyTorch publishes, such as cu126.
struct TorchBuild {
  Release cuda;
  Span versions;           // The releases of torch that have it.
  std::vector<int> cubins; // Its architectures.

  std::string name() const { return cat("cu", cuda.major, cuda.minor); }
};
// Those for this processor, oldest first.
std::span<const TorchBuild> torch_builds();

// The last release of `family` that serves the GPU, such as "9.10", if later ones of the same CUDA
// major have dropped it. "" if there is no such limit, or if `capability` is 0.
std::string newest_for_gpu(const Family& family, int capability);

// Programs load this library on any GPU, and call it only for one feature or on some GPUs.
bool is_for_some_gpus(std::string_view library);

} // namespace cudashim
