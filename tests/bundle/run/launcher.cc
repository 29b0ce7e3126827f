#include "tests/bundle/run/launcher.h"

#include <cstring>
#include <fcntl.h>
#include <stdexcept>
#include <unistd.h>

namespace cudashim::bundle {

Launcher::Launcher(const std::string& log_path)
    : environment(current_environment()),
      log_(open(log_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)) {
  if (!log_)
    throw std::runtime_error(
        cat("cannot write ", log_path, ": ", error_text(errno), "; name another file with --log"));
  std::string temporary = value_of(environment, "TMPDIR");
  scratch = absolute_path(cat(temporary.empty() ? "/tmp" : temporary, "/cudashim-gpu-XXXXXX"));
  if (!mkdtemp(scratch.data()))
    throw std::runtime_error(cat("cannot make ", scratch, ": ", error_text(errno), "; set TMPDIR"));

  // The user's own settings must not change a row, and no result may come from an earlier run.
  std::erase_if(environment,
                [](const auto& entry) { return entry.first.starts_with("CUDASHIM_"); });
  environment["LD_PRELOAD"] = join(other_preloads(environment), ":");
  environment["CUDASHIM_CACHE"] = scratch + "/cache";
  environment["CUDASHIM_SMOKE_TIMEOUT"] = cat(usual_limit.count() - 10);
}

Launcher::~Launcher() {
  remove_tree(scratch);
}

Run Launcher::run(const Strings& arguments, Environment extra, std::chrono::seconds limit) const {
  auto left = std::chrono::duration_cast<std::chrono::seconds>(deadline_ -
                                                               std::chrono::steady_clock::now());
  if (left.count() < 1)
    throw std::runtime_error("the time for the whole check is used up");
  Strings words = environment_entries(extra);
  words.insert(words.end(), arguments.begin(), arguments.end());
  log(cat("$ ", join(words, " "), '\n'));

  extra.insert(environment.begin(), environment.end());
  Run result{run_to_end({arguments, extra, std::min(limit, left), scratch})};
  log(cat(result.out, result.err, "[status ", result.status, ", signal ", result.signal,
          result.timed_out ? ", timed out]\n" : "]\n"));
  return result;
}

Run Launcher::cudashim(Strings arguments, Environment extra, std::chrono::seconds limit) const {
  std::string records = scratch + "/records.json";
  unlink(records.c_str());
  arguments.insert(arguments.begin(), file("bin/cudashim"));
  extra.insert(
      {{"CUDASHIM_LOG", "debug"}, {"CUDASHIM_LOG_FORMAT", "json"}, {"CUDASHIM_LOG_FILE", records}});
  Run result = run(arguments, std::move(extra), limit);
  result.log = read_file(records, 16 << 20).value_or("");
  log(result.log);
  result.records = test::parse_records(result.log);
  return result;
}

Run Launcher::under_shim(const std::string& rules, Strings arguments, Environment extra,
                         std::chrono::seconds limit) const {
  arguments.insert(arguments.begin(), {"run", "--"});
  extra["CUDASHIM_REDIRECT"] = rules;
  return cudashim(std::move(arguments), std::move(extra), limit);
}

Run Launcher::under_auto(const Strings& arguments, Environment extra,
                         std::chrono::seconds limit) const {
  Run result = under_shim("auto", arguments, extra, limit);
  for (const Record& refusal : result.all("redirect-refused"))
    if (refusal["smoke"] == "failed" && result.status != 0) {
      extra["CUDASHIM_VERIFY"] = "off";
      under_shim("auto", arguments, extra, limit);
      break;
    }
  return result;
}

std::string last_line(std::string_view text) {
  Strings lines = split(trim(text), '\n');
  return lines.empty() ? "" : lines.back();
}

std::string ending_of(const Run& run) {
  if (run.start_error)
    return "it cannot be started: " + error_text(run.start_error);
  std::string words = last_line(run.out.empty() ? run.err : run.out);
  if (!run.timed_out && !run.signal)
    return words.empty() ? cat("it exited with status ", run.status) : words;
  return cat(run.timed_out ? "it timed out" : cat("it crashed (", strsignal(run.signal), ')'),
             words.empty() ? "" : " after: ", words);
}

} // namespace cudashim::bundle
