// Starts the bundle's programs, each with a time limit, and logs all that they say.
#pragma once

#include "tests/support/sandbox.h"

namespace cudashim::bundle {

using test::Record;
using test::Run;

class Launcher {
public:
  static constexpr std::chrono::seconds usual_limit{90};
  // With the time that it takes to stop the last program, this is under 8 minutes.
  static constexpr std::chrono::seconds total_limit{460};

  // Throws if the log or a temporary folder cannot be made.
  explicit Launcher(const std::string& log_path);
  ~Launcher();
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  // A file of the bundle.
  std::string file(std::string_view name) const { return cat(folder_, '/', name); }
  void log(std::string_view text) const { write_all(log_.get(), text); }

  // `extra` overrides `environment`. These throw if the whole run is out of time.
  Run run(const Strings& arguments, Environment extra = {},
          std::chrono::seconds limit = usual_limit) const;
  // The cudashim command, with the JSON records of any shim that it starts in the result.
  Run cudashim(Strings arguments, Environment extra = {},
               std::chrono::seconds limit = usual_limit) const;
  // With `rules` as CUDASHIM_REDIRECT.
  Run under_shim(const std::string& rules, Strings arguments, Environment extra = {},
                 std::chrono::seconds limit = usual_limit) const;
  // With the rule `auto`. If the gate refuses, the program runs once more without the gate, for the
  // log alone: a fault in a smoke kernel should not hide all that comes after it.
  Run under_auto(const Strings& arguments, Environment extra = {},
                 std::chrono::seconds limit = usual_limit) const;

  Environment environment;
  std::string scratch;

private:
  std::string folder_ = dir_name(real_path("/proc/self/exe"));
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + total_limit;
  Fd log_;
};

// The last line of a text.
std::string last_line(std::string_view text);
// How a program ended, with its last words.
std::string ending_of(const Run& run);

} // namespace cudashim::bundle
