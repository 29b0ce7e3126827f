// Every record adds to up to three tables: the processes, the files that each rank has used, and
// the distinct findings. A table that has spent its budget only counts what it leaves out.
#include "report/fold.h"

#include "base/files.h"
#include "cache/cache.h"
#include "catalog/families.h"

#include <filesystem>

namespace cudashim::report {
namespace {

// New entries stop at a table's budget. Those that exist may go on growing for half as much again.
constexpr size_t finding_budget = 16 << 20;
constexpr size_t library_budget = 8 << 20;
constexpr size_t names_budget = 3 << 20;
constexpr size_t most_processes = 150000;
constexpr size_t most_ranks = 1 << 17;
constexpr size_t node_bytes = 160;

bool is_routine(Event event) {
  using enum Event;
  return event == load || event == launch || event == fork || event == probe || event == summary ||
         event == waiting;
}

size_t bytes_in(const Record& record) {
  const Finding& it = record.finding;
  // Rows are a second copy of the message.
  return record.bytes + join(it.asker.chain, "").size() + join(it.tried, "").size() +
         (it.rows.empty() ? 0 : record.message.size()) +
         48 * (it.asker.chain.size() + it.tried.size() + it.rows.size()) +
         sizeof(Fix) * it.cause.fixes.size();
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

void Fold::add(const Record& record) {
  long host = hosts.index_of(record.host);
  if (host == absent || (record.rank != absent && host_of_rank.size() >= most_ranks &&
                         !host_of_rank.contains(record.rank))) {
    ++left_out["hosts and ranks"];
    return;
  }
  if (record.rank != absent && host_of_rank.try_emplace(record.rank, host).second)
    ranks.insert(record.rank);
  else if (record.rank != absent && host_of_rank[record.rank] != host)
    ranks_repeat = true;
  long process = note_process(record, host);
  has_loads = has_loads || record.event == "load";
  if (record.event == "load" || record.event == "redirect")
    note_library(record, host);
  if (!is_routine(record.finding.event))
    note_finding(record, host, process);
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

long Fold::note_process(const Record& record, long host) {
  long index = process_at(host, record.pid, record.rank);
  if (index == absent)
    return absent;
  Process& process = processes[index];
  // An orphan's later records name whoever adopted it.
  if (process.parent_pid == absent)
    process.parent_pid = int32_t(record.ppid);
  // After an exec, the later program is the one to show.
  const std::string& program =
      !record.program.empty()                              ? record.program
      : !record.finding.asker.chain.empty()                ? record.finding.asker.chain.back()
      : record.event == "fork" || record.event == "launch" ? record.finding.asker.requester
                                                           : record.program;
  if (!program.empty())
    process.program = int32_t(programs.index_of(program));
  if (record.event == "launch" && process.started.back() == absent) {
    auto started = int32_t(programs.index_of(base_name(record.finding.name)));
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

// An alias does not count: it is only the way to its target, and each host may have its own cache.
void Fold::note_library(const Record& record, long host) {
  if (!contains(base_name(record.finding.target), ".so") ||
      is_named_as_stored(record.finding.target) ||
      base_name(record.finding.target).starts_with("libcudashim"))
    return;
  // The files may be another machine's, so links are not followed.
  std::string path = record.finding.target;
  if (contains(path, "/.") || contains(path, "//"))
    path = std::filesystem::path(path).lexically_normal();
  std::string stem = stem_of(record.event == "redirect" ? record.finding.name : path);
  UsedFile file{path, record.finding.target_size.value_or(absent)};
  if (record.rank != absent)
    note_use(libraries, stem, file, record.rank);
  // Hosts may run different programs, so only their CUDA libraries must agree.
  if (!record.host.empty() && family_of(stem + ".so"))
    note_use(libraries_by_host, stem, file, host);
}

void Fold::note_use(Libraries& table, const std::string& stem, const UsedFile& file, long member) {
  auto known = table.find(stem);
  bool is_new = known == table.end() || !known->second.contains(file);
  if (library_bytes_ > (is_new ? library_budget : library_budget * 3 / 2)) {
    ++left_out["libraries"];
    return;
  }
  library_bytes_ += is_new ? stem.size() + file.path.size() + 2 * node_bytes : 0;
  library_bytes_ += (known == table.end() ? table[stem] : known->second)[file].insert(member);
}

void Fold::note_finding(const Record& record, long host, long process) {
  Level level = record.finding.level;
  // The names tell apart the events and causes that only a later release knows.
  std::string key = cat(key_of(record.finding), '\0', record.event, record.cause, record.smoke);
  auto known = finding_indexes_.find(key);
  if (known == finding_indexes_.end()) {
    // Chatter must not take the room of what matters.
    if (finding_bytes_ > (level >= Level::debug ? finding_budget / 2 : finding_budget)) {
      if (level < Level::debug)
        ++left_out["findings"];
      return;
    }
    finding_bytes_ += sizeof(Tally) + node_bytes + key.size() + bytes_in(record);
    known = finding_indexes_.emplace(std::move(key), findings.size()).first;
    findings.push_back({record, level});
  }
  Tally& tally = findings[known->second];
  ++tally.records;
  if (finding_bytes_ > finding_budget * 3 / 2) {
    ++left_out["findings"];
    tally.level = std::min(tally.level, level);
    tally.seen_is_whole = false;
    return;
  }
  if (std::tie(level, record.time) < std::tie(tally.level, tally.example.time)) {
    finding_bytes_ = finding_bytes_ + bytes_in(record) - bytes_in(tally.example);
    tally.example = Record(record);
    tally.level = level;
  }
  finding_bytes_ += tally.seen.hosts.insert(host);
  if (record.rank != absent)
    finding_bytes_ += tally.seen.ranks.insert(record.rank);
  if (process != absent)
    finding_bytes_ += tally.seen.processes.insert(process);
  else
    tally.seen_is_whole = false;
}

void Fold::finish() {
  finding_indexes_ = {};
  std::map<std::string, NumberSet> redirected;
  for (const Tally& tally : findings)
    if (tally.example.event == "redirect")
      for (NumberSet& by = redirected[tally.example.finding.name];
           long process : tally.seen.processes.numbers())
        by.insert(process);
  std::erase_if(findings, [](const Tally& tally) { return tally.level >= Level::debug; });
  for (Tally& tally : findings) {
    auto found = redirected.find(tally.example.finding.name);
    if (!tally.example.finding.is_failure() || found == redirected.end())
      continue;
    std::vector<long> failed = tally.seen.processes.numbers();
    for (long process : failed)
      tally.repairs += found->second.contains(process);
    tally.repaired = tally.seen_is_whole && tally.repairs == failed.size();
  }
  auto order = [](const Tally& tally) {
    const Record& record = tally.example;
    return std::make_tuple(!tally.needs_attention(), std::cref(record.finding.name), tally.level,
                           std::cref(record.event), std::cref(record.finding.target),
                           std::cref(record.cause), std::cref(record.finding.asker.requester),
                           std::cref(record.message));
  };
  ranges::sort(findings, [&order](const Tally& a, const Tally& b) { return order(a) < order(b); });
}

} // namespace cudashim::report
