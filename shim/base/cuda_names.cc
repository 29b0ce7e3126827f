// The table becomes plain text, since an array of pointers would need relocations at every start.
#include "shim/base/cuda_names.h"

#include "catalog/traits.h"

namespace cudashim::shim {
namespace {

constexpr char library_stems[] =
#define FAMILY(id, stems, ...) stems " "
#include "catalog/families.def"
    ;

constexpr char tool_names[] =
#define TOOL(name, ...) #name " "
#include "catalog/families.def" // NOLINT(readability-duplicate-include)
    ;

// Every loaded library is looked at after each load. A filter on the two letters after "lib" turns
// most of them away without a walk through the stems.
constexpr uint64_t bit_for(View name) {
  return name.size() < 5 ? 0 : uint64_t{1} << ((name[3] * 5 + name[4]) & 63);
}

constexpr uint64_t filter = [] {
  uint64_t bits = 0;
  for (View rest = library_stems; !rest.empty(); rest.remove_prefix(rest.find(' ') + 1))
    bits |= bit_for(rest);
  return bits;
}();

// The start is enough, because wheels add a hash to the names of the libraries that they bundle.
bool starts_with_any(View name, View stems) {
  while ((bit_for(name) & filter) && !stems.empty())
    if (View stem = take_until(stems, " *"); !stem.empty() && name.starts_with(stem))
      return true;
  return false;
}

} // namespace

bool is_cuda_library(View name) {
  return starts_with_any(name, library_stems) && !name.starts_with("libcudashim");
}

bool is_cuda_tool(View name) {
  return !name.empty() && has_word(tool_names, name);
}

bool is_contested_library(View name) {
  using namespace trait;
  bool found = false;
#define FAMILY(id, stems, versioning, facts, traits, ...)                                          \
  if constexpr (((traits)&contested) != 0)                                                         \
    found = found || starts_with_any(name, stems);
#include "catalog/families.def" // NOLINT(readability-duplicate-include)
  return found;
}

} // namespace cudashim::shim
