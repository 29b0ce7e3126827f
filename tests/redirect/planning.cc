// One set of installs for the whole process, whatever the order of imports and of roots.
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

const Strings blas{"cublasSgemm_v2"}, light{"cublasLtCreate"};

// cuBLAS and the cuBLASLt that it needs. Returns their folder.
std::string add_cublas(const World& world, const std::string& folder, const std::string& version,
                       int value, const Strings& more = {}) {
  auto add = [&](const std::string& stem, const std::string& code, Strings flags) {
    std::string soname = cat(stem, ".so.", split(version, '.')[0]),
                file = cat(stem, ".so.", version);
    flags.push_back("-Wl,-soname," + soname);
    std::string path = world.library(cat(folder, '/', file), code, flags);
    return file == soname ? path : world.link(file, cat(folder, '/', soname));
  };
  std::string lt = add("libcublasLt", returning(value, light) + returning(value, more), {});
  return dir_name(add("libcublas", returning(value, blas), {lt, "-Wl,-rpath,$ORIGIN"}));
}

// Its `answer` has the values of its cuBLAS and its cuBLASLt.
std::string add_user(const World& world, const std::string& path, int major, Strings flags = {},
                     const std::string& of_light = light[0]) {
  flags.push_back(world.absent(cat("libcublas.so.", major), blas));
  flags.push_back(world.absent(cat("libcublasLt.so.", major), {of_light}));
  return world.library(path,
                       cat("int cublasSgemm_v2(), ", of_light, "();",
                           "int answer() { return 10 * cublasSgemm_v2() + ", of_light, "(); }"),
                       flags);
}

std::vector<Strings> every_order(Strings items) {
  std::vector<Strings> orders;
  ranges::sort(items);
  do
    orders.push_back(items);
  while (ranges::next_permutation(items).found);
  return orders;
}

} // namespace

TEST_CASE("with wheels and a toolkit, the order of imports and of roots does not matter") {
  World world;
  std::string site = world / "env/site-packages";
  std::string wheels = add_cublas(world, "env/site-packages/nvidia/cu13/lib", "13", 1);
  std::string toolkit = add_cublas(world, "cuda-13.0/lib64", "13.0.2.14", 2);
  std::string old = add_user(world, "env/site-packages/old/ext.so", 12);
  std::string bundling =
      add_user(world, "env/site-packages/bundling/ext.so", 13, {"-Wl,-rpath," + wheels});
  if (GENERATE(false, true))
    add_user(world, "env/site-packages/plain/ext.so", 13, {"-Wl,-rpath," + toolkit});
  for (const Strings& roots : every_order({site, dir_name(toolkit)})) {
    world.environment["CUDASHIM_SEARCH"] = join(roots, ":");
    for (const Strings& imports : every_order({old, bundling})) {
      Run run =
          world.open({imports[0], "+answer", imports[1], "+answer", "?cuda-13.0"}, rule("auto"));
      INFO(roots[0] << ", " << imports[0] << '\n' << run.log);
      CHECK(run.out == "11\n11\nnot mapped\n");
    }
  }
}

TEST_CASE("the environment's own copy is taken though no other package uses it") {
  World world;
  add_cublas(world, "env/site-packages/nvidia/cu13/lib", "13", 1);
  add_cublas(world, "cuda-13.0/lib64", "13.0.2.14", 2);
  std::string old = add_user(world, "env/site-packages/old/ext.so", GENERATE(12, 13));
  for (const Strings& roots : every_order({world / "env/site-packages", world / "cuda-13.0"})) {
    world.environment["CUDASHIM_SEARCH"] = join(roots, ":");
    CHECK(world.open({old, "+answer"}, rule("auto")).out == "11\n");
  }
}

TEST_CASE("a choice is taken back when a later name of the load does not go with it") {
  World world;
  std::string newer = "cublasLtDisableCpuInstructionsSetMask";
  Strings roots{add_cublas(world, "early", "12.0.1.189", 1),
                add_cublas(world, "late", "12.9.1.4", 2, {newer})};
  std::string user = add_user(world, "app/ext.so", 12, {}, newer);
  for (const Strings& order : every_order(roots)) {
    world.environment["CUDASHIM_SEARCH"] = join(order, ":");
    CHECK(world.open({user, "+answer", "?early"}, rule("exact")).out == "22\nnot mapped\n");
  }
}

TEST_CASE("the first load of a package gets what its second load needs") {
  World world;
  std::string newer = "cublasLtDisableCpuInstructionsSetMask";
  Strings roots{add_cublas(world, "early", "12.0.1.189", 1),
                add_cublas(world, "late", "12.9.1.4", 2, {newer})};
  std::string first = world.consumer("env/site-packages/net/first.so", "libcublas.so.12", blas);
  std::string second = add_user(world, "env/site-packages/net/lib/second.so", 12, {}, newer);
  for (const Strings& order : every_order(roots)) {
    world.environment["CUDASHIM_SEARCH"] = join(order, ":");
    CHECK(world.open({first, "+answer", second, "+answer"}, rule("exact")).out == "2\n22\n");
  }
  // A load that may never be made is no reason to refuse the first.
  world.environment["CUDASHIM_SEARCH"] = roots[0];
  CHECK(world.open({first, "+answer"}, rule("exact")).out == "1\n");
}

TEST_CASE("a load takes its libraries from one toolkit where one has them all") {
  World world;
  Strings roots{add_cublas(world, "part", "12.9.1.4", 1),
                add_cublas(world, "whole", "12.9.1.4", 2)};
  world.library("whole/libcufft.so.11", returning(2, {"cufftPlan1d"}));
  std::string user = world.library(
      "app/ext.so",
      "int cublasSgemm_v2(), cufftPlan1d(); int answer() { return 10 * cublasSgemm_v2() + "
      "cufftPlan1d(); }",
      {world.absent("libcublas.so.12", blas), world.absent("libcufft.so.11", {"cufftPlan1d"})});
  for (const Strings& order : every_order(roots)) {
    world.environment["CUDASHIM_SEARCH"] = join(order, ":");
    CHECK(world.open({user, "+answer"}, rule("exact")).out == "22\n");
  }
}

TEST_CASE("NCCL follows the toolkit's libraries to their major, and never goes there alone") {
  World world;
  world.install("new/libnccl.so.2", "char* name = \"NCCL version 2.28.3+cuda13.0\";" +
                                        returning(13, {"ncclGetVersion"}));
  world.install("new/libcudart.so.13", returning(13, {"cudaFree"}));
  std::string user = world.library("app/ext.so",
                                   "int cudaFree(), ncclGetVersion(); int answer() { return 100 * "
                                   "cudaFree() + ncclGetVersion(); }",
                                   {world.absent("libnccl.so.2", {"ncclGetVersion"}),
                                    world.absent("libcudart.so.12", {"cudaFree"})});
  CHECK(world.open({user, "+answer"}, rule("auto")).out == "1313\n");
  world.install("old/libcudart.so.12", returning(12, {"cudaFree"}));
  Run run = world.open({user, "+answer"}, rule("auto"));
  CHECK(run.out == not_found("libnccl.so.2") + "no answer\n");
}

TEST_CASE("the search ends among many installs of which none will do") {
  World world;
  add_cublas(world, "cuda0", "12.0.1.189", 1);
  for (int number = 0; number < 60; ++number) {
    for (const char* name : {"/libcublas.so.12", "/libcublasLt.so.12"})
      if (number > 0)
        world.copy(real_path(world / "cuda0" + name), cat("cuda", number, name));
    world.search(world / cat("cuda", number));
  }
  Run run = world.open({add_user(world, "app/ext.so", 12, {}, "cublasLtGone")}, rule("auto"));
  CHECK(run.out == not_found("libcublas.so.12"));
  CHECK(contains(run.log, "it lacks cublasLtGone"));
  CHECK(run.all("error").empty());
}

TEST_CASE("the machine's copy for another major is not the package's own") {
  World world;
  auto add_sparse = [&](const std::string& folder, int value) {
    std::string runtime =
        world.library(folder + "/libcudart.so.13", returning(value, {"cudaFree"}));
    return world.library(folder + "/libcusparse.so.12", returning(value, {"cusparseCreate"}),
                         {runtime, "-Wl,--disable-new-dtags,-rpath,$ORIGIN"});
  };
  std::string wheel = add_sparse("env/site-packages/nvidia/cu13/lib", 1);
  world.environment["LD_LIBRARY_PATH"] = dir_name(add_sparse("machine", 2));
  world.search(world / "env/site-packages");
  Strings needs{world.absent("libcudart.so.12", {"cudaFree"}), wheel};
  std::string code = "int cudaFree(), cusparseCreate();"
                     "int answer() { return 10 * cudaFree() + cusparseCreate(); }";
  std::string first = world.library("env/site-packages/net/first.so", code, needs);
  world.library("env/site-packages/net/second.so", code, needs);
  CHECK(world.open({first, "+answer"}, rule("auto")).out == "11\n");
}

TEST_CASE("of two copies, each package gets the one that has the functions of both") {
  World world;
  std::string newer = "cublasLtDisableCpuInstructionsSetMask";
  add_cublas(world, "env/site-packages/nvidia/cublas/lib", "12.0.1.189", 1);
  world.search(world / "env/site-packages");
  world.search(add_cublas(world, "cuda-12.9/lib64", "12.9.1.4", 2, {newer}));
  for (const Strings& imports :
       every_order({add_user(world, "env/site-packages/modest/ext.so", 12),
                    add_user(world, "env/site-packages/needy/ext.so", 12, {}, newer)}))
    CHECK(world.open({imports[0], "+answer", imports[1], "+answer"}, rule("exact")).out ==
          "22\n22\n");
}
