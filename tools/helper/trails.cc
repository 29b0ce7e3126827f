#include "helper/trails.h"

#include "base/files.h"
#include "shim/shared/protocol.h"
#include "shim/shared/trail.h"

#include <poll.h>
#include <set>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace cudashim {
namespace {

constexpr size_t most_open_trails = 64;

// A trail may be cut off anywhere, so only whole fields count.
Trail parse_trail(const std::string& bytes) {
  Trail trail;
  std::string folder;
  std::set<std::string> seen;
  Trail::Failure next{};
  bool is_replaced = false; // By a program that the shim is not in.
  for (const std::string& field : split(bytes.substr(0, bytes.rfind('\0') + 1), '\0')) {
    std::string key = field.substr(0, field.find('=')), value = field.substr(field.find('=') + 1);
    long number = parse_number(value).value_or(0);
    if (key == "pid") {
      trail.pid = number;
    } else if (key == "program") {
      trail.program = value;
    } else if (key == "invoked-as") {
      trail.started_as = value;
    } else if (key == "start-folder") {
      folder = value;
    } else if (key == "library-path") {
      trail.library_path = value;
    } else if (key == "loaded" && contains(value, "/") && seen.insert(value).second) {
      trail.loaded.push_back(absolute_path(value, folder));
      for (Trail::Failure& lookup : trail.lookups)
        lookup.is_outlived = lookup.is_outlived || family_of(value);
    } else if (key == "at") {
      next.time = number;
    } else if (key == "caller" || key == "name") {
      (key == "name" ? next.name : next.caller) = value;
    } else if (key == "lookup" || key == "refused") {
      next.error = value;
      (key == "lookup" ? trail.lookups : trail.refusals).push_back(next);
    } else if (key == "exec") {
      is_replaced = number != 0;
    } else if (key == "status" || key == "reaped") {
      trail.ending = Ending::from_wait(number);
      trail.end_time = next.time;
      trail.ended_itself = key == "status";
    }
  }
  trail.started_as = absolute_path(trail.started_as, folder);
  return is_replaced ? Trail{} : trail;
}

Trail read_trail(const Environment& environment, const std::string& name) {
  return parse_trail(text_in(cat(value_of(environment, protocol::session_variable), '/', name),
                             2 * trail::size_limit));
}

// Linux 6.15 and later keep the status for a pidfd, once the parent has waited.
std::optional<long> status_behind(int pidfd) {
  struct Info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t status;
  };
  constexpr uint64_t wants_exit = 8;
  Info info{wants_exit};
  return ioctl(pidfd, _IOWR(0xff, 11, Info), &info) == 0 && (info.mask & wants_exit)
             ? std::optional<long>(info.status)
             : std::nullopt;
}

} // namespace

Ending Ending::from_wait(long wait_status) {
  int status = static_cast<int>(wait_status);
  return WIFSIGNALED(status) ? Ending{std::nullopt, WTERMSIG(status)} : Ending{WEXITSTATUS(status)};
}

Context Trail::context_in(Context job) const {
  job.environment["LD_LIBRARY_PATH"] = job.library_path_now = library_path;
  job.started_as = started_as;
  return job;
}

loader::LinkMap Trail::map_in(const Context& context) const {
  loader::LinkMap map = context.map_of(program);
  for (const std::string& path : loaded)
    map.add_present(path);
  return map;
}

std::vector<Trail> read_trails(const Environment& environment, long job) {
  std::vector<Trail> trails;
  std::string folder = value_of(environment, protocol::session_variable);
  size_t open = 0;
  for (const std::string& name : folder.empty() ? Strings{} : list_folder(folder)) {
    std::string pid = name.substr(name.find('-') + 1);
    bool is_gone = name.starts_with(trail::open_prefix) &&
                   (pid == cat(job) || (!is_folder("/proc/" + pid) && ++open <= most_open_trails));
    if (!is_gone && !name.starts_with(trail::failed_prefix))
      continue;
    if (Trail trail = read_trail(environment, name); !trail.program.empty())
      trails.push_back(std::move(trail));
  }
  ranges::stable_sort(trails, std::greater(), &Trail::end_time);
  return trails;
}

void remove_surplus_trails(const std::string& folder, long job) {
  size_t kept = 0;
  for (const std::string& name : list_folder(folder))
    if (std::string pid = name.substr(name.find('-') + 1);
        name.starts_with(trail::open_prefix) && pid != cat(job) && !is_folder("/proc/" + pid) &&
        ++kept > most_open_trails / 2)
      unlink(cat(folder, '/', name).c_str());
}

std::optional<Trail> read_failed_trail(const Environment& environment, long pid) {
  Trail trail = read_trail(environment, cat(trail::failed_prefix, pid % trail::failed_places));
  return trail.pid == pid && !trail.program.empty() ? std::optional(trail) : std::nullopt;
}

long trail_time() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(steady_clock::now().time_since_epoch()).count();
}

Ending ending_of(long pid, const std::string& start_time, int pidfd) {
  // Until the parent waits, /proc has the status. It also shows 0 to one who may not look.
  constexpr size_t start_field = 19, status_field = 49; // Counted from the state.
  std::string text = text_in(cat("/proc/", pid, "/stat"), 4096);
  Strings fields = split(text.substr(std::min(text.rfind(") ") + 2, text.size())), ' ');
  if (fields.size() > status_field && fields[0] == "Z" && fields[start_field] == start_time)
    if (long status = strtol(fields[status_field].c_str(), nullptr, 10); status != 0)
      return Ending::from_wait(status);
  if (pidfd < 0)
    return {};
  pollfd reaped{pidfd, 0, 0};
  if (!text.empty())
    poll(&reaped, 1, 50);
  std::optional<long> status = status_behind(pidfd);
  return status ? Ending::from_wait(*status) : Ending{};
}

} // namespace cudashim
