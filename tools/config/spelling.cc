#include "config/rules.h"

namespace cudashim {
namespace {

// Letters added, dropped, changed, or swapped with a neighbour.
size_t edits_between(const std::string& a, const std::string& b) {
  std::vector<std::vector<size_t>> edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      edits[i][j] = i == 0 || j == 0 ? i + j
                                     : std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                                                 edits[i - 1][j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
    }
  }
  return edits[a.size()][b.size()];
}

} // namespace

std::string nearest_word(std::string_view typed, const Strings& words) {
  std::string folded = lower(typed.substr(0, 64));
  std::string best;
  size_t fewest = SIZE_MAX;
  for (const std::string& word : words) {
    std::string plain = lower(word);
    size_t edits = edits_between(folded, plain);
    // "warning" for "warn", or "TIMEOUT" for "SMOKE_TIMEOUT".
    bool overlaps = folded.size() >= 3 && plain.size() >= 3 &&
                    (folded.starts_with(plain) || contains(plain, folded));
    if ((edits <= plain.size() / 3 || overlaps) && edits < fewest) {
      best = word;
      fewest = edits;
    }
  }
  return best;
}

std::string did_you_mean(std::string_view typed, const Strings& words) {
  std::string word = nearest_word(typed, words);
  return word.empty() ? "" : phrase("; did you mean {}?", word);
}

} // namespace cudashim
