// One thing that cudashim has to tell: what failed, who asked, why, and what to do. It stays data
// until finding/text.h or finding/json.h prints it.
#pragma once

#include "base/message.h"
#include "finding/fix.h"
#include "shim/shared/logging.h"

namespace cudashim {

// The names are released, and listed in docs/records.md and docs/causes.md. `other` stands for one
// that only a log has.
// clang-format off
enum class Event {
  other, load_failed, launch_failed, suspect, probe, redirect, redirect_refused, waiting,
  bad_setting, error, unobserved, summary, load, launch, fork };
inline constexpr const char* event_names[] = {
  "", "load-failed", "launch-failed", "suspect", "probe", "redirect", "redirect-refused", "waiting",
  "bad-setting", "error", "unobserved", "summary", "load", "launch", "fork"};

enum class CauseId {
  none, unknown, not_installed, other_version, not_on_path, missing_dev_link, removed_file,
  bad_variable, damaged_file, dangling_link, unreadable, wrong_architecture, not_executable,
  bad_interpreter, noexec_mount, shadowed, old_system_library, cxx_abi, undefined_symbol,
  static_tls, executable_stack, no_driver, stub_driver, driver_mismatch, old_driver,
  mixed_install, other_package, no_gpu_code, old_tool, host_compiler,
  overwritten_files, cpu_build };
inline constexpr const char* cause_names[] = {
  "", "unknown", "not-installed", "other-version", "not-on-path", "missing-dev-link", "removed-file",
  "bad-variable", "damaged-file", "dangling-link", "unreadable", "wrong-architecture", "not-executable",
  "bad-interpreter", "noexec-mount", "shadowed", "old-system-library", "cxx-abi", "undefined-symbol",
  "static-tls", "executable-stack", "no-driver", "stub-driver", "driver-mismatch", "old-driver",
  "mixed-install", "other-package", "no-gpu-code", "old-tool", "host-compiler",
  "overwritten-files", "cpu-build"};

// How the requester came to ask.
enum class Relation { none, needed, opened, started, loaded };
inline constexpr const char* relation_names[] = {"", "needed", "opened", "started", "loaded"};
// clang-format on

inline const char* to_string(Event event) {
  return event_names[static_cast<int>(event)];
}
inline const char* to_string(CauseId cause) {
  return cause_names[static_cast<int>(cause)];
}
inline const char* to_string(Level level) {
  return level_names[static_cast<int>(level)];
}

// Whether one library can stand in for another. From best to worst.
enum class Verdict { exact, compatible, adapted, unknown, unsafe };
inline constexpr const char* verdict_names[] = {"exact", "compatible", "adapted", "unknown",
                                                "unsafe"};

// What came of running a kernel in it.
struct Smoke {
  enum class Result { passed, failed, skipped };
  Result result = Result::skipped;
  Message reason;
  bool too_old = false; // Skipped, because this compiler does not know the GPU.
};
inline constexpr const char* smoke_names[] = {"passed", "failed", "skipped"};

inline const char* to_string(Verdict verdict) {
  return verdict_names[static_cast<int>(verdict)];
}
inline const char* to_string(Smoke::Result result) {
  return smoke_names[static_cast<int>(result)];
}

struct Cause {
  Cause(CauseId kind = CauseId::none, Message reason = {}, Fixes cures = {})
      : id(kind), why(std::move(reason)), fixes(std::move(cures)) {}
  CauseId id;
  Message why;
  Fixes fixes;
};

struct Asker {
  Asker() = default;
  Asker(std::string file) : requester(std::move(file)) {}
  Asker(Relation how, Strings files)
      : requester(files.at(0)), relation(how), chain(std::move(files)) {}

  std::string requester;
  Relation relation = Relation::none;
  Strings chain; // From the requester up to the program.
  std::string package, package_version;
  bool is_through_python = false; // The requester is then no file of that package.
};

// The decision on one target.
struct Redirect {
  std::string rule;
  bool forced = false; // The rule overrides a bad verdict.
  Verdict verdict = Verdict::unknown;
  std::string summary; // The evidence in one line.
  Message evidence, refusal;
  std::optional<Smoke> smoke; // Nothing if the target was refused before a smoke run.
  Strings trapped;            // The functions that the program uses, and that `try` gives up.
};

// A label and its text.
using Rows = std::vector<std::pair<std::string, std::string>>;

struct Finding {
  Event event = Event::other;
  std::string name, headline;
  Cause cause;
  Asker asker;
  Level level = Level::warn;
  std::string matters;  // What the job loses.
  std::string note;     // What the search had to leave out.
  std::string harmless; // Why a probe is one.
  bool repaired = false;
  bool explains_failure = false; // A suspect that lies behind a failure which was seen.
  bool is_repeat = false;        // The process has logged it before, so the headline is enough.
  Strings tried, installed;
  std::string root; // The name of the first finding with the same root cause, if there are several.
  Strings also_missing;            // The names of the others, where this one is shown for them all.
  std::string target;              // Of a redirect or a load.
  std::optional<long> target_size; // In bytes, if it is a CUDA library.
  std::optional<Redirect> redirect;
  // What only one event has: more lines for the text, and more lists for JSON.
  Rows rows;
  std::vector<std::pair<std::string, Strings>> lists;
  std::optional<long> exit_status; // Of a summary.

  void mark_harmless(const std::string& why) {
    event = Event::probe;
    level = Level::debug;
    harmless = why;
  }
  bool is_failure() const { return event == Event::load_failed || event == Event::launch_failed; }
  bool is_problem() const { return level <= Level::warn; }
};
using Findings = std::vector<Finding>;

// Something that has not failed yet, and will hurt.
Finding suspect(const std::string& name, const std::string& headline, Cause cause,
                Asker asker = {});
// A finding that is only its headline.
Finding notice(Level level, Event event, const std::string& name, const std::string& headline);

// Two findings with one key tell the same thing, even if they come from different hosts.
std::string key_of(const Finding& finding);
// Gives the findings of one load that have one root cause the same fixes, which mend them all.
void join_roots(Findings& findings);
// For text: the first finding of each root, which also names the others.
Findings one_for_each_root(const Findings& findings);

// Appends those of `more` whose key is new.
void add_new(Findings& findings, const Findings& more);

} // namespace cudashim
