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

  // The functions that the program uses, and that `try` gives up.
  const Strings& trapped() const;
};

// One file that the loader would not take by itself.
struct Step {
  Library library;
  int decision = -1;      // If it is the target of one.
  bool keep = false;      // Its family opens it later, and would not find it.
  std::string alias_name; // If it is loaded through an alias.
  std::string alias_path; // Set by whoever stores that alias.
  std::string comes_with; // The target whose choice has brought it in.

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

// What has been found out about programs and targets. Plans for one load can share it.
struct Judged {
  std::map<std::string, RequiredSymbols> required;
  std::map<std::string, std::pair<RequiredSymbols, Judgement>> functions;
  std::map<std::string, Judgement> machine;
};

struct Planning {
  Inventory& inventory;
  const Rules& rules;
  OtherPackages* other_packages = nullptr; // Null to ignore them.
  bool takes_their_copies = true;          // Even from folders that the inventory does not cover.
  // What the machine can run, for a process that has `map`. May be empty.
  std::function<Limits(const loader::LinkMap& map)> limits;
  Strings excluded; // Files that are not to be considered.
  std::shared_ptr<Judged> judged = std::make_shared<Judged>();
};

// The plan for what `loaded` misses. Some sonames span CUDA majors, so the loader may have found
// another major's copy for the same load. The plan then treats that name as missing too.
Plan plan_repair(const loader::Load& load, const loader::Loaded& loaded, const Planning& planning);

// Those names, for a program of CUDA `program` whose missing libraries will come from `targets`.
Strings found_for_other_majors(const loader::LinkMap& map, Inventory& inventory,
                               const Span& program, const Span& targets);

// The targets that the rules would take for what the same package may load after `plan`.
std::vector<Decision> foresee_decisions(const Plan& plan, const Planning& planning);

// The plan that loads just `library`, with what it needs from its own install.
Plan plan_to_load(const loader::LinkMap& map, Inventory& inventory, const Library& library);

// The libraries that `rule` lets stand in for `missing`, in the order of their installs. The
// `preferred` ones count wherever they lie. Nothing is judged here.
std::vector<Library> library_candidates(const loader::LinkMap& map, Inventory& inventory,
                                        const loader::Missing& missing, const Rule& rule,
                                        const Strings& preferred);

// The programs that `rule` lets run in place of `name`, best first. `runtime` is the CUDA of the
// process, if that is known.
std::vector<Program> program_candidates(Inventory& inventory, const std::string& name,
                                        const Rule& rule, const Span& runtime);

} // namespace cudashim
