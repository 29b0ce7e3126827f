// Serves one process: has its failures diagnosed, puts repairs into effect, and says what to log.
// The shim reaches it through the protocol. `cudashim run` calls it directly, before any shim is
// there.
#pragma once

#include "diagnose/diagnose.h"
#include "finding/print.h"
#include "helper/protocol.h"
#include "helper/run_state.h"
#include "helper/trails.h"
#include "smoke/gate.h"

namespace cudashim {

struct Helper {
  Helper(Context about, long process);

  LogStyle log_style() const;
  Gate gate();
  // Adds them to the answer, at debug if the user asked to ignore their names.
  void report(const Findings& findings);
  // Adds cudashim's own troubles. Call it last.
  void finish();

  Context context;
  long pid;
  Cache cache;
  RunState run;
  std::string asked_for;                           // The name that the process wanted. May be "".
  std::function<void(const std::string&)> log_now; // For an entry that cannot wait for the answer.
  Answer answer;
};

// `cudashim --answer`: one question on stdin, its answer on stdout. Returns the exit status.
int serve_shim();

// Explains the failure, and redirects it if the rules and the evidence allow that.
void repair(Helper& helper, const Subject& failure);

struct Start {
  std::string program, preloads;
  std::optional<std::string> mark; // The file in which the shim remembers that the program starts.
};
// Under `cudashim run`: will the program get as far as main?
void check_start(Helper& helper, const Start& start);

// Under `cudashim run`: the process's `child` has ended with the loader's status, and not by
// itself.
void examine_death(Helper& helper, long child);

// Nothing, if another process of the run has done it. `ending` is the command's.
void sum_up(Helper& helper, const std::string& program, Ending ending);

// Lowers to debug each finding that another local rank of the job has already shown. Those that go
// to a log file, or are JSON, stay as they are. Whatever goes wrong here, the finding is shown.
void share_among_ranks(Helper& helper);

// What is logged while a smoke run of `family` waits for the driver.
Finding waiting_for_driver(const std::string& family, const Settings& settings);

} // namespace cudashim
