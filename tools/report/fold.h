// Folds records into what is distinct about them. Each table has a budget of memory, so no log is
// too long: what does not fit is counted, and the report says so.
#pragma once

#include "finding/print.h"
#include "report/number_set.h"
#include "shim/shared/logging.h"

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

namespace cudashim::report {

constexpr long absent = Record::absent;

struct Reading {
  size_t files = 0, records = 0, skipped_lines = 0;
  // Those that are cut off, damaged, or in a format that is not read.
  size_t unfinished_files = 0;
  // Ray has printed one record in place of several.
  bool ray_left_out = false;
  // A log could not be read, or there was text but not one record.
  bool failed = false;
};

// Reads JSON logs, one record at a time. A path is a file, a tree of files, or "-" for stdin.
// Warnings and errors go to stderr.
Reading read_logs(const Strings& paths, const std::function<void(const Record&)>& take);

// Who something happened to. Hosts and processes are indexes into the Fold's tables.
struct Seen {
  NumberSet ranks, hosts, processes;
};

// One finding, and all the records that tell it.
struct Tally {
  Record example; // Its most severe record, and among those the earliest.
  Level level;
  size_t records = 0;
  Seen seen;
  bool seen_is_whole = true;
  // Of a failure: how many of its processes redirected that name, and whether all did.
  size_t repairs = 0;
  bool repaired = false;

  bool needs_attention() const { return level <= Level::warn && !repaired; }
};

struct Process {
  int32_t host, pid, rank, parent_pid = absent, program = absent;
  // The first few programs that it started. Most such children log nothing themselves.
  std::array<int32_t, 6> started{absent, absent, absent, absent, absent, absent};
};

// Numbers distinct strings from 0.
class Names {
public:
  const std::string& operator[](long index) const { return names_[index]; }
  size_t size() const { return names_.size(); }
  // `absent` once the budget is spent.
  long index_of(const std::string& name);

private:
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, long> indexes_;
  size_t bytes_ = 0;
};

// Hosts often have different releases at one path. The size tells those apart.
struct UsedFile {
  std::string path;
  long size = absent;
  auto operator<=>(const UsedFile&) const = default;
};

class Fold {
public:
  void add(const Record& record);
  // Drops what was only ever logged at debug, marks repairs, and puts what needs attention first.
  void finish();
  // The index of the process's parent, or `absent`.
  long parent_of(const Process& process) const;

  std::deque<Tally> findings;
  // Library stem, then file, to the ranks that loaded it or were redirected to it.
  using Libraries = std::map<std::string, std::map<UsedFile, NumberSet>>;
  Libraries libraries;
  // The same by host, for CUDA libraries only. Under Ray no process has a rank.
  Libraries libraries_by_host;
  std::deque<Process> processes;
  Names hosts, programs;
  NumberSet ranks;
  std::unordered_map<long, long> host_of_rank;
  bool has_loads = false;
  bool ranks_repeat = false; // A rank was on two hosts, as after a restart or in a job array.
  // Records that were counted but not kept, by the table that was full.
  std::map<std::string, size_t> left_out;

private:
  long process_at(long host, long pid, long rank);
  long note_process(const Record& record, long host);
  void note_library(const Record& record, long host);
  void note_use(Libraries& table, const std::string& stem, const UsedFile& file, long member);
  void note_finding(const Record& record, long host, long process);

  std::unordered_map<std::string, size_t> finding_indexes_;
  // Containers on one host repeat pids, so the rank is part of a process's name.
  std::map<std::tuple<int32_t, int32_t, int32_t>, int32_t> process_indexes_;
  size_t finding_bytes_ = 0, library_bytes_ = 0;
};

} // namespace cudashim::report
