// Whether one library can stand in for another, for one program, and on what evidence.
#pragma once

#include "compat/routes.h"
#include "finding/verdict.h"

namespace cudashim {

struct Judgement {
  Verdict verdict;
  Message evidence;
  std::vector<Route> functions; // Those judged. Empty for the same library.

  // The main point of the evidence, in one short line.
  std::string summary() const { return evidence.text.substr(0, evidence.text.find(';')); }
  // Takes `other`'s verdict and evidence if they are worse.
  void worsen(const std::optional<Judgement>& other);
};

// Whether `target` is the very library that `wanted` names.
bool is_same_library(const std::string& wanted, const Library& target);

// Whether `target` is known to be built for another CUDA major than the program.
bool is_for_another_major(const Use& use, const Library& target);

Judgement judge(Use& use, const Library& target);

// What the machine can run.
struct Limits {
  std::optional<Release> driver; // The newest CUDA that the driver supports.
  int capability = 0;            // The GPU's, such as 86. 0 if it is not known.
};

// Nothing if `target` is within them.
std::optional<Judgement> judge_limits(const Use& use, const Library& target, const Limits& limits);

} // namespace cudashim
