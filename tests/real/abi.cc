// Crossing CUDA majors on real libraries.
#include "abi/abi.h"
#include "abi/facts.h"
#include "compat/routes.h"
#include "tests/real/real.h"
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

const char* const major_of_cublas = R"(
  int cublasGetProperty(int, int*), cublasCreate_v2(), cublasSgemm_v2(), cublasGemmEx();
  void* used[] = {cublasCreate_v2, cublasSgemm_v2, cublasGemmEx};
  int answer(void) { int major = 0; cublasGetProperty(0, &major); return major; })";

// The functions that the smoke runner looks up.
Strings runner_functions() {
  Strings names;
  std::string text = *read_file(source("tools/smoke/runner/api.def"), 1 << 20);
  std::replace_if(
      text.begin(), text.end(), [](char c) { return !is_identifier_char(c); }, ' ');
  for (const std::string& word : split(text, ' '))
    add_unique(names, word);
  return names;
}

} // namespace

TEST_CASE("real cuBLAS 12 serves 11, and 13 serves 12", "[abi]") {
  for (int major : {11, 12}) {
    World world;
    world.environment.erase("CUDASHIM_VERIFY");
    world.search(real(cat("cuda-", major + 1)));
    std::string wanted = cat("libcublas.so.", major);
    std::string user = world.library("app/user.so", major_of_cublas,
                                     {world.absent(wanted, {"cublasGetProperty", "cublasCreate_v2",
                                                            "cublasSgemm_v2", "cublasGemmEx"})});
    Run run = world.open({user, "+answer"}, rule("auto"));
    CHECK(run.out == cat(major + 1, '\n'));
    CHECK(run.one("redirect")["verdict"] == "compatible");
  }
}

TEST_CASE("a redirect across majors traps nothing that its smoke run calls", "[abi]") {
  Strings called = runner_functions();
  const std::pair<const char*, const char*> crossings[] = {
      {"libcublas.so.11", "12"},  {"libcublasLt.so.11", "12"}, {"libcudart.so.11.0", "12"},
      {"libnvrtc.so.11.2", "12"}, {"libcublas.so.12", "13"},   {"libcublasLt.so.12", "13"},
      {"libcudart.so.12", "13"},  {"libnvrtc.so.12", "13"}};
  for (auto [wanted, major] : crossings) {
    World world;
    world.search(real(cat("cuda-", major)));
    Record result = parse_document(world.cudashim({"check", wanted, "--json"}).out);
    int checked = 0;
    for (int index = 0; !result[cat("functions.", index, ".name")].empty(); ++index) {
      std::string name = result[cat("functions.", index, ".name")];
      if (!has(called, name))
        continue;
      INFO(wanted << ": " << name);
      CHECK(result[cat("functions.", index, ".fit")] == "same");
      ++checked;
    }
    CHECK(checked >= 3);
  }
}

TEST_CASE("the facts know every function that the real libraries export", "[abi]") {
  using Case = std::pair<std::string, Span>;
  auto [root, releases] =
      GENERATE(Case{"cuda-11.2", {{11, 0}, {11, 8}}}, Case{"cuda-12", parse_span("12")},
               Case{"cuda-13", parse_span("13")});
  for (const char* family : {"cudart", "cublas", "cublasLt", "nvrtc"}) {
    Strings files = expand_pattern(real(root), cat("lib/lib", family, ".so.*"));
    REQUIRE_FALSE(files.empty());
    Strings declared = abi::api(family, releases),
            undeclared = abi::undeclared_exports(family, releases);
    Strings unknown = Exports(files[0]).functions();
    REQUIRE(unknown.size() > 10);
    std::erase_if(unknown, [&](const std::string& name) {
      const Family* owner = family_of_function(name);
      return !owner || owner->id != family || has(declared, name) || has(undeclared, name);
    });
    INFO(files[0] << ": " << join(unknown, " "));
    CHECK(unknown.empty());
  }
}

TEST_CASE("real NVRTC compiles through its alias", "[abi]") {
  for (auto [wanted, root] : {std::pair{"libnvrtc.so.9.0", "cuda-9.2"},
                              {"libnvrtc.so.10.1", "cuda-10.2"},
                              {"libnvrtc.so.11.2", "cuda-12"},
                              {"libnvrtc.so.12", "cuda-13"}}) {
    World world;
    world.environment["CUDASHIM_VERIFY"] = "auto";
    world.search(real(root));
    Run run =
        world.open({world.consumer("app/user.so", wanted, {"nvrtcCompileProgram"})}, rule("auto"));
    INFO(run.log);
    CHECK(run.out.empty());
    CHECK_CONTAINS(run.one("redirect")["smoke_reason"], "compiled ");
  }
}

TEST_CASE("real CTranslate2 for CUDA 11 loads its cuBLAS from 12", "[abi]") {
  // It opens cuBLAS at the first call of one of its own stubs, which needs no GPU.
  World world;
  world.search(real("cuda-12"));
  Strings library = expand_pattern(real("ctranslate2-cuda11"),
                                   "lib/*/site-packages/ctranslate2.libs/libctranslate2*");
  REQUIRE(library.size() == 1);
  Strings python{real("ctranslate2-cuda11/bin/python"), "-c", R"(
import ctypes, sys
import ctranslate2
ctypes.CDLL(sys.argv[1]).cublasCreate_v2(ctypes.byref(ctypes.c_void_p()))
)",
                 library[0]};
  Run run = world.observed(python);
  CHECK_CONTAINS(run.err, "libcublas.so.11 is not found");
  run = world.observed(python, rule("auto"));
  INFO(run.err);
  CHECK_CONTAINS(run.out, "Loaded cuBLAS library version 12.9");
  CHECK(same_file(run.one("redirect")["requester"], library[0]));
  CHECK(run.one("redirect")["verdict"] == "compatible");
}

TEST_CASE("PyTorch 1.6 is never simply forwarded to the runtime of CUDA 11.2", "[abi]") {
  World world;
  world.search(real("cuda-11.2"));
  Strings python{real("torch-1.6/bin/python"), "-c", "import torch; print(torch.version.cuda)"};
  Run refused = world.observed(python, rule("auto"));
  CHECK_CONTAINS(refused.err, not_found("libcudart.so.10.1"));
  Run taken = world.observed(python, rule("libcudart.so.10.1=libcudart.so.11.0"));
  CHECK(taken.out == "10.1\n");
  for (const Record& record : {refused.one("redirect-refused"), taken.one("redirect")}) {
    CHECK(record["verdict"] == "unknown");
    CHECK_CONTAINS(record["details.adapted"], "cudaGetDeviceProperties");
    CHECK_CONTAINS(record["details.adapted"], "cudaPointerGetAttributes");
  }
}

TEST_CASE("PyTorch 1.6 on 10.2 has cudaGetDeviceProperties accounted for", "[abi]") {
  World world;
  world.search(real("cuda-10.2"));
  Run run =
      world.cudashim({"check", "libcudart.so.10.1", "--json", "--for",
                      real("torch-1.6/lib/python3.6/site-packages/torch/lib/libtorch_cuda.so")});
  CHECK(run.status == 0);
  Record result = parse_document(run.out);
  Strings same;
  for (int index = 0; !result[cat("functions.", index, ".name")].empty(); ++index)
    if (std::string function = cat("functions.", index, '.');
        result[function + "fit"] == "same" && result[function + "reason"].empty())
      same.push_back(result[function + "name"]);
  CHECK(has(same, "cudaGetDeviceProperties"));
}

TEST_CASE("the adapters hold between NVIDIA's own old and new headers", "[abi]") {
  REQUIRE_FALSE(value_of(current_environment(), "CUDASHIM_TEST_HEADERS").empty());
  Outcome outcome =
      run_to_end({{built("tests/abi-tests")}, current_environment(), std::chrono::minutes(5)});
  INFO(outcome.out);
  CHECK(outcome.status == 0);
  CHECK_LACKS(outcome.out, "TEST SKIPPED");
}

TEST_CASE("the facts know every function of the real CUPTI, NPP and the rest", "[abi]") {
  Strings files =
      expand_pattern(real("more-cuda-13"), "lib/*/site-packages/nvidia/*/lib/lib*.so.*");
  Strings seen;
  for (const std::string& file : files) {
    const Family* family = family_of(file);
    if (!family || !abi::find_facts(family->id) || contains(file, "_rdma"))
      continue;
    // The versions that setup/abi.sh installs.
    Release release = family->id == "nccl"         ? Release{2, 28}
                      : family->id == "cufile"     ? Release{1, 15}
                      : family->id == "cusparseLt" ? Release{0, 8}
                                                   : Release{13, 0};
    Strings declared = abi::api(family->id, {release, release}, file);
    Strings exported = Exports(file).functions();
    std::erase_if(exported, [&](auto& name) { return family_of_function(name) != family; });
    for (const std::string& name : abi::undeclared_exports(family->id, {release, release}, file))
      if (!has(declared, name))
        std::erase(exported, name);
    ranges::sort(exported);
    INFO(file);
    CHECK(exported == declared);
    add_unique(seen, family->id);
  }
  ranges::sort(seen);
  CHECK(seen == Strings{"cufile", "cupti", "cusparseLt", "nccl", "npp", "nvjpeg", "nvvm"});
}

TEST_CASE("real CUPTI, NPP and nvJPEG of CUDA 13 answer a program for 12", "[abi]") {
  using Case = std::tuple<std::string, std::string, std::string>;
  auto [wanted, function, body] =
      GENERATE(Case{"libcupti.so.12", "cuptiGetVersion",
                    "int n = 0; cuptiGetVersion(&n); return n / 10000;"},
               Case{"libnvjpeg.so.12", "nvjpegGetProperty",
                    "int n = 0; nvjpegGetProperty(0, &n); return n;"},
               Case{"libnppig.so.12", "nppiGetRotateBound",
                    "struct { int x, y, w, h; } box = {0, 0, 14, 1}; double bound[2][2] = {0};"
                    "nppiGetRotateBound(box, bound, 0.0, 0.0, 0.0); return bound[1][0];"});
  World world;
  world.search(expand_pattern(real("more-cuda-13"), "lib/*/site-packages").at(0));
  std::string user =
      world.library("app/user.so", cat("int ", function, "();\nint answer(void) { ", body, " }"),
                    {"-std=gnu17", world.absent(wanted, {function})});
  Run run = world.open({user, "+answer"}, rule("auto"));
  INFO(run.log);
  CHECK(run.out == "13\n");
  CHECK_FIELDS(run.one("redirect"), {{"verdict", "compatible"}, {"details.basis", "headers"}});
}
