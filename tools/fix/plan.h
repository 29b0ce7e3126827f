// One plan for all that a survey finds. Making it changes nothing.
#pragma once

#include "fix/changes.h"
#include "fix/pins.h"
#include "fix/survey.h"

namespace cudashim::fix {

struct Repairs {
  std::vector<PackageChange> changes;
  std::vector<Download> downloads;
  std::vector<Pin> pins;
  bool enables_again = false; // The shim that the environment starts with is gone.
  Findings before;            // The problems as they are now.
  Findings left;              // Those that stay. `note` says why, if fix could have tried.

  bool empty() const {
    return changes.empty() && downloads.empty() && pins.empty() && !enables_again;
  }
};

Findings problems_in(Survey& survey);
Repairs plan_repairs(const Request& request, const Home& home, const Store& store);

// choose.cc. Adds the packages that have these libraries or this tool to `downloads`. Returns why
// they cannot be had, or "".
std::string choose_libraries(const subject::Load& load, const Findings& failures,
                             const Examiner& examiner, std::vector<Download>& downloads);
std::string choose_tool(const subject::Launch& launch, const Examiner& examiner,
                        std::vector<Download>& downloads);
// Those of the libraries that its family is known to use which this copy links to or names.
Strings stems_named_by(const Library& library, Inventory& inventory);
// "torch 2.5.1", or else a file's name.
std::string title_of(const Asker& asker);

// A problem that is about libraries, tools or packages, and not about the machine.
bool is_for_fix(const Finding& finding);

// print.cc
std::string as_text(const Repairs& repairs, const Home& home, const Store& store);
std::string text_of_left(const Findings& left);
JsonObject to_json(const Repairs& repairs, const Home& home, const Store& store);
// The command that starts a program which cannot be enabled.
std::string line_to_use(const Home& home);

} // namespace cudashim::fix
