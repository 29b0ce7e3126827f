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

  // A finding, with where and when it was made.
  struct Seen {
    Finding finding;
    long pid = 0, time = 0;       // As in a Trail.
    bool is_fatal = false;        // A program has died of it, or never started.
    long order = 0;               // Among the findings of one question.
    bool has_alternative = false; // Its requester has then opened another version of the library.
  };

  void note(const Finding& finding);
  void take_failures_as_fatal() { is_fatal_ = true; }
  // False if the process has had a failure with the same cause and the same cure.
  bool claim_cure(const Finding& finding) const;
  // The object at `caller` has opened `name`.
  void note_opened(const std::string& name, const std::string& caller) const;
  // The process has all of `loaded`, and has just got those of `arrived`.
  void note_libraries(const Strings& loaded, const Strings& arrived,
                      const Environment& environment) const;
  void note_start(const std::string& program);
  // True for only one caller in a run.
  bool claim_summary() const;
  bool is_summed_up() const;

  // The failures that nothing has made good.
  std::vector<Seen> problems() const;
  Strings redirects() const { return read("redirect"); }
  // The functions that `try` has given up.
  Strings trapped() const;
  // Each trap that has been called: its function and the library's name.
  std::vector<std::pair<std::string, std::string>> called_traps() const;
  // What was not found, and was taken for optional.
  std::vector<Seen> probes() const { return read_findings("probe"); }
  Strings started() const { return read("started"); }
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
  std::vector<Seen> read_findings(std::string_view kind) const;

  std::string folder_; // "" outside a run, and once its folder is gone.
  long pid_, time_, noted_ = 0;
  bool is_fatal_ = false;
};

} // namespace cudashim
