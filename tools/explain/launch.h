// Why a program could not be started.
#pragma once

#include "finding/finding.h"
#include "inventory/inventory.h"

namespace cudashim {

struct FailedLaunch {
  std::string name;
  int error;
  std::optional<std::string> search_path; // The PATH, if it was looked up there.
  Strings chain;
};

struct LaunchExplanation {
  Finding finding;
  bool program_at_fault = false; // Only then can another program help.
};

LaunchExplanation explain_launch(const FailedLaunch& launch, Inventory& inventory);

} // namespace cudashim
