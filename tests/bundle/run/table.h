// The table of results. Each row is printed as it ends, so a run that is stopped still shows some.
#pragma once

#include "tests/bundle/run/launcher.h"

namespace cudashim::bundle {

enum class Result {
  passed,
  failed,
  no_gpu,  // All was well as far as the first device call.
  skipped, // This machine lacks something that is optional.
};

struct Verdict {
  Result result;
  std::string detail;
};

class Table {
public:
  explicit Table(const Launcher& launcher) : launcher_(launcher) {}

  void print(const std::string& line) const;
  // An exception fails this row alone.
  Result row(const std::string& name, const std::function<Verdict()>& check);
  // Prints the totals, and returns whether the check as a whole passed.
  bool finish(bool has_gpu);

private:
  const Launcher& launcher_;
  std::map<Result, int> counts_;
};

std::string padded(std::string text, size_t width);

} // namespace cudashim::bundle
