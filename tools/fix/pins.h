// The file of rules that `fix` writes.
#pragma once

#include "finding/finding.h"

namespace cudashim::fix {

struct Pin {
  std::string name, target;
  std::string asker; // "" for one that only comes along, in case it is opened later.
  Verdict verdict = Verdict::exact;
  std::string evidence, why_not_exact;
};

// Each has an asker of "?" or "". A damaged file has none.
std::vector<Pin> pins_in(const std::string& file);
// Whether its target is gone, or may no longer be loaded.
bool is_dead(const Pin& pin);
// Keeps the file's pins that are not dead, since they may have come from a log. A target below
// `prefix` is named so that it moves with the file. Throws Failure.
std::string text_with_pins(const std::string& file, const std::vector<Pin>& added,
                           const std::string& prefix);

} // namespace cudashim::fix
