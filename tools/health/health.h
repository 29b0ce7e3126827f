// What `list`, `why` and `doctor` share. They have no running process to ask about, so they imagine
// the one that the user would start.
#pragma once

#include "base/json.h"
#include "base/terminal.h"
#include "config/enabled.h"
#include "diagnose/diagnose.h"
#include "inventory/programs.h"

#include <stdexcept>

namespace cudashim {

// Its text says why a command cannot do what was asked.
struct BadRequest : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Where that Python is enabled, if it is.
std::optional<Enabling> enabling_of(const Python& python);

struct Examiner {
  // Throws BadRequest if `named_python` is given and is none.
  explicit Examiner(const std::string& named_python);

  // Throws BadRequest for a bad setting, and warns of misspelt ones.
  void require_sound_settings() const;
  // The program as it is at main. A shell stands in where there is none.
  loader::LinkMap started(const std::string& program) const;
  Findings findings(const Subject& subject) const { return diagnose(context, subject).findings; }
  // What `rules` make of the load. Its plan is absent or does not work, if they do not serve it.
  Diagnosis under(const Rules& rules, const subject::Load& load) const;

  Context context; // It has no rules, so that each finding names the rule that would repair it.
  std::function<Limits(const loader::LinkMap&)> ask_for_gpu = context.limits; // For GPU code only.
  bool for_another_machine = false; // Then this one need not have a driver.
  Python python;
  Rules own_rules; // Those that the Python starts with, if it is enabled.
  // For a load that fails: the process once it has been repaired, if it is. By default, by
  // `own_rules`.
  std::function<std::optional<loader::LinkMap>(const subject::Load&, const Findings&)> repair;
  Progress progress;
};

// What a command has to say.
struct Output {
  // Adds them to the text and to the JSON.
  void show(const Findings& found);
  // The text for a bug report, with the home folder and the user masked.
  std::string markdown(const std::string& command, const Environment& environment) const;

  std::string text;
  JsonObject json = JsonObject().add("schema", record_schema);
  Findings findings;
  bool has_finding = false;
};

Output doctor(Examiner& examiner);
// With `words`, only the names that hold one of them.
Output list(Examiner& examiner, const Strings& words);
// `subject` is a file, or the bare name of a library or program. A library is taken as opened by
// `python`, or by the interpreter that it is installed for, unless `alone`. Throws BadRequest.
Output why(const std::string& subject, const std::string& python, bool alone);

} // namespace cudashim
