// What `cudashim run` says of the whole job, and whether a package's code runs on the GPU.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

// Opens each argument but the first, which is its exit status.
std::string ending_job(const Stage& stage) {
  return stage.program("job", R"(#include <dlfcn.h>
      #include <stdlib.h>
      #include <unistd.h>
      int main(int argc, char** argv) {
        for (int at = 2; at < argc; ++at)
          dlopen(argv[at], RTLD_NOW);
        if (*argv[1] == '_')
          _exit(1);
        return atoi(argv[1]);
      })");
}

TEST_CASE("a failed job gets no all-clear") {
  Stage stage;
  std::string job = ending_job(stage), blas = stage.library("cuda/libcublas.so.11", "int blas;");
  CHECK(stage.under_run({job, "0"}).all("summary").empty());
  auto summary = [&](const Strings& command, int status) {
    Run run = stage.under_run(command);
    CHECK(run.status == status);
    return run.one("summary");
  };
  Record failed = summary({job, "3"}, 3), passed = summary({job, "0", blas}, 0);
  CHECK_FIELDS(failed, {{"exit_status", "3"}, {"problems", ""}});
  CHECK_FIELDS(passed, {{"exit_status", "0"}, {"problems", ""}});
  Record with_problem = summary({job, "1", "libabsent.so.1"}, 1);
  CHECK_FIELDS(with_problem, {{"exit_status", "1"}, {"problems", "libabsent.so.1"}});
  CHECK_GOLDEN("the verdicts on a job",
               join({passed["headline"], failed["message"], with_problem["headline"],
                     summary({job, "1", "extra.dll"}, 1)["message"]},
                    "\n"));

  // The collector writes this one after the job has ended, so the test reads until stderr closes.
  Run unknown =
      stage.run({built("bin/cudashim"), "run", "--log-format", "json", "--", job, "_", blas});
  Record record = parse_records(unknown.err).at(0);
  CHECK_FIELDS(record, {{"event", "summary"}, {"exit_status", ""}});
  CHECK_GOLDEN("the verdict on a job whose end is not known", record["headline"]);
}

TEST_CASE("two runtimes are suspected only after a failure") {
  Stage stage;
  std::string job = ending_job(stage), own = stage.library("own/libcudart.so.11.0", "int a;");
  std::string stray = stage.library("mounted/libcudart.so.10.2", "int b;");
  Environment path = library_path(dir_name(stray));
  CHECK(stage.under_run({job, "0", own, base_name(stray)}, path).all("suspect").empty());
  expect(stage.under_run({job, "1", own, base_name(stray)}, path), "suspect", "mixed-install",
         {{"details.file", stray},
          {"details.other", own},
          {"fixes.0.command", "unset LD_LIBRARY_PATH"}});
}

TEST_CASE("doctor judges a framework's GPU code for a GPU that is not here") {
  Stage stage;
  std::string python = stage.python();
  stage.environment["CUDASHIM_SEARCH_DEFAULTS"] = "0";
  stage.write("venv/pyvenv.cfg", "home = /nowhere/bin\n");
  stage.write(packages + "torch/version.py", "cuda = '12.8'\n");
  stage.library(packages + "torch/lib/libtorch_cuda.so", gpu_code({{75, 0}, {80, 0}, {90, 87}}));
  stage.environment["LD_LIBRARY_PATH"] = dir_name(stage.driver("driver", "550.54.15"));
  auto cause = [&](const std::string& gpu) {
    Record json =
        parse_document(stage.cudashim({"doctor", "--json", "--python", python, "--gpu", gpu}).out);
    for (int at = 0; !json[cat("findings.", at)].empty(); ++at)
      if (json[cat("findings.", at, ".name")] == "libtorch_cuda.so")
        return json[cat("findings.", at, ".cause")];
    return std::string();
  };
  CHECK(cause("6.1") == "no-gpu-code");
  CHECK(cause("7.0") == "no-gpu-code");
  CHECK(cause("7.5").empty());
  CHECK(cause("8.9").empty());
  CHECK(cause("12.0") == "old-driver"); // PTX 8.7 is from CUDA 12.8, and driver 550 has 12.4.
  stage.environment["LD_LIBRARY_PATH"] = dir_name(stage.driver("newer", "570.86.10"));
  CHECK(cause("12.0").empty());
  for (const char* bad : {"86", "sm_86", "8.", "8.6.1", ""})
    CHECK(stage.cudashim({"doctor", "--gpu", bad}).status == 2);
}

TEST_CASE("a failed job's GPU code is judged for the GPU that the driver has") {
  Stage stage;
  stage.environment["CUDASHIM_VERIFY"] = "auto";
  stage.environment["LD_LIBRARY_PATH"] =
      dir_name(stage.library("driver/libcuda.so.1", source("tests/fixtures/standins/cuda.c")));
  std::string job = ending_job(stage), old = stage.library("old.so", gpu_code({{35, 0}}));
  expect(stage.under_run({job, "1", old}), "suspect", "no-gpu-code",
         {{"details.file", old}, {"details.architectures", "sm_35"}});
  CHECK(stage.under_run({job, "0", old}).all("suspect").empty());
  CHECK(stage.under_run({job, "1", stage.library("portable.so", gpu_code({{35, 0}, {35, 60}}))})
            .all("suspect")
            .empty());
}

TEST_CASE("a driver that never answers does not keep a failed job from ending") {
  Stage stage;
  stage.environment["CUDASHIM_VERIFY"] = "auto";
  stage.environment["CUDASHIM_SMOKE_TIMEOUT"] = "86400";
  stage.environment["LD_LIBRARY_PATH"] = dir_name(stage.library(
      "driver/libcuda.so.1", "int pause(void); int cuInit(void) { for (;;) pause(); }"));
  Run run = stage.under_run({ending_job(stage), "2", stage.library("old.so", gpu_code({{35, 0}}))});
  CHECK(run.status == 2);
  CHECK_FIELDS(run.one("summary"), {{"exit_status", "2"}, {"problems", ""}});
}

TEST_CASE("doctor for another machine needs no driver on this one") {
  Stage stage;
  stage.bare_machine();
  auto status = [&](const Strings& options) {
    Strings command{built("bin/cudashim"), "doctor"};
    return stage.run(stage.on_machine(append(command, options))).status;
  };
  CHECK(status({}) == 1);
  CHECK(status({"--gpu", "8.6"}) == 0);
}

} // namespace
} // namespace cudashim::test
