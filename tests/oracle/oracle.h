// The test of a redirect is what the job does. It must end as on the install that it was built for,
// or as with no shim: with the same exit status and the same output.
#pragma once

#include "tests/support/checks.h"

namespace cudashim::test {

struct Job {
  Strings command;
  Strings real_folders; // With these on LD_LIBRARY_PATH too, it has the install it was built for.
  Strings offered;      // The roots that cudashim may take from.
  std::string rule = "auto";
  Environment environment;
  bool under_run = true; // Otherwise with LD_PRELOAD alone, which cannot repair a start.
};

inline std::string ending_of(const Outcome& outcome) {
  return cat(outcome.out, "status ", outcome.status, ", signal ", outcome.signal, '\n');
}

struct Endings {
  Run real, without_shim, redirected;

  bool is_repaired() const { return ending_of(redirected) == ending_of(real); }
  bool is_unchanged() const { return ending_of(redirected) == ending_of(without_shim); }
  bool is_sound() const { return is_repaired() || is_unchanged(); }
  std::string describe() const {
    std::string wanted = ending_of(real), got = ending_of(redirected);
    size_t same =
        std::mismatch(wanted.begin(), wanted.end(), got.begin(), got.end()).first - wanted.begin();
    size_t from = same - std::min<size_t>(same, 20);
    return cat("first difference:\n", printable(wanted.substr(from, 60)), '\n',
               printable(got.substr(from, 60)), "\non the real install:\n", ending_of(real),
               real.err, "\nwith no shim:\n", ending_of(without_shim), "\nredirected:\n",
               ending_of(redirected), redirected.err, redirected.log);
  }
};

inline Endings run_three_ways(const Sandbox& sandbox, const Job& job) {
  Environment real = job.environment, redirected = job.environment;
  Strings folders = split(real["LD_LIBRARY_PATH"], ':');
  folders.insert(folders.end(), job.real_folders.begin(), job.real_folders.end());
  real["LD_LIBRARY_PATH"] = join(folders, ":");
  redirected["CUDASHIM_REDIRECT"] = job.rule;
  redirected["CUDASHIM_SEARCH"] = join(job.offered, ":");
  Strings run{"run", "--"};
  run.insert(run.end(), job.command.begin(), job.command.end());
  return {sandbox.run(job.command, real), sandbox.run(job.command, job.environment),
          job.under_run ? sandbox.cudashim(run, redirected)
                        : sandbox.observed(job.command, redirected)};
}

enum class Expect { repaired, unchanged, either };

// The job must work on its real install. Returns the redirected run.
inline Run check_sound(const Sandbox& sandbox, const Job& job, Expect expect = Expect::either) {
  Endings endings = run_three_ways(sandbox, job);
  INFO(endings.describe());
  REQUIRE(endings.real.status == 0);
  CHECK((expect == Expect::repaired    ? endings.is_repaired()
         : expect == Expect::unchanged ? endings.is_unchanged()
                                       : endings.is_sound()));
  return endings.redirected;
}

} // namespace cudashim::test
