// Which CUDA major a program is taken to be built for, where the soname that it asks for spans
// several.
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

// A library in NVIDIA's wheel for CUDA 12.
void install_wheel(World& world, const std::string& wheel, const std::string& version,
                   const std::string& soname, const std::string& function) {
  world.install(cat("site-packages/nvidia/", wheel, "/lib/", soname), returning(12, {function}));
  world.write(cat("site-packages/nvidia_", wheel, "_cu12-", version, ".dist-info/METADATA"), "");
}

Record redirect_of(const Run& run, const std::string& name) {
  for (const Record& record : run.all("redirect"))
    if (record["name"] == name)
      return record;
  return {};
}

} // namespace

TEST_CASE("after a redirect of the runtime, the program's major is that of the name it asked for") {
  World world;
  install_wheel(world, "cuda_runtime", "12.9.79", "libcudart.so.12", "cudaFree");
  install_wheel(world, "curand", "10.3.10.19", "libcurand.so.10", "curandGetVersion");
  install_wheel(world, "nccl", "2.21.5", "libnccl.so.2", "ncclGetVersion");
  std::string first = world.consumer("app/first.so", "libcudart.so.11.0", {"cudaFree"});
  std::string random = world.consumer("app/random.so", "libcurand.so.10", {"curandGetVersion"});
  std::string ranks = world.consumer("app/ranks.so", "libnccl.so.2", {"ncclGetVersion"});

  Run run = world.open({first, random, ranks, "+answer"}, rule("auto"));
  CHECK(run.out == "12\n");
  CHECK_FIELDS(
      redirect_of(run, "libcurand.so.10"),
      {{"verdict", "compatible"}, {"details.program_cuda", "11.x"}, {"details.basis", "headers"}});
  CHECK(redirect_of(run, "libnccl.so.2")["verdict"] == "compatible");

  // With a package that is linked to 12 too, the process does not tell.
  std::string newer = world.consumer("other/newer.so", "libcudart.so.12", {"cudaFree"});
  run = world.open({first, newer, random}, rule("auto"));
  CHECK(redirect_of(run, "libcurand.so.10")["verdict"] == "exact");
}

TEST_CASE("a package's records tell the major where its files do not") {
  auto [package, verdict] = GENERATE(table<std::string, std::string>(
      {{"fw_cuda11x-1.0", "compatible"}, {"fw_cuda12x-1.0", "exact"}, {"fw-1.0", "exact"}}));
  World world;
  install_wheel(world, "curand", "10.3.10.19", "libcurand.so.10", "curandGetVersion");
  std::string user =
      world.consumer("site-packages/fw/ext.so", "libcurand.so.10", {"curandGetVersion"});
  world.write(cat("site-packages/", package, ".dist-info/METADATA"), "");
  world.write(cat("site-packages/", package, ".dist-info/RECORD"), "fw/ext.so,,\n");
  CHECK(world.open({user}, rule("auto")).one("redirect")["verdict"] == verdict);
  CHECK((world.open({user, "+answer"}, rule("exact")).out == "12\n") == (verdict == "exact"));
}

TEST_CASE("a wheel's own version gives the headers for the way down") {
  World world;
  world.install("site-packages/nvidia/cufft/lib/libcufft.so.10", returning(11, {"cufftPlan1d"}));
  world.write("site-packages/nvidia_cufft_cu11-10.9.0.58.dist-info/METADATA", "");
  Run run = world.open(
      {world.consumer("app/user.so", "libcufft.so.11", {"cufftPlan1d"}), "+answer"}, rule("auto"));
  CHECK(run.out == "11\n");
  CHECK(run.one("redirect")["details.compared"].ends_with("against those of 11.8"));
}
