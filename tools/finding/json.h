// A finding as JSON, and back. docs/records.md lists the fields.
#pragma once

#include "base/json.h"
#include "finding/finding.h"

namespace cudashim {

// Adds the finding's members to those of `object`. `detail` is for the wording of `message`.
JsonObject to_json(const Finding& finding, Level detail = Level::info, JsonObject object = {});
std::vector<JsonObject> to_json(const Findings& findings);
std::vector<JsonObject> to_json(const Fixes& fixes);

// One record of a log, which any release may have written.
struct Record {
  static constexpr long absent = -1;
  long schema = absent, pid = absent, ppid = absent, rank = absent;
  std::string time, host, program;
  // As they stand in the log, where they may have names that this release does not know.
  std::string event, cause, fix, verdict, smoke, message;
  Finding finding; // It has no headline if the shim or the first release wrote the record.
  size_t bytes = 0;
};

// Nothing unless `line` is a JSON object with an event.
std::optional<Record> read_record(std::string_view line);

} // namespace cudashim
