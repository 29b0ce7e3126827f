// Each folder here holds what one release wrote, and is named after its commit. Its files never
// change.
//
//   *.rules      rules files that redirect the job; pinned.rules is `cudashim pin job.jsonl`
//   job.jsonl    the job's log at level trace: two ranks with the rule auto, and one with off
//   report.json  `cudashim report --json job.jsonl`
//   surface.txt  what the release offered, one promise on each line
#pragma once

#include "tests/support/checks.h"
#include "tests/support/machine.h"

#include <unistd.h>

namespace cudashim::test {

// The full paths of those folders.
inline Strings releases() {
  Strings folders = expand_pattern(source("tests/released"), "*");
  std::erase_if(folders, [](const std::string& path) { return !is_folder(path); });
  REQUIRE_FALSE(folders.empty());
  return folders;
}

inline std::string stored(const std::string& path) {
  std::string content = read_file(path, 16 << 20).value_or("");
  INFO(path);
  REQUIRE_FALSE(content.empty());
  return content;
}

// The job of the stored files, where its folder was /srv/job. It needs cuBLAS 9.0 and prints the
// version that it got. It also looks for a library and a program that are absent, and forks.
struct Job : Sandbox {
  Job() {
    hide_loader_cache();
    skip_if_installed("libcublas.so.9.0");
    std::string standin = source("examples/standins/cublas.c");
    cublas = library("cuda-9.2/lib64/libcublas.so.9.2", standin);
    write("cuda-9.2/bin/ptxas", "#!/bin/sh\necho 'Cuda compilation tools, release 9.2, V9.2.148'\n",
          0755);
    std::string absent = library("absent/libcublas.so.9.0", standin);
    framework = library("site/libfw.so", R"(
      int cublasGetProperty(int, int*);
      int version(void) {
        int major, minor;
        cublasGetProperty(0, &major);
        cublasGetProperty(1, &minor);
        return major * 100 + minor;
      })",
                        {absent});
    unlink(absent.c_str());
    extension = library("site/ext.so", "int version(void); int answer(void) { return version(); }",
                        {framework, "-Wl,-rpath,$ORIGIN"});
    path = program("job", R"(
      #include <dlfcn.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <sys/wait.h>
      #include <unistd.h>
      int main(void) {
        void* extension = dlopen(EXTENSION, RTLD_NOW);
        dlopen("libcudnn.so.7", RTLD_NOW);
        system("no-such-tool");
        if (fork() == 0)
          _exit(0);
        wait(0);
        if (!extension)
          return 1;
        printf("%d\n", ((int (*)(void))dlsym(extension, "answer"))());
      })",
                   {cat("-DEXTENSION=\"", extension, '"')});
    environment["CUDASHIM_SEARCH"] = *this / "cuda-9.2";
  }

  std::string cublas, framework, extension, path;
};

} // namespace cudashim::test
