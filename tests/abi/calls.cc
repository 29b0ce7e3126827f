// The adapters of single functions, with the cases that real headers alone do not bring out.
#include "tests/abi/call.h"
#include "tests/abi/spans.h"
#include "tests/support/catch.h"

#include <cstring>
#include <sys/mman.h>

using namespace cudashim;
using namespace cudashim::abi;

namespace {

constexpr int invalid_value = 1, out_of_memory = 2, symbol_not_found = 500, unsupported = 801;

// Stands for cudaGetDriverEntryPointByVersion. The function that it finds is the version asked for.
int entry_point(const char* symbol, uintptr_t* function, unsigned version, long flags,
                int* status) {
  if (!function || flags != 2)
    return invalid_value;
  bool is_there = std::strcmp(symbol, "cuInit") == 0;
  *function = is_there ? version : 0;
  if (status)
    *status = !is_there;
  return 0;
}

// Stands for CUDA 13's cudaGraphGetEdges, on a graph with 5,000 edges that have data.
int get_edges(long, long* from, long*, uint64_t* data, size_t* count) {
  if (!from) {
    *count = 5000;
    return data ? invalid_value : 0;
  }
  if (*count > 0 && !data)
    return 912;
  std::fill_n(data, *count, 1);
  std::fill_n(from, *count, 7);
  return 0;
}

} // namespace

TEST_CASE(
    "the driver's functions are those of the last release going up, and the first going down") {
  using Case = std::tuple<Span, Span, uintptr_t>;
  auto [built_for, offered, version] = GENERATE(
      Case{cuda11, only(12, 5), 11080}, Case{cuda11, cuda13, 11080}, Case{cuda12, cuda13, 12090},
      Case{only(12, 1), cuda13, 12010}, Case{cuda13, only(12, 9), 13000});
  std::string suffix = GENERATE("", "_ptsz");
  FunctionFit fit = fit_of("cudart", "cudaGetDriverEntryPoint" + suffix, built_for, offered);
  CHECK(fit.target == "cudaGetDriverEntryPointByVersion" + suffix);
  uintptr_t function = 5;
  int status = 5;
  CHECK(call(fit, entry_point, "cuInit", &function, 2L, &status) == 0);
  CHECK(function == version);
  // CUDA 11 has three arguments, so the fourth register holds whatever it held before.
  CHECK(status == (built_for.first.major == 11 ? 5 : 0));
}

TEST_CASE("a missing driver function is reported in the caller's own way") {
  uintptr_t function = 5;
  int status = 5;
  FunctionFit from_11 = fit_of("cudart", "cudaGetDriverEntryPoint", cuda11, cuda13);
  CHECK(call(from_11, entry_point, "cuNothing", &function, 2L) == symbol_not_found);
  CHECK(function == 5);
  CHECK(call(from_11, entry_point, "cuInit", nullptr, 2L) == invalid_value);

  FunctionFit from_12 = fit_of("cudart", "cudaGetDriverEntryPoint", cuda12, cuda13);
  CHECK(call(from_12, entry_point, "cuNothing", &function, 2L, &status) == 0);
  CHECK(function == 0);
  CHECK(status == 1);
}

TEST_CASE("a runtime that takes no version cannot give another major's driver functions") {
  CHECK(fit_of("cudart", "cudaGetDriverEntryPoint", cuda11, only(12, 4)).fit == Fit::changed);
  CHECK(fit_of("cudart", "cudaGetDriverEntryPoint", cuda13, only(12, 4)).fit == Fit::changed);
  CHECK(fit_of("cudart", "cudaGetDriverEntryPoint", cuda12, only(11, 8)).fit == Fit::changed);
  CHECK(fit_of("cudart", "cudaGetDriverEntryPoint", cuda12, only(12, 4)).fit == Fit::same);
}

TEST_CASE("cudaProfilerInitialize fails as CUDA 11's does on a newer driver") {
  FunctionFit fit = fit_of("cudart", "cudaProfilerInitialize", cuda11, GENERATE(cuda12, cuda13));
  CHECK(fit.target == "cudaGetDeviceCount");
  auto one_gpu = [](int* count) { return *count = 1, 0; };
  auto no_gpu = [](int*) { return 100; };
  CHECK(call(fit, one_gpu, "options", "output", 0) == unsupported);
  CHECK(call(fit, no_gpu, "options", "output", 0) == 100);
}

TEST_CASE("a query of edges gets room for as much edge data as the caller has room for edges") {
  FunctionFit fit = fit_of("cudart", "cudaGraphGetEdges", cuda12, cuda13);
  size_t count = SIZE_MAX;
  REQUIRE(call(fit, get_edges, 1L, nullptr, nullptr, &count) == 0);
  std::vector<long> from(count), to(count);
  CHECK(call(fit, get_edges, 1L, from.data(), to.data(), &count) == 0);
  CHECK(from == std::vector<long>(5000, 7));
  count = 0;
  CHECK(call(fit, get_edges, 1L, from.data(), to.data(), &count) == 0);
  count = GENERATE(SIZE_MAX, SIZE_MAX / 32);
  CHECK(call(fit, get_edges, 1L, from.data(), to.data(), &count) == out_of_memory);
}

TEST_CASE("the room for edge data is given back") {
  static void* room;
  auto target = [](long, long, void* data, size_t*) { return room = data, 0; };
  size_t count = 1;
  REQUIRE(call(fit_of("cudart", "cudaGraphNodeGetDependencies", cuda11, cuda13), target, 1L, 2L,
               &count) == 0);
  REQUIRE(room);
  CHECK(msync(room, 1, MS_ASYNC) == -1);
}

TEST_CASE("an update that is rejected early leaves its outputs alone, and they may be null") {
  FunctionFit fit = fit_of("cudart", "cudaGraphExecUpdate", cuda11, cuda12);
  auto rejects = [](long, long, void* result) { return result ? invalid_value : 999; };
  long node = 5;
  int result = 6;
  CHECK(call(fit, rejects, 1L, 2L, &node, &result) == invalid_value);
  CHECK(node == 5);
  CHECK(result == 6);
  CHECK(call(fit, rejects, 1L, 2L, nullptr, nullptr) == invalid_value);
}

TEST_CASE("going down, what later releases of the soname added is told, and does not refuse") {
  FunctionFit fit = fit_of("cudart", "cudaFuncGetAttributes", cuda13, only(12, 9));
  CHECK(fit.fit == Fit::same);
  CHECK_FALSE(fit.behaviour.empty());
  CHECK(fit_of("cudart", "cudaFuncGetAttributes", only(13, 0), only(12, 9)).behaviour.empty());
  CHECK(fit_of("cudart", "cudaFuncGetAttributes", only(13, 3), only(12, 9)).fit == Fit::changed);
  // 13.0 itself has cudaMemAllocationTypeManaged.
  CHECK(fit_of("cudart", "cudaGraphAddMemAllocNode", cuda13, only(12, 9)).fit == Fit::changed);
  CHECK(contains(fit_of("cudart", "cudaGraphAddNode", cuda13, only(12, 9)).reason, "Managed"));
}

TEST_CASE("nvcc 13's launches go by address only where the runtime has no handles") {
  std::string name = GENERATE("__cudaGetKernel", "__cudaLaunchKernel", "__cudaLaunchKernel_ptsz");
  CHECK(fit_of("cudart", name, cuda13, only(12, 4)).fit == Fit::same);
  CHECK(fit_of("cudart", name, cuda13, {{12, 0}, {12, 3}}).target.starts_with("cudaLaunchKernel"));
  // A handle of one kind must never reach a launch of the other.
  CHECK(fit_of("cudart", name, cuda13, cuda12).fit == Fit::changed);
}

TEST_CASE("device properties go down only to a runtime that can give every field") {
  CHECK(fit_of("cudart", "cudaGetDeviceProperties", cuda13, only(12, 8)).fit == Fit::adapted);
  FunctionFit older = fit_of("cudart", "cudaGetDeviceProperties", cuda13, only(12, 6));
  CHECK(older.fit == Fit::changed);
  CHECK(contains(older.reason, "gpuPciDeviceID"));
}

TEST_CASE("a value that only the library writes may be one that it does not have") {
  CHECK(fit_of("cudart", "cudaGetErrorName", cuda13, only(12, 9)).fit == Fit::same);
  CHECK(fit_of("nvrtc", "nvrtcGetErrorString", cuda13, only(12, 9)).fit == Fit::same);
  CHECK(fit_of("cusparse", "cusparseSpMatGetFormat", cuda11, cuda12).fit == Fit::same);
  // This one reads its array.
  CHECK(fit_of("cudart", "cudaMemRangeGetAttributes", only(12, 9), only(11, 8)).fit ==
        Fit::changed);
}
