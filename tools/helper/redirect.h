// Putting a redirect into effect, and recording the decision.
#pragma once

#include "compat/plan.h"
#include "helper/scene.h"

namespace cudashim {

// Explains the missing libraries, and redirects them if the rules and the evidence allow it.
// `at_start` is for a program that will get them through LD_PRELOAD.
void repair(Scene& scene, const loader::LinkMap& map, const std::vector<loader::Missing>& missing,
            bool at_start);

struct RefusedLoad {
  std::string name, error;
  int caller;
};
// The same where every file of `map` was found, and the loader still refused. A copy that shadows
// a better one is replaced, unless it is among the objects that are `held` already.
void repair_refusal(Scene& scene, const loader::LinkMap& held, const loader::LinkMap& map,
                    const RefusedLoad& load, bool at_start);

struct Redirect {
  std::string name, target, requester;
  Rule rule;
  Judgement judgement;
  Smoke smoke;
  std::string refusal;
};
Record to_record(const Redirect& redirect);

// Rules that are just `auto`, to find out what that would do.
const Rules& automatic_rules();

} // namespace cudashim
