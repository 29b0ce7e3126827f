#pragma once

#include "tests/support/catch.h"
#include "tests/support/sandbox.h"

#include <stdexcept>

namespace cudashim::test {

// A path among the downloads, such as "cuda-9.2/lib". It must exist.
inline std::string real(std::string_view path) {
  std::string full = cat(value_of(current_environment(), "CUDASHIM_REAL"), '/', path);
  if (real_path(full).empty())
    throw std::runtime_error(full + " is missing: start this suite with tests/real/run");
  return full;
}

} // namespace cudashim::test
