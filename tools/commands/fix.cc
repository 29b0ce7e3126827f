// `cudashim fix`.
#include "commands/commands.h"
#include "fix/apply.h"

#include <sys/stat.h>
#include <unistd.h>

namespace cudashim {
namespace {

class FixCommand {
public:
  FixCommand(const Arguments& arguments, fix::Request request)
      : arguments_(arguments), job_(std::move(request)) {}

  int run() {
    try {
      if (!arguments_.has("--dry-run"))
        job_.take_turn();
      return arguments_.has("--undo") ? undo() : repair();
    } catch (const fix::Failure& failure) {
      print_error(failure.what());
      json_.add("error", failure.what());
      return end("failed", fix::interruption() ? 128 + fix::interruption() : exit_finding);
    }
  }

private:
  // With --json, words are only for a user who is about to be asked.
  void say(const std::string& text) const {
    if (!arguments_.has("--json"))
      write_all(STDOUT_FILENO, text);
    else if (isatty(STDIN_FILENO) && !arguments_.has("--yes") && !arguments_.has("--dry-run"))
      write_all(STDERR_FILENO, text);
  }

  int end(const char* result, int status) {
    if (arguments_.has("--json"))
      write_all(STDOUT_FILENO, json_.add("result", result).text(2) + '\n');
    return status;
  }

  int end_with(const Findings& left, const char* result) {
    json_.add("left", to_json(left));
    const fix::Home& home = job_.home;
    bool needs_line = !home.enabling && is_file(home.rules_file);
    if (needs_line)
      say(cat(
          home.read_only.empty()
              ? "Start it like this:"
              : "Plain python still fails, since the environment is read-only. Start it like this:",
          "\n  ", printable(fix::line_to_use(home)), '\n'));
    bool is_open = ranges::any_of(left, fix::is_for_fix) || (needs_line && !home.read_only.empty());
    return end(result, is_open ? exit_finding : 0);
  }

  bool agrees(const fix::Repairs& repairs) const {
    say(fix::as_text(repairs, job_.home, job_.store));
    return has_consent(arguments_, "Go on?");
  }

  static std::string text_of_steps(const std::string& title, const Strings& steps) {
    Section section{title};
    for (const std::string& step : steps)
      section.rows.emplace_back("step", step);
    return as_text(section, true);
  }

  int repair() {
    if (Strings steps = job_.cut_off_steps(); !steps.empty()) {
      say(text_of_steps("An earlier change of packages was cut off, and must be taken back first",
                        steps));
      if (arguments_.has("--dry-run") || !has_consent(arguments_, "Go on?")) {
        json_.add("steps", steps);
        return end("planned", exit_finding);
      }
      job_.take_back_cut_off();
    }
    fix::Repairs repairs = fix::plan_repairs(job_.request, job_.home, job_.store);
    fix::stop_if_interrupted();
    json_ = to_json(repairs, job_.home, job_.store);
    if (std::string why = job_.store.problem(); !why.empty() && !repairs.downloads.empty())
      throw fix::Failure(why);
    if (repairs.empty()) {
      say(cat(printable(phrase("Nothing to do for {}.", job_.home.program)), '\n',
              fix::text_of_left(repairs.left),
              repairs.left.empty() && arguments_.words.empty()
                  ? "If a job still fails, give `cudashim fix` its JSON log, or the name of the "
                    "library that it misses.\n"
                  : ""));
      // A moved environment must still count as a user of the store.
      if (!arguments_.has("--dry-run") && job_.store.problem().empty())
        job_.store.note_user(job_.home.rules_file);
      return end_with(repairs.left, "nothing-to-do");
    }
    if (arguments_.has("--dry-run") || !agrees(repairs)) {
      if (arguments_.has("--dry-run"))
        say(fix::as_text(repairs, job_.home, job_.store) + fix::text_of_left(repairs.left));
      json_.add("left", to_json(repairs.left));
      return end("planned", arguments_.has("--dry-run") ? 0 : exit_finding);
    }
    fix::Checked checked =
        job_.apply(repairs, [this](const fix::Repairs& more) { return agrees(more); });
    size_t open = ranges::count_if(one_for_each_root(checked.left), fix::is_for_fix);
    Section done{open ? phrase("Done, but {} above {}", counted(open, "problem"),
                               open == 1 ? "remains" : "remain")
                      : "Done: the check finds nothing more for fix to repair. It did not import "
                        "any package."};
    std::vector<JsonObject> kernels;
    for (const auto& [name, target, smoke] : checked.kernels) {
      done.rows.emplace_back(
          "smoke", phrase("{}: {}: {}", name, to_string(smoke.result), smoke.reason.text));
      kernels.emplace_back(JsonObject({{"name", name},
                                       {"target", target},
                                       {"smoke", to_string(smoke.result)},
                                       {"smoke_reason", smoke.reason.text}}));
    }
    json_.add("smoke", kernels);
    say(cat(fix::text_of_left(checked.left), '\n', as_text(done, true),
            job_.home.enabling ? "Restart programs and notebook kernels that are running.\n" : ""));
    return end_with(checked.left, "applied");
  }

  int undo() {
    Strings steps = job_.undo_steps();
    json_.add("program", job_.home.program).add("steps", steps);
    say(text_of_steps(steps.empty() ? phrase("Nothing to undo for {}.", job_.home.program)
                                    : "Take back what fix did",
                      steps));
    if (steps.empty() && !job_.home.read_only.empty() && enabling_of(job_.home.python))
      throw fix::Failure(job_.home.read_only);
    if (steps.empty() || arguments_.has("--dry-run"))
      return end(steps.empty() ? "nothing-to-do" : "planned", 0);
    if (!has_consent(arguments_, "Go on?"))
      return end("planned", exit_finding);
    job_.undo();
    say("Done. Downloads stay in the store; `cudashim store prune` removes those that nothing "
        "uses.\n");
    return end("undone", 0);
  }

  const Arguments& arguments_;
  fix::Job job_;
  JsonObject json_ = JsonObject().add("schema", record_schema);
};

int fix_command(const Arguments& arguments) {
  fix::catch_interruptions();
  // What is made here is code that jobs load, and nobody else may change it.
  umask(umask(0) | S_IWGRP | S_IWOTH);
  try {
    fix::Request request(arguments.get("--python"), arguments.words);
    request.capability = capability_in(arguments);
    request.driver = driver_in(arguments);
    request.may_download = !arguments.has("--no-download");
    request.may_change_packages = arguments.has("--packages");
    return FixCommand(arguments, request).run();
  } catch (const BadRequest& refusal) {
    return fail(refusal.what());
  } catch (const fix::Failure& failure) {
    return fail(failure.what(), exit_finding);
  }
}

const CommandSpec fix_spec("fix", "Repair an environment permanently: plan, ask, apply and check",
                           "cudashim fix --python .venv", fix_command,
                           {python_option,
                            {"--dry-run", "", "Only show the plan"},
                            yes_option,
                            json_option,
                            {"--packages", "", "Also allow changes to installed packages"},
                            {"--no-download", "", "Use only the libraries that are installed"},
                            {"--undo", "", "Take back what fix did to this environment"},
                            gpu_option,
                            driver_option},
                           {"LOG",
                            "A JSON log or a folder of them, a program, or a library's or tool's "
                            "name; by default, what doctor finds",
                            0, Words::many});

} // namespace
} // namespace cudashim
