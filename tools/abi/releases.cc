#include "abi/releases.h"

#include <algorithm>

namespace cudashim::abi {
namespace {

Releases witnesses(const Releases& known, Span span, bool may_start_early) {
  if (span.last < span.first)
    return {};
  auto begin = ranges::lower_bound(known, span.first);
  auto end = ranges::upper_bound(known, span.last);
  bool any_inside = begin != end;

  bool end_is_known =
      any_inside &&
      (end[-1] == span.last || (span.last.minor == any_minor && end[-1].major == span.last.major));
  if (!end_is_known) {
    if (end == known.end() || end->major != span.last.major)
      return {};
    ++end;
  }
  if (*begin != span.first) {
    if (begin != known.begin() && begin[-1].major == span.first.major)
      --begin;
    else if (!may_start_early || !any_inside)
      return {};
  }
  return {begin, end};
}

} // namespace

std::string to_text(Release release) {
  return cat(release.major, '.', release.minor);
}

Releases witnesses_of_target(const Releases& known, Span offered) {
  return witnesses(known, offered, false);
}

Releases witnesses_of_consumer(const Releases& known, Span built_for) {
  return witnesses(known, built_for, true);
}

} // namespace cudashim::abi
