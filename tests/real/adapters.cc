// Adapters between NVIDIA's real libraries, as far as those work without a GPU.
#include "abi/facts.h"
#include "tests/oracle/oracle.h"
#include "tests/real/real.h"
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

using Crossing = std::pair<Release, Release>;

std::string site_of(Release release) {
  return expand_pattern(real("adapters-" + to_string(release)), "lib/*/site-packages").at(0);
}

// Builds fixtures/adapted.c for the first release, to run on the second.
Job adapted_job(const World& world, Crossing crossing, const std::string& stem, Strings flags) {
  std::string site = site_of(crossing.first);
  for (const std::string& folder : expand_pattern(site, "nvidia/*/include"))
    append(flags, {"-isystem", folder});
  append(flags, {"-w", expand_pattern(site, cat("nvidia/*/lib/", stem, ".so.1*")).at(0)});
  return {{world.program("bin/job", source("tests/real/fixtures/adapted.c"), flags)},
          expand_pattern(site, "nvidia/*/lib"),
          {site_of(crossing.second)}};
}

void check_with_and_without_driver(const World& world, Job job) {
  check_sound(world, job, Expect::repaired);
  job.environment["LD_LIBRARY_PATH"] = real("driver/cuda-compat");
  check_sound(world, job, Expect::repaired);
}

} // namespace

TEST_CASE("adapted calls end on another major's real runtime as on their own", "[adapters]") {
  Crossing crossing = GENERATE(Crossing{{11, 8}, {12, 9}}, Crossing{{11, 8}, {13, 2}},
                               Crossing{{12, 9}, {13, 2}}, Crossing{{13, 2}, {12, 9}});
  INFO(to_string(crossing.first) << " on " << to_string(crossing.second));
  World world;
  check_with_and_without_driver(world, adapted_job(world, crossing, "libcudart", {"-DCUDART"}));
}

TEST_CASE("real cuBLASLt stays inside the descriptors of an older major", "[adapters]") {
  Crossing crossing =
      GENERATE(Crossing{{11, 8}, {12, 9}}, Crossing{{11, 8}, {13, 2}}, Crossing{{12, 9}, {13, 2}});
  INFO(to_string(crossing.first) << " on " << to_string(crossing.second));
  abi::Facts facts(abi::find_facts("cublasLt")->generated);
  Strings flags;
  for (std::string kind :
       {"MatmulDesc", "MatrixLayout", "MatmulPreference", "MatrixTransformDesc"}) {
    std::string name =
        cat("cublasLt", kind, kind == "MatrixLayout" ? "Attribute_t" : "Attributes_t");
    flags.push_back(cat("-DOF_", kind, '='));
    for (const abi::Member& attribute : facts.type(name, crossing.first)->members)
      flags.back() += cat(attribute.value, ',');
  }
  World world;
  Run run =
      check_sound(world, adapted_job(world, crossing, "libcublasLt", flags), Expect::repaired);
  // Each descriptor is made, keeps a value, and leaves its guard bytes alone.
  std::string results;
  for (const std::string& line : split(trim(run.out), '\n'))
    results += line.back();
  CHECK(results == "011011011011");
}

TEST_CASE("a program from nvcc 13 registers and launches its kernel on CUDA 12", "[adapters]") {
  std::string toolkit = CUDASHIM_TOOLKIT_ROOT;
  Strings runtime = expand_pattern(toolkit, "lib*/libcudart.so.13");
  SKIP_UNLESS(!runtime.empty(), "this needs CUDA Toolkit 13");
  World world;
  std::string code = world.write("job.cu", R"(
    #include <stdio.h>
    __device__ int total;
    __global__ void add(int more) { total += more; }
    int main() {
      add<<<1, 1>>>(2);
      cudaError_t status = cudaGetLastError();
      printf("%s: %s\n", cudaGetErrorName(status), cudaGetErrorString(status));
    })");
  Run build = world.run(
      {toolkit + "/bin/nvcc", "-cudart", "none", code, "-Xlinker", runtime[0], "-o", world / "job"},
      {{"PATH", value_of(current_environment(), "PATH")}});
  INFO(build.err);
  REQUIRE(build.status == 0);
  // The first has no handles for kernels.
  for (Release release : {Release{12, 1}, Release{12, 9}})
    check_with_and_without_driver(world,
                                  {{world / "job"}, {dir_name(runtime[0])}, {site_of(release)}});
}

TEST_CASE("torchaudio for CUDA 13 is served by the runtime of CUDA 12", "[adapters]") {
  World world;
  world.search(site_of(GENERATE(Release{12, 1}, Release{12, 9})));
  std::string library =
      expand_pattern(real("torchaudio-13"), "lib/*/site-packages/torchaudio/lib/libtorchaudio.*so")
          .at(0);
  Run run = world.cudashim({"check", "libcudart.so.13", "--for", library});
  INFO(run.out);
  CHECK(run.status == 0);
}
