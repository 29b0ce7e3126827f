// A finding in words. The log, the commands and each format of `report` all show these rows.
#pragma once

#include "finding/finding.h"

namespace cudashim {

// The words are raw. Each format escapes them in its own way.
struct Section {
  std::string title;
  Rows rows;
};

// From `debug` on, nothing is shortened.
Section describe(const Finding& finding, Level detail = Level::info);
// A `fix` row, and an `or` row for each alternative.
Rows describe(const Fixes& fixes);

// The title and one line for each row, with a final newline.
std::string as_text(const Section& section, bool colour = false);
std::string as_one_line(const Section& section);
// If the first fix is a command, the line can be pasted: the others follow in a comment.
std::string as_one_line(const Fixes& fixes);

} // namespace cudashim
