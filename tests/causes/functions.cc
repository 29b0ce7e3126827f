// Functions that are missed outside dlopen: at a call, by dlsym, and as `why` foresees it.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

// A library without symbol versions.
std::string unversioned(const Stage& stage, const std::string& path, const std::string& code,
                        Strings flags = {}) {
  return stage.compile(path, code,
                       append(flags, {"-shared", "-fPIC", "-Wl,-soname," + base_name(path)}));
}

// A runner that calls `fresh` unless it has an argument, and an old copy of its library.
struct StaleCopy : Stage {
  std::string stale = unversioned(*this, "old/libback.so", returning(0, {"ancient"}));
  std::string good = unversioned(*this, "new/libback.so", returning(0, {"ancient", "fresh"}));
  Environment path = library_path(cat(dir_name(stale), ':', dir_name(good)));

  std::string runner(const std::string& binding = "lazy") const {
    return program("runner",
                   "int fresh(void); int main(int n, char** v) { return n > 1 ? 0 : fresh(); }",
                   {good, "-Wl,-z," + binding});
  }
};

// Looks up each argument after the second in the library that the second names. The first is its
// status.
std::string looking_up(const Stage& stage) {
  return stage.program("engine", R"(#include <dlfcn.h>
      #include <stdlib.h>
      #include <string.h>
      int main(int argc, char** argv) {
        void* library = dlopen(argv[2], RTLD_NOW);
        int missed = 0;
        for (int at = 3; at < argc; ++at)
          if (strchr(argv[at], '/'))
            dlopen(argv[at], RTLD_NOW);
          else if (!dlsym(library, argv[at]))
            missed = dlerror() != NULL;
        return missed ? atoi(argv[1]) : 0;
      })");
}

Record why(const Stage& stage, const std::string& file, const Environment& extra = {}) {
  return parse_document(stage.cudashim({"why", "--json", file}, extra).out);
}

TEST_CASE("a program that dies of a symbol lookup error is explained") {
  StaleCopy stage;
  std::string binding = GENERATE("lazy", "now"), runner = stage.runner(binding);
  for (const Strings& command : {Strings{runner}, Strings{"/bin/sh", "-c", runner + "; exit 0"},
                                 Strings{"/bin/bash", "-c", runner + "; exit 4"}}) {
    INFO(binding + ": " + join(command, " "));
    Run run = stage.under_run(command, stage.path);
    CHECK_CONTAINS(run.err, "symbol lookup error");
    Record record = expect(run, "load-failed", "shadowed", {{"requester", runner}});
    CHECK_CONTAINS(record["why"], stage.stale);
    CHECK_CONTAINS(record["why"], stage.good);
    CHECK_CONTAINS(record["why"], "fresh");
    CHECK(run.one("summary")["causes"] == "shadowed");
    CHECK(stage.after_fix(record, {runner}, stage.path).empty());
  }
  CHECK(why(stage, runner, stage.path)["findings.0.cause"] == "shadowed");
  CHECK(why(stage, runner, library_path(dir_name(stage.good)))["findings.0"].empty());
}

TEST_CASE("a function that is never called is no cause, whatever the status") {
  StaleCopy stage;
  CHECK(stage.under_run({stage.runner(), "idle"}, stage.path).log.empty());
  std::string quitter = stage.program(
      "quitter", "int fresh(void); int main(int n, char** v) { return n > 1 ? fresh() : 127; }",
      {stage.good, "-Wl,-z,lazy"});
  CHECK(stage.under_run({quitter}, stage.path).all("load-failed").empty());
  CHECK(stage.under_run({"/bin/sh", "-c", quitter + "; exit 1"}, stage.path)
            .all("load-failed")
            .empty());
}

TEST_CASE("a death is found although no hook saw the parent wait") {
  StaleCopy stage;
  std::string parent = stage.program("parent", R"(#include <sys/syscall.h>
      #include <unistd.h>
      int main(int argc, char** argv) {
        if (fork() == 0)
          syscall(SYS_execve, argv[1], argv + 1, __environ);
        syscall(SYS_wait4, -1, 0, 0, 0);
        return 1;
      })");
  expect(
      stage.under_run({parent, stage.runner()}, stage.path), "load-failed", "shadowed",
      {{"details.file", stage.stale}, {"details.better", stage.good}, {"details.symbol", "fresh"}});
}

TEST_CASE("a plug-in that dies at a call to the driver is explained") {
  Stage stage;
  stage.environment["LD_LIBRARY_PATH"] = dir_name(stage.driver("driver", "535.183.01"));
  std::string plugin = unversioned(
      stage, "plugin.so", "int cuCtxCreate_v4(void); int go(void) { return cuCtxCreate_v4(); }",
      {"-Wl,--no-as-needed,-z,lazy", stage / "driver/libcuda.so.1"});
  std::string host = stage.program("host", R"(#include <dlfcn.h>
      int main(int n, char** v) { return ((int (*)(void))dlsym(dlopen(v[1], RTLD_LAZY), "go"))(); })");
  expect(stage.under_run({"/bin/sh", "-c", cat(host, ' ', plugin, "; exit $?")}), "load-failed",
         "old-driver",
         {{"requester", plugin},
          {"details.symbol", "cuCtxCreate_v4"},
          {"details.driver", "535.183.01"}});
  CHECK(why(stage, plugin)["findings.0.cause"] == "old-driver");
}

TEST_CASE("a failed dlsym on the driver is a problem only if the job fails") {
  Stage stage;
  stage.environment["LD_LIBRARY_PATH"] = dir_name(stage.driver("driver", "535.183.01"));
  std::string job = looking_up(stage);
  for (const Strings& command :
       {Strings{job, "101", "libcuda.so.1", "cuProbed", "cuInit", "cuCtxCreate_v4"},
        Strings{"/bin/sh", "-c", job + " 1 libcuda.so.1 cuCtxCreate_v4; exit $?"}}) {
    Run run = stage.under_run(command);
    expect(run, "suspect", "old-driver",
           {{"details.symbol", "cuCtxCreate_v4"},
            {"details.driver_cuda", "12.2"},
            {"requester", job}});
    CHECK(run.one("summary")["problems"] == "cuCtxCreate_v4");
  }
  CHECK(stage.under_run({job, "0", "libcuda.so.1", "cuProbed"}).all("suspect").empty());
  CHECK(stage.under_run({"/bin/sh", "-c", job + " 0 libcuda.so.1 cuProbed; exit 1"})
            .all("suspect")
            .empty());
  // A monitor that is stopped on purpose has not failed.
  std::string monitor = stage.program("monitor", R"(#include <dlfcn.h>
      #include <signal.h>
      int main(void) { dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuProbed"); dlerror(); return raise(SIGTERM); })");
  CHECK(stage.under_run({"/bin/sh", "-c", monitor + "; exit 1"}).all("suspect").empty());
  // It has gone on to load more, and so could do without.
  std::string blas = stage.library("cuda/libcublas.so.12", "int blas;");
  CHECK_FIELDS(stage.under_run({job, "1", "libcuda.so.1", "cuProbed", blas}).one("summary"),
               {{"problems", ""}, {"perhaps", "cuProbed"}});
}

TEST_CASE("a failed dlsym on a library tells which releases have the function") {
  Stage stage;
  std::string job = looking_up(stage);
  auto look_up = [&](const std::string& library, const std::string& function) {
    return stage.under_run({job, "1", library, function});
  };
  expect(look_up(stage.library("a/libcudart.so.11.0", "int a;"), "cudaGetDeviceProperties_v2"),
         "suspect", "undefined-symbol", {{"details.first_release", "CUDA 12.0"}});
  expect(look_up(stage.library("b/libcudart.so.13", "int b;"), "cudaGetDeviceProperties_v2"),
         "suspect", "undefined-symbol", {{"details.last_release", "CUDA 12.9"}});
  CHECK(look_up(stage.library("c/libother.so", "int c;"), "cudaFree").all("suspect").empty());

  std::string old = stage.library("old/libnccl.so.2", "int d;");
  std::string good = stage.install("new/libnccl.so.2", returning(0, {"ncclCommSplit"}));
  Strings command{job, "1", "libnccl.so.2", "ncclCommSplit"};
  Environment path = library_path(dir_name(old));
  Record record =
      expect(stage.under_run(command, path), "suspect", "shadowed", {{"details.better", good}});
  CHECK(stage.after_fix(record, {"/bin/sh", "-c", join(command, " ") + "; echo $?"}, path) ==
        "0\n");
}

TEST_CASE("why leaves a plug-in the functions of its host") {
  Stage stage;
  std::string util = unversioned(stage, "libutil_a.so", returning(0, {"app_util"}));
  std::string plugin = unversioned(
      stage, "plugin.so",
      "int app_util(void), app_host(void); int go(void) { return app_util() + app_host(); }",
      {util, runpath("$ORIGIN")});
  CHECK(stage.cudashim({"why", plugin}).status == 0);
}

TEST_CASE("why opens an extension after torch, and finds what torch lacks") {
  Stage stage;
  stage.python();
  std::string runtime =
      stage.library(packages + "nvidia/rt/lib/libcudart.so.9.0", returning(0, {"cudaFree"}));
  std::string core =
      unversioned(stage, packages + "torch/lib/libc10.so", returning(0, {"_ZN3c103oldEv"}));
  unversioned(stage, packages + "torch/lib/libtorch_cuda.so", "int cuda;",
              {"-Wl,--no-as-needed", runtime, runpath(dir_name(runtime))});
  unversioned(stage, packages + "torch/lib/libglobal.so", returning(0, {"_ZN3c106globalEv"}));
  stage.write(packages + "torch-2.5.dist-info/RECORD",
              "torch/lib/libc10.so,,\ntorch/lib/libtorch_cuda.so,,\ntorch/lib/libglobal.so,,\n");
  stage.write(packages + "ext-1.0.dist-info/RECORD", "ext/_C.abi3.so,,\n");
  auto calling = [&](const std::string& function) {
    return why(
        stage,
        unversioned(
            stage, packages + "ext/_C.abi3.so",
            cat("int _ZN3c103oldEv(void), cudaFree(void), PyErr_Occurred(void), ", function,
                "(void); int go(void) { return _ZN3c103oldEv() + cudaFree() + PyErr_Occurred() + ",
                function, "(); }"),
            {core, runtime}));
  };
  CHECK(calling("_ZN3c103oldEv")["findings.0"].empty());
  CHECK(calling("_ZN3c106globalEv")["findings.0"].empty());
  CHECK(calling("mpi_preloaded")["findings.0"].empty());
  CHECK_FIELDS(calling("_ZN3c105freshEv"), {{"findings.0.cause", "undefined-symbol"},
                                            {"findings.0.details.symbol", "c10::fresh()"},
                                            {"findings.1", ""}});
}

} // namespace
} // namespace cudashim::test
