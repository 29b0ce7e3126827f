// Why a source build fails. A tool's own error cannot be read, so each check works out from the
// tool's arguments and the files what it must have run into. It says nothing where it is not sure.
#pragma once

#include "finding/finding.h"
#include "inventory/inventory.h"

namespace cudashim {

// A program that has ended with an error. Its variables are those of the inventory.
struct FailedStep {
  std::string path;
  long status = 0;
  Strings arguments;
  std::string folder; // Where it started, or "" for the current one.
  Strings chain;

  // With links left as they are.
  std::string file(const std::string& name) const;
};

// build_step.cc. `loaded` are the step's libraries. `started` names the programs that the job has
// started.
std::optional<Finding> explain_step(FailedStep step, const Strings& loaded, const Strings& started,
                                    Inventory& inventory);
Finding step_finding(const FailedStep& step, const std::string& name, const std::string& headline,
                     Cause cause);
// The value in each "-Xvalue", "-X value" and "--long=value", for any of `options`.
Strings option_values(const Strings& arguments, const Strings& options);
// One cause for files that are all needed. Its first fix has the first fix of each.
Cause all_of_these(const std::vector<Cause>& causes);

// linker.cc
std::optional<Finding> explain_link(const FailedStep& step, Inventory& inventory);
// Why a build that looks in `searched` has none of `files`, which are names of one library.
// `variable` adds a folder to that search.
Cause absent_for_link(const Strings& files, const Strings& searched, const std::string& variable,
                      const Strings& chain, Inventory& inventory);

// headers.cc
std::optional<Finding> explain_includes(const FailedStep& step, Inventory& inventory);
Cause absent_header(const std::string& header, const Strings& searched, const std::string& variable,
                    const Strings& chain, Inventory& inventory);

// tool_exit.cc: nothing unless the tool's release is the cause.
std::optional<Finding> explain_release(const FailedStep& step, Inventory& inventory);
// The usable copies of a tool, the newest first, each with the release that it states.
std::vector<Program> usable_copies(const std::string& name, Inventory& inventory);
// Changes whatever has chosen the tool at `path`.
Fix use_instead(const std::string& path, const std::string& better, const Environment& environment);

// host_compiler.cc: nothing unless this nvcc would refuse the compiler that it gets.
std::optional<Cause> refused_host_compiler(const std::string& nvcc, const Strings& arguments,
                                           Inventory& inventory);

// cmake.cc
std::optional<Finding> explain_configure(const FailedStep& step, Inventory& inventory);
// For a program such as CMAKE_CUDA_COMPILER-NOTFOUND.
std::optional<Cause> not_found_by_cmake(const std::string& program, const Strings& chain,
                                        Inventory& inventory);
// CUDACXX, if it names no program.
std::optional<Cause> bad_cudacxx(Inventory& inventory);

// extensions.cc
std::optional<Finding> explain_extension(const FailedStep& step, const Strings& loaded,
                                         const Strings& started, Inventory& inventory);
// What would stop a build here, as notes. `framework` is one that builds extensions, or "".
Findings foresee_builds(const std::string& framework, const Span& built_for, Inventory& inventory);

} // namespace cudashim
