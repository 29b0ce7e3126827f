// Strings without a heap.
#pragma once

#include "shim/shared/characters.h"

#include <string_view>

namespace cudashim::shim {

using View = std::string_view;

// The separator of fields that may hold any other byte.
inline constexpr View nul{"\0", 1};

// Null counts as empty.
inline View view(const char* text) {
  return text ? text : "";
}

inline bool contains(View text, View part) {
  return text.find(part) != View::npos;
}

inline uint64_t hash(View text, uint64_t earlier = 0) {
  return hash_bytes(text.data(), text.size(), 0xcbf29ce484222325 ^ earlier);
}

// Removes and returns what stands before the first of `separators`, and removes that separator.
View take_until(View& text, View separators);
// Whether `word` is among the blank-separated `words`.
bool has_word(View words, View word);
View base_name(View path);
// What follows `prefix` in `text`, or null if `text` begins otherwise.
const char* after(const char* text, View prefix);
// The value of a NAME=VALUE entry, or null.
const char* find_variable(char* const* entries, View name);
// 0 unless `text` is a number below a billion.
long parse_number(View text);

// A NUL-ended string in memory that someone else owns. What does not fit is dropped.
class Text {
public:
  Text(char* memory, size_t capacity) : data_(memory), capacity_(memory ? capacity : 0) { cut(0); }

  Text& operator<<(View text);
  Text& operator<<(const char* text) { return *this << view(text); }
  Text& operator<<(char c) { return *this << View(&c, 1); }
  Text& number(uint64_t value, int width = 1, unsigned base = 10);
  Text& shell_quoted(View word);
  void cut(size_t size);

  const char* c_str() const { return capacity_ ? data_ : ""; }
  View str() const { return {c_str(), size_}; }
  size_t size() const { return size_; }
  bool whole() const { return whole_ && capacity_; }

private:
  char* data_;
  size_t capacity_;
  size_t size_ = 0;
  bool whole_ = true;
};

} // namespace cudashim::shim
