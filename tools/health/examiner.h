// What `list`, `why` and `doctor` share. A command has no running process to ask about, so it
// describes the one that the user would start, and gets the words that the shim would log for it.
#pragma once

#include "health/python.h"
#include "health/terminal.h"
#include "helper/scene.h"

namespace cudashim {

using Records = std::vector<Record>;

// Its text says why a command cannot do what was asked.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Examiner {
public:
  // Throws Refusal if `named_python` is given and is none.
  explicit Examiner(const std::string& named_python);

  const Environment& environment() const { return environment_; }
  const Settings& settings() const { return settings_; }
  const Python& python() const { return python_; }
  // Throws Refusal for a bad setting, and warns of misspelt ones.
  void require_sound_settings() const;

  // The program as it is at main, with what LD_PRELOAD names. Any missing names go to `missing`.
  void start(loader::LinkMap& map, std::vector<loader::Missing>& missing) const;
  // The interpreter, ready to open libraries. A shell stands in where there is none.
  loader::LinkMap python_map() const;
  Inventory inventory_for(const loader::LinkMap& map);

  // Whatever the rules say, nothing is redirected, written or run.
  Records explain(const loader::LinkMap& map, const std::vector<loader::Missing>& missing);
  // What would stop or hurt the objects from `first` on although every file is found.
  Records explain_bad_links(const loader::LinkMap& map, int first);

  Progress progress;

private:
  Scene scene();

  Environment environment_;
  Settings settings_;
  Python python_;
  Question question_;
};

} // namespace cudashim
