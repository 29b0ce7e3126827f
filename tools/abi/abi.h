// Whether a function means the same in two releases of a CUDA library, by the facts in facts/.
#pragma once

#include "base/release.h"

namespace cudashim::abi {

enum class Fit { same, adapted, changed, unknown };

struct FunctionFit {
  std::string name;
  Fit fit;
  std::string reason; // Short, for users: "cudaDeviceProp grew from 712 to 728 bytes".
  std::string target; // The symbol to call in the new library. Differs from `name` when renamed.
  std::string recipe; // Bytes for cudashim_adapt. Empty when a plain jump to `target` does it.
};

struct Comparison {
  bool from_headers;
  std::string evidence; // One phrase for users: what was compared.
  std::vector<FunctionFit> functions;
};

// `built_for` is every release the consumer could have been built for, and `offered` every release
// the target could be. The answer holds for all pairs.
Comparison compare(std::string_view family, Span built_for, Span offered, const Strings& functions);

// Every function that the facts know in those releases. Empty without headers.
Strings api(std::string_view family, Span built_for);

// The family's "not supported" status, as that consumer numbers it.
int not_supported(std::string_view family, Span built_for);

} // namespace cudashim::abi
