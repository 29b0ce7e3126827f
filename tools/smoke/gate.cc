#include "smoke/gate.h"

#include "base/files.h"
#include "base/own_files.h"
#include "inventory/machine.h"
#include "smoke/runner/ptx_watch.h"

#include <cstring>
#include <unistd.h>

namespace cudashim {
namespace {

using namespace std::chrono_literals;
using Result = Smoke::Result;

constexpr const char* runner_file = "libexec/cudashim-smoke";
// A failure or a skip may pass, so it is kept only long enough for the ranks of one job to share
// it.
constexpr std::chrono::seconds short_lifetime = 60s;
constexpr std::chrono::seconds long_lifetime = 24h * 30;

constexpr std::string_view too_old = "too-old ";

std::string as_line(const Smoke& smoke) {
  return smoke.too_old ? cat(too_old, smoke.reason.text)
                       : cat(to_string(smoke.result), ' ', smoke.reason.text);
}

std::optional<Smoke> parse_result(std::string_view line) {
  if (line.starts_with(too_old))
    return Smoke{Result::skipped, std::string(line.substr(too_old.size())), true};
  for (Result result : {Result::passed, Result::failed, Result::skipped})
    if (std::string word = cat(to_string(result), ' '); line.starts_with(word))
      return Smoke{result, std::string(line.substr(word.size()))};
  return std::nullopt;
}

// Follows the runner's lines about the driver's PTX compiler.
class Compiling {
public:
  void read(const std::string& output) {
    std::chrono::milliseconds now = watch_.read();
    for (size_t at = 0; (at = output.find(smoke::compiling_line, read_)) != std::string::npos;) {
      read_ = at + smoke::compiling_line.size();
      last_line_ = now;
      ++lines_;
    }
    // The end may be the start of a line.
    read_ = std::max(read_, output.size() - std::min(output.size(), smoke::compiling_line.size()));
  }

  // About a second, which is more than a few small kernels need.
  bool is_long() const { return lines_ >= 5; }
  // A hang is the library's only if the compiler left it half of the time.
  bool used_up(std::chrono::milliseconds limit) const { return last_line_ > limit / 2; }

private:
  Stopwatch watch_;
  std::chrono::milliseconds last_line_{0};
  size_t read_ = 0;
  long lines_ = 0;
};

Smoke interpret(const Outcome& outcome, std::chrono::seconds limit, const Compiling& compiling) {
  if (outcome.start_error)
    return {Result::failed, phrase("{} cannot be started: {}", own_file(runner_file),
                                   error_text(outcome.start_error))};
  if (outcome.timed_out && compiling.used_up(limit))
    return {Result::skipped,
            phrase("the driver's compiling of PTX for this GPU used up the {} s, so no result was "
                   "checked; raise CUDASHIM_SMOKE_TIMEOUT to wait for it",
                   limit.count())};
  if (outcome.timed_out)
    return {Result::failed,
            phrase("it timed out after {} s (CUDASHIM_SMOKE_TIMEOUT)", limit.count())};
  if (outcome.signal && !is_crash(outcome.signal))
    return {Result::skipped, phrase("it was ended from outside, by signal {} ({})", outcome.signal,
                                    strsignal(outcome.signal))};
  Strings complaints = split(trim(outcome.err), '\n');
  std::string last_words = complaints.empty() ? "" : ": " + complaints.back().substr(0, 300);
  if (outcome.signal)
    return {Result::failed, phrase("it crashed with signal {} ({}){}", outcome.signal,
                                   strsignal(outcome.signal), last_words)};
  constexpr std::string_view mark = "\ncudashim-smoke: ";
  size_t at = outcome.out.rfind(mark);
  if (outcome.status == 0 && at != std::string::npos)
    if (auto smoke = parse_result(split(outcome.out.substr(at + mark.size()) + "\n", '\n')[0]))
      return *smoke;
  return {Result::failed,
          phrase("it exited with status {} and no result{}", outcome.status, last_words)};
}

} // namespace

Gate::Gate(const Settings& settings, Environment environment, Cache* cache,
           std::function<void()> while_waiting, Announce announce)
    : settings_(settings), environment_(std::move(environment)), cache_(cache),
      while_waiting_(std::move(while_waiting)), announce_(std::move(announce)) {
  // Other preloads stay, since some of them are what gives a container its share of a GPU.
  environment_["LD_PRELOAD"] = join(other_preloads(environment_), ":");
  // A shim that gets into the runner some other way must not start a smoke run of its own.
  environment_["CUDASHIM_REDIRECT"] = environment_["CUDASHIM_LOG"] = "off";
}

Smoke Gate::execute(const SmokeJob& job) {
  Command command{
      {own_file(runner_file)}, environment_, settings_.smoke_timeout, "", while_waiting_};
  if (!job.driver.empty())
    command.arguments.insert(command.arguments.end(), {"--load", job.driver});
  for (const std::string& path : job.loads)
    command.arguments.insert(command.arguments.end(), {"--load", path});
  command.arguments.push_back(job.family);
  if (!job.path.empty())
    command.arguments.push_back(job.path);
  Compiling compiling;
  command.watch_output = [&](const std::string& output) {
    bool was_long = compiling.is_long();
    compiling.read(output);
    if (announce_ && !was_long && compiling.is_long())
      announce_(job.family);
  };
  Outcome outcome = run_to_end(command);
  return interpret(outcome, settings_.smoke_timeout, compiling);
}

Smoke Gate::shared(const std::string& key, const SmokeJob& job,
                   std::chrono::seconds pass_lifetime) {
  std::string whole_key =
      cat(key, '\n', file_identity(job.driver), '\n', file_identity(own_file(runner_file)), '\n',
          settings_.smoke_timeout.count());
  std::string line = cache_->result(whole_key, settings_.smoke_timeout + 5s, while_waiting_, [&] {
    Smoke smoke = execute(job);
    return Cache::Result{as_line(smoke),
                         smoke.result == Result::passed ? pass_lifetime : short_lifetime};
  });
  return parse_result(line).value_or(Smoke{Result::failed, "its stored result cannot be read"});
}

// Starting a driver is slow, so its answer is shared by the processes that see the same GPUs.
Smoke Gate::ask_driver(const std::string& driver) {
  if (auto known = drivers_.find(driver); known != drivers_.end())
    return known->second;

  Strings view{"driver", host_name(), read_file("/proc/sys/kernel/random/boot_id", 64).value_or(""),
               read_file("/proc/self/cgroup", 4096).value_or(""),
               join(expand_pattern("/dev", "nvidia*"), " ")};
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LD_PRELOAD"})
    view.push_back(environment_.contains(name) ? "=" + environment_[name] : "");
  return drivers_[driver] = shared(join(view, "\n"), {"driver", "", driver}, short_lifetime);
}

Limits Gate::limits(const loader::LinkMap& map) {
  Limits limits{newest_cuda(map)};
  std::optional<elf::File> driver = driver_in(map);
  if (!driver || !cache_ || settings_.verify == Verify::off)
    return limits;
  Environment facts = parse_environment(split(ask_driver(driver->path).reason.text, ' '));
  if (int version = static_cast<int>(parse_number(value_of(facts, "cuda")).value_or(0)))
    limits.driver = Release{version / 1000, version % 1000 / 10};
  limits.capability = static_cast<int>(parse_number(value_of(facts, "capability")).value_or(0));
  return limits;
}

Smoke Gate::run(const SmokeJob& job) {
  if (!cache_)
    return execute(job);
  Smoke driver = ask_driver(job.driver);
  Strings key{job.family, file_identity(job.path), driver.reason.text};
  for (const Strings& files : {job.loads, job.parts})
    for (const std::string& path : files)
      key.push_back(file_identity(path));
  // These decide which of the library's code runs.
  for (const char* name : {"CUDNN_LIB_CONFIG", "CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT"})
    key.push_back(value_of(environment_, name));
  return shared(join(key, "\n"), job, long_lifetime);
}

Smoke Gate::check(const SmokeJob& job) {
  if (settings_.verify == Verify::off)
    return {Result::skipped, "CUDASHIM_VERIFY is off"};
  if (job.family.empty())
    return {Result::skipped, "there is no smoke kernel for it"};
  return run(job);
}

std::string Gate::refusal(const Smoke& smoke) const {
  if (smoke.result == Result::failed)
    return "the smoke run failed";
  if (smoke.result == Result::skipped && settings_.verify == Verify::require)
    return "CUDASHIM_VERIFY=require, and no smoke run passed";
  return "";
}

} // namespace cudashim
