// Programs that look functions up at run time.
#include "abi/abi.h"
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

// What `auto` did for a consumer: its answer, and the record of the redirect or the refusal.
struct Result {
  std::string answer, verdict;
  Record record;
};

Result under_auto(const World& world, const std::string& consumer) {
  Run run = world.open({consumer, "+answer"}, rule("auto"));
  Record record = run.one(run.all("redirect").empty() ? "redirect-refused" : "redirect");
  return {run.out, record["verdict"], record};
}

// Is linked to the runtime of CUDA 11 and imports dlsym. `names` are among its strings.
std::string linked_with_strings(const World& world, const Strings& imports, const Strings& names,
                                const std::string& lookup = "dlsym") {
  std::string strings =
      world.write("strings.c", cat("void* ", lookup, "(); void* find = ", lookup,
                                   "; const char* names[] = {\"", join(names, "\", \""), "\"};"));
  return world.consumer("app/linked.so", "libcudart.so.11.0", imports, {strings, "-w", "-ldl"});
}

struct Runtime12 : World {
  std::string target = install(
      "cuda/libcudart.so.12",
      returning(12, {"cudaFree", "cudaRuntimeGetVersion", "cudaDriverGetVersion",
                     "cudaGraphInstantiate", "cudaGraphKernelNodeGetAttribute", "cudaInitDevice",
                     "cudaGetDeviceProperties", "cudaGetDeviceProperties_v2"}));

  Result opened_with(const Strings& names) const {
    return under_auto(*this, late_consumer("app/late.so", "libcudart.so.11.0", names));
  }
};

} // namespace

TEST_CASE_METHOD(Runtime12, "a program that can pick a signature by the release gets no adapter") {
  std::string sign = GENERATE("cudaRuntimeGetVersion", "cudaInitDevice");
  Result result = opened_with({"cudaGraphInstantiate", sign});
  CHECK(result.answer == "-1\n");
  CHECK(result.verdict == "unknown");
  CHECK_FIELDS(result.record, {{"details.tells_release", sign},
                               {"details.unclear_calls", "cudaGraphInstantiate"}});

  // It cannot tell the release, or the name has one meaning only.
  CHECK(opened_with({"cudaGraphInstantiate", "cudaDriverGetVersion"}).verdict == "adapted");
  CHECK(opened_with({"cudaGetDeviceProperties", sign}).verdict == "adapted");
}

TEST_CASE_METHOD(Runtime12, "a loader for two majors gets the target under its second name") {
  skip_if_installed("libcudart.so.11.0");
  skip_if_installed("libcudart.so.12");
  std::string loader = library("app/loader.so", R"(#include <dlfcn.h>
    int answer(void) {
      void* runtime = dlopen("libcudart.so.11.0", RTLD_NOW);
      int major = runtime ? 11 : (runtime = dlopen("libcudart.so.12", RTLD_NOW)) ? 12 : 0;
      return dlsym(runtime, "cudaRuntimeGetVersion") && dlsym(runtime, "cudaGraphInstantiate") ? major : 0;
    })",
                               {"-ldl"});
  Run run = open({loader, "+answer"}, rule("auto"));
  CHECK(run.out == "12\n");
  CHECK(run.one("redirect")["verdict"] == "exact");
}

TEST_CASE("a function that the wanted release lacks is the target's own, named or not") {
  World world;
  world.install("cuda/libnvrtc.so.12",
                returning(12, {"nvrtcGetPTXSize", "nvrtcGetLTOIRSize", "nvrtcGetOptiXIR"}));
  // Neither release has the last one.
  std::string prober =
      world.late_consumer("app/late.so", "libnvrtc.so.11.2",
                          {"nvrtcGetLTOIRSize", "nvrtcGetPTXSize", "nvrtcGetTileIR"});
  Run run = world.open(
      {prober, "+answer", "libnvrtc.so.11.2", "+nvrtcGetOptiXIR", "+nvrtcGetTileIR"}, rule("auto"));
  CHECK(run.out == "12\n12\nno nvrtcGetTileIR\n");
  CHECK(run.one("redirect")["verdict"] == "compatible");
  CHECK(run.all("trap").empty());
}

TEST_CASE("a new function that a program names is judged over all releases that declare it") {
  World world;
  world.install("cuda/libcudart.so.13", returning(13, {"cudaFree", "cudaMemcpyBatchAsync"}));
  Result result = under_auto(world, world.late_consumer("app/late.so", "libcudart.so.11.0",
                                                        {"cudaFree", "cudaMemcpyBatchAsync"}));
  CHECK(result.verdict == "unsafe");
  CHECK_GOLDEN("changed: a function that is new in 12.8", result.record["details.changed"]);
}

TEST_CASE("a function that is declared and was never exported is absent, and is no obstacle") {
  World world;
  Strings exported = abi::api("cusparse", {{13, 0}, {13, Release::any}});
  std::erase(exported, "cusparseXgebsr2csr");
  world.install("cuda/libcusparse.so.12", returning(12, exported));
  std::string prober = world.late_consumer("app/late.so", "libcusparse.so.11",
                                           {"cusparseCreate", "cusparseXgebsr2csr"});
  CHECK(world.open({prober, "+answer", "libcusparse.so.11", "+cusparseXgebsr2csr"}, rule("auto"))
            .out == "12\nno cusparseXgebsr2csr\n");
}

TEST_CASE("a name that a release exports only for older programs keeps its old meaning") {
  World world;
  world.install("cuda/libcudart.so.13", R"(
    int cudaStreamGetCaptureInfo(long a, long b, long c, long d, long e, long f, long g) {
      return a == 1 && b == 2 && c == 3 && !d && !e && !f && !g ? 13 : 999;
    }
    int cudaSignalExternalSemaphoresAsync(void) { return 13; })");
  skip_if_installed("libcudart.so.12");
  Result result = under_auto(world, world.library("app/late.so", R"(#include <dlfcn.h>
    int answer(void) {
      int (*info)(long, long, long, long) = dlsym(dlopen("libcudart.so.12", RTLD_NOW), "cudaStreamGetCaptureInfo");
      return info(1, 2, 3, 4);
    })",
                                                  {"-ldl"}));
  CHECK(result.answer == "13\n");
  CHECK(result.verdict == "adapted");

  // No header says what CUDA 12 means by this one, and 13 gave the name to its _v2.
  result = under_auto(world, world.late_consumer("app/late.so", "libcudart.so.12",
                                                 {"cudaSignalExternalSemaphoresAsync"}));
  CHECK(result.answer == "-1\n");
  CHECK(result.verdict == "unknown");
}

TEST_CASE("an export that no header declares is judged, whichever release has it") {
  World world;
  world.install("cuda/libcufft.so.11", returning(12, {"cufftPlan1d", "cufftPrivateThing"}));
  auto naming = [&world](const std::string& name) {
    return under_auto(world,
                      world.late_consumer("app/late.so", "libcufft.so.10", {"cufftPlan1d", name}));
  };
  CHECK_FIELDS(naming("cufftPrivateThing").record,
               {{"details.not_in_headers", "cufftPrivateThing"}});
  CHECK_FIELDS(naming("cufftMakePlanGuru64").record, {{"details.lacking", "cufftMakePlanGuru64"}});
  CHECK(naming("cufftNoFunction").answer == "12\n");
}

TEST_CASE("the runtime's graphics functions cross majors") {
  World world;
  std::string function = GENERATE("cudaGraphicsGLRegisterBuffer", "cudaGraphicsEGLRegisterImage",
                                  "cudaVDPAUGetDevice");
  world.install("cuda/libcudart.so.13", returning(13, {function, "cudaFree"}));
  Result result = under_auto(
      world, world.late_consumer("app/late.so", "libcudart.so.12", {function, "cudaFree"}));
  CHECK(result.answer == "13\n");
  CHECK(result.verdict == "compatible");
}

TEST_CASE_METHOD(Runtime12, "a linked program that imports dlsym is judged by its strings too") {
  auto verdict = [this](const Strings& imports, const Strings& names,
                        const std::string& lookup = "dlsym") {
    return under_auto(*this, linked_with_strings(*this, imports, names, lookup)).verdict;
  };
  CHECK(verdict({"cudaFree"}, {"cudaGraphKernelNodeGetAttribute"}) == "unsafe");
  CHECK(verdict({"cudaFree"}, {"cudaGraphKernelNodeGetAttribute"}, "dlvsym") == "unsafe");
  CHECK(verdict({"cudaFree"}, {"cudaGraphKernelNodeGetAttribute"}, "dlopen") == "compatible");
  CHECK(verdict({"cudaFree"}, {"cudaNoFunction"}) == "compatible");

  CHECK(verdict({"cudaRuntimeGetVersion"}, {"cudaGraphInstantiate"}) == "unknown");
  // The compiler has fixed how an import is called.
  CHECK(verdict({"cudaRuntimeGetVersion", "cudaGraphInstantiate"}, {"cudaGraphInstantiate"}) ==
        "adapted");

  Strings table = abi::api("cudart", {{11, 0}, {11, 8}});
  CHECK(verdict({"cudaFree"}, table) == "compatible");
  table.emplace_back("libcudart.so");
  CHECK(verdict({"cudaFree"}, table) == "unsafe");
}
