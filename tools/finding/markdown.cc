#include "finding/markdown.h"

#include "base/files.h"

#include <unistd.h>

namespace cudashim {
namespace {

constexpr size_t most_users = 1000;

bool is_letter_or_digit(char c) {
  return isalnum(static_cast<unsigned char>(c)) || (c & 0x80);
}

bool is_in_name(char c) {
  return is_letter_or_digit(c) || c == '.' || c == '_' || c == '-' || c == '@';
}

// Replaces `word` wherever it is not part of a longer one.
void replace_word(std::string& text, const std::string& word, std::string_view mask,
                  bool (*continues)(char)) {
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(word, at)) != std::string::npos; at += word.size()) {
    size_t end = at + word.size();
    if ((at > 0 && word[0] != '/' && continues(text[at - 1])) || continues(text[end]))
      continue;
    result += cat(std::string_view(text).substr(done, at - done), mask);
    done = end;
  }
  text = result + text.substr(done);
}

} // namespace

std::string fenced(const std::string& text) {
  size_t longest = 2, run = 0;
  for (char c : text)
    longest = std::max(longest, run = c == '`' ? run + 1 : 0);
  std::string fence(longest + 1, '`');
  return cat('\n', fence, "text\n", text, fence, '\n');
}

// getpwuid would need the system's shared NSS modules.
std::string user_name(const Environment& environment) {
  for (const char* name : {"USER", "LOGNAME"})
    if (std::string user = value_of(environment, name); !user.empty())
      return user;
  for (const std::string& line : split(text_in("/etc/passwd", 16 << 20), '\n'))
    if (Strings fields = split(line, ':'); fields.size() > 2 && fields[2] == cat(getuid()))
      return fields[0];
  return base_name(value_of(environment, "HOME"));
}

Mask::Mask(std::string home, const std::string& user) : home_(std::move(home)) {
  while (home_.ends_with('/'))
    home_.pop_back();
  // "root" is nobody's name, and a common word.
  if (!user.empty() && user != "root")
    users_.insert(user);
}

void Mask::learn(std::string_view text) {
  for (std::string_view parent : {"/home/", "/Users/"})
    for (size_t at = 0; (at = text.find(parent, at)) != std::string_view::npos;) {
      std::string_view rest = text.substr(at += parent.size());
      auto end = std::find_if_not(rest.begin(), rest.end(), is_in_name);
      if (end != rest.begin() && users_.size() < most_users)
        users_.emplace(rest.begin(), end);
    }
}

std::string Mask::apply(std::string text) const {
  if (!home_.empty())
    replace_word(text, home_, "~", is_in_name);
  // The longer of "ann" and "ann.lee" goes first.
  for (const std::string& user : users_)
    replace_word(text, user, "<user>", is_letter_or_digit);
  return text;
}

} // namespace cudashim
