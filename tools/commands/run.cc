// `cudashim run` becomes the command, with the shim preloaded. No shim is there yet when the
// command itself is started, so this calls the helper as the shim would.
#include "base/files.h"
#include "commands/commands.h"
#include "helper/gpu_code.h"
#include "helper/helper.h"
#include "inventory/programs.h"
#include "shim/shared/protocol.h"

#include <csignal>
#include <fcntl.h>
#include <unistd.h>

namespace cudashim {
namespace {

// The collector, which is another process, logs in the job's name.
const pid_t job = getpid();

// The command inherits each signal's action, so a change to one is undone before it starts.
class SignalAction {
public:
  SignalAction(int number, sighandler_t action)
      : number_(number), before_(signal(number, action)) {}
  SignalAction(const SignalAction&) = delete;
  SignalAction& operator=(const SignalAction&) = delete;
  ~SignalAction() { signal(number_, before_); }

private:
  int number_;
  sighandler_t before_;
};

// A write of ours that fails must not end the job before it has begun. Nor may one stop it, as a
// write from the background does under `stty tostop`.
struct QuietWrites {
  SignalAction pipe{SIGPIPE, SIG_IGN}, file_size{SIGXFSZ, SIG_IGN}, background{SIGTTOU, SIG_IGN};
};

std::string log_path(const Settings& settings, const Environment& environment) {
  std::string path;
  expand_log_path(settings.log_file, cat(job), host_name(), rank_in(environment),
                  [&path](std::string_view piece) { path += piece; });
  return path;
}

void log(const Settings& settings, const Environment& environment, const std::string& text) {
  if (text.empty())
    return;
  QuietWrites quiet;
  Fd file(open(log_path(settings, environment).c_str(),
               O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666));
  if (!file || !write_all(file.get(), text))
    write_all(STDERR_FILENO, text);
}

// Has the helper do `work`, and logs what it finds.
Directions with_helper(const Environment& environment, const std::function<void(Helper&)>& work) {
  // The smoke runner's end must be seen even if the job is to ignore SIGCHLD.
  SignalAction children(SIGCHLD, SIG_DFL);
  QuietWrites quiet;
  Helper helper(Context(environment), job);
  helper.log_now = [&](const std::string& entry) {
    log(helper.context.settings, environment, entry);
  };
  work(helper);
  helper.finish();
  for (const Finding& finding : helper.answer.findings)
    helper.log_now(render(finding, helper.log_style()));
  return helper.answer.directions;
}

void add_preload(Environment& environment, const std::string& shim) {
  Strings list = other_preloads(environment);
  list.push_back(shim);
  environment["LD_PRELOAD"] = join(list, ":");
}

// Descendants may start in other folders, and must all mean the same files.
void make_paths_absolute(Environment& environment, const Settings& settings) {
  const std::pair<const char*, std::string> paths[] = {
      {"CUDASHIM_LOG_FILE", settings.log_file},
      {"CUDASHIM_CACHE", settings.cache},
      {"CUDASHIM_SEARCH", join(settings.search, ":")},
      {"CUDASHIM_RULES", settings.rules_file}};
  for (const auto& [name, value] : paths)
    if (!value.empty())
      environment[name] = value;
}

// Returns the errno value if `path` could not be started.
int become(const std::string& path, const Strings& command, Environment environment) {
  // The loader of a 32-bit program would complain of the shim.
  if (elf::read(binary_behind(path)).state == elf::State::wrong_architecture) {
    std::string& preloads = environment["LD_PRELOAD"];
    preloads.erase(std::min(preloads.rfind(':') + 1, preloads.size()));
  }
  Directions repairs = with_helper(environment, [&](Helper& helper) {
    helper.asked_for = path;
    helper.context.started_as = absolute_path(path);
    check_start(helper, {path, value_of(environment, "LD_PRELOAD")});
  });
  if (!repairs.preloads.empty())
    environment["LD_PRELOAD"] += protocol::own_preloads_mark + join(repairs.preloads, ":");
  if (!repairs.library_path.empty()) {
    std::string& folders = environment["LD_LIBRARY_PATH"];
    folders += cat(folders.empty() ? "" : ":", protocol::own_folders_mark, ':',
                   join(repairs.library_path, ":"));
  }
  execvpe(path.c_str(), c_array(command).data(), c_array(environment_entries(environment)).data());
  return errno;
}

int run_command(const Arguments& given) {
  const Strings& command = given.words;
  Environment environment = current_environment();
  for (const OptionSpec& option : run_options)
    if (given.has(option.flag))
      environment[option.variable] = given.get(option.flag);
  Settings settings = read_settings(environment, "");
  if (!settings.problem.empty())
    return fail(settings.problem, exit_run_error);
  std::string shim = Cache(settings.cache, environment).preloadable_shim();
  if (shim.empty())
    return fail(why_not_preloadable(), exit_run_error);
  add_preload(environment, shim);
  make_paths_absolute(environment, settings);
  environment.emplace("CUDASHIM_FOLLOW", "1");
  if (given.has("--redirect"))
    environment[protocol::option_variable] = "1";
  environment[protocol::job_variable] = cat(job);
  environment.erase(protocol::session_variable);
  std::string self = own_file("bin/cudashim");
  std::string start_time = status_of(job).start_time;
  std::string session = start_collector(environment, [&](const std::string& folder, int pidfd) {
    environment[protocol::session_variable] = folder;
    Ending ending =
        RunState(environment, job).is_summed_up() ? Ending{} : ending_of(job, start_time, pidfd);
    with_helper(environment, [&](Helper& helper) {
      report_checked_gpu_code(helper);
      sum_up(helper, self, ending);
    });
  });
  if (!session.empty())
    environment[protocol::session_variable] = session;
  else
    with_helper(environment, [why = error_text(errno)](Helper& helper) {
      helper.report({notice(
          Level::error, Event::error, "run",
          phrase("no folder or process to gather records with ({}); each process logs by itself",
                 why))});
    });

  const std::string& name = command[0];
  std::optional<std::string> search_path;
  if (!contains(name, "/"))
    search_path = environment.contains("PATH") ? environment["PATH"] : "/bin:/usr/bin";
  int error = ENOENT;
  for (const std::string& path : paths_tried(name, search_path)) {
    // As in execvp, only a missing or forbidden file lets the search go on.
    int refusal = is_executable(path) ? become(path, command, environment)
                  : !name.empty() && (access(path.c_str(), F_OK) == 0 || errno == EACCES) ? EACCES
                                                                                          : ENOENT;
    error = refusal == ENOENT ? error : refusal;
    if (error != ENOENT && error != EACCES)
      break;
  }

  Directions repairs = with_helper(environment, [&](Helper& helper) {
    for (const auto& [variable, message] : settings.misspelt)
      helper.report({notice(Level::warn, Event::bad_setting, variable, message)});
    repair(helper,
           subject::Launch{helper.context.map_of(self), {name, error, search_path, {self}}});
  });
  if (const std::string& target = repairs.use; !target.empty()) {
    Strings arguments = command;
    arguments[0] = target;
    print_error(cat(target, ": ", error_text(become(target, arguments, environment))));
  } else if (settings.level < Level::warn || !settings.log_file.empty()) {
    print_error(cat(name, ": ", error_text(error)));
  }
  // A command that never started has nothing to sum up.
  RunState(environment, job).claim_summary();
  return error == ENOENT ? 127 : 126;
}

const CommandSpec run_spec("run", "Run a command under the shim",
                           "cudashim run --redirect auto -- python train.py", run_command,
                           {std::begin(run_options), std::end(run_options)},
                           {"CMD", "The command and its arguments", 1, Words::many, true});

} // namespace

} // namespace cudashim
