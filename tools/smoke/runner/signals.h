// The runner lives inside a job, and gets the signals that are sent to the whole job.
#pragma once

#include <csignal>
#include <string_view>

namespace cudashim::smoke {

// The runner starts with those signals blocked that the job handles, and they stay so. But a crash
// must not be blocked. After this, a crash signal ends the runner only if no other process sent it.
void allow_own_crashes();

// While this lives, the runner blocks what it blocked at its start. A program that it starts then
// does too.
class SignalsAsAtStart {
public:
  SignalsAsAtStart();
  ~SignalsAsAtStart();
  SignalsAsAtStart(const SignalsAsAtStart&) = delete;
  SignalsAsAtStart& operator=(const SignalsAsAtStart&) = delete;

private:
  sigset_t before_{};
};

// Tells the gate when the runner's time goes into the driver's PTX compiler.
// Printed for about every fifth of a second of CPU time that is spent there.
inline constexpr std::string_view compiling_line = "\nthe driver is compiling PTX\n";

void start_ptx_watch();
// No more lines are printed after this.
void stop_ptx_watch();

} // namespace cudashim::smoke
