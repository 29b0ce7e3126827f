// The path of every exec and spawn: prepare the child's environment, then make the real call. If
// that fails, the helper explains it, and may name another program to start instead.
#include "shim/launch/launch.h"

#include "shim/ask/failure.h"
#include "shim/base/cuda_names.h"
#include "shim/base/next.h"
#include "shim/base/process.h"
#include "shim/launch/child_environment.h"
#include "shim/launch/compilers.h"
#include "shim/launch/path.h"
#include "shim/launch/shell.h"
#include "shim/launch/silenced.h"
#include "shim/load/bare_name.h"
#include "shim/log/shared_state.h"
#include "shim/log/trail.h"

namespace cudashim::shim {
namespace {

// Before glibc 2.24, posix_spawn reports success and its child exits 127.
bool spawn_hides_failures() {
  return glibc_minor() < 24 || vfork_is_fork();
}

// The real call. An exec that works never returns, so what follows from it is done beforehand.
int start(const Launcher& launcher, const Launch& launch, bool changed) {
  bool watched = launcher.is_exec && watch_compiler(launch, 0);
  int error = launcher.call(launcher.context, launch, changed);
  if (watched)
    note_end(sys(SYS_getpid), 0);
  else if (error == 0 && launcher.child && *launcher.child > 0)
    watch_compiler(launch, *launcher.child);
  return error;
}

// Applies what a launch needs before it is made. True if that changed it.
bool prepare(Call& call, Launch& launch, const void* caller) {
  Launch given = launch;
  launch.envp = with_reachable_shim(call.scratch, launch.envp);
  if (process.follow)
    launch.envp = with_shim(call.scratch, launch.envp);
  if (process.session)
    launch.envp = with_startup_repair(call, launch);
  if (const char* command = shell_command_of(launch.file, launch.argv)) {
    const char* checked =
        check_shell_command(call, launch.file, command, launch.envp, caller, launch.may_move);
    if (char** argv = checked != command ? copy_list(call.scratch, launch.argv) : nullptr) {
      argv[2] = const_cast<char*>(checked);
      launch.argv = argv;
    }
  }
  return launch.argv != given.argv || launch.envp != given.envp;
}

// True if the target started, which only a spawn lives to report.
bool launch_instead(Call& call, const Launcher& launcher, Launch launch, const char* target) {
  const char* wanted = launch.file;
  // Tools such as nvcc find their own files from argv[0].
  if (launch.argv && launch.argv[0] && base_name(launch.argv[0]) == base_name(wanted)) {
    if (char** argv = copy_list(call.scratch, launch.argv)) {
      argv[0] = const_cast<char*>(target);
      launch.argv = argv;
    }
  }
  launch.file = target;
  prepare(call, launch, launcher.caller);
  trace_launch(call, launcher.function, target, launch.argv);
  int error = start(launcher, launch, true);
  if (error != 0 && remember(hash(target, owner_of(call) + error))) {
    Record record(call, Level::warn, "launch-failed", target);
    record.field("requester", program_path(call.scratch)).field("cause", "redirect-not-enough");
    (record << target << " cannot be started in place of " << wanted << ": " << Error{error})
        .send();
  }
  return error == 0;
}

} // namespace

int run_launch(const Launch& given, const Launcher& launcher) {
  if (!given.file || !active())
    return launcher.call(launcher.context, given, false);
  Call call;
  call.is_exec = launcher.is_exec;
  Launch launch = given;
  bool changed = prepare(call, launch, launcher.caller);
  FailedLaunch failed{given.file, 0, given.search && !contains(given.file, "/"), "",
                      launcher.caller};
  auto redirect = [&] {
    if (failed.searched && given.search)
      failed.search_path = own_search_path();
    const char* target = explain_launch(call, failed);
    return target && launch_instead(call, launcher, given, target);
  };

  if (!launcher.is_exec && spawn_hides_failures()) {
    failed.error =
        failed.searched
            ? find_program(call.scratch.bytes(path_limit), given.file, own_search_path()).error
            : why_not_runnable(given.file);
    trace_launch(call, launcher.function, launch.file, launch.argv);
    return failed.error && redirect() ? 0 : start(launcher, launch, changed);
  }

  // The steps of a walk along PATH that lead nowhere are not traced as launches.
  bool may_be_step = launcher.is_exec && !given.search;
  bool traced = logs(Level::trace) && (!may_be_step || why_not_runnable(given.file) == 0);
  if (traced)
    trace_launch(call, launcher.function, launch.file, launch.argv);
  if (launcher.is_exec)
    trail_exec(true);
  failed.error = start(launcher, launch, changed);
  // The program may have filled its lists to the kernel's limit, as xargs does.
  if (failed.error == E2BIG && changed)
    failed.error = start(launcher, given, false);
  if (launcher.is_exec)
    trail_exec(false);
  if (failed.error == 0 || failed.error == EFAULT)
    return failed.error;

  if (may_be_step) {
    Attempt attempt = classify_attempt(given.file, given.argv, given.envp);
    if (attempt.kind == Attempt::walk_goes_on)
      return failed.error;
    if (attempt.kind == Attempt::walk_failed)
      failed = {base_name(given.file).data(), failed.error, true, attempt.search_path,
                failed.caller};
  }
  if (!traced)
    trace_launch(call, launcher.function, failed.name, launch.argv);
  return redirect() ? 0 : failed.error;
}

const char* explain_launch(Call& call, const FailedLaunch& failed) {
  bool silenced = failed.silences_itself || is_silenced(call);
  Failure failure(call, failed.name, "", hash(failed.search_path, 2 * failed.error + silenced));
  // The helper decides what is a probe. This guess is for a storm, and for when it cannot answer.
  if (View program = base_name(failed.name);
      silenced && !is_cuda_tool(program) && !program.starts_with("nv"))
    failure.take_as_expected();
  if (process.launch_explained || !failure.worth_asking())
    return nullptr;
  // The loader's list of objects needs its lock, so the helper looks the caller's address up.
  Question question(call, "launch");
  View name = failed.name;
  question.add("name", {name.data(), name.size() < path_limit ? name.size() : 256})
      .add("errno", failed.error);
  question.add("caller-address", reinterpret_cast<long>(failed.caller)).add("silenced", silenced);
  if (failed.searched)
    question.add("search-path", failed.search_path);
  Answer answer = failure.put(question);
  if (!answer) {
    const char* requester = program_path(call.scratch);
    Record record(call, failure.own_level(), "launch-failed", failed.name);
    record.field("requester", requester).field("cause", "unknown");
    record << base_name(requester) << " could not start " << failed.name << ": ";
    (record << Error{failed.error}).send();
  }
  return answer.find("use");
}

void trace_launch(Call& call, const char* function, const char* file, char* const* argv) {
  if (!logs(Level::trace))
    return;
  Scratch::Temporary temporary(call.scratch);
  const char* requester = program_path(call.scratch);
  Record record(call, Level::trace, "launch", file);
  record.field("requester", requester).field("function", function);
  (record << base_name(requester) << " starts " << file << " by " << function << ":")
      .arguments(argv)
      .send();
}

char** copy_list(Scratch& scratch, char* const* list, size_t extra) {
  size_t count = 0;
  while (list && list[count])
    ++count;
  char** copy = scratch.pointers(count + extra + 1);
  for (size_t index = 0; copy && index <= count + extra; ++index)
    copy[index] = index < count ? list[index] : nullptr;
  return copy;
}

} // namespace cudashim::shim
