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
  std::string helper; // A second function of the new library that the recipe calls, or "".
  // The consumer's releases do not have it, so whoever finds it expects the new library's own.
  bool is_new = false;
  // The new library has a function of this name too, which takes or gives something else.
  bool has_two_meanings = false;
  std::string behaviour; // What it does differently though its types fit, for users, or "".
};

struct Comparison {
  bool from_headers;
  std::string evidence; // One phrase for users: what was compared.
  std::vector<FunctionFit> functions;
};

// `built_for` is every release the consumer could have been built for, and `offered` every release
// the target could be. The answer holds for all pairs.
// NPP shares its functions among several files. There `library`, a name or a path, picks one file.
Comparison compare(std::string_view family, Span built_for, Span offered, const Strings& functions,
                   std::string_view library = "");

// Every function that those releases declare and export, sorted. Empty without headers.
Strings api(std::string_view family, Span built_for, std::string_view library = "");

// What their libraries were seen to export beyond that, sorted.
Strings undeclared_exports(std::string_view family, Span built_for, std::string_view library = "");

// Those of `releases` that can have come with this version of the library. NPP 13.1 came with CUDA
// 13.2, and its wheel says nothing else about that.
Span releases_with(std::string_view family, Span releases, std::string_view version);

// Whether the function tells its caller which release the library is.
bool is_version_query(std::string_view function);

// The family's "not supported" status, as that consumer numbers it.
int not_supported(std::string_view family, Span built_for);

} // namespace cudashim::abi
