// Redirects that rest on the facts of CUPTI, NPP and nvJPEG.
#include "tests/redirect/world.h"

#include <unistd.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

// As in a toolkit: the file has the full version, and the soname is a link to it.
void install_npp(World& world, const std::string& version) {
  std::string file =
      world.install("cuda/libnppig.so." + version, returning(13, {"nppiResize_8u_C3R_Ctx"}),
                    {"-Wl,-soname,libnppig.so.13"});
  REQUIRE(symlink(file.c_str(), (world / "cuda/libnppig.so.13").c_str()) == 0);
}

} // namespace

TEST_CASE("nvJPEG 13 serves a program for 12") {
  World world;
  world.install("cuda/libnvjpeg.so.13", returning(13, {"nvjpegDecode"}));
  Run run =
      world.open({world.consumer("app/user.so", "libnvjpeg.so.12", {"nvjpegDecode"}), "+answer"},
                 rule("auto"));
  CHECK(run.out == "13\n");
  CHECK_FIELDS(run.one("redirect"), {{"verdict", "compatible"}, {"details.basis", "headers"}});
}

TEST_CASE("CUPTI 13 is refused to a program that reads records, and to no other") {
  World world;
  Strings functions{"cuptiGetTimestamp", "cuptiActivityGetNextRecord"};
  world.install("cuda/libcupti.so.13", returning(13, functions));
  Run run =
      world.open({world.consumer("app/reader.so", "libcupti.so.12", functions)}, rule("auto"));
  CHECK(run.out == not_found("libcupti.so.12"));
  CHECK(run.one("redirect-refused")["details.changed"].starts_with(functions[1]));

  run = world.open({world.consumer("other/clock.so", "libcupti.so.12", {functions[0]}), "+answer"},
                   rule("auto"));
  CHECK(run.out == "13\n");
}

TEST_CASE("the alias of one file of NPP holds no function of another") {
  World world;
  install_npp(world, "13.0.1.2");
  std::string user =
      world.library("app/user.so", R"(
    #define _GNU_SOURCE
    #include <dlfcn.h>
    int nppiResize_8u_C3R_Ctx(void);
    static void* find(const char* end) {
      char name[64] = "np";
      return dlsym(RTLD_DEFAULT, __builtin_strcat(name, end));
    }
    int kept(void) { return nppiResize_8u_C3R_Ctx(); }
    int removed(void) { return ((int (*)(void))find("piResize_8u_C3R"))(); }
    int elsewhere(void) { return find("piSet_8u_C1R_Ctx") || find("pGetLibVersion"); })",
                    {world.absent("libnppig.so.12", {"nppiResize_8u_C3R_Ctx"}), "-ldl"});
  Run run = world.open({user, "+kept", "+removed", "+elsewhere"}, rule("auto"));
  CHECK(run.out == "13\n-9999\n0\n");
  CHECK(run.one("redirect")["verdict"] == "compatible");
}

TEST_CASE("an NPP that renumbered its statuses is refused") {
  World world;
  install_npp(world, "13.2.0.58");
  Run run = world.open({world.consumer("app/user.so", "libnppig.so.12", {"nppiResize_8u_C3R_Ctx"})},
                       rule("auto"));
  CHECK(run.out == not_found("libnppig.so.12"));
  CHECK(run.one("redirect-refused")["details.changed"].starts_with("nppiResize_8u_C3R_Ctx"));
}

TEST_CASE("under try, a program that only links CUPTI's records loads, and cannot read them") {
  World world;
  Strings functions{"cuptiActivityGetNextRecord", "cuptiGetTimestamp"};
  world.install("cuda/libcupti.so.13", returning(13, functions));
  Run run = world.open({world.consumer("app/user.so", "libcupti.so.12", functions),
                        "+call_cuptiGetTimestamp", "+answer"},
                       rule("try"));
  CHECK(run.out == "13\n27\n");
}
