// What changed between releases beyond their types: dropped values, behaviour and architectures.
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

const char* const properties_13 = R"(
  #include <string.h>
  int cudaGetDeviceProperties(void* properties, int device) { memset(properties, 0, 1008); return 0; })";

// GPU 7 has no memory clock.
const char* const attributes_13 = R"(
  int cudaDeviceGetAttribute(int* value, int attribute, int device) {
    *value = 1000 * attribute + device;
    return device == 7 && attribute == 36 ? 101 : 0;
  })";

// The offsets are those of cudaDeviceProp in CUDA 12.
const char* const properties_user = R"(
  #include <stdio.h>
  #include <string.h>
  int cudaGetDeviceProperties_v2(void*, int);
  static int show(int device) {
    int fields[1032 / 4], offsets[] = {348, 608, 404, 392, 416, 668, 692};
    memset(fields, 0xff, sizeof fields);
    int status = cudaGetDeviceProperties_v2(fields, device);
    for (int index = 0; index < 7; ++index)
      printf("%d ", fields[offsets[index] / 4]);
    return status;
  }
  int healthy(void) { return show(2); }
  int failing(void) { return show(7); })";

struct Compilers : World {
  Compilers() { install("cuda-13/libnvrtc.so.13", returning(13, {"nvrtcCompileProgram"})); }

  std::string user_naming(const std::string& word,
                          const std::string& soname = "libnvrtc.so.12") const {
    return consumer("app/user.so", soname, {"nvrtcCompileProgram"},
                    {write("word.c", cat("const char* word = \"", word, "\";"))});
  }
};

} // namespace

TEST_CASE("the device properties that CUDA 13 dropped come from its attributes") {
  World world;
  std::string user =
      world.library("app/user.so", properties_user,
                    {world.absent("libcudart.so.12", {"cudaGetDeviceProperties_v2"})});
  world.install("cuda/libcudart.so.13", cat(properties_13, attributes_13));
  Run run = world.open({user, "+healthy", "+failing"}, rule("auto"));
  CHECK(run.out == "13002 36002 20002 17002 69002 87002 0 0\n-1 -1 -1 -1 -1 -1 -1 101\n");
  CHECK(run.one("redirect")["verdict"] == "adapted");

  world.install("cuda/libcudart.so.13", properties_13);
  run = world.open({user}, rule("auto"));
  CHECK(run.out == not_found("libcudart.so.12"));
  CHECK_GOLDEN("changed: an adapter lacks its helper",
               run.one("redirect-refused")["details.changed"]);
}

TEST_CASE("a removed enumerator is logged as a trap, once for each value") {
  World world;
  const std::string function = "cublasLtMatmulPreferenceSetAttribute";
  world.install("cuda/libcublasLt.so.12", returning(0, {function}));
  std::string user = world.library(
      "app/user.so",
      cat("int ", function, "(void*, int);\n#define SET(value) ", function, R"((0, value)
    int kept(void) { return SET(1); }
    int math(void) { return SET(2); }
    int gaussian(void) { return SET(4); })"),
      {world.absent("libcublasLt.so.11", {function})});
  Run run = world.open({user, "+kept", "+math", "+math", "+gaussian"}, rule("auto"));
  CHECK(run.out == "0\n15\n15\n15\n");
  Records traps = run.all("trap");
  REQUIRE(traps.size() == 2);
  CHECK(traps[0]["name"] == function);
  CHECK(traps[0]["library"] == "libcublasLt.so.11");
  CHECK_GOLDEN("trap: a removed enumerator", traps[0]["message"]);
  CHECK_GOLDEN("trap: a second removed enumerator", traps[1]["message"]);
}

TEST_CASE("an enumerator that only has a new name is passed on") {
  World world;
  world.install("cuda/libcudart.so.13", "int cudaDeviceGetAttribute(int* v, int a) { return a; }");
  std::string user = world.library(
      "app/user.so",
      "int cudaDeviceGetAttribute(); int answer(void) { return cudaDeviceGetAttribute(0L, 114); }",
      {world.absent("libcudart.so.11.0", {"cudaDeviceGetAttribute"})});
  CHECK(world.open({user, "+answer"}, rule("auto")).out == "114\n");
}

TEST_CASE("a change of behaviour is in the evidence when the program crosses it") {
  auto changes = [](const std::string& wanted, const std::string& target, const std::string& used) {
    World world;
    world.install("cuda/" + target,
                  returning(0, {"cudaSetDevice", "cudaFree", "cudaLaunchKernel"}));
    return world.open({world.consumer("app/user.so", wanted, {used})}, rule("auto"))
        .one("redirect")["details.behaves_differently"];
  };
  CHECK_GOLDEN("behaviour: cudaSetDevice",
               changes("libcudart.so.11.0", "libcudart.so.12", "cudaSetDevice"));
  CHECK_GOLDEN("behaviour: cudaLaunchKernel",
               changes("libcudart.so.11.0", "libcudart.so.13", "cudaLaunchKernel"));
  CHECK(changes("libcudart.so.11.0", "libcudart.so.12", "cudaFree").empty());
  CHECK(changes("libcudart.so.12", "libcudart.so.13", "cudaSetDevice").empty());
}

TEST_CASE(
    "a function whose arguments changed before the first headers is refused by a named rule") {
  World world;
  auto [stem, function] =
      GENERATE(table<std::string, std::string>({{"libcublasLt", "cublasLtMatmulDescCreate"},
                                                {"libcublasLt", "cublasLtMatmulAlgoInit"},
                                                {"libcusolver", "cusolverDnIRSInfosCreate"}}));
  std::string wanted = stem + ".so.10", target = stem + ".so.11";
  world.install("cuda/" + target, returning(11, {function}));
  Run run = world.open({world.consumer("app/user.so", wanted, {function})},
                       rule(cat(wanted, '=', target)));
  CHECK(run.out == not_found(wanted));
  CHECK(run.one("redirect-refused")["verdict"] == "unsafe");
}

TEST_CASE_METHOD(Compilers,
                 "NVRTC crosses a major unless the program names a dropped architecture") {
  Run run = open({user_naming("--gpu-architecture=sm_90a"), "+answer"}, rule("auto"));
  CHECK(run.out == "13\n");
  CHECK_GOLDEN("behaviour: NVRTC 13", run.one("redirect")["details.behaves_differently"]);
  // NVRTC 12 rejects this one too.
  CHECK(open({user_naming("compute_35"), "+answer"}, rule("auto")).out == "13\n");

  run = open({user_naming("--gpu-architecture=compute_52")}, rule("auto"));
  CHECK_FIELDS(run.one("redirect-refused"), {{"details.architectures", "compute_52"}});

  install("cuda-12/libnvrtc.so.12", returning(12, {"nvrtcCompileProgram"}));
  CHECK(open({user_naming("sm_52", "libnvrtc.so.11.2"), "+answer"}, rule("auto")).out == "12\n");
  CHECK(open({user_naming("sm_37", "libnvrtc.so.11.2")}, rule("auto")).out ==
        not_found("libnvrtc.so.11.2"));
}

TEST_CASE("an older NVRTC does not stand in on a GPU that it cannot compile for") {
  World world;
  world.environment["CUDASHIM_VERIFY"] = "auto";
  world.environment["LD_LIBRARY_PATH"] = world / "driver";
  world.install("cuda/libnvrtc.so.11.8.89", returning(11, {"nvrtcCompileProgram"}),
                {"-Wl,-soname,libnvrtc.so.11.2"});
  std::string user = world.consumer("app/user.so", "libnvrtc.so.12", {"nvrtcCompileProgram"});
  auto check_on = [&](int capability) {
    world.library("driver/libcuda.so.1", source("examples/standins/cuda.c"),
                  {cat("-DSTANDIN_CAPABILITY=", capability)});
    return world.cudashim({"check", "libnvrtc.so.12", "--json", "--for", user});
  };
  CHECK(check_on(86).status == 0);
  Record result = parse_document(check_on(120).out);
  CHECK_FIELDS(result, {{"verdict", "unsafe"}, {"details.capability", "12.0"}});
  CHECK_GOLDEN("refusal: a GPU that NVRTC does not know", result["refusal"]);
}

TEST_CASE_METHOD(Compilers, "no redirect puts NVRTC beside an older nvJitLink") {
  skip_if_installed("libnvJitLink.so.12");
  std::string linker = install("cuda-12/libnvJitLink.so.12", returning(12, {"nvJitLinkVersion"}));
  const std::map<std::string, std::string> clash{{"details.compiler_release", "CUDA 13.x"},
                                                 {"details.linker_release", "CUDA 12.x"},
                                                 {"details.conflicts_with", linker}};
  Run run = open({linker, user_naming("")}, rule("auto"));
  CHECK_FIELDS(run.one("redirect-refused"), clash);

  // The program would open it later.
  run = open({user_naming("libnvJitLink.so.12")},
             {{"CUDASHIM_REDIRECT", "auto"}, {"LD_LIBRARY_PATH", dir_name(linker)}});
  CHECK_FIELDS(run.one("redirect-refused"), clash);

  // It is missing too, in the same load or in a later one.
  install("cuda-13/libnvJitLink.so.13", returning(13, {"nvJitLinkVersion"}));
  std::string linking = consumer("app/linking.so", "libnvJitLink.so.12", {"nvJitLinkVersion"});
  CHECK(open({user_naming(""), linking, "+answer"}, rule("auto")).out == "13\n");
  std::string both =
      consumer("app/both.so", "libnvJitLink.so.12", {"nvJitLinkVersion"},
               {write("compile.c", "int nvrtcCompileProgram(); void* used = nvrtcCompileProgram;"),
                *this / "at-build-time/libnvrtc.so.12"});
  CHECK(open({both, "+answer"}, rule("auto")).out == "13\n");
}
