// The commands. Each returns the exit status.
#pragma once

#include "base/process.h"

namespace cudashim {

constexpr int exit_finding = 1;
constexpr int exit_usage = 2;
constexpr int exit_run_error = 125;

// Returns only if `command` was not started.
int run_command(const Strings& command, Environment environment);
int path_command();
int env_command();
int smoke_command(const Strings& libraries, bool json);

} // namespace cudashim
