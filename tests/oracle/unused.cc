// A library that is linked and never used can be of any release, but only if nothing reaches it.
#include "tests/oracle/oracle.h"
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

// cudaBindTexture is gone in 12.
struct Unused : World {
  std::string real =
      library("real/libcudart.so.11.0", returning(7, {"cudaFree", "cudaBindTexture"}));
  std::string target = library("new/libcudart.so.12", returning(7, {"cudaFree"}));
  std::string first =
      library("site-packages/pkg/lib/first.so", "int answer(void) { return 1; }", {real});
  // Opens each file globally and calls its `answer`. A name that ends in ? may fail to load.
  std::string opener = program("bin/job", R"(#include <dlfcn.h>
    #include <stdio.h>
    #include <string.h>
    int main(int argc, char** argv) {
      for (int index = 1; index < argc; ++index) {
        int is_optional = strchr(argv[index], '?') != 0;
        void* file = dlopen(strtok(argv[index], "?"), RTLD_NOW | RTLD_GLOBAL);
        if (!file && !is_optional) return 1;
        if (!is_optional) printf("%d\n", ((int (*)(void))dlsym(file, "answer"))());
      }
    })");

  Unused() { skip_if_installed("libcudart.so.11.0"); }

  Run run_job(Strings files, Expect expect) const {
    files.insert(files.begin(), opener);
    return check_sound(*this, {files, {*this / "real"}, {*this / "new"}}, expect);
  }

  // A file that calls `function` in one of the ways in which a later file can.
  std::string user(const std::string& path, const std::string& way,
                   const std::string& function) const {
    if (way == "dlsym")
      return library(
          path,
          cat("#include <dlfcn.h>\nint answer(void) { return ((int (*)(void))dlsym(0, \"", function,
              "\"))(); }"),
          {"-ldl"});
    return library(path,
                   cat("int ", function, "(void); int answer(void) { return ", function, "(); }"),
                   way == "linked" ? Strings{real} : Strings{});
  }
};

} // namespace

TEST_CASE_METHOD(Unused, "a linked library that nothing uses is compatible") {
  CHECK_FIELDS(run_job({first}, Expect::repaired).one("redirect"),
               {{"verdict", "compatible"}, {"details.judged_on", "unused"}});
  search(*this / "new");
  Run run = open({first, "+cudaBindTexture"}, rule("auto"));
  CHECK(run.out == "801\n");
  CHECK(run.all("trap").size() == 1);
}

TEST_CASE_METHOD(Unused, "a later file of the package counts, however it reaches the library") {
  std::string way = GENERATE("linked", "global", "dlsym");
  std::string folder = GENERATE("pkg/ops", "pkg.libs", "other");
  CAPTURE(way, folder);
  if (folder == "other") {
    write("site-packages/pkg-1.0.dist-info/METADATA", "Name: pkg\nVersion: 1.0\n");
    write("site-packages/pkg-1.0.dist-info/RECORD", "pkg/lib/first.so,,\nother/later.so,,\n");
  }
  std::string path = cat("site-packages/", folder, "/later.so");
  run_job({first, user(path, way, "cudaBindTexture")}, Expect::unchanged);
  CHECK(run_job({first, user(path, way, "cudaFree")}, Expect::repaired)
            .one("redirect")["details.judged_on"] == (way == "dlsym" ? "strings" : "imports"));
}

TEST_CASE_METHOD(Unused, "a file of the load counts, though only its dependency is linked") {
  std::string way = GENERATE("global", "dlsym");
  std::string top = library("top/top.so", "",
                            {user("user/user.so", way, "cudaBindTexture"), first,
                             "-Wl,-rpath," + dir_name(first), "-Wl,-rpath," + *this / "user"});
  run_job({top}, Expect::unchanged);
}

TEST_CASE_METHOD(Unused, "a file that opens the library and names nothing may use all of it") {
  std::string later = library("site-packages/pkg/later.so", R"(#include <dlfcn.h>
    #include <stdio.h>
    int answer(void) {
      char name[32];
      const char* volatile prefix = "cuda";
      sprintf(name, "%sBindTexture", prefix);
      return ((int (*)(void))dlsym(dlopen("libcudart.so.11.0", RTLD_NOW), name))();
    })",
                              {"-ldl"});
  CHECK(run_job({first, later}, Expect::unchanged).one("redirect-refused")["details.judged_on"] ==
        "whole_api");
}

TEST_CASE_METHOD(Unused, "the names in another file's static runtime are no use of the library") {
  for (std::string opened : {"libcuda.so.1", "libcudart.so.11.0"}) {
    library("site-packages/pkg/static.so", R"(#include <dlfcn.h>
      const char* names[] = {"/cudart.shm.%x.%x.%llx", "cudaBindTexture"};
      void* find(const char* name) { return dlsym(dlopen(OPENED, RTLD_NOW), name); })",
            {"-ldl", cat("-DOPENED=\"", opened, '"')});
    run_job({first}, opened == "libcuda.so.1" ? Expect::repaired : Expect::unchanged);
  }
}

TEST_CASE_METHOD(Unused, "a preload that is refused does not stop the extension's own repair") {
  Run run =
      run_job({"libcudart.so.11.0?", user("app/ext.so", "linked", "cudaFree")}, Expect::repaired);
  CHECK(run.one("redirect")["details.judged_on"] == "imports");
}

TEST_CASE("a target that needs the library for itself is no consumer") {
  World world;
  for (const char* name : {"libcusolver.so.11", "libcusparse.so.12"})
    skip_if_installed(name);
  std::string runtime = world.library("app/libcudart.so.12", "");
  std::string sparse = world.library("real/libcusparse.so.12", "");
  std::string solver = world.library("real/libcusolver.so.11", returning(7, {"cusolverDnCreate"}));
  std::string linker = world.library("cuda-13.0/libnvJitLink.so.13", "");
  std::string new_sparse =
      world.library("cuda-13.0/libcusparse.so.12", returning(7, {"cusparseInternal"}), {linker});
  world.library(
      "cuda-13.0/libcusolver.so.12",
      "int cusparseInternal(void); int cusolverDnCreate(void) { return cusparseInternal(); }",
      {new_sparse, linker});
  std::string user = world.library(
      "app/user.so", "int cusolverDnCreate(void); int answer(void) { return cusolverDnCreate(); }",
      {solver, sparse, runtime, "-Wl,-rpath,$ORIGIN"});
  check_sound(world, {world.opening({user, "+answer"}), {world / "real"}, {world / "cuda-13.0"}},
              Expect::repaired);
}
