// A finding as one entry of the log.
#pragma once

#include "finding/finding.h"

namespace cudashim {

struct LogStyle {
  Level level;
  bool json;
  long pid;
  std::string rank; // "" outside a job of ranks.
};

// With its final newline, or "" if its level is not logged.
std::string render(const Finding& finding, const LogStyle& style);

// Writes one of the command's own errors to stderr.
void print_error(const std::string& message);

} // namespace cudashim
