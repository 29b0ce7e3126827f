#include "helper/answer.h"

#include "base/files.h"
#include "helper/inherited.h"
#include "helper/notes.h"
#include "helper/ranks.h"
#include "shim/shared/protocol.h"

#include <csignal>
#include <fcntl.h>
#include <unistd.h>

namespace cudashim {
namespace {

constexpr size_t question_limit = 4 << 20;

Strings stems_for(const Rules& rules) {
  Strings stems = rules.names();
  for (const Family& family : families())
    for (const std::string& stem : family.stems)
      stems.push_back(stem.substr(0, stem.find('*')));
  for (const Tool& tool : tools())
    stems.push_back(tool.name);
  return stems;
}

std::string read_question() {
  std::string bytes;
  char block[16384];
  for (ssize_t got = 0;
       bytes.size() < question_limit && (got = read(STDIN_FILENO, block, sizeof block)) > 0;)
    bytes.append(block, got);
  return bytes;
}

// The helper starts with every signal blocked that the job would survive, and so do the programs
// that it runs. Only Ctrl-C should end them. It has no stderr, and no file that it opens may become
// one.
void settle_in() {
  signal(SIGCHLD, SIG_DFL);
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  sigprocmask(SIG_UNBLOCK, &interrupt, nullptr);
  if (fcntl(STDERR_FILENO, F_GETFD) < 0 && open("/dev/null", O_WRONLY) < 0)
    open("/", O_RDONLY);
}

} // namespace

void answer_question(Scene& scene) {
  const Settings& settings = scene.settings;
  std::string kind = scene.question.get("kind");
  bool parent_was_told = kind == "settings" && has_parents_settings(scene);
  if (!settings.problem.empty() && !parent_was_told)
    scene.report({Level::error, "bad-setting", settings.bad_variable,
                  settings.problem + "; running without redirects"});
  // `cudashim run` asks these two itself, and the program's own shim will tell of the variable.
  if (kind != "start" && kind != "summary" && !parent_was_told)
    for (const auto& [variable, message] : settings.misspelt)
      scene.report({Level::warn, "bad-setting", variable, message});
  if (kind == "load")
    answer_load(scene);
  else if (kind == "launch")
    answer_launch(scene);
  else if (kind == "start")
    answer_start(scene);
  else if (kind == "loaded")
    answer_loaded(scene);
  else if (kind == "exited")
    answer_exited(scene);
  else if (kind == "summary")
    answer_summary(scene);
  keep_notes(scene);

  if (std::string complaint = scene.cache.complaint(); !complaint.empty()) {
    std::string instead = scene.cache.folder();
    scene.report({Level::error, "error", "CUDASHIM_CACHE",
                  cat(complaint, instead.empty() ? "" : "; using ", instead)});
  }
  if (!settings.rules.empty())
    scene.answer.stems = stems_for(settings.rules);
  share_among_ranks(scene);
}

int serve_shim() {
  settle_in();
  std::optional<Question> question = Question::parse(read_question());
  if (!question) {
    // The greeting tells a shim of another version why it gets no more.
    write_all(STDOUT_FILENO, cat(protocol::greeting, '\0'));
    return 2;
  }
  Scene scene(*question, current_environment(), [] { write_all(STDOUT_FILENO, cat('\0')); });
  LogStyle style{scene.settings.level, scene.settings.json, question->number("pid"),
                 rank_in(scene.environment)};
  scene.announce = [&](const std::string& family) {
    Record record = waiting_record(family, scene.settings.smoke_timeout);
    write_all(STDOUT_FILENO, cat(protocol::notice, render(record, style), '\0'));
  };
  answer_question(scene);
  return write_all(STDOUT_FILENO, encode(scene.answer, style)) ? 0 : 1;
}

} // namespace cudashim
