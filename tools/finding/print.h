// The one renderer of a finding for each format.
#pragma once

#include "base/json.h"
#include "finding/finding.h"

namespace cudashim {

// A finding in words. The log, the commands and each format of `report` all show these rows. The
// words are raw, and each format escapes them in its own way.
struct Section {
  std::string title;
  Rows rows;
};

// From `debug` on, nothing is shortened.
Section describe(const Finding& finding, Level detail = Level::info);
// The places that were tried matter if the cause is not known, or if they are the user's own PATH.
bool shows_places(const Finding& finding);
// A `fix` row, and an `or` row for each alternative.
Rows describe(const Fixes& fixes);

// The title and one line for each row, with a final newline.
std::string as_text(const Section& section, bool colour = false);
std::string as_one_line(const Section& section);
// If the first fix is a command, the line can be pasted: the others follow in a comment.
std::string as_one_line(const Fixes& fixes);

// A finding as JSON, and back. docs/records.md lists the fields.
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
  Finding finding;  // It has no headline if the shim or the first release wrote the record.
  size_t bytes = 0; // About what its texts take, without the lists.
};

// Nothing unless `line` is a JSON object with an event.
std::optional<Record> read_record(std::string_view line);

// A finding as one entry of the log.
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
