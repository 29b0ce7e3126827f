// The runner ends with one line: a result and a reason. The gate reads that, or says itself how the
// runner died. Results go into the cache, keyed by the files, the driver and the GPU, so that a
// job's ranks and later jobs share one run.
#include "smoke/gate.h"

#include "base/files.h"
#include "inventory/machine.h"
#include "smoke/runner/signals.h"

#include <cstring>
#include <unistd.h>

namespace cudashim {
namespace {

using namespace std::chrono_literals;
using Result = Smoke::Result;

constexpr const char* runner_file = "libexec/cudashim-smoke";
// A failure or a skip may be temporary, so it is kept just long enough for the ranks of one job.
constexpr std::chrono::seconds short_lifetime = 60s;
constexpr std::chrono::seconds long_lifetime = 24h * 30;

constexpr std::string_view too_old = "too-old ";

// The cache holds the runner's form of a result, and after it each detail behind a NUL.
std::string to_stored(const Smoke& smoke) {
  std::string stored = cat(smoke.too_old ? std::string(too_old) : cat(to_string(smoke.result), ' '),
                           smoke.reason.text);
  for (const auto& [name, value] : smoke.reason.details)
    stored += cat('\0', name, '=', value);
  return stored;
}

std::optional<Smoke> parse_result(std::string_view stored) {
  Strings fields = split(stored, '\0');
  if (fields.empty())
    return std::nullopt;
  Message reason(fields[0].substr(fields[0].find(' ') + 1));
  for (const auto& detail : parse_environment({fields.begin() + 1, fields.end()}))
    reason.details.insert(detail);
  if (stored.starts_with(too_old))
    return Smoke{Result::skipped, reason, true};
  for (Result result : {Result::passed, Result::failed, Result::skipped})
    if (stored.starts_with(cat(to_string(result), ' ')))
      return Smoke{result, reason};
  return std::nullopt;
}

// Follows the runner's lines about the driver's PTX compiler.
struct Compiling {
  void read(const std::string& output) {
    std::chrono::milliseconds now = watch.read();
    for (size_t at = 0; (at = output.find(smoke::compiling_line, done)) != std::string::npos;) {
      done = at + smoke::compiling_line.size();
      last_line = now;
      ++lines;
    }
  }
  // About a second, which is more than a few small kernels need.
  bool is_long() const { return lines >= 5; }

  Stopwatch watch;
  std::chrono::milliseconds last_line{0};
  size_t done = 0, lines = 0;
};

Smoke interpret(const Outcome& outcome, std::chrono::seconds limit, const Compiling& compiling) {
  if (outcome.start_error)
    return {Result::failed, Message("{runner} cannot be started: {problem}", own_file(runner_file),
                                    error_text(outcome.start_error))};
  // A time-out is no failure of the library if compiling took more than half of the time.
  if (outcome.timed_out && compiling.last_line > limit / 2)
    return {Result::skipped,
            Message("the driver's compiling of PTX for this GPU used up the {compiling_seconds} s, "
                    "so no result was checked; raise CUDASHIM_SMOKE_TIMEOUT to wait for it",
                    limit.count())};
  if (outcome.timed_out)
    return {
        Result::failed,
        Message("it timed out after {timeout_seconds} s (CUDASHIM_SMOKE_TIMEOUT)", limit.count())};
  if (outcome.signal && !is_crash(outcome.signal))
    return {Result::skipped, Message("it was ended from outside, by signal {ended_by_signal} ({})",
                                     outcome.signal, strsignal(outcome.signal))};
  Strings complaints = split(trim(outcome.err), '\n');
  Message last_words =
      complaints.empty() ? "" : Message(": {last_output}", complaints.back().substr(0, 300));
  if (outcome.signal)
    return {Result::failed, Message("it crashed with signal {crash_signal} ({}){}", outcome.signal,
                                    strsignal(outcome.signal), last_words)};
  constexpr std::string_view mark = "\ncudashim-smoke: ";
  size_t at = outcome.out.rfind(mark);
  if (outcome.status == 0 && at != std::string::npos)
    if (auto smoke = parse_result(split(outcome.out.substr(at + mark.size()) + "\n", '\n')[0]))
      return *smoke;
  return {Result::failed, Message("it exited with status {exit_status} and no result{}",
                                  outcome.status, last_words)};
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
    append(command.arguments, {"--load", job.driver});
  for (const std::string& path : job.loads)
    append(command.arguments, {"--load", path});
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

// Returns the stored result. Of the processes that want it, one runs the job.
std::string Gate::run_once(const std::string& key, const SmokeJob& job,
                           std::chrono::seconds pass_lifetime) {
  std::string whole_key =
      cat(key, '\n', file_identity(job.driver), '\n', file_identity(own_file(runner_file)), '\n',
          settings_.smoke_timeout.count());
  return cache_->result(whole_key, settings_.smoke_timeout + 5s, while_waiting_, [&] {
    Smoke smoke = execute(job);
    return Cache::Result{to_stored(smoke),
                         smoke.result == Result::passed ? pass_lifetime : short_lifetime};
  });
}

// Starting a driver is slow, so its answer is shared by the processes that see the same GPUs.
const Gate::DriverAnswer& Gate::ask_driver(const std::string& driver) {
  if (auto known = drivers_.find(driver); known != drivers_.end())
    return known->second;

  Strings view{"driver", host_name(), text_in("/proc/sys/kernel/random/boot_id", 64),
               text_in("/proc/self/cgroup", 4096), join(expand_pattern("/dev", "nvidia*"), " ")};
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LD_PRELOAD"})
    view.push_back(environment_.contains(name) ? "=" + environment_[name] : "");
  // The runner says "passed cuda=12040 capability=86 uuid=... gpu=...". If the GPUs differ, it
  // lists the capability of each.
  DriverAnswer answer{{}, run_once(join(view, "\n"), {"driver", "", driver}, short_lifetime)};
  Environment facts = parse_environment(split(answer.identity, ' '));
  if (int version = static_cast<int>(parse_number(value_of(facts, "cuda")).value_or(0)))
    answer.limits.driver = Release{version / 1000, version % 1000 / 10};
  answer.limits.set_gpus(value_of(facts, "capability"));
  return drivers_[driver] = answer;
}

Limits Gate::limits(const loader::LinkMap& map) {
  std::optional<elf::File> driver = driver_in(map);
  Limits limits = driver && cache_ && settings_.verify != Verify::off
                      ? ask_driver(driver->path).limits
                      : Limits{};
  if (!limits.driver)
    limits.driver = newest_cuda(map);
  return limits;
}

Smoke Gate::run(const SmokeJob& job) {
  if (!cache_)
    return execute(job);
  Strings key{job.family, file_identity(job.path), ask_driver(job.driver).identity};
  for (const Strings& files : {job.loads, job.parts})
    for (const std::string& path : files)
      key.push_back(file_identity(path));
  // These decide which of the library's code runs.
  for (const char* name : {"CUDNN_LIB_CONFIG", "CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT"})
    key.push_back(value_of(environment_, name));
  return parse_result(run_once(join(key, "\n"), job, long_lifetime))
      .value_or(Smoke{Result::failed, "its stored result cannot be read"});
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
