// The report for a terminal, and for a bug report.
#include "report/report.h"

#include <set>

namespace cudashim::report {
namespace {

// Longer than any run of backticks in the text, which could otherwise end the block.
std::string fenced(const std::string& text) {
  size_t longest = 2, run = 0;
  for (char c : text)
    longest = std::max(longest, run = c == '`' ? run + 1 : 0);
  std::string fence(longest + 1, '`');
  return cat('\n', fence, "text\n", text, fence, '\n');
}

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

class Mask {
public:
  Mask(std::string home, const std::string& user) : home_(std::move(home)) {
    while (home_.ends_with('/'))
      home_.pop_back();
    // "root" is nobody's name, and a common word.
    if (!user.empty() && user != "root")
      users_.insert(user);
  }

  // The logs may be from another machine or account.
  void learn(std::string_view text) {
    for (std::string_view parent : {"/home/", "/Users/"})
      for (size_t at = 0; (at = text.find(parent, at)) != std::string_view::npos;) {
        std::string_view rest = text.substr(at += parent.size());
        auto end = std::find_if_not(rest.begin(), rest.end(), is_in_name);
        if (end != rest.begin() && users_.size() < most_users)
          users_.emplace(rest.begin(), end);
      }
  }

  std::string apply(std::string text) const {
    if (!home_.empty())
      replace_word(text, home_, "~", is_in_name);
    // The longer of "ann" and "ann.lee" goes first.
    for (const std::string& user : users_)
      replace_word(text, user, "<user>", is_letter_or_digit);
    return text;
  }

private:
  static constexpr size_t most_users = 1000;
  std::string home_;
  std::set<std::string, std::greater<>> users_;
};

} // namespace

void write_text(const Report& report, FILE* out) {
  put(out, overview(report) + '\n');
  for (const Difference& difference : report.differences)
    put(out, '\n' + as_text(describe(report, difference)));
  for (const Tally& tally : report.fold.findings)
    put(out, '\n' + as_text(describe(report, tally)));
  if (Strings list = notes(report); !list.empty())
    put(out, cat('\n', join(list, "\n"), '\n'));
}

void write_markdown(const Report& report, const std::string& home, const std::string& user,
                    FILE* out) {
  Mask mask(home, user);
  for (const Difference& difference : report.differences)
    mask.learn(as_text(describe(report, difference)));
  for (const Tally& tally : report.fold.findings)
    for (const std::string& text : {as_text(describe(report, tally)),
                                    tally.example.finding.asker.requester, tally.example.program})
      mask.learn(text);

  put(out, cat("## cudashim " CUDASHIM_VERSION " report\n\n", overview(report), ".\n"));
  if (!report.differences.empty())
    put(out, "\n### Differences between ranks\n");
  for (const Difference& difference : report.differences)
    put(out, fenced(mask.apply(as_text(describe(report, difference)))));
  if (!report.fold.findings.empty())
    put(out, "\n### Findings\n");
  for (const Tally& tally : report.fold.findings)
    put(out, fenced(mask.apply(as_text(describe(report, tally)))));
  for (const std::string& note : notes(report))
    put(out, cat('\n', note, '\n'));
  put(out, "\nThe home folder is shown as `~`, and user names as `<user>`.\n");
}

} // namespace cudashim::report
