// The frameworks that an interpreter has, and what they were built for. Nothing is imported.
#pragma once

#include "base/release.h"

namespace cudashim {

struct Framework {
  std::string title, version;
  std::string packages; // The folder that it is installed in.
  bool for_cuda = false;
  Span toolkits;
  Span lacks_build_for;      // PyTorch's CUDA, if it follows that and has no build for it.
  Strings binaries;          // Those that call CUDA.
  Strings opens;             // The sonames that the last of them opens by itself.
  bool loads_wheels = false; // It finds NVIDIA's wheels without the loader's help.
  bool has_xla = false;
  std::string remedy; // Its own way to use those wheels.
};

// A new framework is a new row in frameworks.cc.
std::vector<Framework> find_frameworks(const Strings& packages);

} // namespace cudashim
