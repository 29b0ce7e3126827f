// A library that continues under another name, as NVTX does from CUDA 12.9.
#include "tests/redirect/world.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

constexpr char old_nvtx[] = "libnvToolsExt.so.1", new_nvtx[] = "libnvtx3interop.so.1";

} // namespace

TEST_CASE("a renamed library serves its old name, by the headers of both") {
  World world;
  std::string target =
      world.install(cat("site-packages/nvidia/nvtx/lib/", new_nvtx),
                    returning(3, {"nvtxRangePushA", "nvtxRangePushEx", "nvtxInitialize"}));
  world.write("site-packages/nvidia_nvtx_cu12-12.9.79.dist-info/METADATA", "");
  std::string user = world.consumer("app/user.so", old_nvtx, {"nvtxRangePushA", "nvtxRangePushEx"});

  SECTION("under auto") {
    Run run = world.open({user, "+answer"}, rule("auto"));
    CHECK(run.out == "3\n");
    CHECK_FIELDS(run.one("redirect"),
                 {{"name", old_nvtx}, {"verdict", "compatible"}, {"details.basis", "headers"}});
  }
  SECTION("not under exact, where the explanation names it") {
    Run run = world.open({user}, rule("exact"));
    CHECK(run.out == not_found(old_nvtx));
    CHECK_FIELDS(run.one("load-failed"),
                 {{"cause", "other-version"}, {"details.others", cat("NVTX 12.9 (", target, ")")}});
  }
  SECTION("not for a function that has changed") {
    Run run =
        world.open({world.consumer("other/user.so", old_nvtx, {"nvtxInitialize"})}, rule("auto"));
    CHECK(run.out == not_found(old_nvtx));
    CHECK(run.one("redirect-refused")["details.changed"].starts_with("nvtxInitialize"));
  }
  SECTION("not if the old library is installed too") {
    world.install(cat("cuda/", old_nvtx), returning(1, {"nvtxRangePushA", "nvtxRangePushEx"}));
    CHECK(world.open({user, "+answer"}, rule("auto")).out == "1\n");
  }
}

TEST_CASE("a renamed library serves its old name when the process has loaded it already") {
  World world;
  std::string loaded = world.library(cat("elsewhere/", new_nvtx), returning(3, {"nvtxMarkA"}));
  std::string user = world.late_consumer("app/user.so", old_nvtx, {"nvtxMarkA"});
  CHECK(world.open({loaded, user, "+answer"}, rule("auto")).out == "3\n");
}
