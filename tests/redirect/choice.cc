// Which copy a redirect may take: the version that a name means, from whose environment, for which
// toolkit, and for which driver.
#include "compat/objections.h"
#include "tests/oracle/oracle.h"
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

struct Runtimes : World {
  std::string runtime(const std::string& folder, const std::string& suffix) {
    skip_if_installed("libcudart.so");
    return dir_name(library(cat(folder, "/libcudart.so.", suffix),
                            returning(*parse_number(split(suffix, '.')[0]), {"cudaMajor"})));
  }
  std::string eleven = runtime("eleven", "11.0"), thirteen = runtime("thirteen", "13");

  // Like ctypes, it has no names of its own, unless `flags` link it to some.
  std::string ladder = program("bin/ladder", R"(#include <dlfcn.h>
    #include <stdio.h>
    int main(int argc, char** argv) {
      for (void* library; *++argv;)
        if ((library = dlopen(*argv, RTLD_NOW)))
          return printf("%d", ((int (*)(void))dlsym(library, "cudaMajor"))()) < 0;
      return 1;
    })");
};

struct OnDriver : World {
  void use_driver(const std::string& version) {
    compile(cat(version, "/libcuda.so.", version), "", {"-shared", "-Wl,-soname,libcuda.so.1"});
    environment["LD_LIBRARY_PATH"] =
        dir_name(link("libcuda.so." + version, version + "/libcuda.so.1"));
  }
  Run import(const std::string& soname, const std::string& code) const {
    return open({library("app/ext.so", code + "int cudaFree(); int answer() { return cudaFree(); }",
                         {absent(soname, {"cudaFree"})}),
                 "+answer"},
                rule("auto"));
  }
  std::string target = install("cuda/libcudart.so.12.9.79", returning(129, {"cudaFree"}),
                               {"-Wl,-soname,libcudart.so.12"});
};

// ext.so is built for CUDA 10.1. The loader finds the cuRAND and NCCL of 13.
struct BesideCuda13 : World {
  void toolkit(const std::string& folder, const std::string& release, int value) const {
    library(cat(folder, "/libnvrtc-builtins.so.", release), "");
    library(folder + "/libcurand.so.10", returning(value, {"curandGenerate"}));
    library(folder + "/libnccl.so.2", cat("char* name = \"NCCL version 2.8.4+cuda", release, "\";",
                                          returning(value, {"ncclGetVersion"})));
  }
  BesideCuda13() {
    toolkit("machine", "13.0", 13);
    toolkit("own", "10.1", 10);
    environment["LD_LIBRARY_PATH"] = *this / "machine";
    extension = library("app/ext.so", R"(int curandGenerate(), ncclGetVersion();
                        int answer() { return 100 * curandGenerate() + ncclGetVersion(); })",
                        {install("own/libcudart.so.10.1", ""), *this / "own/libcurand.so.10",
                         *this / "own/libnccl.so.2"});
  }
  std::string extension;
};

} // namespace

TEST_CASE_METHOD(Runtimes, "a name without a version means the one that the loader can reach") {
  Job job{{ladder, "libcudart.so", "libcudart.so.11.0"}, {}, {thirteen}};
  job.environment["LD_LIBRARY_PATH"] = eleven;
  job.rule = GENERATE("exact", "auto");
  Run run = check_sound(*this, job, Expect::repaired);
  CHECK(run.one("redirect")["target"] == eleven + "/libcudart.so.11.0");
  job.rule = "off";
  CHECK(fix_of_kind(run_three_ways(*this, job).redirected.one("load-failed"), "link")["command"] ==
        cat("ln -s libcudart.so.11.0 ", eleven, "/libcudart.so"));
}

TEST_CASE_METHOD(Runtimes, "a name without a version is refused where its version is unclear") {
  Job job{{ladder, "libcudart.so", "libcudart.so.11.0"}, {eleven}, {thirteen}};
  Record refusal = check_sound(*this, job, Expect::unchanged).all("redirect-refused").at(0);
  CHECK(refusal["verdict"] == "unknown");
  CHECK_FIELDS(refusal, {{"details.suggested_rule", "libcudart.so=libcudart.so.13"}});
  job.rule = "libcudart.so=libcudart.so.13";
  CHECK(run_three_ways(*this, job).redirected.out == "13");

  // The loader can reach two.
  job.rule = "auto";
  job.environment["LD_LIBRARY_PATH"] = cat(thirteen, ':', eleven);
  CHECK(check_sound(*this, job, Expect::unchanged).all("redirect").empty());

  // Another package has loaded one, and the loader can reach the other.
  job.environment["LD_LIBRARY_PATH"] = eleven;
  job.environment["LD_PRELOAD"] = thirteen + "/libcudart.so.13";
  CHECK(check_sound(*this, job, Expect::unchanged).all("redirect").empty());

  search(thirteen);
  CHECK(cudashim({"check", "libcudart.so"}).status == 1);
}

TEST_CASE_METHOD(Runtimes,
                 "a name without a version means the major that the caller is built for") {
  std::string blas = library("app/libcublas.so.11", "");
  std::string code = R"(#include <dlfcn.h>
    int answer(void) { void* library = dlopen("libcudart.so", RTLD_NOW);
      return library ? ((int (*)(void))dlsym(library, "cudaMajor"))() : -1; })";
  std::string caller =
      GENERATE(true, false)
          ? library("app/linked.so", code, {blas, "-ldl", "-Wl,-rpath,$ORIGIN"})
          : library("app/names.so", code + "char* next = \"libcudart.so.11.0\";", {"-ldl"});
  environment["LD_LIBRARY_PATH"] = thirteen;
  CHECK(open({caller, "+answer"}, rule("auto")).out == "-1\n");
  search(eleven);
  CHECK(open({caller, "+answer"}, rule("exact")).out == "11\n");
}

TEST_CASE_METHOD(Runtimes,
                 "outside CUDA too, a name without a version keeps to the reachable one") {
  library("path/libcodec.so.1", returning(1, {"cudaMajor"}));
  library("named/libcodec.so.2", returning(2, {"cudaMajor"}));
  Job job{{ladder, "libcodec.so", "libcodec.so.1"}, {}, {*this / "named"}};
  job.environment["LD_LIBRARY_PATH"] = *this / "path";
  CHECK(check_sound(*this, job).out == "1");
}

TEST_CASE("a tool keeps to the major of the process's runtime") {
  World world;
  auto install = [&world](int major) {
    std::string root = cat("toolkit-", major);
    world.install(cat(root, "/lib64/libcudart.so.", major, ".0.1"), "");
    for (const char* tool : {"/bin/nvcc", "/bin/ptxas"})
      world.program(root + tool, cat("int main(void) { return ", major, "; }"));
  };
  std::string job = world.program(
      "app/job", "#include <unistd.h>\nint main(int n, char** v) { return execvp(v[1], v + 1); }",
      {world.library("app/libcudart.so.12", ""), "-Wl,-rpath,$ORIGIN"});
  world.environment["PATH"] = world / "none";
  auto status = [&](const char* tool) { return world.observed({job, tool}, rule("exact")).status; };
  install(13);
  CHECK(status("nvcc") == 255);
  CHECK(status("ptxas") == 13);
  install(12);
  CHECK(status("nvcc") == 12);
  CHECK(status("ptxas") == 12);
}

TEST_CASE("outside CUDA, nothing is taken from another environment") {
  World world;
  std::string other = world / "miniconda/envs/other";
  world.write("miniconda/envs/other/conda-meta/history", "");
  world.write("home/.conda/environments.txt", other + "\n");
  for (const char* name : {"transcoder", "fatbinary"})
    world.write(cat("miniconda/envs/other/bin/", name), "#!/bin/sh\necho other\n", 0755);
  std::string user = world.library("app/user.so", "",
                                   {world.library("miniconda/envs/other/lib/libcodec.so.1", "")});
  world.environment["CUDASHIM_SEARCH_DEFAULTS"] = "1";
  world.environment["CUDASHIM_REDIRECT"] = "auto";
  world.environment["PATH"] = world / "none";
  auto launch = [&world](const std::string& name, const Environment& extra = {}) {
    return world.observed({"/usr/bin/env", name}, extra);
  };

  CHECK(launch("transcoder").status == 127);
  CHECK(fix_of_kind(launch("transcoder", rule("off")).one("launch-failed"), "rule").fields.empty());
  CHECK(world.open({user}).out == not_found("libcodec.so.1"));
  CHECK(launch("fatbinary").one("redirect")["verdict"] == "exact");
  for (const char* variable : {"CONDA_PREFIX", "CUDASHIM_SEARCH"}) {
    CHECK(launch("transcoder", {{variable, other}}).out == "other\n");
    CHECK(world.open({user}, {{variable, other}}).out.empty());
  }
}

TEST_CASE_METHOD(OnDriver, "GPU code from CUDA 13 is not sent to runtime 12 on a driver for 12") {
  use_driver("570.124.06");
  Run run = import("libcudart.so.13", gpu_code({{86, 0}}));
  CHECK(run.out == not_found("libcudart.so.13") + "no answer\n");
  CHECK(run.one("load-failed")["cause"] == "old-driver");
  CHECK(run.one("redirect-refused")["verdict"] == "unsafe");
  CHECK(cudashim({"check", "libcudart.so.13", "--for", *this / "app/ext.so"}).status == 1);

  CHECK(import("libcudart.so.13", "").out == "129\n");
  use_driver("580.65.06");
  CHECK(import("libcudart.so.13", gpu_code({{86, 90}})).out == "129\n");
}

TEST_CASE_METHOD(OnDriver,
                 "PTX that is newer than the driver is refused, unless there is other code") {
  use_driver("550.54.15");
  Run run = import("libcudart.so.12", gpu_code({{86, 87}}));
  CHECK_FIELDS(run.one("redirect-refused"),
               {{"details.ptx_cuda", "12.8"}, {"details.driver_cuda", "12.4"}});
  CHECK(import("libcudart.so.12", gpu_code({{86, 84}})).out == "129\n");
  CHECK(import("libcudart.so.12", gpu_code({{86, 87}, {86, 0}})).out == "129\n");
}

TEST_CASE("a judgement keeps its evidence as data, and has a summary of one line") {
  World world;
  Strings functions{"cudaFree", "cudaFuncGetAttributes", "cudaSetDevice"};
  auto judged = [&](const Strings& offered) {
    std::string path =
        world.library(cat(offered.size(), "/libcudart.so.12"), returning(0, offered));
    Library target{elf::read(path), "libcudart.so.12", family_of(path), nullptr,
                   parse_span("12.4")};
    RequiredSymbols required{"libcudart.so.11.0", target.family};
    required.source = RequiredSymbols::Source::imports;
    required.releases = parse_span("11.8");
    for (const std::string& name : functions)
      required.symbols.push_back({name});
    return judge(required, target);
  };
  Judgement served = judged(functions);
  CHECK_GOLDEN("summary: adapted", served.summary());
  CHECK(served.evidence.details["basis"] == "headers");
  CHECK(served.evidence.details["judged_on"] == "imports");
  CHECK(served.evidence.details["adapted"].starts_with("cudaFuncGetAttributes"));
  CHECK(served.evidence.details["behaves_differently"].starts_with("cudaSetDevice"));

  Judgement refused = judged({"cudaFree", "cudaFuncGetAttributes"});
  CHECK_GOLDEN("summary: a lacking function", refused.summary());
  CHECK(refused.evidence.details["lacking"] == "cudaSetDevice");
}

TEST_CASE("only the code that this GPU would run has to suit the driver") {
  Sandbox sandbox;
  RequiredSymbols use{"libcudart.so.12", family_of("libcudart.so.12")};
  use.toolkits = toolkits_of(use.wanted);
  use.consumers = {sandbox.library("ext.so", gpu_code({{80, 0}, {86, 87}}))};
  auto is_refused = [&use](int minor, int capability) {
    return judge_own_code(use, {Release{12, minor}, capability}).verdict == Verdict::unsafe;
  };
  CHECK_FALSE(is_refused(4, 89)); // The cubin serves.
  CHECK(is_refused(4, 90));
  CHECK(is_refused(7, 90));
  CHECK_FALSE(is_refused(8, 90));
  CHECK_FALSE(is_refused(4, 75)); // No driver would help.

  // Damaged headers tell nothing.
  std::string code = gpu_code({{86, 87}});
  code.replace(code.find(", 64, 0, 0"), 4, ", 4096");
  use.consumers = {sandbox.library("damaged.so", code)};
  CHECK_FALSE(is_refused(4, 90));
}

TEST_CASE_METHOD(OnDriver, "an extension from a real nvcc is refused on a driver that is too old") {
  std::string nvcc = CUDASHIM_TOOLKIT_ROOT "/bin/nvcc";
  SKIP_UNLESS(is_file(CUDASHIM_TOOLKIT_ROOT "/lib64/libcudart.so.13"),
              "there is no CUDA 13 Toolkit");
  std::string extension = *this / "app/ext.so";
  REQUIRE(run({nvcc, "-shared", "-Xcompiler=-fPIC", "-cudart=shared", "-o", extension,
               write("ext.cu", "__global__ void kernel(int* out) { *out = 1; }")})
              .status == 0);
  skip_if_installed("libcudart.so.13");
  use_driver("570.124.06");
  CHECK(open({extension}).one("load-failed")["cause"] == "old-driver");
}

TEST_CASE_METHOD(BesideCuda13, "a repaired load takes all its CUDA libraries from one toolkit") {
  Run run = open({extension, "+answer"}, rule("exact"));
  CHECK(run.out == "1010\n");
  CHECK(run.all("redirect").size() == 3);
  CHECK(run.one("load-failed")["name"] == "libcudart.so.10.1");
  CHECK(run.all("suspect").empty());

  remove_tree(*this / "own/libnccl.so.2");
  run = open({extension}, rule("auto"));
  CHECK(run.out == not_found("libcudart.so.10.1"));
  CHECK(ranges::any_of(run.all("redirect-refused"), [](const Record& record) {
    return record["details.target_cuda"] == "13.x" && record["details.program_cuda"] == "10.x";
  }));
  run = open({extension, "+answer"}, rule("auto,never:libnccl*"));
  CHECK(run.out == "1013\n");
  CHECK(run.one("suspect")["name"] == "libnccl.so.2");
}

TEST_CASE_METHOD(BesideCuda13, "a load that works on another major's copy is a suspect") {
  environment["LD_LIBRARY_PATH"] += ":" + *this / "own";
  Run run = open({extension, "+answer"}, rule("auto"));
  CHECK(run.out == "1313\n");
  CHECK(run.all("redirect").empty());
  Records suspects = run.all("suspect");
  REQUIRE(suspects.size() == 2);
  CHECK(suspects[0]["name"] == "libcurand.so.10");
  CHECK(suspects[0]["cause"] == "mixed-install");

  Strings fixed = opening({extension, "+answer"});
  fixed.insert(fixed.begin(), {"/bin/sh", "-c", suspects[0]["fix"] + "\nexec \"$@\"", "sh"});
  run = observed(fixed);
  CHECK(run.out == "1010\n");
  CHECK(run.log.empty());
}

TEST_CASE("a wheel's release is that of its package, not the number in its soname") {
  World world;
  const std::tuple<std::string, std::string, std::string> wheels[] = {
      {"cuda_runtime", "libcudart.so.11.0", "cudaFree"},
      {"cuda_nvrtc", "libnvrtc.so.11.2", "nvrtcVersion"}};
  for (const auto& [wheel, soname, function] : wheels) {
    std::string path = world.install(cat("site-packages/nvidia/", wheel, "/lib/", soname),
                                     returning(0, {function}));
    world.write(cat("site-packages/nvidia_", wheel, "_cu11-11.8.89.dist-info/METADATA"), "");
    std::string user = world.consumer("app/user.so", stem_of(soname) + ".so.12", {function});
    CHECK(world.open({user}).one("load-failed")["details.others"] == cat("CUDA 11.8 (", path, ")"));
  }
}
