#pragma once

#include "base/strings.h"

namespace cudashim {

// A release of the CUDA Toolkit, or of a library that numbers its own, such as cuDNN.
struct Release {
  static constexpr int any = 99;
  int major = 0, minor = 0;
  auto operator<=>(const Release&) const = default; // NOLINT(modernize-use-nullptr): a false alarm
};

// The releases that something could be, both ends included.
struct Span {
  Release first{0, 0}, last{Release::any, Release::any};

  bool operator==(const Span&) const = default;
  bool known() const { return first.major != 0; }
  bool overlaps(const Span& other) const { return first <= other.last && other.first <= last; }
  // Evidence that contradicts the span leaves it as it is.
  Span narrowed(const Span& evidence) const {
    return overlaps(evidence) ? Span{std::max(first, evidence.first), std::min(last, evidence.last)}
                              : *this;
  }
  Span whole_majors() const { return {{first.major, 0}, {last.major, Release::any}}; }
};

// "11.2.152" is 11.2 alone, and "11" is every 11.x. Anything else is unknown.
inline Span parse_span(std::string_view version) {
  Strings parts = split(version, '.');
  long major = parts.empty() ? 0 : parse_number(parts[0]).value_or(0);
  long minor = parts.size() > 1 ? parse_number(parts[1]).value_or(-1) : -1;
  if (major <= 0 || major >= Release::any)
    return {};
  Release release{static_cast<int>(major), static_cast<int>(minor)};
  return minor >= 0 && minor < Release::any ? Span{release, release}
                                            : Span{release, release}.whole_majors();
}

// "9.2", "12.x".
inline std::string to_string(Release release) {
  return cat(release.major, '.', release.minor == Release::any ? "x" : cat(release.minor));
}

// The same, or "10.1 to 10.2". "" if it is not known.
inline std::string to_string(const Span& span) {
  if (!span.known())
    return "";
  bool whole_major = span.first.major == span.last.major && span == span.whole_majors();
  if (span.first == span.last || whole_major)
    return to_string(span.last);
  return span.last.major == Release::any
             ? to_string(span.first) + " or later"
             : phrase("{} to {}", to_string(span.first), to_string(span.last));
}

} // namespace cudashim
