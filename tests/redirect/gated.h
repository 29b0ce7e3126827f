// A world with a stand-in driver, in which the smoke gate is on.
#pragma once

#include "tests/redirect/world.h"

namespace cudashim::test {

struct Gated : World {
  Gated() {
    environment["CUDASHIM_VERIFY"] = "auto";
    environment["LD_LIBRARY_PATH"] = *this / "driver";
    driver();
  }
  void driver(const Strings& flags = {}) const {
    library("driver/libcuda.so.1", source("examples/standins/cuda.c"), flags);
  }
  std::string cublas(const Strings& flags = {}, const std::string& path = "cuda/libcublas.so.9.2") {
    return install(path, source("examples/standins/cublas.c"), flags);
  }
  // A cuBLAS that adds a line to `runs` in each smoke run, and then runs `then`.
  void counting_cublas(const std::string& then = "") {
    cublas({write("count.c", cat(R"(#include <stdio.h>
      #include <errno.h>
      #include <signal.h>
      #include <string.h>
      #include <unistd.h>
      __attribute__((constructor)) static void count(void) {
        if (!strstr(program_invocation_name, "cudashim-smoke")) return;
        FILE* runs = fopen(")",
                                 *this / "runs", R"(", "a");
        fputs("run\n", runs);
        fclose(runs);)",
                                 then, "}"))});
  }
  std::string runs() const { return read_file(*this / "runs", 4096).value_or(""); }
  Run import(Environment extra = {}) const {
    extra.emplace("CUDASHIM_REDIRECT", "auto");
    return open({user}, extra);
  }

  std::string user = consumer("app/user.so", "libcublas.so.9.0", {"cublasSgemm_v2"});
};

} // namespace cudashim::test
