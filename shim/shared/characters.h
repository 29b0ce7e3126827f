// Character rules that the shim and the tool must agree on. Nothing here calls a library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cudashim {

inline constexpr char hex_digits[] = "0123456789abcdef";

constexpr char ascii_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_identifier_char(char c) {
  return is_digit(c) || c == '_' || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z');
}

constexpr bool is_plain_in_shell(char c) {
  return is_identifier_char(c) || c == '/' || c == '.' || c == '-' || c == '+' || c == ':' ||
         c == ',' || c == '@' || c == '%';
}

constexpr std::string_view trim(std::string_view text) {
  auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front()))
    text.remove_prefix(1);
  while (!text.empty() && blank(text.back()))
    text.remove_suffix(1);
  return text;
}

// The size of the character at `text`, or 0 if it is a control character (C0 or C1) or not UTF-8.
constexpr size_t printable_size(const char* text, size_t left) {
  auto byte = [text](size_t at) { return static_cast<unsigned char>(text[at]); };
  if (byte(0) < 0x80)
    return byte(0) >= 0x20 && byte(0) != 0x7f ? 1 : 0;
  size_t size = byte(0) >= 0xf0 ? 4 : byte(0) >= 0xe0 ? 3 : 2;
  if (byte(0) < 0xc2 || byte(0) > 0xf4 || size > left)
    return 0;
  uint32_t point = byte(0) & (0x7f >> size);
  for (size_t at = 1; at < size; ++at) {
    if ((byte(at) & 0xc0) != 0x80)
      return 0;
    point = point << 6 | (byte(at) & 0x3f);
  }
  uint32_t lowest = size == 2 ? 0xa0 : size == 3 ? 0x800 : 0x10000;
  bool surrogate = point >= 0xd800 && point <= 0xdfff;
  return point >= lowest && point <= 0x10ffff && !surrogate ? size : 0;
}

// 64-bit FNV-1a. Pass an earlier result as `hash` to continue it.
constexpr uint64_t hash_bytes(const char* bytes, size_t size, uint64_t hash = 0xcbf29ce484222325) {
  for (size_t at = 0; at < size; ++at)
    hash = (hash ^ static_cast<unsigned char>(bytes[at])) * 0x100000001b3;
  return hash;
}

// Matches `*` and `?`. The pattern is [pattern, pattern_end); the text ends at its NUL.
constexpr bool glob_matches(const char* pattern, const char* pattern_end, const char* text) {
  const char* after_star = nullptr;
  const char* star_text = nullptr;
  while (*text) {
    if (pattern != pattern_end && *pattern == '*') {
      after_star = ++pattern;
      star_text = text;
    } else if (pattern != pattern_end && (*pattern == '?' || *pattern == *text)) {
      ++pattern;
      ++text;
    } else if (after_star) {
      pattern = after_star;
      text = ++star_text;
    } else {
      return false;
    }
  }
  while (pattern != pattern_end && *pattern == '*')
    ++pattern;
  return pattern == pattern_end;
}

} // namespace cudashim
