// Reads JSON logs, one record at a time.
#pragma once

#include "base/strings.h"
#include "shim/shared/logging.h"

#include <functional>

namespace cudashim::report {

constexpr long absent = -1;

// The fields that a report uses. Any others are passed over.
struct Entry {
  long schema = absent, pid = absent, ppid = absent, rank = absent;
  std::string time, host, program, level, event, name, message;
  std::string requester, cause, fix, target, rule, verdict, smoke;
  Strings chain;
};

struct Reading {
  size_t files = 0, records = 0, skipped_lines = 0;
  // A log could not be read, or there was text but not one record.
  bool failed = false;
};

// A path is a file, a folder of files, or "-" for stdin. Warnings and errors go to stderr.
Reading read_logs(const Strings& paths, const std::function<void(const Entry&)>& take);

} // namespace cudashim::report
