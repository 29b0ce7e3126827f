// To learn the GPU takes the driver a second or more, and the headers of large files take as long
// to read. A job that succeeds must wait for neither. So a process that has loaded the driver only
// queues the list of its files, and a child of the collector checks them while the job runs.
//
// They meet in the folder gpu/ of the run:
//   queued-PID   the files of a process, and the variables that choose its driver and GPUs
//   misfit-PID   the same and the GPUs, if the checker has found a problem
//   told-DIGEST  marks a finding as reported
//   ended-PID    marks a process as judged at its end
// A process without a problem leaves no misfit, so its summary has nothing to read.
#include "helper/gpu_code.h"

#include "base/files.h"
#include "diagnose/gpu_code.h"
#include "inventory/machine.h"
#include "shim/shared/protocol.h"

#include <span>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace cudashim {
namespace {

using namespace std::chrono_literals;

// For the files that a job loaded last, and only if the checker has found a problem in the others.
constexpr std::chrono::milliseconds wait_after_misfit = 250ms;
constexpr const char* gpu_variables[] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                                         "LD_LIBRARY_PATH"};

struct GpuCheck {
  std::string program, started_as;
  Environment variables; // Those of `gpu_variables` that are set.
  Strings files;
  Limits limits; // Once they are known.
};

std::string gpu_folder(const Environment& environment) {
  std::string session = value_of(environment, protocol::session_variable);
  return session.starts_with('/') ? session + "/gpu" : "";
}

void write_check(const std::string& path, const GpuCheck& check) {
  Strings gpus;
  for (int gpu : check.limits.gpus())
    gpus.push_back(cat(gpu));
  Strings fields{check.program, check.started_as, join(gpus, ","),
                 check.limits.driver ? to_string(*check.limits.driver) : ""};
  append(fields, environment_entries(check.variables));
  write_file_atomically(path, join(append(fields, check.files), cat('\0')), 0600);
}

std::optional<GpuCheck> read_check(const std::string& path) {
  Strings fields = split(text_in(path, 4 << 20), '\0');
  if (fields.size() < 5)
    return std::nullopt;
  GpuCheck check{fields[0], fields[1]};
  for (const std::string& field : std::span(fields).subspan(4))
    if (field.starts_with('/'))
      check.files.push_back(field);
    else
      check.variables.merge(parse_environment({field}));
  check.limits.set_gpus(fields[2]);
  if (!fields[3].empty())
    check.limits.driver = parse_span(fields[3]).first;
  return check;
}

Environment gpu_variables_in(Environment environment) {
  std::erase_if(environment,
                [](const auto& entry) { return ranges::count(gpu_variables, entry.first) == 0; });
  return environment;
}

GpuCheck check_of(const Helper& helper, const Question& question) {
  GpuCheck check{question.get("program"), helper.context.started_as,
                 gpu_variables_in(helper.context.environment)};
  for (const std::string& path : question.all("loaded"))
    if (contains(path, "/"))
      check.files.push_back(absolute_path(path));
  return check;
}

// Unless `check` has its limits, this asks the driver for them, if one of the files has GPU code.
Findings run_check(GpuCheck& check, Context context, Cache& cache) {
  for (const char* name : gpu_variables)
    context.environment.erase(name);
  context.environment.insert(check.variables.begin(), check.variables.end());
  context.started_as = check.started_as;
  context.cache = &cache;
  context.limits = [&](const loader::LinkMap& map) {
    if (check.limits.capability == 0)
      check.limits =
          Gate(context.settings, context.environment, &cache, context.while_waiting).limits(map);
    return check.limits;
  };
  subject::GpuCode it{context.map_of(check.program)};
  for (const std::string& path : check.files)
    it.map.add_present(path);
  for (const loader::Object& object : it.map.objects())
    it.files.push_back(object.file.path);
  return diagnose(context, it).findings;
}

// A run shows a note only after a failure, and only one that could explain it.
void report_once(Helper& helper, const Findings& findings, bool has_failed) {
  std::string folder = gpu_folder(helper.context.environment);
  for (const Finding& finding : findings)
    if (finding.is_problem() || (has_failed && finding.cause.id != CauseId::none))
      if (folder.empty() ||
          mkdir(cat(folder, "/told-", digest(finding.headline)).c_str(), 0700) == 0 ||
          errno != EEXIST)
        helper.report({finding});
}

void report_after_failure(Helper& helper, GpuCheck& check) {
  mkdir(gpu_folder(helper.context.environment).c_str(), 0700);
  Context context = helper.context;
  context.settings.smoke_timeout = std::min(context.settings.smoke_timeout, wait_after_failure);
  report_once(helper, run_check(check, context, helper.cache), true);
}

// For a job that is not known to have failed.
Findings as_warnings(Findings findings) {
  for (Finding& finding : findings)
    finding.note = "this is only a warning; cudashim did not see the job fail because of it";
  return findings;
}

// Returns false if the reading takes too long.
bool report_without_waiting(Helper& helper, GpuCheck check) {
  struct OutOfTime {};
  Context context = helper.context;
  context.while_waiting = [end = std::chrono::steady_clock::now() + wait_after_misfit] {
    if (std::chrono::steady_clock::now() > end)
      throw OutOfTime{};
  };
  try {
    report_once(helper, as_warnings(run_check(check, context, helper.cache)), false);
    return true;
  } catch (const OutOfTime&) {
    return false;
  }
}

// The pids in the names of the files of one kind. A draft has more after its pid.
Strings pids_with(const std::string& folder, std::string_view kind) {
  Strings pids;
  for (const std::string& name : folder.empty() ? Strings{} : list_folder(folder))
    if (name.starts_with(kind) && parse_number(name.substr(kind.size())))
      pids.push_back(name.substr(kind.size()));
  return pids;
}

// The ranks of a job have the same files, and each list is judged once.
void report_misfits(Helper& helper, const std::function<void(GpuCheck&)>& report) {
  std::string folder = gpu_folder(helper.context.environment);
  std::set<std::pair<Strings, std::vector<int>>> seen;
  for (const std::string& pid : pids_with(folder, "misfit-"))
    if (std::optional<GpuCheck> check = read_check(cat(folder, "/misfit-", pid));
        check && !is_folder(cat(folder, "/ended-", pid)) &&
        seen.emplace(check->files, check->limits.gpus()).second)
      report(*check);
}

} // namespace

void queue_gpu_check(const Helper& helper, const Question& question) {
  std::string folder = gpu_folder(helper.context.environment);
  if (folder.empty() || helper.context.settings.verify == Verify::off ||
      ranges::none_of(question.all("loaded"),
                      [](const std::string& path) { return stem_of(path) == "libcuda"; }))
    return;
  mkdir(folder.c_str(), 0700);
  write_check(cat(folder, "/queued-", helper.pid), check_of(helper, question));
  sockaddr_un address{AF_UNIX, {}};
  cat(dir_name(folder), protocol::collector_socket)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  Fd collector(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (connect(collector.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0)
    send(collector.get(), gpu_check_wanted.data(), gpu_check_wanted.size(), MSG_NOSIGNAL);
}

void serve_gpu_checks(const Environment& environment, int wakes) {
  Context context(environment);
  Cache cache(context.settings.cache, environment);
  std::string folder = gpu_folder(environment), taken = folder + "/taken";
  std::map<Environment, Limits> known; // The cache keeps the driver's answer for a minute only.
  for (bool is_open = true; is_open;) {
    char bytes[256];
    is_open = read(wakes, bytes, sizeof bytes) > 0;
    for (const std::string& pid : pids_with(folder, "queued-")) {
      if (rename(cat(folder, "/queued-", pid).c_str(), taken.c_str()) != 0)
        continue;
      std::optional<GpuCheck> check = read_check(taken);
      if (!check || is_folder(cat(folder, "/ended-", pid)))
        continue;
      check->limits = known[check->variables];
      if (ranges::any_of(run_check(*check, context, cache), &Finding::is_problem))
        write_check(cat(folder, "/misfit-", pid), *check);
      else
        unlink(cat(folder, "/misfit-", pid).c_str());
      known[check->variables] = check->limits;
    }
  }
}

void report_gpu_code(Helper& helper, const Question& question) {
  std::string folder = gpu_folder(helper.context.environment);
  bool has_failed = question.number("status") != 0, is_judged = has_failed;
  GpuCheck own = check_of(helper, question);
  if (has_failed) {
    report_after_failure(helper, own);
  } else if (auto earlier = read_check(cat(folder, "/misfit-", helper.pid));
             earlier && earlier->variables == own.variables) {
    own.limits = earlier->limits;
    is_judged = report_without_waiting(helper, own);
  }
  if (is_judged && !folder.empty()) {
    mkdir(cat(folder, "/ended-", helper.pid).c_str(), 0700);
  } else if (!folder.empty()) {
    // The checker's list is out of date, and the collector reports on the new one.
    unlink(cat(folder, "/misfit-", helper.pid).c_str());
    queue_gpu_check(helper, question);
  }
  report_misfits(helper, [&](GpuCheck& check) {
    if (has_failed)
      report_once(helper, run_check(check, helper.context, helper.cache), true);
    else
      report_without_waiting(helper, check);
  });
}

void report_gpu_code(Helper& helper, const Trail& trail) {
  if (is_folder(cat(gpu_folder(helper.context.environment), "/ended-", trail.pid)))
    return;
  GpuCheck check{trail.program, trail.started_as,
                 gpu_variables_in(trail.context_in(helper.context).environment), trail.loaded};
  report_after_failure(helper, check);
}

void report_checked_gpu_code(Helper& helper) {
  report_misfits(helper, [&helper](GpuCheck& check) {
    report_once(helper, as_warnings(run_check(check, helper.context, helper.cache)), false);
  });
}

} // namespace cudashim
