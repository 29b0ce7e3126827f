// Turns a question of the shim into a call of the helper. docs/architecture.md lists the fields.
#include "base/files.h"
#include "helper/builds.h"
#include "helper/gpu_code.h"
#include "helper/helper.h"
#include "shim/shared/build_steps.h"
#include "shim/shared/protocol.h"

#include <csignal>
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

namespace cudashim {
namespace {

using loader::LinkMap;

constexpr size_t question_limit = 4 << 20;

// The helper inherits the environment as it is now. The loader and the shim read some variables
// only at the start, and the question has those.
Context context_of(const Question& question) {
  Environment now = current_environment(), environment = now;
  std::erase_if(environment, [](const auto& entry) {
    return entry.first.starts_with("CUDASHIM_") || entry.first == "LD_LIBRARY_PATH";
  });
  environment.merge(parse_environment(question.all("setting")));
  if (auto childs = question.find("library-path"))
    environment["LD_LIBRARY_PATH"] = *childs;
  Context context(environment, question.get("start-folder"));
  context.library_path_now = value_of(now, "LD_LIBRARY_PATH");
  context.started_as = absolute_path(question.get("invoked-as"), question.get("start-folder"));
  context.caller = question.get("caller");
  context.while_waiting = [] { write_all(STDOUT_FILENO, cat('\0')); };
  return context;
}

LinkMap loaded_objects(const Question& question, const Context& context) {
  LinkMap map = context.map_of(question.get("program"));
  // Another namespace has none of the process's objects.
  for (const std::string& path : question.number("isolated") ? Strings{""} : question.all("loaded"))
    map.add_present(path);
  return map;
}

subject::FailedOpen failed_open(const Question& question, const Context& context) {
  LinkMap map = loaded_objects(question, context);
  std::string caller = absolute_path(question.get("caller")), name = question.get("name"),
              path = name;
  // Even from another namespace, the caller lends its run path.
  if (map.find_file(caller) == loader::nobody)
    map.add_present(caller);
  // These name the asking process's descriptors, and not the helper's.
  for (std::string_view folder : {"/proc/self/fd/", "/dev/fd/"})
    if (name.starts_with(folder))
      path = cat("/proc/", question.get("pid"), "/fd/", name.substr(folder.size()));
  int object = std::max(map.find_file(caller), LinkMap::program);
  return {{std::move(map), path, object, {}, name},
          parse_load_error(question.get("error")),
          question.all("opened")};
}

// A launch may fail in a forked child, where the shim cannot list the objects. /proc has them.
subject::Launch failed_launch(const Question& question, const Context& context) {
  LinkMap map = context.map_of(question.get("program"));
  auto caller = static_cast<uint64_t>(question.number("caller-address"));
  Span runtime;
  bool has_two_runtimes = false;
  for (const std::string& line :
       split(text_in(cat("/proc/", question.get("pid"), "/maps"), 64 << 20), '\n')) {
    char* dash = nullptr;
    uint64_t start = strtoull(line.c_str(), &dash, 16);
    if (*dash != '-' || !contains(line, " /"))
      continue;
    std::string path = line.substr(line.find(" /") + 1);
    if (start <= caller && caller < strtoull(dash + 1, nullptr, 16) &&
        map.find_file(path) == loader::nobody)
      map.add_present(path);
    Span major = stem_of(path) == "libcudart" ? toolkits_of(path) : Span{};
    has_two_runtimes = has_two_runtimes || !runtime.overlaps(major);
    runtime = runtime.narrowed(major.whole_majors());
  }
  Strings chain = map.chain(std::ssize(map.objects()) - 1);
  return {map,
          {question.get("name"), static_cast<int>(question.number("errno")),
           question.find("search-path"), chain, question.number("silenced") > 0},
          has_two_runtimes ? Span{} : runtime};
}

// If so, and the parent is under the shim too, the user knows already what is wrong with them.
bool has_parents_settings(const Helper& helper) {
  Environment parents = environment_of(status_of(helper.pid).parent);
  for (const auto& [name, value] : helper.context.environment)
    if (name.starts_with("CUDASHIM_") && value_of(parents, name) != value)
      return false;
  return contains(value_of(parents, "LD_PRELOAD"), "libcudashim.so");
}

void report_settings(Helper& helper, const std::string& kind) {
  const Settings& settings = helper.context.settings;
  if (kind == "settings" && has_parents_settings(helper))
    return;
  if (!settings.problem.empty())
    helper.report(
        {notice(Level::error, Event::bad_setting, settings.bad_variable,
                settings.problem + (settings.rules.empty()
                                        ? "; running without redirects"
                                        : "; running with only the rules of cudashim fix"))});
  // These are asked on behalf of a program whose own shim tells of the variable.
  if (kind != "start" && kind != "summary" && kind != "build")
    for (const auto& [variable, message] : settings.misspelt)
      helper.report({notice(Level::warn, Event::bad_setting, variable, message)});
}

void report_loaded(Helper& helper, const Question& question) {
  helper.report(
      diagnose(helper.context, subject::Loaded{loaded_objects(question, helper.context)}).findings);
  // With these, `cudashim report` can tell ranks apart. At trace the shim logs every load itself.
  for (const std::string& path :
       helper.context.settings.level == Level::debug ? question.all("new") : Strings{})
    helper.report({{.event = Event::load,
                    .name = base_name(path),
                    .headline = "uses " + path,
                    .level = Level::debug,
                    .target = path}});
}

// The real file, unless only the name that it was started by tells its kind.
std::string step_path(const Question& question) {
  std::string program = question.get("program");
  return build_step_of(base_name(program)) != BuildStep::none
             ? program
             : absolute_path(question.get("invoked-as"), question.get("start-folder"));
}

void answer_question(Helper& helper, const Question& question) {
  Context& context = helper.context;
  std::string kind = question.get("kind"), name = helper.asked_for = question.get("name");
  report_settings(helper, kind);
  helper.run.note_libraries(question.all("loaded"), question.all("new"), context.environment);
  if (kind == "load") {
    repair(helper, failed_open(question, context));
  } else if (kind == "launch") {
    repair(helper, failed_launch(question, context));
  } else if (kind == "start") {
    context.started_as = absolute_path(name, question.get("start-folder"));
    check_start(helper, {name, question.get("preloads"), question.find("mark")});
  } else if (kind == "exited") {
    if (std::string path = question.get("search-path"); !path.empty())
      context.environment["PATH"] = path;
    note_failed_step(helper, {context.map_of(question.get("program")),
                              {name, question.number("status"), question.all("argument")}});
  } else if (kind == "died") {
    examine_death(helper, question.number("child"));
  } else if (kind == "build") {
    note_failed_step(helper, {context.map_of(question.get("program")),
                              {step_path(question), question.number("status"),
                               question.all("argument"), question.get("start-folder")},
                              true,
                              question.all("loaded")});
  } else if (kind == "loaded" || (kind == "summary" && question.find("loaded"))) {
    if (question.number("worked"))
      helper.run.note_opened(name, absolute_path(question.get("caller")));
    report_loaded(helper, question);
  }
  if (kind == "loaded")
    queue_gpu_check(helper, question);
  if (kind == "summary") {
    // _exit cannot list the libraries. After a failure, the verdict takes them from the trail.
    if (question.find("loaded"))
      report_gpu_code(helper, question);
    else if (question.number("status") == 0)
      report_checked_gpu_code(helper);
    if (question.number("status") == 0)
      helper.report(
          diagnose(context, subject::FinishedJob{loaded_objects(question, context)}).findings);
    sum_up(helper, question.get("program"), {parse_number(question.get("status"))});
  }
  helper.finish();
}

// The names that the shim must ask about even in a storm of failures.
Strings stems_for(const Rules& rules) {
  Strings stems = rules.names();
  for (const Family& family : families())
    for (const std::string& stem : family.stems)
      stems.push_back(stem.substr(0, stem.find('*')));
  for (const Tool& tool : tools())
    stems.push_back(tool.name);
  return stems;
}

// The helper starts with every signal blocked that the job would survive, and so do the programs
// that it runs. Only Ctrl-C should end them. It has no stderr, and no file that it opens may become
// one.
void settle_in() {
  mallopt(M_ARENA_MAX, 1); // Its threads take turns, and each new heap would cost time.
  signal(SIGCHLD, SIG_DFL);
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  sigprocmask(SIG_UNBLOCK, &interrupt, nullptr);
  if (fcntl(STDERR_FILENO, F_GETFD) < 0 && open("/dev/null", O_WRONLY) < 0)
    open("/", O_RDONLY);
}

} // namespace

int serve_shim() {
  settle_in();
  std::optional<Question> question =
      Question::parse(read_all(STDIN_FILENO, question_limit).value_or(""));
  if (!question) {
    // The greeting tells a shim of another version why it gets no more.
    write_all(STDOUT_FILENO, cat(protocol::greeting, '\0'));
    return 2;
  }
  Helper helper(context_of(*question), question->number("pid"));
  helper.log_now = [](const std::string& entry) {
    write_all(STDOUT_FILENO, cat(protocol::notice, entry, '\0'));
  };
  answer_question(helper, *question);
  if (const Rules& rules = helper.context.settings.rules; !rules.empty())
    helper.answer.stems = stems_for(rules);
  return write_all(STDOUT_FILENO, encode(helper.answer, helper.log_style())) ? 0 : 1;
}

} // namespace cudashim
