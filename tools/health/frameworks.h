// The frameworks that an interpreter has, and what they were built for. Nothing is imported.
#pragma once

#include "catalog/frameworks.h"

namespace cudashim {

struct Framework {
  const FrameworkKind* kind;
  std::string title, version;
  std::string packages; // The folder that it is installed in.
  bool for_cuda = false;
  Span toolkits;
  Span lacks_build_for;      // The CUDA of the framework that it follows, if it has no such build.
  Strings binaries;          // Those that call CUDA.
  Strings opens;             // The sonames that the last of them opens by itself.
  bool loads_wheels = false; // It finds NVIDIA's wheels without the loader's help.
  bool has_xla = false;
};

std::vector<Framework> find_frameworks(const Strings& packages);

} // namespace cudashim
