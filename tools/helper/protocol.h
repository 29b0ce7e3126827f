// The tool's side of shim/shared/protocol.h.
#pragma once

#include "compat/guides.h"
#include "finding/print.h"

namespace cudashim {

class Question {
public:
  // Nothing unless it is whole and of this version.
  static std::optional<Question> parse(std::string_view bytes);

  std::optional<std::string> find(std::string_view key) const;
  std::string get(std::string_view key) const { return find(key).value_or(""); }
  long number(std::string_view key) const { return parse_number(get(key)).value_or(0); }
  Strings all(std::string_view key) const;

private:
  std::vector<std::pair<std::string, std::string>> fields_;
};

struct Answer {
  Findings findings;
  Directions directions; // Its `use` may also be a program to run instead.
  Strings stems;
};

std::string encode(const Answer& answer, const LogStyle& style);

} // namespace cudashim
