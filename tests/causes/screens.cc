// The text log as a user sees it.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

// A wheel whose library is installed off the path. NODEFLIB keeps this machine's own folders out of
// the places that are tried.
Strings wheel_job(Stage& stage) {
  const Strings sgemm{"cublasSgemm_v2"};
  std::string library = stage.consumer(packages + "fw/libfw.so", "libcublas.so.11", sgemm,
                                       {"-Wl,-z,nodefaultlib", runpath("$ORIGIN")});
  stage.write(packages + "fw-2.5.dist-info/RECORD", "fw/libfw.so,sha256=x,1\n");
  stage.install("cuda/libcublas.so.11", returning(11, sgemm));
  return stage.opening({library});
}

TEST_CASE("a finding in the text log, by default and in full") {
  Stage stage;
  Strings job = wheel_job(stage);
  CHECK_GOLDEN("screen: a finding", stage.preloaded(job).err);
  CHECK_GOLDEN("screen: a finding, debug", stage.preloaded(job, {{"CUDASHIM_LOG", "debug"}}).err);
}

TEST_CASE("the summary in the text log, with a problem and with its repair") {
  Stage stage;
  Strings job = wheel_job(stage);
  job.insert(job.begin(), {built("bin/cudashim"), "run", "--"});
  CHECK_GOLDEN("screen: a run with a problem", stage.run(job).err);
  CHECK_GOLDEN("screen: a run with a redirect", stage.run(job, exact()).err);
}

} // namespace
} // namespace cudashim::test
