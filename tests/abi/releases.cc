// What the committed facts say about real releases and real programs.
#include "abi/abi.h"
#include "abi/facts.h"
#include "catalog/families.h"
#include "tests/abi/spans.h"
#include "tests/support/checks.h"

using namespace cudashim;
using namespace cudashim::abi;

namespace {

const Strings none;

// `section` names the golden text of the reason.
void expect(const FunctionFit& found, Fit fit, const std::string& section = "") {
  INFO(found.name << ": " << found.reason);
  CHECK(found.fit == fit);
  if (!section.empty())
    CHECK_GOLDEN(section, found.reason);
  if (fit != Fit::adapted) {
    CHECK(found.target == found.name);
    CHECK(found.recipe.empty());
  }
}

Strings imports(std::string_view consumer, std::string_view family) {
  std::string start = cat(consumer, ' ', family, ' ');
  for (const std::string& line :
       split(*read_file(test::source("tests/abi/imports.txt"), 1 << 20), '\n'))
    if (line.starts_with(start))
      return split(line.substr(start.size()), ' ');
  throw std::runtime_error(cat("imports.txt lacks ", start));
}

Strings names_with(Fit fit, const Comparison& comparison) {
  Strings names;
  for (const FunctionFit& function : comparison.functions)
    if (function.fit == fit)
      names.push_back(function.name);
  return names;
}

} // namespace

TEST_CASE("every function of every release can be read") {
  for (const Family& family : families()) {
    const FactTexts* texts = find_facts(family.id);
    if (!texts)
      continue;
    INFO(family.id);
    Facts facts(texts->generated, texts->published, texts->exports);
    REQUIRE_FALSE(facts.with_headers.empty());
    CHECK_FALSE(facts.measured.empty());
    for (const Releases& releases : {facts.with_headers, facts.with_published})
      for (Release release : releases) {
        INFO(to_string(release));
        size_t read = 0, declared = 0;
        for (std::string_view function : facts.functions({release})) {
          read += facts.function(function, release) != nullptr;
          ++declared;
        }
        CHECK(read == declared);
        CHECK(read > 0);
        if (family.status.first.empty())
          continue;
        REQUIRE(facts.type(family.status.first, release));
        CHECK(facts.type(family.status.first, release)->find(family.status.second));
      }
  }
}

TEST_CASE("cudaDeviceProp grows") {
  expect(fit_of("cudart", "cudaGetDeviceProperties", only(9, 0), only(9, 2)), Fit::adapted,
         "cudaGetDeviceProperties, 9.0 to 9.2");
  expect(fit_of("cudart", "cudaGetDeviceProperties", only(10, 2), only(11, 0)), Fit::adapted,
         "cudaGetDeviceProperties, 10.2 to 11.0");
  FunctionFit renamed = fit_of("cudart", "cudaGetDeviceProperties", cuda11, cuda12);
  expect(renamed, Fit::adapted, "cudaGetDeviceProperties, 11 to 12");
  CHECK(renamed.target == "cudaGetDeviceProperties_v2");
}

TEST_CASE("cudaDeviceProp stays as it is within a major, from 10 on") {
  expect(fit_of("cudart", "cudaGetDeviceProperties", only(10, 1), only(10, 2)), Fit::same);
  expect(fit_of("cudart", "cudaGetDeviceProperties", cuda11, cuda11), Fit::same);
  expect(fit_of("cudart", "cudaGetDeviceProperties_v2", cuda12, cuda12), Fit::same);
}

TEST_CASE("10.0 shifts the fields of cudaDeviceProp that follow the name") {
  const FactTexts& cudart = *find_facts("cudart");
  Facts facts(cudart.generated, cudart.published);
  CHECK(facts.type("cudaDeviceProp", {9, 2})->find("totalGlobalMem")->value == 256);
  CHECK(facts.type("cudaDeviceProp", {10, 0})->find("totalGlobalMem")->value == 288);
  expect(fit_of("cudart", "cudaGetDeviceProperties", only(9, 2), only(10, 0)), Fit::adapted,
         "cudaGetDeviceProperties, 9.2 to 10.0");
}

TEST_CASE("10.1 renumbers errors, drops cudaLaunch and needs the end of a registration") {
  expect(fit_of("cudart", "cudaEventQuery", only(10, 0), only(10, 1)), Fit::changed,
         "cudaEventQuery, 10.0 to 10.1");
  expect(fit_of("cudart", "cudaEventQuery", only(10, 1), only(10, 0)), Fit::changed,
         "cudaEventQuery, 10.1 to 10.0");
  expect(fit_of("cudart", "cudaLaunch", only(10, 0), only(10, 1)), Fit::changed,
         "cudaLaunch, 10.0 to 10.1");
  expect(fit_of("cudart", "__cudaRegisterFatBinary", only(9, 2), cuda12), Fit::changed,
         "__cudaRegisterFatBinary, 9.2 to 12");
  expect(fit_of("cudart", "cudaLaunch", only(9, 0), only(10, 0)), Fit::unknown);
}

TEST_CASE("11.0 changes cudaPointerAttributes and the compute type of cublasGemmEx") {
  expect(fit_of("cudart", "cudaPointerGetAttributes", only(10, 2), only(11, 0)), Fit::adapted,
         "cudaPointerGetAttributes, 10.2 to 11.0");
  expect(fit_of("cudart", "cudaPointerGetAttributes", cuda11, only(10, 2)), Fit::changed,
         "cudaPointerGetAttributes, 11 to 10.2");
  std::string gemm = GENERATE("cublasGemmEx", "cublasGemmBatchedEx", "cublasGemmStridedBatchedEx");
  expect(fit_of("cublas", gemm, {{10, 1}, {10, 2}}, only(11, 2)), Fit::changed,
         "cublasGemmEx, 10.1-10.2 to 11.2");
}

TEST_CASE("12.0 grows cudaFuncAttributes, cuts cudaGraphInstantiate and drops texture references") {
  auto judged = [](const char* name) { return fit_of("cudart", name, only(11, 8), only(12, 0)); };
  expect(judged("cudaFuncGetAttributes"), Fit::adapted, "cudaFuncGetAttributes, 11.8 to 12.0");
  expect(judged("cudaGraphInstantiate"), Fit::adapted, "cudaGraphInstantiate, 11.8 to 12.0");
  expect(judged("cudaBindTexture"), Fit::changed, "cudaBindTexture, 11.8 to 12.0");
  expect(judged("__cudaRegisterTexture"), Fit::changed, "__cudaRegisterTexture, 11.8 to 12.0");
}

TEST_CASE("13.0 changes the device and pointer structs, memory advice and graph calls") {
  auto judged = [](const char* name) { return fit_of("cudart", name, only(12, 9), only(13, 0)); };
  FunctionFit properties = judged("cudaGetDeviceProperties_v2");
  expect(properties, Fit::adapted, "cudaGetDeviceProperties_v2, 12.9 to 13.0");
  CHECK(properties.target == "cudaGetDeviceProperties");
  expect(judged("cudaPointerGetAttributes"), Fit::adapted,
         "cudaPointerGetAttributes, 12.9 to 13.0");
  expect(judged("cudaMemAdvise"), Fit::adapted, "cudaMemAdvise, 12.9 to 13.0");
  expect(judged("cudaMemPrefetchAsync_ptsz"), Fit::adapted,
         "cudaMemPrefetchAsync_ptsz, 12.9 to 13.0");
  expect(judged("cudaGraphAddDependencies"), Fit::adapted,
         "cudaGraphAddDependencies, 12.9 to 13.0");
  expect(judged("cudaMemcpyBatchAsync"), Fit::adapted, "cudaMemcpyBatchAsync, 12.9 to 13.0");
  expect(judged("cudaGetDriverEntryPoint"), Fit::adapted, "cudaGetDriverEntryPoint, 12.9 to 13.0");
  CHECK(judged("cudaMemPrefetchAsync_v2_ptsz").target == "cudaMemPrefetchAsync_ptsz");
}

TEST_CASE("cuDNN 9 renumbers its statuses and drops the old RNN calls") {
  Span cudnn8{{8, 0}, {8, 99}};
  expect(fit_of("cudnn", "cudnnCreate", cudnn8, only(9, 1)), Fit::changed, "cudnnCreate, 8 to 9.1");
  expect(fit_of("cudnn", "cudnnRNNForwardTraining", cudnn8, only(9, 1)), Fit::changed,
         "cudnnRNNForwardTraining, 8 to 9.1");
}

TEST_CASE("cuBLAS and cuRAND never change from 11 to 13, and cuSOLVER and NVRTC only lose names") {
  std::string family = GENERATE("cublas", "curand", "cusolver", "nvrtc");
  Span built_for{{11, 2}, {12, 9}};
  Comparison all = compare(family, built_for, only(13, 0), api(family, built_for));
  REQUIRE(all.functions.size() > 20);
  for (const FunctionFit& function : all.functions)
    if (function.name.starts_with("nvrtcGetNVVM"))
      CHECK(function.target == "nvrtcGetLTOIR" + function.name.substr(12));
    else if (family == "cublas" || family == "curand" || function.fit != Fit::changed)
      expect(function, Fit::same);
    else
      expect(function, Fit::changed, "a function that 13.0 removed");
}

TEST_CASE("cuBLASLt and cuSPARSE drop enumerators in 12.0") {
  expect(fit_of("cublasLt", "cublasLtMatmulPreferenceSetAttribute", cuda11, cuda12), Fit::adapted,
         "cublasLtMatmulPreferenceSetAttribute, 11 to 12");
  expect(fit_of("cublasLt", "cublasLtMatmulAlgoConfigSetAttribute", cuda11, cuda12), Fit::changed,
         "cublasLtMatmulAlgoConfigSetAttribute, 11 to 12");
  expect(fit_of("cusparse", "cusparseCsr2cscEx2", cuda11, cuda12), Fit::adapted,
         "cusparseCsr2cscEx2, 11 to 12");
}

TEST_CASE("a cuBLASLt descriptor's size may differ") {
  expect(fit_of("cublasLt", "cublasLtMatmulDescCreate", cuda11, cuda12), Fit::same);
  expect(fit_of("cublasLt", "cublasLtMatmulDescInit_internal", cuda11, cuda12), Fit::same);
}

TEST_CASE("real programs' cuBLAS is served by the next major") {
  using Case = std::tuple<std::string, std::string, Span, Span>;
  auto [consumer, family, built_for, offered] =
      GENERATE(Case{"ctranslate2-3.24.0", "cublas", cuda11, cuda12},
               Case{"ctranslate2-4.5.0", "cublas", cuda12, cuda13},
               Case{"torch-2.0.1", "cublas", cuda11, cuda12},
               Case{"torch-2.0.1", "cublasLt", cuda11, cuda12},
               Case{"torch-2.8.0", "cublas", cuda12, cuda13},
               Case{"torch-2.8.0", "cublasLt", cuda12, cuda13});
  INFO(consumer << ' ' << family);
  Comparison found = compare(family, built_for, offered, imports(consumer, family));
  CHECK(found.from_headers);
  CHECK(names_with(Fit::changed, found) == none);
  CHECK(names_with(Fit::unknown, found) == none);
}

TEST_CASE("old programs meet no known change in a newer minor of the runtime") {
  Comparison tensorflow =
      compare("cudart", only(9, 0), only(9, 2), imports("tensorflow-1.8", "cudart"));
  CHECK_FALSE(tensorflow.from_headers);
  CHECK(names_with(Fit::changed, tensorflow) == none);
  CHECK(names_with(Fit::adapted, tensorflow) == Strings{"cudaGetDeviceProperties"});

  Comparison torch = compare("cudart", only(10, 1), only(10, 2), imports("torch-1.6", "cudart"));
  CHECK(names_with(Fit::changed, torch) == none);
  CHECK(has(names_with(Fit::same, torch), "cudaGetDeviceProperties"));
}

TEST_CASE("PyTorch 1.6 is not simply forwarded to the 11.2 runtime") {
  Comparison torch = compare("cudart", only(10, 1), only(11, 2), imports("torch-1.6", "cudart"));
  CHECK_FALSE(torch.from_headers);
  CHECK_GOLDEN("evidence: 10.1 to 11.2", torch.evidence);
  CHECK(names_with(Fit::adapted, torch) ==
        Strings{"cudaGetDeviceProperties", "cudaPointerGetAttributes"});
}

TEST_CASE("a span whose releases disagree gets no adapter") {
  expect(fit_of("cudart", "cudaCreateTextureObject", only(11, 8), only(12, 0)), Fit::adapted);
  expect(fit_of("cudart", "cudaCreateTextureObject", only(11, 7), only(12, 0)), Fit::same);
  expect(fit_of("cudart", "cudaCreateTextureObject", cuda11, only(12, 0)), Fit::changed,
         "cudaCreateTextureObject, 11 to 12.0");
  expect(fit_of("cudart", "cudaGetDeviceProperties", {{9, 0}, {9, 2}}, only(10, 0)), Fit::changed);
}

TEST_CASE("version queries go straight to the target") {
  expect(fit_of("cudart", "cudaRuntimeGetVersion", cuda11, cuda13), Fit::same);
  expect(fit_of("cublas", "cublasGetVersion_v2", cuda11, cuda13), Fit::same);
  expect(fit_of("cudnn", "cudnnGetVersion", only(8, 9), only(9, 0)), Fit::same);
}

TEST_CASE("what has no facts is unknown") {
  expect(fit_of("cublas", "cublasUndeclared", cuda11, cuda12), Fit::unknown,
         "cublasUndeclared, 11 to 12");
  expect(fit_of("cublas", "cublasCreate_v2", only(9, 0), only(9, 2)), Fit::unknown,
         "cublasCreate_v2, 9.0 to 9.2");
  expect(fit_of("cublas", "cublasCreate_v2", cuda12, only(13, 90)), Fit::unknown,
         "cublasCreate_v2, 12 to 13.90");
  expect(fit_of("cudart", "cudaGetDeviceProperties", cuda13, only(99, 0)), Fit::unknown);
  expect(fit_of("cudart", "cudaGetDeviceProperties", only(8, 0), only(9, 0)), Fit::unknown);
  expect(fit_of("nvshmem", "nvshmem_init", cuda11, cuda12), Fit::unknown, "nvshmem_init, 11 to 12");
  CHECK(api("cublas", only(9, 0)).empty());
  CHECK(api("cudart", only(10, 1)).empty());
  CHECK(api("nvshmem", cuda12).empty());
}

TEST_CASE("the evidence names the releases that stood in for others") {
  CHECK(compare("cublas", cuda11, only(12, 4), {}).evidence ==
        "the headers of CUDA 11.2 to 11.8 (standing for 11.0 to 11.8) against those of 12.4");
}

TEST_CASE("the API of a span holds the functions of each release") {
  Strings names = api("cudart", cuda11);
  CHECK(has(names, "cudaCreateTextureObject_v2"));
  CHECK(has(names, "cudaMemcpy_ptds"));
  CHECK(has(names, "__cudaPushCallConfiguration"));
  CHECK_FALSE(has(names, "cudaGetDeviceProperties_v2"));
  CHECK(has(api("nvJitLink", cuda12), "nvJitLinkCreate"));
}

TEST_CASE("not supported is numbered as the consumer knows it") {
  CHECK(not_supported("cudart", only(9, 0)) == 71);
  CHECK(not_supported("cudart", only(10, 1)) == 801);
  CHECK(not_supported("cudnn", {{7, 0}, {7, 99}}) == 9);
  CHECK(not_supported("cudnn", {{9, 0}, {9, 99}}) == 3000);
  CHECK(not_supported("cublas", only(99, 0)) == 15);
  CHECK(not_supported("nvshmem", cuda12) != 0);
}

// With CUDASHIM_TEST_UPDATE=1 this rewrites the table.
TEST_CASE("the manual's table of versions is what the facts give") {
  struct Row {
    const char *family, *wanted, *target;
    Span built_for, offered;
  };
  constexpr Span cuda11_2{{11, 2}, {11, 8}}, cuda11_1{{11, 1}, {11, 8}};
  // clang-format off
  constexpr Row rows[] = {
      {"cudart", "11.0", "12", cuda11, cuda12}, {"cudart", "11.0", "13", cuda11, cuda13}, {"cudart", "12", "13", cuda12, cuda13},
      {"cudart", "13", "12", cuda13, only(12, 9)},
      {"cublas", "11", "12", cuda11, cuda12}, {"cublas", "11", "13", cuda11, cuda13}, {"cublas", "12", "13", cuda12, cuda13},
      {"cublas", "12", "11", cuda12, only(11, 8)}, {"cublas", "13", "12", cuda13, only(12, 9)},
      {"cublasLt", "11", "12", cuda11, cuda12}, {"cublasLt", "11", "13", cuda11, cuda13}, {"cublasLt", "12", "13", cuda12, cuda13},
      {"cufft", "10", "11", cuda11, cuda12}, {"cufft", "11", "12", cuda12, cuda13},
      {"curand", "10", "10", cuda11, cuda12}, {"curand", "10", "10", cuda12, cuda13},
      {"cusolver", "11", "11", cuda11_1, cuda12}, {"cusolver", "11", "12", cuda12, cuda13},
      {"cusparse", "11", "12", cuda11, cuda12}, {"cusparse", "12", "12", cuda12, cuda13},
      {"nvrtc", "11.2", "12", cuda11_2, cuda12}, {"nvrtc", "12", "13", cuda12, cuda13},
      {"nvJitLink", "12", "13", cuda12, cuda13},
      {"cupti", "11.8", "12", only(11, 8), cuda12}, {"cupti", "12", "13", cuda12, cuda13},
      {"nvjpeg", "11", "12", cuda11, cuda12}, {"nvjpeg", "12", "13", cuda12, cuda13},
      {"npp", "11", "12", cuda11, only(12, 9)}, {"npp", "12", "13", cuda12, only(13, 0)}, {"npp", "12", "13", cuda12, only(13, 4)}};
  // clang-format on
  std::string table =
      "| Wanted | Built for | Target | From | Same | Adapted | Trapped | Behave differently |\n"
      "|---|---|---|---|---|---|---|---|\n";
  for (const Row& row : rows) {
    int counts[4] = {}, behave_differently = 0;
    for (const FunctionFit& function :
         compare(row.family, row.built_for, row.offered, api(row.family, row.built_for))
             .functions) {
      ++counts[static_cast<int>(function.fit)];
      behave_differently += function.fit <= Fit::adapted && !function.behaviour.empty();
    }
    int trapped = counts[static_cast<int>(Fit::changed)] + counts[static_cast<int>(Fit::unknown)];
    const char* parts = row.family == std::string_view("npp") ? "*" : "";
    table += cat("| `lib", row.family, parts, ".so.", row.wanted, "` | ", to_string(row.built_for),
                 " | `.so.", row.target, "` | ", to_string(row.offered), " | ",
                 counts[static_cast<int>(Fit::same)], " | ", counts[static_cast<int>(Fit::adapted)],
                 " | ", trapped, " | ", behave_differently, " |\n");
  }
  std::string path = test::source("docs/compatibility.md");
  std::string manual = read_file(path, 1 << 20).value_or("");
  size_t start = manual.find("| Wanted | Built for |");
  REQUIRE(start != std::string::npos);
  size_t size = manual.find("\n\n", start) + 1 - start;
  if (value_of(current_environment(), "CUDASHIM_TEST_UPDATE") == "1")
    write_file_atomically(path, manual.replace(start, size, table), 0644);
  else
    CHECK(manual.substr(start, size) == table);
}
