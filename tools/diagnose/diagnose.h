// The one way to a diagnosis. The helper, `doctor`, `why` and `check` all come here, so a question
// has the same answer whoever asks it. Nothing is loaded, started, logged or changed.
#pragma once

#include "cache/cache.h"
#include "compat/judge.h"
#include "compat/plan.h"
#include "config/settings.h"
#include "explain/builds.h"
#include "explain/explain.h"
#include "explain/load_error.h"
#include "inventory/inventory.h"
#include "loader/load.h"

#include <memory>

namespace cudashim {

// What is known of the process that a diagnosis is about, be it running or only imagined.
struct Context {
  // `folder` is where the process started, or "" for the current one.
  explicit Context(Environment variables, const std::string& folder = "");

  // The process before it has any library.
  loader::LinkMap map_of(const std::string& program) const;
  // Where to look, for a process whose objects are those of `map`.
  Inventory inventory_for(const loader::LinkMap& map) const;

  Environment environment;      // With the LD_LIBRARY_PATH that the process started with.
  std::string library_path_now; // The program may have changed it since.
  Settings settings;
  std::string started_as;     // The path that the program was started by. May be "".
  std::string caller;         // The object that called dlopen. May be "".
  std::string assumed_driver; // A version to judge for, in place of this machine's. May be "".

  // A diagnosis starts and writes nothing. Whoever wants more than the files tell lends it these.
  std::function<Limits(const loader::LinkMap&)> limits;
  Cache* cache = nullptr; // Remembers what was read of the packages.
  std::function<void()> while_waiting = [] {};

  std::shared_ptr<Packages> packages = std::make_shared<Packages>(); // Its copies share this.
  Strings failed_targets;                                            // Their smoke run has failed.
  std::map<std::string, std::string> unfit;                          // As in Surroundings.
};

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
// Whether the GPU code in these files runs here. The GPU is asked for only if one of them has code.
struct GpuCode {
  loader::LinkMap map;
  Strings files;
};
struct Launch {
  loader::LinkMap map;
  FailedLaunch launch;
  Span runtime; // The CUDA of the process, if that is known.
};
// A CUDA compiler or another step of a build that has started, and ended with an error.
struct FailedTool {
  loader::LinkMap map;
  FailedStep step;
  bool tells_itself = false; // Otherwise its parent does, and `map` is the parent's.
  Strings loaded;            // The libraries of a Python.
  Strings started;           // The names of the programs that the job has started.
};
// Whether XLA or Triton will find its tools. `packages` is the folder that has it, or "".
struct Compiler {
  loader::LinkMap map;
  const FrameworkKind* kind;
  std::string packages;
};
// What would stop a source build. `framework` is one that builds extensions, or "".
struct Toolchain {
  loader::LinkMap map;
  std::string framework;
  Span built_for;
};
// A dlsym on a CUDA library, made by the object at `caller`.
struct FailedLookup {
  loader::LinkMap map;
  std::string caller;
  LoadError error;
};
// A process that the loader has ended at a call of a function that nothing defines.
struct Died {
  loader::LinkMap map;
  bool is_certain; // Otherwise its status is not known, and it may have been killed.
};
// A command of `cudashim run` that has failed, for whatever reason.
struct FailedJob {
  loader::LinkMap map; // Of the failed process with the most libraries.
  Strings used;        // The CUDA libraries and tools of all its processes.
  Strings files;       // Those, and every library of the processes that failed.
  Findings seen;       // Its problems so far.
};
// Whether the packages of that program's environment go together.
struct AllPackages {
  loader::LinkMap map;
};
// A job that has ended well, and perhaps on the CPU.
struct FinishedJob {
  loader::LinkMap map;
};

} // namespace subject

using Subject = std::variant<subject::Load, subject::FailedOpen, subject::Loaded, subject::GpuCode,
                             subject::Launch, subject::FailedTool, subject::FailedLookup,
                             subject::Died, subject::FailedJob, subject::FinishedJob,
                             subject::AllPackages, subject::Compiler, subject::Toolchain>;

// For a load that has not been tried.
subject::Load foresee(const loader::Load& load);

struct Diagnosis {
  std::unique_ptr<Inventory> inventory; // The plan and the programs point into it.
  Findings findings;
  // What the rules allow, before any smoke run: a plan for `load`, or programs to start instead.
  std::optional<loader::Load> load;
  std::optional<Plan> plan;
  std::vector<Program> programs;
  std::optional<Fix> further; // The narrowest rules that would take what the plan refuses.
};

Diagnosis diagnose(const Context& context, const Subject& subject);

} // namespace cudashim
