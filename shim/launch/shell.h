// A shell looks for a command with stat, and prints "not found" without calling exec. Its exit
// status proves nothing. So a simple command is looked up before the shell gets it.
#pragma once

#include "shim/log/sink.h"

namespace cudashim::shim {

// COMMAND, if this launch is `sh -c COMMAND`. Otherwise null.
const char* shell_command_of(const char* file, char* const* argv);

// Explains a simple command that the shell will not find. Returns the command to give the shell:
// `command` itself if all is well, one with another program in it after a redirect, or one that is
// marked as explained. A shell that `may_move` to another folder checks a relative name itself.
const char* check_shell_command(Call& call, View shell, const char* command, char* const* envp,
                                const void* caller, bool may_move = false);

// In a shell that is starting: does the same, for a parent that has no shim.
void check_own_shell_command(char** argv);

} // namespace cudashim::shim
