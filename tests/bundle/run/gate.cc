// The rows about smoke kernels: each family directly, each through a redirect, and a wrong library.
#include "tests/bundle/run/rows.h"

namespace cudashim::bundle {
namespace {

Verdict directly(const Check& check, const Family& family) {
  Run run = check.launcher.cudashim({"smoke", "--json", family.path});
  if (!run.out.starts_with('{'))
    return {Result::failed, ending_of(run)};
  Record result = test::parse_document(run.out);
  return judge_smoke(check.machine, result["results.0.smoke"], result["results.0.smoke_reason"]);
}

Verdict through_alias(const Check& check, const Family& family) {
  // NPP's declarations have changed since CUDA 12, so only `force:` gets as far as the gate.
  std::string prefix = family.id.starts_with("npp") ? "force:" : "";
  Run run = check.launcher.under_shim(prefix + rule(family.old_name, family.path),
                                      {check.launcher.file("programs/uses-" + family.id)});
  Verdict verdict = judge_redirects(check.machine, run, {{family.old_name, family.name}});
  if (verdict.result == Result::failed)
    return verdict;
  if (run.status != 0)
    return {Result::failed, ending_of(run)};
  // NCCL's symbols have no versions, so its alias needs no stubs.
  if (family.id != "nccl" && same_file(last_line(run.out), family.path))
    return {Result::failed, "the function came from the target itself, not from an alias"};
  return verdict;
}

// A tool has no alias. It is started in place of one that is not on PATH.
Verdict through_launch(const Check& check, const Family& family) {
  Run run = check.launcher.under_shim(rule(family.name, family.path),
                                      {"/usr/bin/env", family.name, "--version"},
                                      {{"PATH", check.launcher.scratch}});
  Verdict verdict = judge_redirects(check.machine, run, {{family.name, family.name}});
  Run own = check.launcher.run({family.path, "--version"});
  bool is_same = run.status == own.status && run.out == own.out;
  return verdict.result == Result::failed || is_same ? verdict
                                                     : Verdict{Result::failed, ending_of(run)};
}

// Even `force:` must not get past the gate. A refusal for any reason but wrong values fails.
Verdict wrong_library(const Check& check) {
  const Family& cublas = check.machine.installed("cublas");
  Environment settings = finding(check.launcher, cublas.path);
  settings["BUNDLE_REAL_CUBLAS"] = cublas.path;
  Run run = check.launcher.under_shim(
      "force:" + rule(cublas.old_name, check.launcher.file("programs/wrong-cublas.so")),
      {check.launcher.file("programs/uses-cublas")}, settings);
  for (const Record& refusal : run.all("redirect-refused"))
    if (refusal["smoke"] == "failed" && contains(refusal["smoke_reason"], " values wrong") &&
        run.status != 0 && run.all("redirect").empty())
      return {Result::passed, "refused: " + refusal["smoke_reason"]};
  Verdict verdict = judge_redirects(check.machine, run, {{cublas.old_name, "wrong-cublas.so"}});
  return verdict.result == Result::passed
             ? Verdict{Result::failed, "the gate took the wrong library"}
             : verdict;
}

} // namespace

void add_smoke_rows(const Check& check) {
  for (const Family& family : check.machine.families) {
    if (family.path.empty()) {
      check.table.row("smoke " + family.id, [] {
        return Verdict{Result::skipped, "it is not installed"};
      });
      continue;
    }
    bool is_tool = family.old_name.empty();
    check.table.row("smoke " + family.id, [&] { return directly(check, family); });
    check.table.row(cat("smoke ", family.id, is_tool ? ", redirected" : ", alias"), [&] {
      return is_tool ? through_launch(check, family) : through_alias(check, family);
    });
  }
}

void add_wrong_library_row(const Check& check) {
  check.table.row("a wrong cuBLAS is refused", [&] { return wrong_library(check); });
}

} // namespace cudashim::bundle
