// One pass of the planner. plan.cc makes several, until the choices go together.
#pragma once

#include "compat/plan.h"
#include "inventory/builds.h"

namespace cudashim {

// How one pass differs from the next.
struct Choices {
  bool takes_traps = false; // Under `try`. Otherwise that rule acts as `auto`.
  Strings excluded;         // Targets that have been taken back.
  std::string favourite;    // The home of an install that goes before the others.
};

class Planner : Planning {
public:
  Planner(const Planning& planning, Choices choices)
      : Planning(planning), choices_(std::move(choices)) {}

  // Serves all that one load misses. `plan.map` has that load already.
  void serve_load(Plan& plan, const std::vector<loader::Missing>& missing);
  void add_library(Plan& plan, Step step, int requester);

  // After a load that is not served: the targets that stood in the way of another name. None if
  // some name would have failed whatever had been chosen.
  Strings blamed;
  bool had_choice = false; // Some name had several targets.

private:
  void add_dependencies(Plan& plan, const Library& library, int requester);
  void add_from_same_install(Plan& plan, const Library& library, const std::string& name,
                             int requester);
  void add_late_parts(Plan& plan, const Library& library, int requester);
  bool has_named_target(const std::string& name) const;
  bool is_in_progress(const std::string& name) const;

  void serve(Plan& plan, const loader::Missing& missing);
  std::vector<Library> candidates(const loader::LinkMap& map, const loader::Missing& missing,
                                  const Rule& rule, Strings& of_packages);
  Decision try_target(Plan& plan, Decision decision, const std::optional<BareName>& meant,
                      bool takes_traps);
  void judge_for_later_consumers(Plan& plan);
  void blame(const Plan& plan, const std::string& path);

  const RequiredSymbols& required_of(const loader::LinkMap& map, const loader::Missing& missing);
  void judge_functions(const loader::LinkMap& map, Decision& decision);
  Judgement judge_machine(const loader::LinkMap& map, const RequiredSymbols& required,
                          const Library& target);

  Choices choices_;
  std::map<std::string, loader::Missing> load_misses_; // Not those that only a target needs.
  Strings passed_over_; // The unfit copies that the loader would have taken for some of those.
  Strings names_in_progress_;
  std::vector<const Library*> libraries_in_progress_;
};

// The root of its install, or else its folder.
std::string home_of(const Library& library);

struct Preferences {
  Strings of_packages;     // The copies that other packages would load.
  OtherPackages* packages; // May be null.
  std::string favourite;   // As in Choices.
};
// Sorts the targets for `name`, the best first.
void rank_targets(std::vector<Library>& targets, const std::string& name,
                  const loader::LinkMap& map, const RequiredSymbols& required,
                  const Preferences& preferences);

// What would come of the loads that the same package may make after a plan.
struct Outlook {
  std::vector<Decision> decisions; // Of the loads that would be served.
  size_t failures = 0;             // The loads that would not.
  Strings blamed;                  // The plan's targets that are the cause of one of those.
};
Outlook look_ahead(const Plan& plan, const Planning& planning, const Choices& choices);

} // namespace cudashim
