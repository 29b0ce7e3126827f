// Which of the releases that have facts speak for a span.
#pragma once

#include "abi/abi.h"

namespace cudashim::abi {

using Releases = std::vector<Release>;

inline constexpr int any_minor = 99;

constexpr bool covers(Span span, Release release) {
  return span.first <= release && release <= span.last;
}

// "12.4".
std::string to_text(Release release);

// The releases of `known` (sorted) inside the span. An end that is not known is replaced by its
// nearest known neighbour outside, in the same major. Empty if an end has no such neighbour.
Releases witnesses_of_target(const Releases& known, Span offered);

// The same, except that the span may start before anything known. A consumer's span is one soname,
// and a soname's later releases serve its earlier ones.
Releases witnesses_of_consumer(const Releases& known, Span built_for);

} // namespace cudashim::abi
