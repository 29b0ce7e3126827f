// Chooses, under the rules, what to load for every name that is missing. It is all or nothing: a
// load that would still fail gets no redirect, and so nothing is left half loaded.
#pragma once

#include "compat/judge.h"
#include "config/rules.h"

namespace cudashim {

struct Decision {
  loader::Missing missing;
  Rule rule;
  Library target;
  Use use;
  Judgement judgement{Verdict::unknown};
  std::string refusal; // Empty if the target is taken.
  bool through_alias = false;
  std::string alias_path; // Set by whoever stores the alias.

  const std::string& load_path() const { return through_alias ? alias_path : target.path(); }
};

// One file to load, after those before it.
struct Step {
  std::string path;
  int decision = -1; // If it is the target of one.
  bool keep = false; // Its family opens it later, and would not find it.
};

struct Plan {
  loader::LinkMap map; // As it will be.
  std::vector<Decision> decisions;
  std::vector<Step> steps;
  Strings unserved; // Missing names that nothing stands in for.

  bool works() const { return unserved.empty() && !decisions.empty(); }
  const Decision* decision_for(const std::string& name) const;
};

// Files in `excluded` are not considered.
Plan make_plan(const loader::LinkMap& map, const std::vector<loader::Missing>& missing,
               Inventory& inventory, const Rules& rules, const Strings& excluded = {});

// Adds `library` to the plan with what it needs, taking those from its own install.
void bring(Plan& plan, Inventory& inventory, const Rules& rules, const Library& library);

} // namespace cudashim
