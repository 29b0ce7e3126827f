// system and popen start their shell past the exec and spawn hooks.
#include "shim/ask/failure.h"
#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/launch/child_environment.h"
#include "shim/launch/launch.h"
#include "shim/launch/own_environment.h"
#include "shim/launch/shell.h"

#include <cstdio>
#include <cstdlib>

namespace cudashim::shim {
namespace {

// These two take the program's own environment, which is not the shim's to change. So what
// CUDASHIM_FOLLOW would add is exported by the command itself.
const char* with_exports(Scratch& scratch, const char* command, char* const* given) {
  char* const* wanted = with_shim(scratch, given);
  if (wanted == given)
    return command;
  Text text = scratch.text(128 << 10);
  text << "export";
  for (bool within = true; *wanted; ++wanted) {
    within = within && *given;
    if (!within || *given++ != *wanted)
      (text << ' ').shell_quoted(*wanted);
  }
  return text.size() > View("export").size() && (text << "; " << command).whole() ? text.c_str()
                                                                                  : command;
}

const char* prepare(Call& call, const char* function, const char* command, const void* caller) {
  if (!command || !active())
    return command;
  const char* argv[] = {"sh", "-c", command, nullptr};
  trace_launch(call, function, "/bin/sh", const_cast<char**>(argv));
  char* const* envp = copy_of_environ(call.scratch);
  if (!envp)
    return command;
  command = check_shell_command(call, "sh", command, envp, caller);
  return process.follow ? with_exports(call.scratch, command, envp) : command;
}

} // namespace
} // namespace cudashim::shim

using namespace cudashim::shim;

HOOK int system(const char* command) {
  Call call;
  return NEXT(system)(prepare(call, "system", command, __builtin_return_address(0)));
}

HOOK FILE* popen(const char* command, const char* mode) {
  Call call;
  return NEXT(popen)(prepare(call, "popen", command, __builtin_return_address(0)), mode);
}
