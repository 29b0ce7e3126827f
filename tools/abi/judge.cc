#include "abi/judge.h"

#include "abi/known.h"

namespace cudashim::abi {
namespace {

bool is_plain(const Adapter& adapter) {
  return adapter.obstacle.empty() && adapter.steps.empty();
}

} // namespace

Judge::Judge(Facts& facts, Releases built, Releases offered, Span offered_span, int not_supported)
    : facts_(facts), built_(std::move(built)), offered_(std::move(offered)),
      offered_span_(offered_span), not_supported_(not_supported) {}

FunctionFit Judge::judge(const std::string& name) {
  std::optional<Route> agreed;
  std::string doubt;
  for (Release built : built_) {
    const Type* function = facts_.function(name, built);
    if (!function)
      continue;
    for (Release offered : offered_) {
      Route found = route(*function, built, offered);
      if (found.target.empty()) {
        doubt = cat(offered > built ? "removed by " : "not yet in ", to_text(offered));
        // A neighbour's lack of a function does not say when it came or went.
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
      }
    }
  }
  if (!doubt.empty())
    return {name, agreed ? Fit::unknown : Fit::changed, doubt, name};
  if (!agreed)
    return {name, Fit::unknown, "not declared in the headers", name};
  return conclude(name, *agreed);
}

// Prefers a function that takes the arguments as they are, and among equals the same name.
Judge::Route Judge::route(const Type& function, Release built, Release offered) {
  Route best;
  auto consider = [&](std::string_view name) {
    const Type* candidate = facts_.function(name, offered);
    if (!candidate)
      return false;
    Adapter adapter = plan_adapter(function, *candidate, differences_);
    if (best.target.empty() || is_plain(adapter) ||
        (adapter.obstacle.empty() && !best.adapter.obstacle.empty()))
      best = {candidate->name, std::move(adapter)};
    return is_plain(best.adapter);
  };
  if (!consider(function.name) && !consider(successor(function.name)))
    for (std::string_view name : facts_.other_versions(function.name))
      if (consider(name))
        break;
  if (best.target != function.name && !best.adapter.obstacle.empty())
    return {};
  if (best.adapter.obstacle.empty())
    best.adapter.obstacle = hidden_difference(function.name, built, offered);
  return best;
}

std::string Judge::hidden_difference(std::string_view function, Release built, Release offered) {
  for (std::string_view name : hidden_enums(function)) {
    const Type *old = facts_.type(name, built), *now = facts_.type(name, offered);
    // Without the enum, the release also lacks the attribute that carries it, which is refused.
    if (!old || !now)
      continue;
    if (const std::string& found = differences_.between(*old, *now, Flow::in); !found.empty())
      return found;
  }
  return "";
}

FunctionFit Judge::conclude(const std::string& name, const Route& route) const {
  Strings notes = route.adapter.notes, refused;
  if (route.target != name)
    notes.insert(notes.begin(), cat("served by ", route.target));
  for (const auto& [argument, enumerator] : route.adapter.refused)
    add_unique(refused, std::string(enumerator));
  if (!refused.empty())
    notes.push_back(cat("returns \"not supported\" for ", join_some(refused, 2)));
  return {name, notes.empty() ? Fit::same : Fit::adapted, join(notes, "; "),
          std::string(route.target), write_recipe(route.adapter, not_supported_)};
}

} // namespace cudashim::abi
