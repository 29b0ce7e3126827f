// One test for each family of libraries. Each is defined in families/.
#pragma once

#include "smoke/runner/gpu.h"

namespace cudashim::smoke {

Checked run_cublas(const Target& target, const Gpu& gpu);
Checked run_cudnn(const Target& target, const Gpu& gpu);

struct Family {
  std::string_view name;
  Checked (*run)(const Target&, const Gpu&);
};

inline constexpr Family families[] = {
    {"cublas", run_cublas},
    {"cudnn", run_cudnn},
};

} // namespace cudashim::smoke
