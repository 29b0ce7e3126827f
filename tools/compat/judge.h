// Whether one library can stand in for another, for one program, and on what evidence.
#pragma once

#include "compat/routes.h"
#include "finding/finding.h"

namespace cudashim {

// An empty one means that there is no objection.
struct Judgement {
  Verdict verdict = Verdict::exact;
  Message evidence;
  std::string main_point;       // A short form of the evidence, or "" if that is short itself.
  std::vector<Route> functions; // Those judged. Empty for the same library.
  Strings to_trap;              // Those that do not fit, if an alias can trap them all.
  Message beyond_traps;         // The first objection that such traps would leave.

  // Whether it is refused only for functions that can be trapped.
  bool needs_only_traps() const { return !to_trap.empty() && beyond_traps.empty(); }
  // One short line: the main point, and whether any function behaves differently.
  std::string summary() const;
  // Takes the objection's verdict and evidence if that verdict is worse.
  void worsen(const Judgement& objection);
};

// Whether `target` is the very library that `wanted` names.
bool is_same_library(const std::string& wanted, const Library& target);
// Whether `target` is known to be built for another CUDA major than the program.
bool is_for_another_major(const RequiredSymbols& required, const Library& target);

// `has_moved` says that the program's other libraries are served by the target's CUDA major.
Judgement judge(RequiredSymbols& required, const Library& target, bool has_moved = false);

// What the machine can run.
struct Limits {
  std::optional<Release> driver; // The newest CUDA that the driver supports.
  int capability = 0;            // The first GPU's, such as 86. 0 if it is not known.
  std::vector<int> mixed;        // That of each visible GPU, in CUDA's order, if they differ.

  std::vector<int> gpus() const { return mixed.empty() ? std::vector{capability} : mixed; }
  // From a list such as "86,61".
  void set_gpus(std::string_view list);
};
Judgement judge_limits(const RequiredSymbols& required, const Library& target,
                       const Limits& limits);

} // namespace cudashim
