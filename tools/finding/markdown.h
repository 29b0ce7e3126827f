// Text for a public bug report: it stays text in Markdown, and does not name the user.
#pragma once

#include "base/process.h"

#include <set>

namespace cudashim {

// A block of code. Its fence is longer than any run of backticks in the text, which could otherwise
// end the block.
std::string fenced(const std::string& text);

std::string user_name(const Environment& environment);

class Mask {
public:
  static constexpr const char* legend =
      "\nThe home folder is shown as `~`, and user names as `<user>`.\n";

  Mask(std::string home, const std::string& user);
  // Takes in the owner of each home folder in `text`, which may be from another machine or account.
  void learn(std::string_view text);
  std::string apply(std::string text) const;

private:
  std::string home_;
  std::set<std::string, std::greater<>> users_;
};

} // namespace cudashim
