// Reads what the processes of one `cudashim run` have left behind. shim/shared/trail.h has the
// format.
#pragma once

#include "diagnose/diagnose.h"

namespace cudashim {

// How a process ended.
struct Ending {
  std::optional<long> status; // Neither is set if that is not known.
  int signal = 0;

  static Ending from_wait(long wait_status);
  bool known() const { return status || signal != 0; }
  bool succeeded() const { return status == 0; }
  // A signal from outside, such as Ctrl-C, says nothing of the job's health.
  bool failed() const { return status.value_or(0) != 0 || is_crash(signal); }
};

struct Trail {
  // A failure that only the shim has seen.
  struct Failure {
    long time;
    std::string caller, name, error;
    bool is_outlived = false; // The process has loaded more of CUDA since.
  };

  long pid = 0;
  std::string program, started_as, library_path;
  Strings loaded;
  std::vector<Failure> lookups, refusals;
  Ending ending;
  long end_time = 0;
  bool ended_itself = false; // By exit or _exit, and so not in the loader.

  // `job`, with what differs for this process.
  Context context_in(Context job) const;
  loader::LinkMap map_in(const Context& context) const;
};

// Those of `job`, and of each process that has failed or is gone without a word. The latest first.
std::vector<Trail> read_trails(const Environment& environment, long job);
// Of those that processes have left without a word, all but a few go. `folder` is the session's.
void remove_surplus_trails(const std::string& folder, long job);
// That of a process that has just failed.
std::optional<Trail> read_failed_trail(const Environment& environment, long pid);

// On the trails' clock.
long trail_time();

// Asks the kernel about a process that has just ended, and is not this one's child. `pidfd` may be
// -1. `start_time` is as in ProcessStatus, and guards against a pid that is in use again.
Ending ending_of(long pid, const std::string& start_time, int pidfd);

} // namespace cudashim
