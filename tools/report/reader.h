// Reads JSON logs, one record at a time.
#pragma once

#include "base/strings.h"
#include "finding/json.h"
#include "shim/shared/logging.h"

#include <functional>

namespace cudashim::report {

constexpr long absent = Record::absent;

struct Reading {
  size_t files = 0, records = 0, skipped_lines = 0;
  // A log could not be read, or there was text but not one record.
  bool failed = false;
};

// A path is a file, a folder of files, or "-" for stdin. Warnings and errors go to stderr.
Reading read_logs(const Strings& paths, const std::function<void(const Record&)>& take);

} // namespace cudashim::report
