// A program that opens a plugin which needs cuBLAS 9.0, and prints the version that it got.
#pragma once

#include "tests/support/sandbox.h"

namespace cudashim::test {

inline std::string standin_cublas(const Sandbox& box, const std::string& folder, int minor) {
  return box.library(cat(folder, "/libcublas.so.9.", minor), source("examples/standins/cublas.c"),
                     {cat("-DSTANDIN_MINOR=", minor)});
}

// Leaves a stand-in for 9.0 in old/, where nothing looks.
inline std::string cublas_job(const Sandbox& box) {
  std::string plugin = box.library("app/plugin.so", R"(
    int cublasGetProperty(int, int*);
    int minor(void) { int value = -1; cublasGetProperty(1, &value); return value; })",
                                   {standin_cublas(box, "old", 0)});
  return box.program("app/job", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    int main(void) {
      void* plugin = dlopen(PLUGIN, RTLD_NOW);
      if (plugin)
        printf("cuBLAS 9.%d\n", ((int (*)(void))dlsym(plugin, "minor"))());
      return !plugin;
    })",
                     {cat("-DPLUGIN=\"", plugin, '"')});
}

inline size_t occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; at += part.size())
    ++count;
  return count;
}

} // namespace cudashim::test
