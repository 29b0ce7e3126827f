// Verdicts from the ABI facts, adapters and traps in the alias, and keeping to one toolkit.
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

std::string verdict_of(const Run& run) {
  return run.one(run.all("redirect").empty() ? "redirect-refused" : "redirect")["verdict"];
}

// In CUDA 11 cudaFuncAttributes has 56 bytes, and in 12 it has 144. numRegs is at 28 in both.
const char* const runtime_12 = R"(
  #include <string.h>
  int cudaFuncGetAttributes(int* attributes, const void* function) {
    memset(attributes, 0, 144);
    attributes[7] = (long)function;
    return 0;
  }
  int cudaRuntimeGetVersion(int* version) { *version = 12040; return 0; }
  int cudaDeviceSynchronize(void) { return 12; }
  int cudaGraphKernelNodeGetAttribute(void) { return 12; }
  int cudaPrivateThing(void) { return 12; })";

const char* const caller_11 = R"(
  #include <string.h>
  int cudaFuncGetAttributes(void*, const void*), cudaRuntimeGetVersion(int*);
  int answer(void) {
    int bytes[64];
    memset(bytes, 0x5a, sizeof bytes);
    if (cudaFuncGetAttributes(bytes, (void*)42)) return -1;
    for (int index = 14; index < 64; ++index)
      if (bytes[index] != 0x5a5a5a5a) return -2;
    return bytes[7];
  }
  int version(void) { int number; cudaRuntimeGetVersion(&number); return number; })";

struct Runtime12 : World {
  Runtime12() { link("libcudart.so.12.4.127", "cuda/libcudart.so.12"); }
  std::string target =
      install("cuda/libcudart.so.12.4.127", runtime_12, {"-Wl,-soname,libcudart.so.12"});
  std::string caller =
      library("app/caller.so", caller_11,
              {absent("libcudart.so.11.0", {"cudaFuncGetAttributes", "cudaRuntimeGetVersion"})});
};

// cuBLAS and its cuBLASLt in `root`. Both answer with `value`.
void install_blas(World& world, const std::string& root, const std::string& major, int value) {
  std::string lt =
      world.install(cat(root, "/libcublasLt.so.", major), returning(value, {"cublasLtMatmul"}));
  world.install(cat(root, "/libcublas.so.", major),
                "int cublasLtMatmul(void); int cublasSgemm_v2(void) { return cublasLtMatmul(); }",
                {lt});
}

// As cuDNN 9 does: tries four names for its part, and `answer` is the part's.
std::string ladder_library(const World& world, const std::string& path, Strings flags = {}) {
  flags.emplace_back("-ldl");
  return world.library(path, R"(#include <dlfcn.h>
    int answer(void) {
      const char* names[] = {"libcudnn_cnn.so.9.19.0", "libcudnn_cnn.so.9.19", "libcudnn_cnn.so.9", "libcudnn_cnn.so"};
      for (int index = 0; index < 4; ++index) {
        void* part = dlopen(names[index], RTLD_NOW);
        if (part) return ((int (*)(void))dlsym(part, "part"))();
      }
      return -1;
    })",
                       flags);
}

} // namespace

TEST_CASE("auto crosses majors where the headers agree, to the nearest one") {
  World world;
  std::string user = world.consumer("app/user.so", "libcublas.so.11", {"cublasSgemm_v2"});
  install_blas(world, "cuda-13", "13", 13);
  CHECK(world.open({user, "+answer"}, rule("auto")).out == "13\n");
  install_blas(world, "cuda-12", "12", 12);
  Run run = world.open({user, "+answer"}, rule("auto"));
  CHECK(run.out == "12\n");
  CHECK(verdict_of(run) == "compatible");
  CHECK_FIELDS(run.one("redirect"), {{"details.basis", "headers"}});
  CHECK_GOLDEN("evidence: cuBLAS 12 for 11", run.one("redirect")["evidence"]);
}

TEST_CASE("without headers, another major is unknown: auto refuses it and a named rule takes it") {
  World world;
  std::string user = world.consumer("app/user.so", "libcublas.so.10", {"cublasSgemm_v2"});
  install_blas(world, "cuda-11", "11", 11);
  Run run = world.open({user}, rule("auto"));
  CHECK(run.out == not_found("libcublas.so.10"));
  CHECK(verdict_of(run) == "unknown");
  CHECK(world.open({user, "+answer"}, rule("libcublas.so.10=libcublas.so.11")).out == "11\n");
}

TEST_CASE("a known change makes even a newer minor unsafe") {
  World world;
  world.install("cuda/libcudart.so.10.1",
                returning(101, {"cudaStreamQuery", "cudaGetErrorString"}));
  std::string user = world.consumer("app/user.so", "libcudart.so.10.0", {"cudaStreamQuery"});
  Run run = world.open({user}, rule("auto"));
  CHECK(verdict_of(run) == "unsafe");
  CHECK_GOLDEN("changed: the error codes of 10.0", run.one("redirect-refused")["details.changed"]);
  // 71 is cudaErrorNotSupported as a program of 10.0 knows it. A trap for a text returns a text.
  run = world.open({user, "+answer", "libcudart.so.10.0", "$cudaGetErrorString"},
                   rule("force:libcudart.so.10.0=libcudart.so.10.1"));
  CHECK(run.out == "71\nnot supported\n");
}

TEST_CASE_METHOD(Runtime12, "a struct that grew is adapted, and the version stays the target's") {
  Run run = open({caller, "+answer", "+version"}, rule("auto"));
  CHECK(run.out == "42\n12040\n");
  CHECK(verdict_of(run) == "adapted");
  CHECK_GOLDEN("adapted: a struct that grew", run.one("redirect")["details.adapted"]);
}

TEST_CASE_METHOD(Runtime12, "a changed function is trapped, for dlsym and for a later consumer") {
  std::string later =
      consumer("app/later.so", "libcudart.so.11.0", {"cudaGraphKernelNodeGetAttribute"});
  Run run = open({caller, later, "+answer", "libcudart.so.11.0", "+cudaGraphKernelNodeGetAttribute",
                  "+cudaPrivateThing", "+cudaDeviceSynchronize"},
                 rule("auto"));
  CHECK(run.out == "801\n801\n801\n12\n");
  Records traps = run.all("trap");
  REQUIRE(traps.size() == 2);
  CHECK(traps[0]["name"] == "cudaGraphKernelNodeGetAttribute");

  for (const char* rules : {"auto", "libcudart.so.11.0=libcudart.so.12"}) {
    run = open({later}, rule(rules));
    CHECK(verdict_of(run) == "unsafe");
    CHECK(run.out == not_found("libcudart.so.11.0"));
  }
  CHECK(open({later, "+answer"}, rule("force:libcudart.so.11.0=libcudart.so.12")).out == "801\n");
}

TEST_CASE("a renamed entry point is served by its successor") {
  World world;
  world.install("cuda/libcudart.so.13", returning(13, {"cudaDeviceSynchronize"}));
  Run run = world.open(
      {world.consumer("app/user.so", "libcudart.so.12", {"cudaThreadSynchronize"}), "+answer"},
      rule("auto"));
  CHECK(run.out == "13\n");
  CHECK(verdict_of(run) == "adapted");
}

TEST_CASE_METHOD(Runtime12,
                 "a consumer that uses dlsym is judged by its strings, else by the whole API") {
  Run run = open(
      {late_consumer("app/a.so", "libcudart.so.11.0", {"cudaDeviceSynchronize", "cudaSuccess"}),
       "+answer"},
      rule("auto"));
  CHECK(run.out == "12\n");
  CHECK_FIELDS(run.one("redirect"),
               {{"details.judged_on", "strings"}, {"details.function_count", "1"}});

  run = open({late_consumer("app/b.so", "libcudart.so.11.0",
                            {"cudaDeviceSynchronize", "cudaGraphKernelNodeGetAttribute"}),
              "+answer"},
             rule("auto"));
  CHECK(run.out == "-1\n");
  CHECK_CONTAINS(run.one("redirect-refused")["details.changed"], "cudaGraphKernelNodeGetAttribute");

  run = open({"libcudart.so.11.0"}, rule("auto"));
  CHECK(verdict_of(run) == "unsafe");
  CHECK_FIELDS(run.one("redirect-refused"), {{"details.judged_on", "whole_api"}});
}

TEST_CASE_METHOD(Runtime12, "a library that imports nothing is judged by those beside it") {
  std::string first =
      library("app/global_deps.so", "", {*this / "at-build-time/libcudart.so.11.0"});
  CHECK(verdict_of(open({first}, rule("auto"))) == "adapted");
  consumer("app/graphs.so", "libcudart.so.11.0", {"cudaGraphKernelNodeGetAttribute"});
  CHECK(verdict_of(open({first}, rule("auto"))) == "unsafe");
}

TEST_CASE("an empty set of functions is no evidence") {
  World world;
  world.install("cuda/libcublas.so.9.2", "");
  CHECK(verdict_of(world.open({"libcublas.so.9.0"}, rule("auto"))) == "unknown");
}

TEST_CASE("cuDNN never crosses a major, and serves an older minor only") {
  World world;
  world.install("nine/libcudnn.so.9", returning(9, {"cudnnGetVersion"}));
  Run run = world.open({world.consumer("app/user.so", "libcudnn.so.8", {"cudnnGetVersion"})},
                       rule("auto"));
  CHECK(verdict_of(run) == "unsafe");
  CHECK_GOLDEN("refusal: another major of cuDNN", run.one("redirect-refused")["refusal"]);
  world.install("eight/libcudnn.so.8.6.0", returning(86, {"cudnnGetVersion"}),
                {"-Wl,-soname,libcudnn.so.8"});
  for (auto [wanted, answer] : {std::pair{"libcudnn.so.8.2", "86\n"}, {"libcudnn.so.8.9", "-1\n"}})
    CHECK(world
              .open({world.late_consumer("app/late.so", wanted, {"cudnnGetVersion"}), "+answer"},
                    rule("auto"))
              .out == answer);
}

TEST_CASE("cuBLAS and cuBLASLt come as a set, from one install") {
  World world;
  world.install("stray/libcublasLt.so.12", returning(1, {"cublasLtMatmul"}));
  install_blas(world, "cuda", "12", 12);
  Strings both{world.absent("libcublasLt.so.11", {"cublasLtMatmul"}),
               world.absent("libcublas.so.11", {"cublasSgemm_v2"})};
  std::string user;
  for (int order = 0; order < 2; ++order, std::swap(both[0], both[1])) {
    user = world.library("app/user.so",
                         "int cublasSgemm_v2(void), cublasLtMatmul(void); int answer(void) { "
                         "return cublasSgemm_v2() * 100 + cublasLtMatmul(); }",
                         both);
    CHECK(world.open({user, "+answer"}, rule("auto")).out == "1212\n");
  }

  world.environment["LD_LIBRARY_PATH"] =
      dir_name(world.library("old/libcublasLt.so.11", returning(11, {"cublasLtMatmul"})));
  Run run = world.open({user, "?libcublas"}, rule("auto"));
  CHECK(run.out == not_found("libcublas.so.11") + "not mapped\n");
  CHECK_FIELDS(run.one("redirect-refused"),
               {{"details.conflicts_with", world / "old/libcublasLt.so.11"}});
  CHECK_GOLDEN("refusal: another cuBLASLt", run.one("redirect-refused")["refusal"]);
}

TEST_CASE("a missing library that another one needs too keeps its own rule and judgement") {
  World world;
  std::string blas = world.install("cuda/libcublas.so.11", returning(1, {"cublasSgemm_v2"}));
  world.install("cuda/libcusolver.so.11", returning(1, {"cusolverDnCreate"}), {blas});
  std::string mine =
      world.library("mine/libcublas.so.11", returning(2, {"cublasSgemm_v2", "cublasNewer"}));
  auto user_of = [&world](const std::string& function) {
    return world.library(
        "app/user.so",
        cat("int ", function, "(void); int answer(void) { return ", function, "(); }"),
        {world.absent("libcusolver.so.11", {}), world.absent("libcublas.so.11", {function})});
  };
  CHECK(world.open({user_of("cublasSgemm_v2"), "+answer"}, rule("auto,libcublas.so.11=" + mine))
            .out == "2\n");
  Run run = world.open({user_of("cublasNewer")}, rule("auto"));
  CHECK(run.all("redirect").empty());
  CHECK(ranges::any_of(run.all("redirect-refused"), [](const Record& record) {
    return record["details.lacking"] == "cublasNewer";
  }));
}

TEST_CASE("a redirect keeps to the copy that is loaded already") {
  World world;
  install_blas(world, "first", "12", 1);
  std::string loaded = world.library("mine/libcublas.so.12", returning(2, {"cublasSgemm_v2"}));
  std::string user = world.consumer("app/user.so", "libcublas.so.11", {"cublasSgemm_v2"});
  CHECK(world.open({loaded, user, "+answer"}, rule("auto")).out == "2\n");
  Run run = world.open({loaded, user}, rule("libcublas.so.11=" + world / "first/libcublas.so.12"));
  CHECK_FIELDS(run.one("redirect-refused"),
               {{"details.soname", "libcublas.so.12"}, {"details.conflicts_with", loaded}});
}

TEST_CASE("the same soname built for another CUDA major is not exact") {
  World world;
  std::string linker = world.install("cuda-13/libnvJitLink.so.13", "");
  world.install("cuda-13/libcusparse.so.12", returning(13, {"cusparseCreate"}), {linker});
  world.environment["LD_LIBRARY_PATH"] = dir_name(world.library("runtime/libcudart.so.12", ""));
  std::string user = world.consumer("app/user.so", "libcusparse.so.12", {"cusparseCreate"},
                                    {world / "runtime/libcudart.so.12"});
  Run run = world.open({user}, rule("exact"));
  CHECK_FIELDS(run.one("redirect-refused"),
               {{"details.target_cuda", "13.x"}, {"details.program_cuda", "12.x"}});
  run = world.open({user, "+answer", "?cuda-13/libnvJitLink"}, rule("auto"));
  CHECK(run.out == "13\nmapped\n");
  CHECK(verdict_of(run) == "compatible");

  // The right major wins, wherever its install comes in the search.
  std::string own = world.install("cuda-12/libcusparse.so.12", returning(12, {"cusparseCreate"}),
                                  {world.install("cuda-12/libnvJitLink.so.12", "")});
  CHECK(world.open({user, "+answer"}, rule("auto")).out == "12\n");
  CHECK(parse_document(world.cudashim({"check", "libcusparse.so.12", "--json", "--for", user})
                           .out)["target"] == own);

  // A consumer that opens it is taken to be built for the process's runtime.
  std::string late = world.late_consumer("app/late.so", "libcusparse.so.12", {"cusparseCreate"});
  CHECK(world.open({"libcudart.so.12", late, "+answer"}, rule("exact")).out == "12\n");
}

TEST_CASE("an opened cuRAND for another major than the runtime's is compared, not refused") {
  World world;
  world.environment["LD_LIBRARY_PATH"] = dir_name(world.library("runtime/libcudart.so.12", ""));
  world.install("cuda-13/libcudart.so.13.0.96", "", {"-Wl,-soname,libcudart.so.13"});
  world.install("cuda-13/libcurand.so.10", returning(13, {"curandCreateGenerator"}));
  std::string late =
      world.late_consumer("app/late.so", "libcurand.so.10", {"curandCreateGenerator"});
  Run run = world.open({"libcudart.so.12", late, "+answer"}, rule("auto"));
  CHECK(run.out == "13\n");
  CHECK(verdict_of(run) == "compatible");
}

TEST_CASE("cuDNN and NCCL for another CUDA major are known by their contents") {
  World world;
  world.environment["LD_LIBRARY_PATH"] = dir_name(world.library("runtime/libcudart.so.12", ""));
  auto install = [&world](int major) {
    std::string root = cat("for-", major, '/');
    world.install(root + "libcudnn.so.9", returning(major, {"cudnnGetVersion"}));
    world.install(root + "libcudnn_adv.so.9", cat("char* name = \"libcublasLt.so.", major, "\";"));
    world.install(root + "libnccl.so.2", cat("char* name = \"NCCL version 2.28.9+cuda", major,
                                             ".0\";", returning(major, {"ncclGetVersion"})));
  };
  auto [name, function] = GENERATE(std::pair{"libcudnn.so.9", "cudnnGetVersion"},
                                   std::pair{"libnccl.so.2", "ncclGetVersion"});
  std::string user =
      world.consumer("app/user.so", name, {function}, {world / "runtime/libcudart.so.12"});
  install(13);
  Run run = world.open({user}, rule("auto"));
  CHECK_FIELDS(run.one("redirect-refused"),
               {{"details.target_cuda", "13.x"}, {"details.program_cuda", "12.x"}});
  CHECK(run.one("load-failed")["cause"] == "other-version");
  install(12);
  CHECK(world.open({user, "+answer"}, rule("exact")).out == "12\n");
}

TEST_CASE("a package for CUDA 12 gets its own libraries beside another's CUDA 13 runtime") {
  World world;
  auto [name, function] =
      GENERATE(table<std::string, std::string>({{"libcublas.so.12", "cublasCreate_v2"},
                                                {"libcudnn.so.9", "cudnnCreate"},
                                                {"libcurand.so.10", "curandCreateGenerator"}}));
  std::string runtime = world.library("torch/libcudart.so.13", "");
  if (name != "libcublas.so.12")
    world.install("cuda-13/" + name, returning(13, {function}),
                  {world.library("cuda-13/libnvJitLink.so.13", "")});
  std::string own = world.install("cuda-12/" + name, returning(12, {function}),
                                  {world.library("cuda-12/libnvJitLink.so.12", "")});
  // It names cuBLAS 12 itself, or the library that bundles it does, or cuBLAS 12 is loaded.
  Strings steps{runtime, world.late_consumer("app/late.so", name, {function, "libcublas.so.12"}),
                "+answer"};
  int evidence = GENERATE(0, 1, 2);
  if (evidence > 0)
    world.late_consumer("app/late.so", name, {function});
  if (evidence == 1)
    steps[1] = world.library("app/top.so", "char* name = \"libcublas.so.12\";",
                             {steps[1], "-Wl,-rpath,$ORIGIN"});
  if (evidence == 2 && name != "libcublas.so.12") {
    steps.insert(steps.begin(), world.library("other/libcublas.so.12", ""));
    remove_tree(world / "cuda-13");
  }
  Record failure = world.open(steps).one("load-failed");
  CHECK(failure["cause"] == "not-on-path");
  CHECK_CONTAINS(fix_of_kind(failure, "set-variable")["command"], dir_name(own));
  CHECK(world.open(steps, rule("exact")).out == "12\n");
}

TEST_CASE("a newer copy for another major does not take the soname from another package") {
  World world;
  std::string site = "env/site-packages/";
  std::string runtime_12 = world.library(site + "old/libcudart.so.12", "");
  world.library(site + "old/libcusparse.so.12", returning(12, {"cusparseCreate"}), {runtime_12});
  std::string healthy = world.consumer(site + "old/ext.so", "libcusparse.so.12", {"cusparseCreate"},
                                       {runtime_12, "-Wl,-rpath,$ORIGIN"});
  Strings of_13{world.library(site + "new/libcudart.so.13", ""),
                "-Wl,-rpath," + world / (site + "new")};
  world.install("cuda-13/libcusparse.so.12", returning(13, {"cusparseCreate", "cusparseNewer"}),
                of_13);
  std::string user =
      world.consumer(site + "new/ext.so", "libcusparse.so.12", {"cusparseCreate"}, of_13);
  Run run = world.open({user, healthy, "+answer"}, rule("exact"));
  CHECK(run.out == not_found("libcusparse.so.12") + "12\n");
  CHECK_FIELDS(run.one("redirect-refused"),
               {{"details.other_consumer", healthy}, {"details.target_cuda", "13.x"}});
  CHECK_GOLDEN("refusal: another package is for another major",
               run.one("redirect-refused")["refusal"]);
}

TEST_CASE("a target's older C++ runtime does not displace the program's") {
  World world;
  auto runtime = [&world](const std::string& folder, bool is_new) {
    std::string map =
        cat("GLIBCXX_3.4 { global: old; };", is_new ? "GLIBCXX_3.4.30 { global: young; };" : "");
    return world.compile(folder + "/libstdc++.so.6", returning(1, {"old", "young"}),
                         {"-shared", "-Wl,-soname,libstdc++.so.6",
                          "-Wl,--version-script," + world.write("map", map)});
  };
  std::string usual = runtime("system", true);
  std::string runpath = "-Wl,--enable-new-dtags,-rpath," + dir_name(usual);
  world.install("conda/libcufft.so.10", returning(4, {"cufftPlan1d"}),
                {runtime("conda", false), "-Wl,-rpath,$ORIGIN"});
  std::string code = "int young(void); int answer(void) { return young(); }";
  std::string linked =
      world.library("app/linked.so", code, {usual, runpath, world.absent("libcufft.so.10", {})});
  CHECK(world.open({linked, "+answer"}, rule("exact")).out == "1\n");

  std::string opens = world.consumer("app/first.so", "libcufft.so.10", {"cufftPlan1d"}, {runpath});
  Strings steps{opens, "+answer", world.library("app/later.so", code, {usual, runpath}), "+answer",
                "?conda/libstdc++"};
  CHECK(world.open(steps, rule("exact")).out == "4\n1\nnot mapped\n");
  runtime("conda", true);
  runtime("system", false);
  CHECK(world.open(steps, rule("exact")).out == "4\n1\nmapped\n");
}

TEST_CASE("an alias does not take the soname from a package that has its own copy") {
  World world;
  std::string site = "env/site-packages/";
  world.install("cuda/libcublas.so.12", returning(12, {"cublasSgemm_v2", "cublasDgemm_v2"}));
  world.library(site + "healthy/libcublas.so.11", returning(11, {"cublasDgemm_v2", "cublasOld"}));
  auto [function, verdict] =
      GENERATE(std::pair{"cublasDgemm_v2", "unknown"}, std::pair{"cublasOld", "unsafe"});
  std::string healthy = world.consumer(site + "healthy/ext.so", "libcublas.so.11", {function},
                                       {"-Wl,-rpath,$ORIGIN"});
  std::string user = world.consumer(site + "needy/ext.so", "libcublas.so.11", {"cublasSgemm_v2"});
  Run run = world.open({user, healthy, "+answer"}, rule("auto"));
  CHECK(run.out == not_found("libcublas.so.11") + "11\n");
  CHECK(verdict_of(run) == verdict);
}

TEST_CASE("a path into one CUDA major is not served by another as the same library") {
  World world;
  world.install("old/libcufft.so.10", returning(11, {"cufftPlan1d"}));
  Strings steps{world / "gone/cuda-12.4/lib64/libcufft.so", "+cufftPlan1d"};
  Run run = world.open(steps, rule("exact"));
  CHECK(run.all("redirect").empty());
  CHECK(run.one("load-failed")["cause"] == "other-version");
  std::string right = world.install("new/libcufft.so.11", returning(12, {"cufftPlan1d"}));
  run = world.open(steps, rule("exact"));
  CHECK(run.out == "12\n");
  CHECK_FIELDS(run.one("load-failed"), {{"cause", "not-on-path"}, {"details.file", right}});
}

TEST_CASE("a tool that is started from one CUDA major's folder is not taken from another") {
  World world;
  auto install = [&world](int major) {
    std::string root = cat("toolkit-", major);
    world.install(cat(root, "/lib64/libcudart.so.", major, ".0.1"), "");
    world.program(root + "/bin/nvcc", cat("int main(void) { return ", major, "; }"));
  };
  Strings launch{"/usr/bin/env", world / "gone/cuda-12.4/bin/nvcc"};
  install(13);
  Run run = world.observed(launch, rule("auto"));
  CHECK(run.status == 127);
  CHECK(fix_of_kind(world.observed(launch).one("launch-failed"), "rule").fields.empty());
  install(12);
  CHECK(world.observed(launch, rule("exact")).status == 12);
}

TEST_CASE("NVRTC comes with its own builtins, under the name that its release opens") {
  for (auto [release, name] :
       {std::pair{"11.2", "libnvrtc-builtins.so.11.2"}, {"10.2", "libnvrtc-builtins.so"}}) {
    World world;
    std::string soname = cat("libnvrtc.so.", release);
    world.install(cat("cuda/libnvrtc-builtins.so.", release), returning(1, {"header"}));
    world.late_consumer("cuda/" + soname, name, {"header"});
    world.environment["LD_LIBRARY_PATH"] =
        dir_name(world.library("other/libnvrtc-builtins.so", returning(2, {"header"})));
    CHECK(world.open({soname, "+answer"}, rule(cat(soname, '=', soname))).out == "1\n");
  }
}

TEST_CASE("a redirect takes the copy that other packages would load, and refuses on a conflict") {
  World world;
  world.install("system/libcublas.so.12", returning(1, {"cublasSgemm_v2"}));
  std::string own = world.library("env/site-packages/nvidia/cublas/lib/libcublas.so.12",
                                  returning(2, {"cublasSgemm_v2", "cublasNewer"}));
  std::string healthy = world.consumer("env/site-packages/healthy/lib/ext.so", "libcublas.so.12",
                                       {"cublasNewer"}, {"-Wl,-rpath," + dir_name(own)});
  std::string old =
      world.consumer("env/site-packages/old/ext.so", "libcublas.so.11", {"cublasSgemm_v2"});
  Strings steps{old, "+answer", healthy, "+answer"};

  Run run = world.open(steps, rule("auto"));
  CHECK(run.out == not_found("libcublas.so.11") + "no answer\n2\n");
  CHECK_FIELDS(run.one("redirect-refused"),
               {{"details.other_consumer", healthy}, {"details.lacking", "cublasNewer"}});
  world.search(world / "env/site-packages");
  CHECK(world.open(steps, rule("auto")).out == "2\n2\n");

  world.library("env/site-packages/third/libcublas.so.12",
                returning(3, {"cublasSgemm_v2", "cublasThird"}));
  world.consumer("env/site-packages/third/ext.so", "libcublas.so.12", {"cublasThird"},
                 {"-Wl,-rpath,$ORIGIN"});
  CHECK(verdict_of(world.open(steps, rule("auto"))) == "unsafe");
}

TEST_CASE(
    "cuDNN's ladder of names is left alone when a later one loads, and is one failure if not") {
  World world;
  skip_if_installed("libcudnn_cnn.so.9");
  std::string part = world.install("wheel/libcudnn_cnn.so.9", returning(9, {"part"}));

  Run run =
      world.open({ladder_library(world, "wheel/libcudnn.so.9", {"-Wl,-rpath,$ORIGIN"}), "+answer"},
                 {{"CUDASHIM_REDIRECT", "auto"}, {"CUDASHIM_LOG", "debug"}});
  CHECK(run.out == "9\n");
  CHECK(run.all("probe").size() == 2);
  for (const Record& record : run.records)
    CHECK(record["level"] == "debug");

  std::string pathless = ladder_library(world, "wheel/libcudnn.so.9");
  CHECK(world.open({pathless, "+answer"}).one("load-failed")["name"] == "libcudnn_cnn.so.9");
  run = world.open({pathless, "+answer"}, rule("exact"));
  CHECK(run.out == "9\n");
  CHECK(run.one("redirect")["target"] == part);

  run = world.open({ladder_library(world, "another/libcudnn.so.9"), "+answer"}, rule("auto"));
  CHECK(run.out == "-1\n");
  CHECK_GOLDEN("refusal: a part of another cuDNN", run.one("redirect-refused")["refusal"]);
}

TEST_CASE("a probe of two majors gets exactly one of them") {
  World world;
  world.environment["LD_LIBRARY_PATH"] =
      dir_name(world.install("cuda/libcublas.so.12", returning(12, {"cublasSgemm_v2"})));
  std::string prober = world.library("app/prober.so", R"(#include <dlfcn.h>
    const char* name = "cublasSgemm_v2";
    int answer(void) { return !!dlopen("libcublas.so.11", RTLD_NOW) + !!dlopen("libcublas.so.12", RTLD_NOW); })",
                                     {"-ldl"});
  Run run = world.open({prober, "+answer"}, rule("auto"));
  CHECK(run.out == "1\n");
  CHECK(run.log.empty());

  // The opener has no such strings, but has opened the other one.
  run = world.open({"libcublas.so.12", "libcublas.so.11"}, rule("auto"));
  CHECK(run.out == not_found("libcublas.so.11"));
  CHECK(run.log.empty());

  // Another library's use of 12 does not make this one's need of 11 a probe.
  std::string needy = world.late_consumer("app/needy.so", "libcublas.so.11", {"cublasSgemm_v2"});
  CHECK(world.open({"libcublas.so.12", needy, "+answer"}, rule("auto")).out == "12\n");
}

TEST_CASE_METHOD(Runtime12, "cudashim check gives the verdict function by function") {
  Run run = cudashim({"check", "libcudart.so.11.0", "--for", caller});
  CHECK(run.status == 0);
  CHECK_GOLDEN("check: an adapted runtime", run.out);

  run = cudashim({"check", "libcudart.so.11.0", target, "--json", "--for",
                  consumer("app/b.so", "libcudart.so.11.0", {"cudaGraphKernelNodeGetAttribute"})});
  CHECK(run.status == 1);
  Record result = parse_document(run.out);
  CHECK(result["verdict"] == "unsafe");
  CHECK(cat(result["functions.0.name"], ' ', result["functions.0.fit"]) ==
        "cudaGraphKernelNodeGetAttribute changed");

  CHECK(cudashim({"check", "libcudart.so.12"}).status == 0);
  CHECK(cudashim({"check", "libcudart.so.11.0", "libcudart.so.12"}).status == 1);
  CHECK(cudashim({"check", "libcufft.so.10"}).status == 1);
  for (const Strings& bad : {Strings{"check"},
                             {"check", "cublas"},
                             {"check", "libcudart.so.12", "--for", "nothing"},
                             {"check", "a.so", "b.so", "c.so"}})
    CHECK(cudashim(bad).status == 2);
}

TEST_CASE("NVRTC's old names for the code of link-time optimisation are served by the new ones") {
  World world;
  world.install("cuda/libnvrtc.so.13",
                returning(1, {"nvrtcGetLTOIR"}) + returning(2, {"nvrtcGetLTOIRSize"}));
  std::string user =
      world.consumer("app/ext.so", "libnvrtc.so.12", {"nvrtcGetNVVM", "nvrtcGetNVVMSize"});
  CHECK(world.open({user, "+answer", "+call_nvrtcGetNVVMSize"}, rule("auto")).out == "1\n2\n");
}
