// Judges functions over every pair of a consumer's releases and a target's. Not every release has
// facts, so each span is stood for by some that do: its witnesses.
#pragma once

#include "abi/abi.h"
#include "abi/adapter.h"

namespace cudashim::abi {

// The releases of `known` (sorted) inside the span. An end that is not known is replaced by its
// nearest known neighbour outside, in the same major. Empty if an end has no such neighbour.
Releases witnesses_of_target(const Releases& known, Span offered);

// The same, except that the span may start before anything known. A consumer's span is one soname,
// and a soname's later releases serve its earlier ones.
Releases witnesses_of_consumer(const Releases& known, Span built_for);

class Judge {
public:
  // `built` and `offered` are the witnesses of the two spans.
  Judge(Facts& facts, Releases built, Releases offered, Span offered_span, int not_supported);

  FunctionFit judge(const std::string& name);

private:
  struct Route {
    std::string_view target; // "" if the release has nothing of the kind.
    Adapter adapter;
    bool lacks_additions = false; // It serves only what the consumer's first release has.

    bool works() const { return !target.empty() && adapter.obstacle.empty(); }
  };

  FunctionFit judge_pairs(const std::string& name, const Releases& all_built);
  FunctionFit judge_new(const std::string& name, const Releases& declaring);
  Route route(const Type& function, Release built, Release offered);
  std::optional<Route> listed_route(const Type& function, Release built, const Crossing& crossing);
  Route search(const Type& function, Release built, const Crossing& crossing);
  std::string hidden_difference(std::string_view function, Release built, const Crossing& crossing);
  FunctionFit conclude(const std::string& name, const Route& route) const;

  Facts& facts_;
  Releases built_, offered_;
  Span offered_span_;
  int not_supported_;
  Differences differences_, lenient_differences_;
};

} // namespace cudashim::abi
