// This process's environment, and running another program to its end.
#pragma once

#include "base/strings.h"

#include <chrono>
#include <csignal>
#include <functional>
#include <map>

namespace cudashim {

using Environment = std::map<std::string, std::string, std::less<>>;

// From NAME=VALUE entries. The first of two equal names wins, as in getenv.
Environment parse_environment(const Strings& entries);
Environment current_environment();
Strings environment_entries(const Environment& environment);
// "" if unset.
std::string value_of(const Environment& environment, std::string_view name);
// The entries of an LD_PRELOAD value, which colons or spaces separate.
Strings split_preloads(std::string list);
// Those of the environment's LD_PRELOAD that are not the shim.
Strings other_preloads(const Environment& environment);
// Where temporary files can go, the best place first. Some may not exist.
Strings temporary_folders(const Environment& environment);

// What /proc tells of a process. Each is empty if there is no such process.
struct ProcessStatus {
  long parent = 0;
  std::string start_time;
};
ProcessStatus status_of(long pid);
Environment environment_of(long pid);

std::string host_name();
// The rank that a launcher gave the process, or "".
std::string rank_in(const Environment& environment);
// A NULL-ended array for exec, pointing into `strings`.
std::vector<char*> c_array(const Strings& strings);

// Counts the time for which this process has been able to run. It must be read a few times a
// second: a longer gap means that the job was suspended, and counts as a short one.
class Stopwatch {
public:
  std::chrono::milliseconds read();

private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::duration total_{};
};

// The signals that a process gets for a fault of its own. Any other was sent to it.
inline constexpr int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGABRT};
bool is_crash(int signal);

struct Command {
  Strings arguments; // The first is the program's path; PATH is not searched.
  Environment environment;
  std::chrono::milliseconds time_limit{60000};
  std::string folder;                  // "" keeps the current one.
  std::function<void()> while_waiting; // Called a few times a second.
  // Called as often, with all that the program has written to stdout so far.
  std::function<void(const std::string&)> watch_output;
  bool is_shown = false;      // It writes to our stderr, and so the outcome has no output.
  std::function<bool()> stop; // Called as often. Once it says so, the time is up.
};

struct Outcome {
  int status = -1; // The exit status, or -1 if it did not exit.
  int signal = 0;  // What killed it, or 0.
  int start_error = 0;
  bool timed_out = false;
  std::string out, err;
};

// The program reads an empty stdin, and is killed at the time limit or when this process dies.
// Time spent suspended does not count. The signals that this thread blocks stay blocked in the
// program, so that one meant for the job ends neither.
Outcome run_to_end(const Command& command);

} // namespace cudashim
