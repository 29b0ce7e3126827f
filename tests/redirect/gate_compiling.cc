// A smoke run whose time goes into the driver's PTX compiler.
#include "tests/redirect/gated.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

struct Compiling : Gated {
  // A cuBLAS that runs the C statements `code` when the smoke runner loads it. `compile` spends a
  // little CPU time in a stand-in for the driver's compiler, and `is_in` reads a file.
  void slow_cublas(const std::string& code) {
    std::string compiler =
        library("driver/libnvidia-ptxjitcompiler.so.1",
                "void compile(void) { for (volatile int at = 0; at < 5000000; ++at) {} }");
    cublas({compiler, write("slow.c", cat(R"(
      #include <errno.h>
      #include <fcntl.h>
      #include <string.h>
      #include <time.h>
      #include <unistd.h>
      void compile(void);
      static int is_in(const char* path, const char* part) {
        static char text[65536];
        int file = open(path, O_RDONLY);
        read(file, text, sizeof text - 1);
        close(file);
        return strstr(text, part) != 0;
      }
      __attribute__((constructor)) static void start(void) {
        if (!strstr(program_invocation_name, "cudashim-smoke")) return;)",
                                          code, "}"))});
  }
};

} // namespace

TEST_CASE_METHOD(Compiling, "a wait for the driver's compiler is logged while it lasts") {
  slow_cublas(R"(while (!is_in("log.json", "\"event\":\"waiting\"")) compile();)");
  Run run = import();
  CHECK(run.one("waiting")["name"] == "cublas");
  CHECK(run.one("redirect")["smoke"] == "passed");
  Run report = cudashim({"report", copy(*this / "log.json", "kept.json")});
  CHECK_CONTAINS(report.out, run.one("redirect")["target"]);
  CHECK_LACKS(report.out, run.one("waiting")["headline"]);
}

TEST_CASE_METHOD(Compiling, "a wait for the driver's compiler is shown on stderr") {
  cublas();
  std::string passed = import().one("redirect")["smoke_reason"];
  CHECK_GOLDEN("smoke: cuBLAS passes", passed);
  // Only the note about the wait names this variable.
  slow_cublas(R"(while (!is_in("err", "CUDASHIM_SMOKE_TIMEOUT")) compile();)");
  std::string tool = built("bin/cudashim");
  std::string linked =
      program("bin/linked", "int main(void) { return 0; }", {user, "-Wl,-rpath," + dir_name(user)});
  Strings shimmed = opening({user});
  shimmed.insert(shimmed.begin(), {"/usr/bin/env", "LD_PRELOAD=" + built("lib/libcudashim.so")});
  for (Strings command : {shimmed, Strings{tool, "run", "--", *this / "bin/opener", user},
                          Strings{tool, "run", "--", linked}, Strings{tool, "smoke", "cublas"}}) {
    INFO(join(command, " "));
    remove_tree(*this / "cache");
    command.insert(command.begin(), {"/bin/sh", "-c", "exec \"$@\" 2>err", "sh"});
    Run done = run(command, {{"CUDASHIM_REDIRECT", "auto"}, {"CUDASHIM_VERIFY", "require"}});
    CHECK(done.status == 0);
    CHECK_CONTAINS(done.out + read_file(*this / "err", 1 << 16).value(), passed);
  }
}

TEST_CASE_METHOD(Compiling, "a run that the driver's compiler uses up is skipped") {
  slow_cublas("for (;;) compile();");
  environment["CUDASHIM_SMOKE_TIMEOUT"] = "6";
  Run run = import();
  CHECK(run.out.empty());
  CHECK(run.one("redirect")["smoke"] == "skipped");
  CHECK_FIELDS(run.one("redirect"), {{"details.compiling_seconds", "6"}});
  CHECK(import({{"CUDASHIM_VERIFY", "require"}}).one("redirect-refused")["smoke"] == "skipped");
}

TEST_CASE_METHOD(Compiling, "a busy hang fails, also after the driver has compiled something") {
  slow_cublas("while (clock() < CLOCKS_PER_SEC * 0.3) compile(); for (;;) {}");
  Run run = import({{"CUDASHIM_SMOKE_TIMEOUT", "8"}});
  CHECK(run.one("redirect-refused")["smoke"] == "failed");
  CHECK_FIELDS(run.one("redirect-refused"), {{"details.timeout_seconds", "8"}});
  CHECK(run.all("waiting").empty());
}
