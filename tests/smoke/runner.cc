#include "tests/smoke/runner.h"

#include "tests/support/machine.h"

#include <csignal>

using namespace cudashim;
using namespace cudashim::test;

namespace {

constexpr const char* gpu_families[] = {"cudart", "cublas",   "cublasLt", "cudnn", "cufft",
                                        "curand", "cusolver", "cusparse", "nccl",  "nvjpeg"};

std::string driver(const Sandbox& box, const Strings& flags = {}) {
  return box.library("libcuda.so.1", source("examples/standins/cuda.c"), flags);
}

std::string standin(const Sandbox& box, const std::string& family, const Strings& flags = {}) {
  return box.library(cat("lib", family, ".so.1"), source(cat("examples/standins/", family, ".c")),
                     flags);
}

std::string verdict(const std::string& family, const Strings& flags,
                    const Strings& driver_flags = {}) {
  Sandbox box;
  return smoke(box, {"--load", driver(box, driver_flags), family, standin(box, family, flags)});
}

bool machine_has_driver(const Sandbox& box) {
  return !smoke(box, {"driver"}).starts_with("skipped no NVIDIA driver");
}

} // namespace

TEST_CASE("a right result passes") {
  CHECK(verdict("cublas", {}) ==
        "passed a 48x32x40 SGEMM ran on CPU stand-in and all 1536 values matched");
  CHECK(verdict("cudnn", {}) ==
        "passed a 3x3 convolution ran on CPU stand-in and all 1920 values matched");
}

TEST_CASE("one wrong element fails and is named") {
  CHECK_GOLDEN("cublas: one wrong element", verdict("cublas", {"-DSTANDIN_WRONG"}));
  CHECK_GOLDEN("cudnn: one wrong element", verdict("cudnn", {"-DSTANDIN_WRONG"}));
}

TEST_CASE("a result that was never written fails") {
  CHECK(verdict("cublas", {"-DSTANDIN_IDLE"}) ==
        "failed cublasSgemm_v2 reported success but wrote no result");
  CHECK(verdict("cudnn", {"-DSTANDIN_IDLE"}) ==
        "failed cudnnConvolutionForward reported success but wrote no result");
}

TEST_CASE("a NaN or a partly written result fails") {
  auto [value, fault] =
      GENERATE(std::pair("__builtin_nanf(\"\")", "NaN"), std::pair("before", "unwritten"));
  Sandbox box;
  std::string spoiled = box.library("libcublas.so.1", cat(R"(
    #define cublasSgemm_v2 right
    #include ")",
                                                          source("examples/standins/cublas.c"), R"("
    #undef cublasSgemm_v2
    int cublasSgemm_v2(void* h, int p, int q, int m, int n, int k, float* alpha, float* a, int lda,
                       float* b, int ldb, float* beta, float* c, int ldc) {
      float before = c[7];
      int status = right(h, p, q, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
      c[7] = )",
                                                          value, "; return status; }"));
  CHECK_GOLDEN(cat("cublas: one element is ", fault),
               smoke(box, {"--load", driver(box), "cublas", spoiled}));
}

TEST_CASE("an error fails with the call, the GPU and the driver") {
  CHECK(verdict("cublas", {"-DSTANDIN_ERROR"}, {"-DSTANDIN_CUDA=12040"}) ==
        "failed cublasSgemm_v2 returned 13 on CPU stand-in (sm_70, driver for CUDA 12.4)");
  CHECK_GOLDEN("cublas: no handle", verdict("cublas", {"-DSTANDIN_NO_HANDLE"}));
  CHECK_GOLDEN("cudnn: an error", verdict("cudnn", {"-DSTANDIN_ERROR"}));
}

TEST_CASE("a crash or a hang leaves no verdict") {
  std::string family = GENERATE("cublas", "cudnn");
  Sandbox box;
  auto run = [&](const std::string& fault) {
    return box.run({built("libexec/cudashim-smoke"), "--load", driver(box), family,
                    standin(box, family, {fault})});
  };
  Run crashed = run("-DSTANDIN_CRASH");
  CHECK(crashed.signal == SIGSEGV);
  CHECK(crashed.out.empty());
  box.time_limit = std::chrono::seconds(1);
  Run hung = run("-DSTANDIN_HANG");
  CHECK(hung.timed_out);
  CHECK(hung.out.empty());
}

TEST_CASE("cuDNN may decline the first algorithm") {
  CHECK_RESULT(verdict("cudnn", {"-DSTANDIN_ALGORITHM=1"}), "passed");
  CHECK_GOLDEN("cudnn: no algorithm", verdict("cudnn", {"-DSTANDIN_ALGORITHM=7"}));
}

TEST_CASE("a cuDNN with only the graph API is skipped, and a damaged one fails") {
  hide_loader_cache();
  skip_if_installed("libcudnn_ops.so.9");
  Sandbox box;
  std::string cuda = driver(box, {"-DSTANDIN_DEVICES=2"});
  auto with = [&](const std::string& part, const Environment& extra = {},
                  const std::string& fault = "-DSOUND") {
    box.library(cat("lib/libcudnn_", part, ".so.9"), "");
    std::string cudnn = box.library("lib/libcudnn.so.9", source("tests/fixtures/standins/cudnn9.c"),
                                    {"-Wl,-rpath,$ORIGIN", "-ldl", fault});
    return smoke(box, {"--load", cuda, "cudnn", cudnn}, extra);
  };
  CHECK_GOLDEN("cudnn: damaged", with("graph"));
  CHECK_GOLDEN("cudnn: only the graph API", with("engines_runtime_compiled"));
  CHECK_GOLDEN("cudnn: no handle", with("graph", {}, "-DSTANDIN_NO_HANDLE"));
  CHECK_GOLDEN("cudnn: damaged", with("engines_precompiled"));
  CHECK_RESULT(with("ops"), "passed");
  CHECK_GOLDEN("cudnn: only the graph API", with("cnn", {{"CUDNN_LIB_CONFIG", "GRAPH_JIT_ONLY"}}));
}

TEST_CASE("a library that does not load or lacks a function fails") {
  Sandbox box;
  std::string cuda = driver(box), absent = box / "absent.so";
  std::string empty = box.library("libempty.so", "int unrelated;");
  CHECK_GOLDEN("load: an absent file", smoke(box, {"--load", cuda, "cublas", absent}));
  CHECK_GOLDEN("load: an absent file",
               smoke(box, {"--load", cuda, "--load", absent, "cublas", standin(box, "cublas")}));
  CHECK(smoke(box, {"--load", cuda, "cublas", empty}) ==
        cat("failed ", empty, " has no function cublasCreate_v2"));
}

TEST_CASE("dependencies are loaded in order, before the target") {
  Sandbox box;
  std::string cuda = driver(box);
  std::string low = box.library("a/liblow.so.1", "int low;");
  std::string high = box.library("b/libhigh.so.1", "int high;", {low});
  std::string cublas = standin(box, "cublas", {high});
  CHECK_RESULT(smoke(box, {"--load", low, "--load", cuda, "--load", high, "cublas", cublas}),
               "passed");
  CHECK_GOLDEN("load: the wrong order",
               smoke(box, {"--load", cuda, "--load", high, "--load", low, "cublas", cublas}));
}

TEST_CASE("the verdict is one line of its own, whatever a library prints or is called") {
  Sandbox box;
  std::string cuda = driver(box);
  std::string noisy = box.library("libnoisy.so", R"(
    #include <unistd.h>
    __attribute__((constructor)) static void start(void) { write(1, "no newline", 10); })");
  CHECK_RESULT(smoke(box, {"--load", cuda, "--load", noisy, "cublas", standin(box, "cublas")}),
               "passed");
  CHECK_GOLDEN("load: a newline in the name",
               smoke(box, {"--load", cuda, "cublas", "/two\nlines"}));
}

TEST_CASE("a driver that does not start is skipped with the reason") {
  int code = GENERATE(34, 100, 802, 803, 804, 999);
  Sandbox box;
  std::string cuda = driver(box, {cat("-DSTANDIN_INIT=", code)});
  CHECK_GOLDEN(cat("driver: cuInit returns ", code),
               smoke(box, {"--load", cuda, "cublas", "unused.so"}));
  CHECK_GOLDEN(cat("driver: cuInit returns ", code), smoke(box, {"--load", cuda, "driver"}));
}

TEST_CASE("a driver that lacks a function is skipped") {
  Sandbox box;
  CHECK(smoke(box, {"--load", box.library("libcuda.so.1", "int unrelated;"), "cublas", "x.so"}) ==
        "skipped the driver does not work: libcuda.so.1 has no function cuInit");
}

TEST_CASE("CUDA_VISIBLE_DEVICES is named when it may be the cause") {
  Sandbox box;
  auto with = [&](const std::string& cuda, const std::string& visible) {
    return smoke(box, {"--load", cuda, "cublas", "x.so"}, {{"CUDA_VISIBLE_DEVICES", visible}});
  };
  CHECK(with(driver(box), "") == "skipped CUDA_VISIBLE_DEVICES='' hides every GPU");
  CHECK(with(driver(box), "-1") == "skipped CUDA_VISIBLE_DEVICES=-1 hides every GPU");
  CHECK(with(driver(box, {"-DSTANDIN_INIT=100"}), "3") ==
        "skipped the driver finds no GPU that matches CUDA_VISIBLE_DEVICES=3");
}

TEST_CASE("without a GPU the libraries are not loaded") {
  Sandbox box;
  std::string fatal = box.library(
      "libfatal.so", "__attribute__((constructor)) static void start(void) { __builtin_trap(); }");
  CHECK(smoke(box, {"--load", driver(box, {"-DSTANDIN_INIT=100"}), "--load", fatal, "cublas",
                    fatal}) == "skipped the driver finds no GPU");
}

TEST_CASE("a busy or full GPU is skipped") {
  CHECK(verdict("cublas", {}, {"-DSTANDIN_BUSY"}) ==
        "skipped CPU stand-in is busy or reserved: cuDevicePrimaryCtxRetain returned 46 "
        "(CUDA_ERROR_DEVICE_UNAVAILABLE)");
  CHECK(verdict("cublas", {}, {"-DSTANDIN_FULL"}) == "skipped CPU stand-in is full: 0 MiB free");
}

TEST_CASE("little free memory excuses an error but not a wrong number") {
  Strings tight{"-DSTANDIN_FREE_MIB=300"};
  CHECK(verdict("cublas", {"-DSTANDIN_NO_HANDLE"}, tight) ==
        "skipped CPU stand-in is nearly full: cublasCreate_v2 returned 1 with 300 MiB free");
  CHECK_RESULT(verdict("cublas", {"-DSTANDIN_WRONG"}, tight), "failed");
  CHECK_RESULT(verdict("cublas", {}, tight), "passed");
}

TEST_CASE("the next GPU is tried only when one is not usable") {
  std::string two = "-DSTANDIN_DEVICES=2";
  CHECK_GOLDEN("gpu 0: passed", verdict("cublas", {}, {two}));
  CHECK_GOLDEN("gpu 1: passed", verdict("cublas", {}, {two, "-DSTANDIN_FULL"}));
  CHECK_GOLDEN("gpu 1: no handle",
               verdict("cublas", {"-DSTANDIN_NO_HANDLE"}, {two, "-DSTANDIN_FREE_MIB=300"}));
}

TEST_CASE("in exclusive mode only the program's own GPU is opened") {
  Sandbox box;
  std::string cublas = standin(box, "cublas");
  std::string cuda = driver(box, {"-DSTANDIN_DEVICES=3", "-DSTANDIN_BUSY"});
  auto with = [&](const Environment& rank) {
    return smoke(box, {"--load", cuda, "cublas", cublas}, rank);
  };
  CHECK_GOLDEN("gpu 0: busy, among three", with({}));
  CHECK_GOLDEN("gpu 0: busy, among three", with({{"LOCAL_RANK", "0"}, {"RANK", "3"}}));
  for (const char* name :
       {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"})
    CHECK_GOLDEN("gpu 2: passed", with({{name, "2"}}));
  // Slurm starts one torchrun on each host, and that starts the ranks.
  CHECK_GOLDEN("gpu 2: passed", with({{"SLURM_LOCALID", "0"}, {"LOCAL_RANK", "2"}}));

  driver(box, {"-DSTANDIN_DEVICES=3", "-DSTANDIN_EXCLUSIVE"});
  CHECK_GOLDEN("gpu 0: passed", with({}));
  for (const char* name : {"RANK", "LOCAL_RANK"})
    CHECK(with({{name, "3"}}) == "skipped none of 3 GPUs is usable; CPU stand-in is in exclusive "
                                 "mode, and another rank may need it");
  driver(box, {"-DSTANDIN_EXCLUSIVE"});
  CHECK_GOLDEN("gpu 0: passed", with({{"LOCAL_RANK", "3"}}));
}

TEST_CASE("driver describes the first GPU, even a busy one") {
  Sandbox box;
  Strings flags{"-DSTANDIN_CUDA=12080", "-DSTANDIN_CAPABILITY=120", "-DSTANDIN_BUSY"};
  CHECK(smoke(box, {"--load", driver(box, flags), "driver"}) ==
        "passed cuda=12080 capability=120 uuid=00112233445566778899aabbccddeeff gpu=CPU stand-in");
  driver(box, {"-DcuDeviceGetUuid=absent"});
  CHECK(smoke(box, {"driver"}, {{"LD_LIBRARY_PATH", box.root}}) ==
        "passed cuda=13000 capability=70 uuid=- gpu=CPU stand-in");
  CHECK_GOLDEN("driver: an absent file",
               smoke(box, {"--load", box / "gone/libcuda.so.1", "driver"}));
}

TEST_CASE("bad usage exits 2 with no verdict") {
  Strings arguments = GENERATE(Strings{}, Strings{"--load"}, Strings{"cublas"},
                               Strings{"cublas", ""}, Strings{"cublas", "a", "b"},
                               Strings{"driver", "a"}, Strings{"blas", "a"}, Strings{"--help"});
  arguments.insert(arguments.begin(), built("libexec/cudashim-smoke"));
  Run run = Sandbox().run(arguments);
  CHECK(run.status == 2);
  CHECK(run.out.empty());
  // A line that names the mistake may come first.
  CHECK_GOLDEN("usage", run.err.substr(std::min(run.err.find("usage:"), run.err.size())));
}

TEST_CASE("the runner needs only glibc and offers a library nothing") {
  std::string readelf = find_program("readelf");
  SKIP_UNLESS(!readelf.empty(), "readelf is not installed");
  Run run = Sandbox().run({readelf, "-W", "-d", "--dyn-syms", built("libexec/cudashim-smoke")});
  CHECK_CONTAINS(run.out, "[libc.so.6]");
  for (const char* unwanted : {"libstdc++", "libgcc", "RPATH", "RUNPATH", " _Z", "_Unwind_"})
    CHECK_LACKS(run.out, unwanted);
}

TEST_CASE("real libraries are skipped with no driver") {
  Sandbox box;
  SKIP_UNLESS(!toolkit_file("cublas").empty(), "no CUDA Toolkit");
  SKIP_UNLESS(!machine_has_driver(box), "this machine has a driver");
  for (const char* family : gpu_families)
    if (std::string path = toolkit_file(family); !path.empty())
      CHECK_GOLDEN("driver: none", smoke(box, {family, path}));
}

TEST_CASE("real libraries are skipped with the stub driver") {
  Sandbox box;
  std::string stub = toolkit_file("stub");
  SKIP_UNLESS(!stub.empty(), "no CUDA Toolkit");
  for (const char* family : gpu_families)
    if (std::string path = toolkit_file(family); !path.empty())
      CHECK(smoke(box, {"--load", stub, family, path}) ==
            "skipped libcuda.so.1 is the toolkit's stub, not a driver (cuInit returned 34)");
}
