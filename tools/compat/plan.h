// Chooses, under the rules, what to load for every name that is missing. It is all or nothing: a
// load that would still fail gets no redirect, and so nothing is left half loaded.
#pragma once

#include "compat/other_packages.h"
#include "compat/required_symbols.h"
#include "config/rules.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"
#include "loader/load.h"

namespace cudashim {

struct Decision {
  loader::Missing missing;
  Rule rule;
  Library target;
  RequiredSymbols required;
  Judgement judgement{Verdict::unknown};
  Message refusal; // Empty if the target is taken.
};

// One file that the loader would not take by itself.
struct Step {
  Library library;
  int decision = -1;      // If it is the target of one.
  bool keep = false;      // Its family opens it later, and would not find it.
  std::string alias_name; // If it is loaded through an alias.
  std::string alias_path; // Set by whoever stores that alias.

  const std::string& load_path() const { return alias_name.empty() ? library.path() : alias_path; }
};

struct Plan {
  loader::LinkMap map; // As it will be.
  std::vector<Decision> decisions;
  std::vector<Step> steps;
  Strings unserved; // Missing names that nothing stands in for.

  bool works() const { return unserved.empty() && !decisions.empty(); }
  const Decision* decision_for(const std::string& name) const;
};

struct Planning {
  Inventory& inventory;
  const Rules& rules;
  OtherPackages* other_packages = nullptr; // Null to ignore them.
  bool takes_their_copies = true;          // Even from folders that the inventory does not cover.
  // What the machine can run, for a process that has `map`. May be empty.
  std::function<Limits(const loader::LinkMap& map)> limits;
  Strings excluded; // Files that are not to be considered.
};

// The plan for what `loaded` misses. Some sonames span CUDA majors, so the loader may have found
// another major's copy for the same load. The plan then treats that name as missing too.
Plan plan_repair(const loader::Load& load, const loader::Loaded& loaded, const Planning& planning);

// The plan that loads just `library`, with what it needs from its own install.
Plan plan_to_load(const loader::LinkMap& map, Inventory& inventory, const Library& library);

// The installed files that a rule allows in place of a missing one. Nothing is judged here.
// The libraries that `rule` lets stand in for `missing`, best first: the same library before
// another version, and a nearer version before a farther one. Of one soname, the `preferred` copies
// come first.
std::vector<Library> library_candidates(const loader::LinkMap& map, Inventory& inventory,
                                        const loader::Missing& missing, const Rule& rule,
                                        const Strings& preferred);

// One soname can span CUDA majors. The copies for the program's own go before the others.
void put_exact_first(std::vector<Library>& candidates, const RequiredSymbols& required);

// The programs that `rule` lets run in place of `name`, best first. `runtime` is the CUDA of the
// process, if that is known.
std::vector<Program> program_candidates(Inventory& inventory, const std::string& name,
                                        const Rule& rule, const Span& runtime);

} // namespace cudashim
