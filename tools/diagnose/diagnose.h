// The one way to a diagnosis. The helper, `doctor`, `why` and `check` all come here, so a question
// has the same answer whoever asks it. Nothing is loaded, started, logged or changed.
#pragma once

#include "compat/plan.h"
#include "diagnose/context.h"
#include "explain/launch.h"
#include "explain/load_error.h"
#include "loader/load.h"

#include <memory>

namespace cudashim {
namespace subject {

// A load as the model makes it, and what the loader refuses beside the missing files.
struct Load {
  loader::Load load;
  loader::Loaded loaded;
  std::vector<LoadError> errors;
};
// A dlopen that has really failed. `opened` is as for why_harmless.
struct FailedOpen {
  loader::Load load;
  LoadError error;
  Strings opened;
};
// Libraries that have loaded.
struct Loaded {
  loader::LinkMap map;
};
struct Launch {
  loader::LinkMap map;
  FailedLaunch launch;
  Span runtime; // The CUDA of the process, if that is known.
};
// A CUDA compiler that has started, and ended with an error.
struct FailedTool {
  loader::LinkMap map;
  std::string path;
  long status;
};

} // namespace subject

using Subject = std::variant<subject::Load, subject::FailedOpen, subject::Loaded, subject::Launch,
                             subject::FailedTool>;

// For a load that has not been tried.
subject::Load foresee(const loader::Load& load);

struct Diagnosis {
  std::unique_ptr<Inventory> inventory; // The plan and the programs point into it.
  Findings findings;
  // What the rules allow, before any smoke run: a plan for `load`, or programs to start instead.
  std::optional<loader::Load> load;
  std::optional<Plan> plan;
  std::vector<Program> programs;
};

Diagnosis diagnose(const Context& context, const Subject& subject);

} // namespace cudashim
