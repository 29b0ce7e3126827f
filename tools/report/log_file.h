// From the bytes of a log, as it was kept, to the lines that the job wrote.
#pragma once

#include "base/strings.h"

#include <array>
#include <functional>

namespace cudashim::report {

using TakeText = std::function<void(std::string_view)>;

// How far a file was read.
struct Ending {
  enum Kind { whole, cut_off, other_format, failed } kind = whole;
  std::string message; // It names the file.
};

// Gives the text of a file in pieces, as UTF-8. The file may be gzip, UTF-16, or both.
Ending read_text(int fd, const std::string& label, const TakeText& take);

// Cuts text into lines. It takes off Docker's and Kubernetes' wrapping, joins the lines that they
// have split, and removes colour codes.
class Lines {
public:
  explicit Lines(TakeText take) : take_(std::move(take)) {}
  void add(std::string_view text);
  // Gives what is left of lines that never ended.
  void finish();
  // Of the file's line that is being read, from 1.
  size_t number() const { return number_; }

private:
  void unwrap(std::string_view line);
  void give(std::string_view line);

  TakeText take_;
  std::string line_;
  std::array<std::string, 2> parts_; // The start of a split line of stdout, and of stderr.
  size_t number_ = 0;
};

} // namespace cudashim::report
