#include "report/fold.h"

#include "base/files.h"
#include "catalog/families.h"

namespace cudashim::report {
namespace {

// New entries stop at a table's budget. Those that exist may go on growing for half as much again.
constexpr size_t finding_budget = 16 << 20;
constexpr size_t library_budget = 8 << 20;
constexpr size_t names_budget = 3 << 20;
constexpr size_t most_processes = 150000;
constexpr size_t most_ranks = 1 << 17;
constexpr size_t node_bytes = 160;

bool is_routine(std::string_view event) {
  return event == "load" || event == "launch" || event == "fork" || event == "probe" ||
         event == "summary" || event == "waiting";
}

// A message may name things that differ between hosts, so it counts only where no field can.
std::string key_of(const Entry& entry) {
  bool has_fields = !entry.cause.empty() || !entry.target.empty();
  std::string_view headline = std::string_view(entry.message).substr(0, entry.message.find("; "));
  if (headline.ends_with(" (again)"))
    headline.remove_suffix(8);
  return cat(entry.event, '\0', entry.name, '\0', entry.requester, '\0', entry.cause, '\0',
             entry.target, '\0', entry.verdict, '\0', entry.smoke, '\0',
             has_fields ? "" : headline);
}

size_t bytes_in(const Entry& entry) {
  size_t bytes = 0;
  for (const std::string* text :
       {&entry.time, &entry.host, &entry.program, &entry.level, &entry.event, &entry.name,
        &entry.message, &entry.requester, &entry.cause, &entry.fix, &entry.target, &entry.rule,
        &entry.verdict, &entry.smoke})
    bytes += text->size() + 16;
  for (const std::string& link : entry.chain)
    bytes += link.size() + 48;
  return bytes;
}

// An alias is only the way to its target, and each host may have its own cache.
bool is_own_file(const std::string& path) {
  return has({"aliases", "guides"}, base_name(dir_name(path))) ||
         base_name(path).starts_with("libcudashim");
}

// "/a/bin/../lib//x" is "/a/lib/x". The files may be another machine's, so links are not followed.
std::string tidy_path(const std::string& path) {
  if (!contains(path, "/.") && !contains(path, "//"))
    return path;
  Strings parts;
  for (const std::string& part : split(path, '/')) {
    if (part == ".." && !parts.empty() && parts.back() != "..")
      parts.pop_back();
    else if (!part.empty() && part != ".")
      parts.push_back(part);
  }
  return (path.starts_with('/') ? "/" : "") + join(parts, "/");
}

} // namespace

long Names::index_of(const std::string& name) {
  if (auto found = indexes_.find(name); found != indexes_.end())
    return found->second;
  if (bytes_ + name.size() > names_budget)
    return absent;
  bytes_ += name.size() + node_bytes;
  long index = static_cast<long>(names_.size());
  return indexes_[names_.emplace_back(name)] = index;
}

void Fold::add(const Entry& entry) {
  long host = hosts.index_of(entry.host);
  if (host == absent || (entry.rank != absent && host_of_rank.size() >= most_ranks &&
                         !host_of_rank.contains(entry.rank))) {
    ++left_out["hosts and ranks"];
    return;
  }
  if (entry.rank != absent && host_of_rank.try_emplace(entry.rank, host).second)
    ranks.insert(entry.rank);
  long process = note_process(entry, host);
  has_loads = has_loads || entry.event == "load";
  if (entry.event == "load" || entry.event == "redirect")
    note_library(entry);
  if (!is_routine(entry.event))
    note_finding(entry, host, process);
}

long Fold::process_at(long host, long pid, long rank) {
  if (auto found = process_indexes_.find({host, pid, rank}); found != process_indexes_.end())
    return found->second;
  if (processes.size() >= most_processes) {
    ++left_out["processes"];
    return absent;
  }
  processes.push_back({int32_t(host), int32_t(pid), int32_t(rank)});
  return process_indexes_[{host, pid, rank}] = int32_t(processes.size() - 1);
}

long Fold::note_process(const Entry& entry, long host) {
  long index = process_at(host, entry.pid, entry.rank);
  if (index == absent)
    return absent;
  Process& process = processes[index];
  // An orphan's later records name whoever adopted it.
  if (process.parent_pid == absent)
    process.parent_pid = int32_t(entry.ppid);
  // After an exec, the later program is the one to show.
  const std::string& program = !entry.program.empty() ? entry.program
                               : !entry.chain.empty() ? entry.chain.back()
                               : entry.event == "fork" || entry.event == "launch" ? entry.requester
                                                                                  : entry.program;
  if (!program.empty())
    process.program = int32_t(programs.index_of(program));
  if (entry.event == "launch" && process.started.back() == absent) {
    auto started = int32_t(programs.index_of(base_name(entry.name)));
    *ranges::find_if(process.started, [started](int32_t known) {
      return known == started || known == absent;
    }) = started;
  }
  return index;
}

long Fold::parent_of(const Process& process) const {
  if (process.parent_pid == absent)
    return absent;
  auto found = process_indexes_.find({process.host, process.parent_pid, process.rank});
  if (found == process_indexes_.end())
    found = process_indexes_.lower_bound({process.host, process.parent_pid, absent});
  bool exists = found != process_indexes_.end() && std::get<0>(found->first) == process.host &&
                std::get<1>(found->first) == process.parent_pid;
  return exists ? found->second : absent;
}

void Fold::note_library(const Entry& entry) {
  if (entry.rank == absent || !contains(base_name(entry.target), ".so") ||
      is_own_file(entry.target))
    return;
  std::string path = tidy_path(entry.target);
  std::string stem = stem_of(entry.event == "redirect" ? entry.name : path);
  auto known = libraries.find(stem);
  bool is_new = known == libraries.end() || !known->second.contains(path);
  if (library_bytes_ > (is_new ? library_budget : library_budget * 3 / 2)) {
    ++left_out["libraries"];
    return;
  }
  library_bytes_ += is_new ? stem.size() + path.size() + 2 * node_bytes : 0;
  library_bytes_ +=
      (known == libraries.end() ? libraries[stem] : known->second)[path].insert(entry.rank);
}

void Fold::note_finding(const Entry& entry, long host, long process) {
  Level level = Level::info;
  parse_level(entry.level, level);
  std::string key = key_of(entry);
  auto known = finding_indexes_.find(key);
  if (known == finding_indexes_.end()) {
    // Chatter must not take the room of what matters.
    if (finding_bytes_ > (level >= Level::debug ? finding_budget / 2 : finding_budget)) {
      if (level < Level::debug)
        ++left_out["findings"];
      return;
    }
    finding_bytes_ += sizeof(Finding) + node_bytes + key.size() + bytes_in(entry);
    known = finding_indexes_.emplace(std::move(key), findings.size()).first;
    findings.push_back({entry, level});
  }
  Finding& finding = findings[known->second];
  ++finding.records;
  if (finding_bytes_ > finding_budget * 3 / 2) {
    ++left_out["findings"];
    finding.level = std::min(finding.level, level);
    finding.reach_is_whole = false;
    return;
  }
  if (std::tie(level, entry.time) < std::tie(finding.level, finding.example.time)) {
    finding_bytes_ = finding_bytes_ + bytes_in(entry) - bytes_in(finding.example);
    finding.example = Entry(entry);
    finding.level = level;
  }
  finding_bytes_ += finding.reach.hosts.insert(host);
  if (entry.rank != absent)
    finding_bytes_ += finding.reach.ranks.insert(entry.rank);
  if (process != absent)
    finding_bytes_ += finding.reach.processes.insert(process);
  else
    finding.reach_is_whole = false;
}

void Fold::finish() {
  finding_indexes_ = {};
  std::map<std::string, NumberSet> redirected;
  for (const Finding& finding : findings)
    if (finding.example.event == "redirect")
      for (NumberSet& by = redirected[finding.example.name];
           long process : finding.reach.processes.numbers())
        by.insert(process);
  std::erase_if(findings, [](const Finding& finding) { return finding.level >= Level::debug; });
  for (Finding& finding : findings) {
    auto found = redirected.find(finding.example.name);
    if (!finding.example.event.ends_with("-failed") || found == redirected.end())
      continue;
    std::vector<long> failed = finding.reach.processes.numbers();
    for (long process : failed)
      finding.repairs += found->second.contains(process);
    finding.repaired = finding.reach_is_whole && finding.repairs == failed.size();
  }
  auto order = [](const Finding& finding) {
    const Entry& entry = finding.example;
    return std::make_tuple(!finding.needs_attention(), std::cref(entry.name), finding.level,
                           std::cref(entry.event), std::cref(entry.target), std::cref(entry.cause),
                           std::cref(entry.requester), std::cref(entry.message));
  };
  ranges::sort(findings,
               [&order](const Finding& a, const Finding& b) { return order(a) < order(b); });
}

} // namespace cudashim::report
