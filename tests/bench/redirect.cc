// What a redirect costs: per call, per import, and in the helper's memory. Each figure stands
// beside its baseline from the same run. Nothing here fails for being slow.
#include "tests/redirect/world.h"
#include "tests/smoke/runner.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

using namespace cudashim;
using namespace cudashim::test;

namespace {

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// The median of the differences within each round, and the range that holds the true one with a
// chance of 95%. A slow moment hits both runs of a round, and so cancels out.
std::string added_time(const std::vector<double>& with, const std::vector<double>& without) {
  std::vector<double> added(with.size());
  ranges::transform(with, without, added.begin(), std::minus());
  std::sort(added.begin(), added.end());
  size_t middle = added.size() / 2,
         reach = std::min<size_t>(std::ceil(std::sqrt(added.size())), middle);
  return phrase("{:+.1f} ms ({:+.1f} to {:+.1f}), {:.2f}x", added[middle], added[middle - reach],
                added[middle + reach], 1 + added[middle] / median(without));
}

double number_from(const Run& run) {
  INFO(run.out << run.err);
  REQUIRE(run.status == 0);
  return std::stod(run.out);
}

} // namespace

TEST_CASE("a forwarded call") {
  World world;
  std::string target =
      world.install("cuda/libcublas.so.12", returning(1, {"cublasSgemm_v2"}), {"-O2"});
  std::string loop = R"(#include <time.h>
    int cublasSgemm_v2(void);
    int picoseconds(void) {
      struct timespec start, end;
      clock_gettime(CLOCK_MONOTONIC, &start);
      for (int count = 0; count < 1000000; ++count) cublasSgemm_v2();
      clock_gettime(CLOCK_MONOTONIC, &end);
      return ((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) / 1000;
    })";
  std::string direct = world.library("direct/user.so", loop, {"-O2", target});
  std::string forwarded = world.library(
      "old/user.so", loop,
      {"-O2", "-Wl,-soname,old.so", world.absent("libcublas.so.11", {"cublasSgemm_v2"})});
  Strings steps;
  for (int round = 0; round < 201; ++round)
    steps.insert(steps.end(), {forwarded, "+picoseconds", direct, "+picoseconds"});
  std::vector<double> times[2];
  Strings lines = split(trim(world.open(steps, rule("auto")).out), '\n');
  REQUIRE(lines.size() == 402);
  for (size_t index = 0; index < lines.size(); ++index)
    times[index % 2].push_back(std::stod(lines[index]) / 1000);
  double with = median(times[0]), without = median(times[1]);
  printf("call:   direct %.2f ns, forwarded %.2f ns: +%.2f ns, %.2fx\n", without, with,
         with - without, with / without);
}

TEST_CASE("an import that is redirected to the toolkit's real cuBLAS") {
  std::string target = toolkit_file("cublas");
  SKIP_UNLESS(!target.empty(), "there is no CUDA Toolkit");
  std::string soname = base_name(expand_pattern(dir_name(target), "libcublas.so.??").at(0));
  std::string wanted = cat("libcublas.so.", std::stoi(soname.substr(soname.size() - 2)) - 1);
  World world;
  world.search(dir_name(target));
  world.environment.insert({{"CUDASHIM_REDIRECT", "auto"}, {"CUDASHIM_LOG_FILE", "/dev/null"}});
  Strings functions;
  for (const std::string& line : split(*read_file(source("tests/abi/imports.txt"), 1 << 20), '\n'))
    if (Strings words = split(line, ' '); line.starts_with("torch-2.0.1 cublas "))
      functions.assign(words.begin() + 2, words.end());
  std::string old = world.consumer("site-packages/old/ext.so", wanted, functions);
  std::string native = world.consumer("site-packages/new/ext.so", soname, functions,
                                      {"-Wl,--disable-new-dtags,-rpath," + dir_name(target)});
  for (int package = 0; package < 300; ++package)
    world.write(cat("site-packages/package", package, "/__init__.py"), "");
  auto import = [&](const std::string& path) {
    return Strings{
        "/usr/bin/python3", "-Sc",
        "import ctypes, sys, time; start = time.perf_counter(); ctypes.CDLL(sys.argv[1]); "
        "print((time.perf_counter() - start) * 1000)",
        path};
  };
  auto time_of = [&](const std::string& path) {
    return number_from(world.preloaded(import(path)));
  };
  std::vector<double> plain, before_cold, cold, watched, warm;
  for (int round = 0; round < 21; ++round) {
    plain.push_back(number_from(world.run(import(native))));
    before_cold.push_back(time_of(native));
    remove_tree(world / "cache");
    cold.push_back(time_of(old));
  }
  for (int round = 0; round < 201; ++round)
    for (bool is_redirected : {round % 2 == 0, round % 2 != 0})
      (is_redirected ? warm : watched).push_back(time_of(is_redirected ? old : native));
  // Under the shim an import of CUDA is also checked for hazards, with or without a redirect.
  printf("import: %s for %s, %zu functions: no shim %.1f ms, no redirect %.1f ms\n"
         "        warm %s\n        cold %s\n",
         soname.c_str(), wanted.c_str(), functions.size(), median(plain), median(watched),
         added_time(warm, watched).c_str(), added_time(cold, before_cold).c_str());
}

TEST_CASE("the helper's memory, when consumer and target have 1 GiB each") {
  for (const char* size : {"1", "1 << 30"}) {
    World world;
    std::string ballast = world.write("ballast.c", cat("const char ballast[", size, "] = {1};"));
    world.install("cuda/libcublas.so.12", returning(1, {"cublasSgemm_v2"}), {ballast});
    std::string user = world.library("app/user.so", R"(#include <dlfcn.h>
      #include <sys/resource.h>
      int peak(void) {
        struct rusage usage;
        void* library = dlopen("libcublas.so.11", RTLD_NOW);
        getrusage(RUSAGE_CHILDREN, &usage);
        return library && dlsym(library, "cublasSgemm_v2") ? usage.ru_maxrss : -1;
      })",
                                     {ballast, "-ldl"});
    double peak = number_from(world.open({user, "+peak"}, rule("auto")));
    REQUIRE(peak > 0);
    printf("memory: the helper peaks at %.1f MiB with libraries of %s\n", peak / 1024,
           size[1] ? "1 GiB" : "16 KiB");
  }
}
