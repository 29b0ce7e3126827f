// Inputs for a computation, and the comparison of its result with the CPU's.
#pragma once

#include <string_view>
#include <vector>

namespace cudashim::smoke {

using Floats = std::vector<float>;

// Marks an output that nothing wrote. It is finite, so a kernel may read it and multiply it by 0.
inline constexpr float unwritten = -77777.25F;

// Integers from -4 to 4 other than 0, the same in every run. Sums of their products are exact in
// any order, even where a library rounds its inputs to TF32 or half precision.
Floats small_integers(size_t count, unsigned seed);

// Returns the number of values. Throws Failed, naming the first, if any is off by more than
// `tolerance`. `what` is the function that computed them.
size_t compare(std::string_view what, const Floats& got, const Floats& expected,
               float tolerance = 0);

} // namespace cudashim::smoke
