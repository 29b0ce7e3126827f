// Colour and progress, each only on a terminal.
#pragma once

#include "base/strings.h"

namespace cudashim {

enum class Colour { plain = 0, bold = 1, faint = 2, red = 31, green = 32, yellow = 33 };

// `text` made printable, and coloured if stdout is a terminal and NO_COLOR is not set.
std::string paint(Colour colour, std::string_view text);
// With blanks after it up to `width` characters.
std::string padded(std::string_view text, size_t width);
bool locale_is_utf8();

// One line on stderr that says what is going on. It is erased at the end.
class Progress {
public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void step(const std::string& label);
  // Shows that a long step is alive.
  void tick();
  void clear();

private:
  bool enabled_;
  std::string label_;
  size_t ticks_ = 0;
};

} // namespace cudashim
