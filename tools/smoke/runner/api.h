// The declarations of api.def. Nothing else can make a Function, and a Library calls nothing else,
// so no prototype escapes the comparison with NVIDIA's headers.
#pragma once

#include "smoke/runner/api_types.h"

namespace cudashim::smoke {

template <typename Signature>
class Function {
public:
  const char* name;

private:
  friend struct Declared;
  constexpr explicit Function(const char* exported_name) : name(exported_name) {}
};

#define SINCE_CUDA(major, minor) 1

struct Declared {
#define FUNCTION(name, ...) static constexpr Function<__VA_ARGS__> name{#name};
#define CONSTANT(name, value)
#include "smoke/runner/api.def"
#undef FUNCTION
#undef CONSTANT
};

#define FUNCTION(name, ...) inline constexpr auto name = Declared::name;
#define CONSTANT(name, value) inline constexpr int name = (value);
#include "smoke/runner/api.def" // NOLINT(readability-duplicate-include)
#undef FUNCTION
#undef CONSTANT

#undef SINCE_CUDA

} // namespace cudashim::smoke
