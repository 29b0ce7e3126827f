// For each pair of releases, a function gets a route: the target's function that serves it, and an
// adapter. It fits only if all pairs agree on one route.
//
// Where the releases of one soname cannot all be followed, the adapter behaves as one of them, and
// so as an `exact` repair with that release would. Going up it is the last, which NVIDIA promises
// will serve them all. Going down it is the first, since the driver may know no later one.
#include "abi/judge.h"

#include "abi/known.h"

namespace cudashim::abi {
namespace {

Releases witnesses(const Releases& known, Span span, bool may_start_early) {
  if (span.last < span.first)
    return {};
  auto begin = ranges::lower_bound(known, span.first);
  auto end = ranges::upper_bound(known, span.last);
  bool any_inside = begin != end;

  bool end_is_known = any_inside && (end[-1] == span.last || (span.last.minor == Release::any &&
                                                              end[-1].major == span.last.major));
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

bool is_plain(const Adapter& adapter) {
  return adapter.obstacle.empty() && adapter.steps.empty();
}

} // namespace

Releases witnesses_of_target(const Releases& known, Span offered) {
  return witnesses(known, offered, false);
}

Releases witnesses_of_consumer(const Releases& known, Span built_for) {
  return witnesses(known, built_for, true);
}

Judge::Judge(Facts& facts, Releases built, Releases offered, Span offered_span, int not_supported)
    : facts_(facts), built_(std::move(built)), offered_(std::move(offered)),
      offered_span_(offered_span), not_supported_(not_supported),
      lenient_differences_(facts, built_.empty() ? Release{} : built_.front()) {}

FunctionFit Judge::judge(const std::string& name) {
  if (!facts_.declaring(name, built_).empty())
    return judge_pairs(name, built_);
  Releases declaring = facts_.declaring(name, facts_.with_headers);
  if (!declaring.empty() && !facts_.exports_undeclared(name, {built_.front(), built_.back()}))
    return judge_new(name, declaring);
  // Judge it by its last declaration, because a library keeps such a name for older programs.
  auto later = ranges::lower_bound(declaring, built_.front());
  if (later == declaring.begin())
    return {name, Fit::unknown, "not declared in the headers", name};
  return judge_pairs(name, {later[-1]});
}

// The program may have learnt the function from any release that declares it, and gets the target's
// own. An enumerator that the target lacks is for the target to refuse.
FunctionFit Judge::judge_new(const std::string& name, const Releases& declaring) {
  Releases offered = facts_.declaring(name, offered_);
  if (offered.empty())
    return {name, Fit::unknown, "not declared in the headers", name};
  FunctionFit result{.name = name, .fit = Fit::same, .target = name, .is_new = true};
  for (Release from : declaring) {
    for (Release to : offered) {
      Adapter adapter = plan_adapter(*facts_.function(name, from), *facts_.function(name, to),
                                     {facts_, to, from, differences_});
      if (is_plain(adapter))
        continue;
      result.fit = Fit::changed;
      result.reason =
          phrase("the program may know it from {}, and it differs in {}: {}", to_string(from),
                 to_string(to), adapter.obstacle.empty() ? adapter.notes[0] : adapter.obstacle);
      return result;
    }
  }
  return result;
}

FunctionFit Judge::judge_pairs(const std::string& name, const Releases& all_built) {
  std::optional<Route> agreed;
  std::string doubt;
  bool has_two_meanings = false;
  for (Release built : all_built) {
    const Type* function = facts_.function(name, built);
    if (!function)
      continue;
    for (Release offered : offered_) {
      Route found = route(*function, built, offered);
      has_two_meanings |=
          facts_.function(name, offered) &&
          (found.target != name || !is_plain(found.adapter) || found.adapter.reuses_refused_value);
      if (found.target.empty()) {
        doubt = offered > built
                    ? phrase("removed by {}", to_string(offered))
                    : phrase("{} declares no function with this name and these argument types",
                             to_string(offered));
        // A witness outside the span proves nothing: the span itself may have the function.
        if (covers(offered_span_, offered))
          return {name, Fit::changed, doubt, name};
      } else if (!found.adapter.obstacle.empty()) {
        return {name, Fit::changed, found.adapter.obstacle, name};
      } else if (!agreed) {
        agreed = std::move(found);
      } else if (agreed->target != found.target || agreed->adapter.steps != found.adapter.steps) {
        return {name, Fit::changed, "no one adapter fits every release in question", name};
      } else {
        agreed->adapter.refused.merge(found.adapter.refused);
        agreed->lacks_additions |= found.lacks_additions;
      }
    }
  }
  if (!agreed || !doubt.empty())
    return {name, agreed ? Fit::unknown : Fit::changed, doubt, name};
  FunctionFit result = conclude(name, *agreed);
  result.has_two_meanings = has_two_meanings;
  if (agreed->lacks_additions)
    result.behaviour =
        phrase("it lacks the values and fields that came after {}", to_string(built_.front()));
  return result;
}

Judge::Route Judge::route(const Type& function, Release built, Release offered) {
  bool is_down = offered < built_.front();
  Release caller = is_down ? built_.front() : built_.back();
  Route found = search(function, built, {facts_, offered, caller, differences_});
  if (found.works() || !is_down || built <= caller)
    return found;
  found = search(function, built, {facts_, offered, caller, lenient_differences_});
  found.lacks_additions = true;
  return found;
}

// For the functions that known.cc sends to a target of another kind.
std::optional<Judge::Route> Judge::listed_route(const Type& function, Release built,
                                                const Crossing& crossing) {
  Release offered = crossing.offered;
  if (const Retired* row = retired(function.name); row && row->since <= offered)
    return Route{row->starts_with, plan_retired(function, *row)};
  if (const OlderLaunch* row = older_launch(function.name);
      row && !facts_.function(function.name, offered))
    if (const Type* launcher = facts_.function(row->launcher, offered))
      return Route{row->launcher, row->gives_handle ? plan_address_as_handle()
                                                    : plan_adapter(function, *launcher, crossing)};
  std::string_view name = by_release(function.name);
  if (name.empty() || built.major == offered.major)
    return std::nullopt;
  if (const Type* pinned = facts_.function(name, offered))
    return Route{pinned->name, plan_adapter(function, *pinned, crossing)};
  return Route{function.name,
               {phrase("it picks driver functions by its own release, and {} has no {}",
                       to_string(offered), name)}};
}

// Prefers a function that takes the arguments as they are, and among equals the same name.
Judge::Route Judge::search(const Type& function, Release built, const Crossing& crossing) {
  if (std::optional<Route> listed = listed_route(function, built, crossing))
    return *listed;
  Release offered = crossing.offered;
  // An older release's _v2 is what became this function, so its obstacle is the true one.
  auto is_forerunner = [&](std::string_view name) {
    return offered < built && name.starts_with(cat(function.name, "_v"));
  };
  Route best;
  auto consider = [&](std::string_view name) {
    const Type* candidate = facts_.function(name, offered);
    if (!candidate)
      return false;
    Adapter adapter = plan_adapter(function, *candidate, crossing);
    if (best.target.empty() || is_plain(adapter) ||
        (!best.adapter.obstacle.empty() && (adapter.obstacle.empty() || is_forerunner(name))))
      best = {candidate->name, std::move(adapter)};
    return is_plain(best.adapter);
  };
  if (!consider(function.name) && !consider(successor(function.name)))
    for (std::string_view name : facts_.other_versions(function.name))
      if (consider(name))
        break;
  if (best.target != function.name && !best.adapter.obstacle.empty() && !is_forerunner(best.target))
    return {};
  if (best.adapter.obstacle.empty())
    best.adapter.obstacle = hidden_difference(function.name, built, crossing);
  return best;
}

std::string Judge::hidden_difference(std::string_view function, Release built,
                                     const Crossing& crossing) {
  for (std::string_view name : hidden_enums(function)) {
    const Type *old = facts_.type(name, built), *now = facts_.type(name, crossing.offered);
    // Without the enum, the release also lacks the attribute that carries it, which is refused.
    if (!old || !now)
      continue;
    if (std::string found = crossing.differences.between(*old, *now, Flow::in); !found.empty())
      return found;
  }
  return "";
}

FunctionFit Judge::conclude(const std::string& name, const Route& route) const {
  Strings notes = route.adapter.notes, refused;
  if (route.target != name && !route.adapter.answers_itself)
    notes.insert(notes.begin(), phrase("served by {}", route.target));
  for (const auto& [argument, enumerator] : route.adapter.refused)
    add_unique(refused, std::string(enumerator));
  if (!refused.empty())
    notes.push_back(phrase("returns \"not supported\" for {}", join_some(refused, 2)));
  return {name,
          notes.empty() ? Fit::same : Fit::adapted,
          join(notes, "; "),
          std::string(route.target),
          write_recipe(route.adapter.steps, route.adapter.refused, not_supported_),
          std::string(route.adapter.helper)};
}

} // namespace cudashim::abi
