#include "shim/launch/compilers.h"

#include "shim/ask/failure.h"
#include "shim/base/cuda_names.h"
#include "shim/base/process.h"
#include "shim/launch/path.h"
#include "shim/log/shared_state.h"

#include <iterator>

namespace cudashim::shim {
namespace {

RunningCompiler& slot_of(SharedState& state, pid_t pid) {
  return state.compilers[pid % std::size(state.compilers)];
}

} // namespace

bool watch_compiler(const Launch& launch, pid_t pid) {
  // Triton has a ptxas-blackwell.
  View name = base_name(launch.file);
  if (!is_cuda_tool(take_until(name, "-")) || !logs(Level::warn) || !shared_state())
    return false;
  pid = pid ? pid : sys(SYS_getpid);
  RunningCompiler& slot = slot_of(*shared_state(), pid);
  if (slot.pid.exchange(RunningCompiler::locked) == RunningCompiler::locked)
    return false;
  const char* given = launch.search ? nullptr : find_variable(launch.envp, "PATH");
  View search_path = given ? given : own_search_path();
  Text(slot.search_path, sizeof slot.search_path) << search_path;
  if (launch.search && !contains(launch.file, "/"))
    find_program(slot.path, launch.file, search_path);
  else
    Text(slot.path, sizeof slot.path) << launch.file;
  Text arguments(slot.arguments, sizeof slot.arguments);
  for (size_t at = 1; launch.argv && launch.argv[at - 1] && launch.argv[at]; ++at)
    if (View word = launch.argv[at]; arguments.size() + word.size() + 2 < sizeof slot.arguments)
      arguments << word << '\n';
  slot.pid = pid;
  return true;
}

void note_end(pid_t pid, int exit_status) {
  SharedState* state = existing_shared_state();
  RunningCompiler* slot = state && pid > 0 ? &slot_of(*state, pid) : nullptr;
  if (!slot || !slot->pid.compare_exchange_strong(pid, RunningCompiler::locked))
    return;
  Call call;
  const char* path = exit_status ? call.scratch.copy(slot->path) : "";
  const char* search_path = exit_status ? call.scratch.copy(slot->search_path) : "";
  const char* arguments = exit_status ? call.scratch.copy(slot->arguments) : "";
  slot->pid = 0;
  if (!*path)
    return;
  if (Failure failure(call, path, "exited", exit_status); failure.worth_asking()) {
    Question question(call, "exited");
    for (View rest = view(arguments); !rest.empty();)
      question.add("argument", take_until(rest, "\n"));
    failure.put(
        question.add("name", path).add("status", exit_status).add("search-path", search_path));
  }
}

} // namespace cudashim::shim
