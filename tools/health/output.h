// How the commands show a finding.
#pragma once

#include "base/json.h"
#include "health/examiner.h"

namespace cudashim {

// The others are notes, which do not change the exit status.
bool is_problem(const Record& record);
size_t count_problems(const Records& records);

// A headline and its lines, as in the log.
std::string as_text(const Record& record);
std::vector<JsonObject> as_json(const Records& records);

// What a command has to say.
struct Output {
  std::string text;
  JsonObject json = JsonObject().add("schema", record_schema);
  bool has_finding = false;
};

} // namespace cudashim
