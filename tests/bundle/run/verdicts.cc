#include "tests/bundle/run/rows.h"
#include "tests/bundle/status.h"

#include <algorithm>

namespace cudashim::bundle {
namespace {

Verdict judge_absence(const Machine& machine, const Run& run, const std::string& wanted) {
  // One refusal stops the whole load, so it may be of another name.
  for (const Record& refusal : run.all("redirect-refused")) {
    if (refusal["smoke"] == "skipped" && !machine.has_gpu &&
        contains(refusal["refusal"], "CUDASHIM_VERIFY"))
      return {Result::no_gpu, "refused, since no smoke kernel can run"};
    if (refusal["smoke"] == "failed")
      return {Result::failed,
              cat("the gate refused ", refusal["name"], ": ", refusal["smoke_reason"])};
    return {Result::failed, refusal["message"]};
  }
  if (run.timed_out || run.signal || run.start_error)
    return {Result::failed, ending_of(run)};
  for (const Record& summary : run.all("summary"))
    if (contains(summary["used"], wanted))
      return {Result::failed,
              cat("this machine has its own ", wanted, ", so nothing was redirected")};
  return {Result::failed, cat(wanted, " was not redirected: ", ending_of(run))};
}

} // namespace

Verdict judge_smoke(const Machine& machine, const std::string& smoke, const std::string& reason) {
  if (smoke == "passed")
    return {Result::passed, reason};
  if (smoke == "skipped" && !machine.has_gpu)
    return {Result::no_gpu, reason};
  return {Result::failed, cat("smoke run ", smoke, ": ", reason)};
}

Verdict judge_redirects(const Machine& machine, const Run& run,
                        const std::vector<Redirect>& expected) {
  for (const Record& record : run.all("trap"))
    return {Result::failed, record["message"]};
  test::Records redirects = run.all("redirect");
  Verdict verdict{Result::passed};
  for (const Redirect& one : expected) {
    auto record = std::find_if(redirects.begin(), redirects.end(), [&](const Record& other) {
      return base_name(other["name"]) == one.wanted;
    });
    if (record == redirects.end())
      return judge_absence(machine, run, one.wanted);
    if (!base_name((*record)["target"]).starts_with(one.target))
      return {Result::failed,
              cat(one.wanted, " was served by ", (*record)["target"], ", not by ", one.target)};
    Verdict smoke = judge_smoke(machine, (*record)["smoke"], (*record)["smoke_reason"]);
    if (smoke.result == Result::failed)
      return {Result::failed, cat(one.wanted, ": ", smoke.detail)};
    if (verdict.result == Result::passed)
      verdict = smoke;
  }
  return verdict;
}

Verdict judge_exit(const Machine& machine, const Run& run) {
  bool stopped = run.status == ::bundle::exit_no_gpu && !machine.has_gpu;
  return {run.status == 0 ? Result::passed
          : stopped       ? Result::no_gpu
                          : Result::failed,
          ending_of(run)};
}

Verdict judge_program(const Machine& machine, const Run& run,
                      const std::vector<Redirect>& expected) {
  Verdict redirects = judge_redirects(machine, run, expected), exit = judge_exit(machine, run);
  if (redirects.result == Result::failed || run.all("redirect").empty())
    return redirects;
  return exit.result == Result::passed && redirects.result != Result::passed ? redirects : exit;
}

} // namespace cudashim::bundle
