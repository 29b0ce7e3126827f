#include "tests/bundle/run/table.h"

#include <unistd.h>

namespace cudashim::bundle {

std::string padded(std::string text, size_t width) {
  text.resize(std::max(text.size() + 1, width), ' ');
  return text;
}

void Table::print(const std::string& line) const {
  write_all(STDOUT_FILENO, printable(line) + '\n');
  launcher_.log(line + '\n');
}

Result Table::row(const std::string& name, const std::function<Verdict()>& check) {
  using Clock = std::chrono::steady_clock;
  launcher_.log(cat("\n=== ", name, '\n'));
  Clock::time_point start = Clock::now();
  Verdict verdict{};
  try {
    verdict = check();
  } catch (const std::exception& problem) {
    verdict = {Result::failed, problem.what()};
  }
  auto seconds = std::chrono::round<std::chrono::seconds>(Clock::now() - start).count();
  constexpr const char* words[] = {"passed", "FAILED", "no GPU", "skipped"};
  // The log has the rest.
  size_t longest = verdict.result == Result::failed ? 240 : 90;
  if (verdict.detail.size() > longest)
    verdict.detail = verdict.detail.substr(0, longest) + "...";
  print(cat(padded(words[static_cast<int>(verdict.result)], 8), padded(name, 38),
            padded(cat(seconds, " s"), 6), verdict.detail));
  ++counts_[verdict.result];
  return verdict.result;
}

bool Table::finish(bool has_gpu) {
  using enum Result;
  bool is_good = has_gpu && counts_[passed] > 0 && counts_[failed] == 0 && counts_[no_gpu] == 0;
  print("");
  print(cat(is_good   ? "PASSED"
            : has_gpu ? "FAILED"
                      : "FAILED, no GPU was used",
            ": ", counts_[passed], " passed, ", counts_[failed], " failed, ", counts_[no_gpu],
            " stopped without a GPU, ", counts_[skipped], " skipped"));
  return is_good;
}

} // namespace cudashim::bundle
