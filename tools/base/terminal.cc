#include "base/terminal.h"

#include "base/files.h"
#include "base/process.h"

#include <unistd.h>

namespace cudashim {
namespace {

constexpr char erase_line[] = "\r\033[K";

bool is_terminal(int fd) {
  return isatty(fd) && value_of(current_environment(), "TERM") != "dumb";
}

} // namespace

std::string paint(Colour colour, std::string_view text) {
  static const bool enabled =
      is_terminal(STDOUT_FILENO) && value_of(current_environment(), "NO_COLOR").empty();
  if (!enabled || colour == Colour::plain || text.empty())
    return printable(text);
  return cat("\033[", static_cast<int>(colour), 'm', printable(text), "\033[0m");
}

std::string padded(std::string_view text, size_t width) {
  size_t size = ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
  return cat(text, std::string(width - std::min(width, size), ' '));
}

bool locale_is_utf8() {
  Environment environment = current_environment();
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"})
    if (std::string value = lower(value_of(environment, name)); !value.empty())
      return contains(value, "utf-8") || contains(value, "utf8");
  return false;
}

Progress::Progress() : enabled_(is_terminal(STDERR_FILENO)) {}

void Progress::step(const std::string& label) {
  // A line that wraps cannot be erased.
  label_ = printable(label.substr(0, 60));
  tick();
}

void Progress::tick() {
  if (enabled_ && !label_.empty())
    write_all(STDERR_FILENO, cat(erase_line, "|/-\\"[ticks_++ % 4], ' ', label_));
}

void Progress::clear() {
  if (enabled_ && !label_.empty())
    write_all(STDERR_FILENO, erase_line);
  label_.clear();
}

} // namespace cudashim
