// `check`, `doctor` and `why` say what a run does.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

const Strings sgemm{"cublasSgemm_v2"};

TEST_CASE("check names the target that auto takes, when a nearer version lacks a dependency") {
  Stage stage;
  std::string user = stage.consumer("app/libuser.so", "libcublas.so.9.0", sgemm);
  Strings check{"check", "libcublas.so.9.0", "--for", user, "--json"};
  std::string nearer = stage.install("cuda-9.1/libcublas.so.9.1", returning(91, sgemm));
  std::string further = stage.install("cuda-9.2/libcublas.so.9.2", returning(92, sgemm));
  bool is_broken = GENERATE(false, true);
  if (is_broken)
    stage.library("cuda-9.1/libcublas.so.9.1", returning(91, sgemm),
                  {stage.absent("libgone.so.1", {"gone"})});

  std::string taken = stage.load({user}, rule("auto")).one("redirect")["target"];
  CHECK(taken == (is_broken ? further : nearer));
  Run run = stage.cudashim(check);
  CHECK(run.status == 0);
  CHECK_FIELDS(parse_document(run.out), {{"target", taken}, {"refusal", ""}});
  check.pop_back();
  if (is_broken)
    CHECK_GOLDEN("screen: check", stage.cudashim(check).out);
}

TEST_CASE("check refuses what a run refuses") {
  Stage stage;
  std::string user = stage.consumer("app/libuser.so", "libcublas.so.9.0", sgemm);
  std::string target = stage.install("cuda/libcublas.so.9.2", returning(92, sgemm),
                                     {stage.absent("libgone.so.1", {"gone"})});
  Record refused = stage.load({user}, rule("auto")).one("redirect-refused");
  REQUIRE(!refused["refusal"].empty());
  Run run = stage.cudashim({"check", "libcublas.so.9.0", "--for", user, "--json"});
  CHECK(run.status == 1);
  CHECK_FIELDS(parse_document(run.out), {{"target", target}, {"refusal", refused["refusal"]}});
  run = stage.cudashim({"check", "libcublas.so.9.0", "--for", user});
  CHECK(run.status == 1);
  CHECK_GOLDEN("screen: check refuses", run.out);
}

// A virtual environment whose PyTorch needs a CUDA runtime that it does not have.
struct Torch : Stage {
  Torch() {
    environment["CUDASHIM_SEARCH_DEFAULTS"] = "0";
    environment["PATH"] = dir_name(interpreter);
    write("venv/pyvenv.cfg", "home = /nowhere/bin\n");
    write(packages + "torch/version.py", "cuda = '11.8'\n");
    write(packages + "torch-2.5.0.dist-info/RECORD", "torch/lib/libtorch_cuda.so,sha256=x,1\n");
  }
  std::string interpreter = python();
  std::string binary =
      consumer(packages + "torch/lib/libtorch_cuda.so", "libcudart.so.11.0", {"cudaFree"});
};

TEST_CASE("doctor, why and a run give one cause and the same fixes, and why writes no file") {
  Torch stage;
  auto [cause, copy] =
      GENERATE(table<std::string, std::string>({{"not-installed", ""},
                                                {"not-on-path", "cuda/libcudart.so.11.0"},
                                                {"other-version", "cuda/libcudart.so.12"}}));
  if (!copy.empty())
    stage.install(copy, returning(0, {"cudaFree"}));
  Record why = parse_document(stage.cudashim({"why", "--json", stage.binary}).out);
  CHECK(!is_folder(stage / "cache"));
  Record doctor = parse_document(stage.cudashim({"doctor", "--json"}).out);
  CHECK(!is_folder(stage / "home"));

  Record logged = expect(stage.under_run({stage.interpreter, stage.binary}), "load-failed", cause,
                         {{"package.name", "torch"}});
  for (const Record& json : {doctor, why}) {
    int at = json["findings.0.name"] == logged["name"] ? 0 : 1; // The driver may come first.
    for (const char* field : {"name", "cause", "why", "fixes", "package", "installed"})
      CHECK_FIELDS(json, {{cat("findings.", at, '.', field), logged[field]}});
  }
}

TEST_CASE("doctor shows each thing that it has checked, and then the problems") {
  Torch stage;
  stage.install("cuda/libcudart.so.11.0", returning(0, {"cudaFree"}));
  stage.environment["LD_LIBRARY_PATH"] = dir_name(stage.driver("driver", "550.54.15"));
  stage.bare_machine();
  stage.kernel_module("550.54.15");
  Run run = stage.run(stage.on_machine({built("bin/cudashim"), "doctor"}));
  CHECK(run.status == 1);
  CHECK_GOLDEN("screen: doctor", run.out);
}

} // namespace
} // namespace cudashim::test
