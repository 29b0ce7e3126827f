// How long a failed dlopen takes to be explained, in a virtual environment of 300 packages and of
// ten times that. The time is the program's own, so it includes starting the helper.
#include "tests/support/sandbox.h"

#include <algorithm>
#include <cstdio>
#include <sys/resource.h>

using namespace cudashim;

namespace {

constexpr int rounds = 41, few = 300, many = 3000;
constexpr double target_ms = 30;

const char* const timer = R"(#include <dlfcn.h>
  #include <stdio.h>
  #include <time.h>
  int main(int argc, char** argv) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    dlopen(argv[1], RTLD_NOW);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%ld", (end.tv_sec - start.tv_sec) * 1000000 + (end.tv_nsec - start.tv_nsec) / 1000);
  })";

// Every fifth package bundles libraries, and every twentieth is one of NVIDIA's.
Strings install(const test::Sandbox& box, int count) {
  std::string prefix = cat("env", count), packages = prefix + "/lib/python3.12/site-packages/";
  std::string filler = box.library("libfiller.so", "int filler;");
  for (int index = 0; index < count; ++index) {
    std::string name = cat(index % 20 == 0 ? "nvidia_part" : "package", index);
    box.write(cat(packages, name, "/__init__.py"), "");
    box.write(cat(packages, name, "-1.0.dist-info/RECORD"), name + "/__init__.py,,\n");
    if (index % 5 == 0)
      box.copy(filler,
               cat(packages, index % 20 == 0 ? cat("nvidia/", name, "/lib") : name + ".libs",
                   "/libbundled.so.1"));
  }
  std::string code = "int cublasSgemm_v2(void) { return 0; }";
  box.library(packages + "nvidia/cublas/lib/libcublas.so.12", code);
  box.write(prefix + "/pyvenv.cfg", "");
  return {box.program(prefix + "/bin/python", timer),
          box.library(packages + "framework/ext.so",
                      "int cublasSgemm_v2(); void* f = cublasSgemm_v2;",
                      {box.library("gone/libcublas.so.9.1", code)})};
}

double processor_ms_of_children() {
  rusage usage;
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

} // namespace

int main() {
  test::Sandbox box;
  box.environment.erase("CUDASHIM_SEARCH_DEFAULTS");
  const Strings jobs[] = {install(box, few), install(box, many)};
  std::vector<double> times[2], work[2];
  for (int round = 0; round < rounds; ++round) {
    for (int size : {0, 1}) {
      double before = processor_ms_of_children();
      test::Run run = box.preloaded(jobs[size]);
      work[size].push_back(processor_ms_of_children() - before);
      if (!contains(run.err, "nvidia/cublas/lib/libcublas.so.12")) {
        fprintf(stderr, "not explained: %s\n", run.err.c_str());
        return 2;
      }
      times[size].push_back(static_cast<double>(parse_number(run.out).value_or(0)) / 1000);
    }
  }
  double small = median(times[0]), large = median(times[1]), growth = double{many} / few;
  printf("median of %d explanations\n", rounds);
  printf("%5d packages  %6.1f ms  (target: under %.0f)\n", few, small, target_ms);
  printf("%5d packages  %6.1f ms  %.1fx  (target: at most %.0fx)\n", many, large, large / small,
         growth);
  // On a busy machine this is the figure to trust.
  printf("processor time of the whole program: %.1f ms and %.1f ms\n", median(work[0]),
         median(work[1]));
  return small < target_ms && large / small <= growth ? 0 : 1;
}
