// One entry of the log, and how it is written.
#pragma once

#include "base/strings.h"
#include "shim/shared/logging.h"

#include <variant>

namespace cudashim {

struct Record {
  Level level;
  std::string event, name;
  std::string headline;
  // In text these are lines below the headline. In JSON they continue `message`.
  std::vector<std::pair<std::string, std::string>> lines;
  // JSON only.
  std::vector<std::pair<std::string, std::variant<std::string, Strings>>> fields;

  // An empty text adds no line.
  Record& line(const std::string& label, const std::string& text);
  Record& field(const std::string& key, std::variant<std::string, Strings> value);
  // "" if there is no such field, or it is a list.
  std::string text_field(std::string_view key) const;
};

// The headline and the lines, on one line.
std::string message_of(const Record& record);

struct LogStyle {
  Level level;
  bool json;
  long pid;
  std::string rank; // "" outside a job of ranks.
};

// The record with its final newline, or "" if its level is not logged.
std::string render(const Record& record, const LogStyle& style);

// Writes one of the command's own errors to stderr.
void print_error(const std::string& message);

} // namespace cudashim
