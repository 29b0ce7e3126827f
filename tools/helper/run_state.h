// What the helper remembers between the questions of one `cudashim run`. Each fact is a file named
// after its subject, so processes need no lock, and a repeat takes no more room. Outside a run,
// nothing is kept.
#pragma once

#include "base/process.h"
#include "finding/finding.h"

namespace cudashim {

class RunState {
public:
  RunState(const Environment& environment, long pid);

  void note(const Finding& finding) const;
  // The process has all of `loaded`, and has just got those of `arrived`.
  void note_libraries(const Strings& loaded, const Strings& arrived,
                      const Environment& environment) const;
  void note_start(const std::string& program) const;
  // True for only one caller in a run.
  bool claim_summary() const;

  // The failures that nothing has made good.
  Findings problems() const;
  Strings redirects() const { return read("redirect"); }
  // The names that were not found, and were taken for optional.
  Strings probes() const { return read("probe"); }
  Strings used() const { return read("used"); }
  // XLA or Triton, with the variables that the job had when it was loaded.
  struct Compiler {
    std::string library;
    Environment environment;
  };
  std::vector<Compiler> compilers() const;

private:
  std::string file_for(std::string_view kind, const std::string& subject) const;
  std::string file_for(Event failure, const std::string& name) const;
  void write(std::string_view kind, const std::string& text) const;
  Strings read(std::string_view kind) const;

  std::string folder_; // "" outside a run, and once its folder is gone.
  long pid_;
};

} // namespace cudashim
