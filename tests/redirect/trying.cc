// The rule `try`, and the rule that each refusal suggests.
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

// CUDA 12 has no texture references. `answer` does without them, and `call_cudaBindTexture` not.
struct WithTextures : World {
  Run job(const Strings& steps, const std::string& rules, Environment extra = {}) const {
    Strings command{"run", "--redirect", rules, "--"};
    append(command, opening(steps));
    return cudashim(command, std::move(extra));
  }
  std::string target = install("cuda/libcudart.so.12", returning(12, {"cudaFree"}));
  std::string user = consumer("app/ext.so", "libcudart.so.11.0", {"cudaFree", "cudaBindTexture"});
};

// Runs the first fix of the first refusal in a shell, and then the steps.
Run follow_advice(const World& world, const Strings& steps, const std::string& rules) {
  Run refused = world.open(steps, rule(rules));
  INFO(refused.log);
  std::string command;
  for (const Record& record : refused.all("redirect-refused"))
    command = command.empty() ? record["fixes.0.command"] : command;
  REQUIRE(!command.empty());
  Strings shell{"/bin/sh", "-c", command + "\nexec \"$@\"", "sh"};
  append(shell, world.opening(steps));
  return world.observed(shell, rule(rules));
}

} // namespace

TEST_CASE_METHOD(WithTextures, "try takes a target that lacks a function which is never called") {
  CHECK(job({user, "+answer"}, "auto").out == not_found("libcudart.so.11.0") + "no answer\n");
  Run run = job({user, "+answer"}, GENERATE("try", "auto,try", "try,exact", "TRY"));
  CHECK(run.out == "12\n");
  CHECK_FIELDS(
      run.one("redirect"),
      {{"level", "warn"}, {"rule", "try"}, {"verdict", "unsafe"}, {"trapped", "cudaBindTexture"}});
  CHECK(run.all("trap").empty());
  CHECK_FIELDS(run.one("summary"),
               {{"level", "info"}, {"trapped", "cudaBindTexture"}, {"traps_called", ""}});
}

TEST_CASE_METHOD(WithTextures, "a trap that is called returns not supported, and is summed up") {
  Strings steps{user, "+call_cudaBindTexture", "+call_cudaBindTexture"};
  Run run = job(steps, "try");
  CHECK(run.out == "801\n801\n");
  CHECK(run.one("trap")["name"] == "cudaBindTexture");
  CHECK_FIELDS(run.one("summary"), {{"level", "warn"}, {"traps_called", "cudaBindTexture"}});
}

TEST_CASE_METHOD(WithTextures,
                 "the summary knows of a trap, whatever the process has done to itself") {
  std::string first = library("app/first.so", R"(#include <stdlib.h>
    #include <sys/resource.h>
    int forget(void) { return clearenv(); }
    int use_up(void) { return setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 1024}); })");
  for (const Strings& steps :
       {Strings{first, "+forget", user}, Strings{user, first, "+use_up", user}, Strings{user}}) {
    Strings command{"run",
                    "--redirect",
                    "try",
                    "--",
                    "/bin/sh",
                    "-c",
                    steps.size() == 1 ? "CUDASHIM_LOG=off \"$@\"; true" : "\"$@\"; true",
                    "sh"};
    append(append(command, opening(steps)), {"+call_cudaBindTexture"});
    Run run = cudashim(command);
    INFO(join(steps, " ") << '\n' << run.out << run.err << run.log);
    CHECK(run.one("summary")["traps_called"] == "cudaBindTexture");
  }
}

TEST_CASE_METHOD(WithTextures,
                 "a weak import of a function that the program's release has is a use") {
  std::string careful =
      library("app/careful.so", R"(int cudaFree(); __attribute__((weak)) int cudaBindTexture();
    int answer() { return cudaBindTexture ? cudaBindTexture() : cudaFree(); })",
              {*this / "at-build-time/libcudart.so.11.0"});
  CHECK(open({careful}, rule("auto")).one("redirect-refused")["details.lacking"] ==
        "cudaBindTexture");
}

TEST_CASE_METHOD(WithTextures, "the text log tells what try gives up, and whether it was called") {
  for (const char* function : {"answer", "call_cudaBindTexture"}) {
    Strings command{built("bin/cudashim"), "run", "--redirect", "try", "--"};
    append(command, opening({user, cat('+', function)}));
    CHECK_GOLDEN(cat("try: ", function), run(command).err);
  }
}

TEST_CASE_METHOD(WithTextures, "try prefers a target that needs no trap") {
  std::string whole =
      install("old/libcudart.so.11.0", returning(11, {"cudaFree", "cudaBindTexture"}));
  Run run = open({user, "+answer"}, rule("try"));
  CHECK(run.out == "11\n");
  CHECK_FIELDS(run.one("redirect"), {{"level", "info"}, {"target", whole}, {"trapped", ""}});
}

TEST_CASE_METHOD(WithTextures, "pin keeps what try has chosen, with its traps") {
  std::string log = write("log", open({user}, rule("try")).log);
  CHECK(contains(cudashim({"report", log}).out, "cudaBindTexture; a call returns"));
  std::string pinned = cudashim({"pin", log}).out;
  CHECK(contains(pinned, cat("\ntry:libcudart.so.11.0=", target, '\n')));
  Environment rules{{"CUDASHIM_RULES", write("pinned", pinned)}};
  CHECK(open({user, "+answer", "+call_cudaBindTexture"}, rules).out == "12\n801\n");
}

TEST_CASE("try serves lookups that cannot be known beforehand") {
  World world;
  world.install("cuda/libcudart.so.12", returning(12, {"cudaFree"}));
  skip_if_installed("libcudart.so.11.0");
  std::string program = world.program("bin/ctypes", R"(#include <dlfcn.h>
    #include <stdio.h>
    int main(int argc, char** argv) {
      void* library = dlopen(argv[1], RTLD_NOW);
      for (argv += 2; library && *argv; ++argv)
        printf("%d ", ((int (*)(void))dlsym(library, *argv))());
    })");
  Strings command{program, "libcudart.so.11.0", "cudaFree", "cudaBindTexture"};
  CHECK(world.observed(command, rule("auto")).out.empty());
  CHECK(world.observed(command, rule("try")).out == "12 801 ");
}

TEST_CASE("try traps a function that the same library lacks") {
  World world;
  world.install("cuda/libcublas.so.12", returning(12, {"cublasSgemm_v2"}));
  Strings steps{
      world.consumer("app/ext.so", "libcublas.so.12", {"cublasSgemm_v2", "cublasSgemm_v2_64"}),
      "+answer", "+call_cublasSgemm_v2_64"};
  CHECK(world.open(steps, rule("auto")).all("redirect").empty());
  CHECK(world.open(steps, rule("try")).out == "12\n15\n");
}

TEST_CASE("try refuses what traps cannot mend") {
  World world;
  std::string user;
  SECTION("cuDNN of another major") {
    world.install("cuda/libcudnn.so.9", returning(9, {"cudnnCreate"}));
    user =
        world.consumer("app/ext.so", "libcudnn.so.8", {"cudnnCreate", "cudnnRNNForwardTraining"});
  }
  SECTION("no headers to judge the other functions by") {
    world.install("cuda/libcublas.so.12", returning(12, {"cublasSgemm_v2"}));
    user = world.consumer("app/ext.so", "libcublas.so.9.0", {"cublasSgemm_v2", "cublasGone"});
  }
  SECTION("a variable") {
    world.install("cuda/libcublas.so.12", returning(12, {"cublasSgemm_v2"}));
    user =
        world.library("app/ext.so", "extern int cublasCount; int answer() { return cublasCount; }",
                      {world.library("gone/libcublas.so.12", "int cublasCount;")});
  }
  SECTION("a library outside CUDA") {
    world.install("libs/libcodec.so.1", returning(1, {"encode"}));
    user = world.consumer("app/ext.so", "libcodec.so.1", {"encode", "decode"});
  }
  SECTION("a driver that is too old") {
    world.compile("driver/libcuda.so.470.82.01", "", {"-shared", "-Wl,-soname,libcuda.so.1"});
    world.environment["LD_LIBRARY_PATH"] =
        dir_name(world.link("libcuda.so.470.82.01", "driver/libcuda.so.1"));
    world.install("cuda/libcudart.so.12", returning(12, {"cudaFree"}));
    user = world.consumer("app/ext.so", "libcudart.so.11.0", {"cudaFree", "cudaBindTexture"});
  }
  Run run = world.open({user, "+answer"}, rule("try"));
  CHECK(run.out.ends_with("no answer\n"));
  CHECK(run.all("redirect").empty());
}

TEST_CASE("a refusal names the narrowest rule that goes further, and that rule works") {
  World world;
  std::string user, given = "auto", narrowest;
  SECTION("try, for a function that is gone") {
    world.install("cuda/libcudart.so.12", returning(7, {"cudaFree"}));
    user = world.consumer("app/ext.so", "libcudart.so.11.0", {"cudaFree", "cudaBindTexture"});
    narrowest = "try";
    SECTION("from auto") {}
    SECTION("from a named rule") {
      given = "libcudart.so.11.0=libcudart.so.12";
      narrowest = "try:" + given;
    }
  }
  SECTION("a named rule, where there is no evidence") {
    world.install("cuda/libcublas.so.12", returning(7, {"cublasSgemm_v2"}));
    user = world.consumer("app/ext.so", "libcublas.so.9.0", {"cublasSgemm_v2"});
    narrowest = "libcublas.so.9.0=libcublas.so.12";
  }
  SECTION("force, against the evidence") {
    world.install("cuda/libcublas.so.12", returning(7, {"cublasSgemm_v2"}));
    user = world.consumer("app/ext.so", "libcublas.so.9.0", {"cublasSgemm_v2", "cublasGone"});
    narrowest = "force:libcublas.so.9.0=libcublas.so.12";
  }
  Run run = follow_advice(world, {user, "+answer"}, given);
  CHECK(run.out == "7\n");
  CHECK(run.one("redirect")["rule"] == narrowest);
}

TEST_CASE("one suggestion covers every name of a load, and keeps the user's other rules") {
  World world;
  world.install("cuda/libcudart.so.12", returning(12, {"cudaFree"}));
  world.install("cuda/libcublas.so.12", returning(12, {"cublasSgemm_v2"}));
  std::string user =
      world.library("app/ext.so",
                    "int cudaBindTexture(), cublasSgemm_v2(); void* taken = cudaBindTexture;"
                    "int answer() { return cublasSgemm_v2(); }",
                    {world.absent("libcudart.so.11.0", {"cudaBindTexture"}),
                     world.absent("libcublas.so.9.0", {"cublasSgemm_v2"})});
  std::string given = "auto,never:libnccl*";
  CHECK(follow_advice(world, {user, "+answer"}, given).out == "12\n");
  CHECK(follow_advice(world, {user, "+answer"}, "libcudart.so.11.0=libcudart.so.12").out == "12\n");
  CHECK_GOLDEN("a refusal's suggestion",
               world.open({user}, rule(given)).all("redirect-refused").at(0)["fix"]);
}

TEST_CASE_METHOD(WithTextures, "without rules, the failure suggests try where auto would refuse") {
  CHECK(fix_of_kind(open({user}).one("load-failed"), "rule")["command"] ==
        "export CUDASHIM_REDIRECT=try");
  Run check = cudashim({"check", "libcudart.so.11.0", "--for", user, "--json"});
  CHECK(check.status == 1);
  CHECK(parse_document(check.out)["fixes.0.command"] == "export CUDASHIM_REDIRECT=try");
}
