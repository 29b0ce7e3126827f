#pragma once

#include "tests/bundle/run/machine.h"
#include "tests/bundle/run/table.h"

namespace cudashim::bundle {

struct Check {
  const Launcher& launcher;
  const Machine& machine;
  Table& table;
};

void add_smoke_rows(const Check& check);
void add_wrong_library_row(const Check& check);
void add_network_rows(const Check& check, int release);
void add_adapter_rows(const Check& check, int release);
void add_ctranslate2_row(const Check& check);

// In verdicts.cc. A row passes only on the evidence of the shim's own records.

struct Redirect {
  std::string wanted;
  std::string target; // The start of the target's file name.
};

// From the `smoke` and `smoke_reason` of a record.
Verdict judge_smoke(const Machine& machine, const std::string& smoke, const std::string& reason);
// Passes if each of these redirects happened after a smoke kernel passed, and nothing was trapped.
Verdict judge_redirects(const Machine& machine, const Run& run,
                        const std::vector<Redirect>& expected);
// By a program's exit status and last line.
Verdict judge_exit(const Machine& machine, const Run& run);
// Passes if both of those do.
Verdict judge_program(const Machine& machine, const Run& run,
                      const std::vector<Redirect>& expected);

inline std::string old_runtime(int release) {
  return release == 11 ? "libcudart.so.11.0" : cat("libcudart.so.", release);
}

// A rule's target in the quotes that protect a comma.
inline std::string rule(const std::string& wanted, const std::string& target) {
  return cat(wanted, "=\"", target, '"');
}

} // namespace cudashim::bundle
