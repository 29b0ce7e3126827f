// A sentence for users that keeps its values as data too, so that nobody has to parse it.
#pragma once

#include "base/release.h"

#include <map>

namespace cudashim {

struct Message {
  // A pattern with fields in braces, which take the values in order. A field may have a name.
  template <size_t Count>
  struct Pattern {
    consteval Pattern(const char* pattern) : text(pattern) {
      if (ranges::count(text, '{') != Count)
        throw "a pattern needs one field for each value";
    }
    std::string_view text;
  };

  Message(std::string plain = "") : text(std::move(plain)) {}
  Message(const char* plain) : text(plain) {}
  // Message("{file} is driver {version}{}", path, version, rest) has two details.
  template <typename First, typename... Rest>
  Message(Pattern<1 + sizeof...(Rest)> pattern, const First& first, const Rest&... rest) {
    fill(pattern.text, {as_value(first), as_value(rest)...});
  }

  bool empty() const { return text.empty(); }
  // Continues the sentence after a semicolon. An empty `more` adds nothing.
  Message& add(const Message& more);

  std::string text;
  std::map<std::string, std::string> details; // The value of each field that has a name.

private:
  // A value may be a Message, whose details then count too.
  static Message as_value(const Message& value) { return value; }
  static Message as_value(const Span& span) { return to_string(span); }
  static Message as_value(const Release& release) { return to_string(release); }
  template <typename Value>
  static Message as_value(const Value& value) {
    return cat(value);
  }
  void fill(std::string_view pattern, std::initializer_list<Message> values);
};

} // namespace cudashim
