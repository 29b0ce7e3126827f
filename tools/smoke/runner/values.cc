#include "smoke/runner/gpu.h"

#include "smoke/runner/library.h"

#include <cmath>

namespace cudashim::smoke {

Floats small_integers(size_t count, unsigned seed) {
  Floats values(count);
  for (float& value : values) {
    seed = seed * 1664525 + 1013904223;
    int number = static_cast<int>(seed >> 29) - 4;
    value = number < 0 ? number : number + 1;
  }
  return values;
}

size_t compare(std::string_view what, const Floats& got, const Floats& expected, float tolerance) {
  if (ranges::all_of(got, [](float value) { return value == unwritten; }))
    throw NoResult(what);
  size_t wrong = 0, first = 0;
  for (size_t at = 0; at < expected.size(); ++at) {
    bool close = std::abs(got.at(at) - expected[at]) <= tolerance; // False for a NaN.
    if (!close && wrong++ == 0)
      first = at;
  }
  if (wrong == 0)
    return expected.size();
  throw Failed(phrase("{} got {} of {} values wrong: element {} {} and should be {:.9g}", what,
                      wrong, expected.size(), first,
                      got[first] == unwritten ? "was not written" : phrase("is {:.9g}", got[first]),
                      expected[first]));
}

} // namespace cudashim::smoke
