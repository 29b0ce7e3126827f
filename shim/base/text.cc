#include "shim/base/text.h"

namespace cudashim::shim {

View take_until(View& text, View separators) {
  // find_first_of makes a call for every character, which shows in a walk along a long PATH.
  size_t end = separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators);
  View piece(text.data(), end == View::npos ? text.size() : end);
  text.remove_prefix(piece.size() + (end != View::npos));
  return piece;
}

bool has_word(View words, View word) {
  while (!words.empty())
    if (take_until(words, " ") == word)
      return true;
  return false;
}

View base_name(View path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

const char* after(const char* text, View prefix) {
  for (char c : prefix)
    if (*text++ != c)
      return nullptr;
  return text;
}

const char* find_variable(char* const* entries, View name) {
  for (; entries && *entries; ++entries)
    if (const char* rest = after(*entries, name); rest && *rest == '=')
      return rest + 1;
  return nullptr;
}

long parse_number(View text) {
  long value = 0;
  for (char c : text) {
    if (!is_digit(c) || text.size() > 9)
      return 0;
    value = value * 10 + (c - '0');
  }
  return value;
}

Text& Text::operator<<(View text) {
  if (text.size() >= capacity_ - size_) {
    whole_ = false;
    return *this;
  }
  __builtin_memcpy(data_ + size_, text.data(), text.size());
  size_ += text.size();
  data_[size_] = '\0';
  return *this;
}

Text& Text::number(uint64_t value, int width, unsigned base) {
  char digits[20];
  size_t start = sizeof digits;
  for (; value != 0 || width > 0; value /= base, --width)
    digits[--start] = hex_digits[value % base];
  return *this << View(digits + start, sizeof digits - start);
}

Text& Text::shell_quoted(View word) {
  bool plain = !word.empty();
  for (char c : word)
    plain = plain && is_plain_in_shell(c);
  if (plain)
    return *this << word;
  *this << '\'';
  for (const char& c : word)
    *this << (c == '\'' ? "'\\''" : View(&c, 1));
  return *this << '\'';
}

void Text::cut(size_t size) {
  size_ = size;
  whole_ = true;
  if (capacity_)
    data_[size] = '\0';
}

} // namespace cudashim::shim
