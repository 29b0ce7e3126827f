// The same finding from every local rank reaches the terminal once. A shell plays the launcher,
// with the variables of each real one.
#include "tests/report/job.h"
#include "tests/support/checks.h"

#include <sys/stat.h>
#include <unistd.h>

namespace cudashim::test {
namespace {

constexpr char torchrun[] = "TORCHELASTIC_RUN_ID=none LOCAL_RANK=$r RANK=$r";

struct Cluster : Sandbox {
  Cluster() : job(cublas_job(*this)) { environment["TMPDIR"] = dir_name(*this / "tmp/x"); }

  Strings launcher(const std::string& variables, const std::string& before = "",
                   const std::string& after = "") const {
    return {"/bin/sh", "-c",
            cat("for r in 0 1 2 3; do ", variables, ' ', before, ' ', job, ' ', after,
                " & done; wait")};
  }
  std::string markers() const { return *this / cat("tmp/cudashim-ranks-", geteuid()); }

  std::string job;
  Record failure = observed({job}).one("load-failed"); // What each rank has to tell.
};

} // namespace

TEST_CASE("local ranks print a finding once, and the next job prints it again") {
  Cluster box;
  std::string variables =
      GENERATE(as<std::string>(), torchrun, "PMIX_NAMESPACE=7 OMPI_COMM_WORLD_RANK=$r",
               "PMI_SIZE=4 PMI_RANK=$r", "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=$r");
  for (int job = 0; job < 3; ++job) {
    Run run = box.preloaded(box.launcher(variables));
    CHECK(occurrences(run.err, box.failure["headline"]) == 1);
    // Any of the ranks may be the first.
    std::string row = run.err.substr(run.err.find("\n  rank ") + 1);
    CHECK_GOLDEN(
        "the row of the rank that speaks for all", row.substr(0, row.find('\n')),
        {{" 0 ", " <rank> "}, {" 1 ", " <rank> "}, {" 2 ", " <rank> "}, {" 3 ", " <rank> "}});
  }
  CHECK(list_folder(box.markers()).size() == 1);
}

TEST_CASE("local ranks print a finding once under cudashim run") {
  Cluster box;
  std::string tool = built("bin/cudashim");
  Strings around = box.launcher(torchrun, "", "2>rank$r");
  around.insert(around.begin(), {tool, "run"});
  CHECK(occurrences(box.run(around).err, box.failure["why"]) == 1);
  CHECK(occurrences(box.run(box.launcher(torchrun, tool + " run")).err, box.failure["why"]) == 1);
}

TEST_CASE("a rank that is kept quiet is still redirected") {
  Cluster box;
  std::string folder = dir_name(standin_cublas(box, "new", 2));
  Run run = box.preloaded(box.launcher(torchrun),
                          {{"CUDASHIM_REDIRECT", "auto"}, {"CUDASHIM_SEARCH", folder}});
  CHECK(occurrences(run.out, "cuBLAS 9.2") == 4);
  CHECK(occurrences(run.err, "libcublas.so.9.0 -> ") == 1);
}

TEST_CASE("files and JSON get every rank's record") {
  Cluster box;
  Strings launcher = box.launcher(torchrun);
  box.preloaded(launcher, {{"CUDASHIM_LOG_FILE", box / "shared.log"}});
  CHECK(occurrences(read_file(box / "shared.log", 1 << 20).value_or(""), box.failure["headline"]) ==
        4);
  CHECK(occurrences(box.preloaded(launcher, {{"CUDASHIM_LOG_FORMAT", "json"}}).err,
                    "\"load-failed\"") == 4);
  box.preloaded(box.launcher(torchrun, "", "2>rank$r"));
  for (int rank = 0; rank < 4; ++rank)
    CHECK_CONTAINS(read_file(box / cat("rank", rank), 1 << 20).value_or(""),
                   box.failure["headline"]);
}

TEST_CASE("a rank that shows nothing silences no other") {
  Cluster box;
  std::string quiet = GENERATE("CUDASHIM_LOG=error", "2>/dev/null");
  Run run = box.preloaded({"/bin/sh", "-c",
                           cat("r=0; ", torchrun, ' ', quiet, ' ', box.job, "; r=1; ", torchrun,
                               ' ', box.job, "; true")});
  CHECK(occurrences(run.err, box.failure["headline"]) == 1);
}

TEST_CASE("ranks with no launcher, or of different jobs, each print") {
  Cluster box;
  std::string variables = GENERATE("RANK=$r", "SLURM_JOB_ID=7 SLURM_STEP_ID=$r SLURM_PROCID=$r");
  CHECK(occurrences(box.preloaded(box.launcher(variables)).err, box.failure["headline"]) == 4);
}

TEST_CASE("a marker folder that others can write to is not used") {
  Cluster box;
  REQUIRE(make_folders(box.markers(), 0700));
  REQUIRE(chmod(box.markers().c_str(), 0777) == 0);
  CHECK(occurrences(box.preloaded(box.launcher(torchrun)).err, box.failure["headline"]) == 1);
  CHECK(list_folder(box.markers()).empty());
}

TEST_CASE("report picks out the rank that needed no redirect, from real logs") {
  Cluster box;
  standin_cublas(box, "for2", 0);
  box.preloaded(box.launcher(torchrun, "LD_LIBRARY_PATH=$PWD/for$r"),
                {{"CUDASHIM_REDIRECT", "auto"},
                 {"CUDASHIM_SEARCH", dir_name(standin_cublas(box, "new", 2))},
                 {"CUDASHIM_LOG", "trace"},
                 {"CUDASHIM_LOG_FORMAT", "json"},
                 {"CUDASHIM_LOG_FILE", box / "logs/%h-%r.json"}});
  Record report = parse_document(box.cudashim({"report", "--json", "logs"}).out);
  CHECK_FIELDS(report, {{"differences.0.library", "libcublas"},
                        {"differences.0.odd_ranks", "2"},
                        {"differences.1", ""},
                        {"findings.0.event", "load-failed"},
                        {"findings.0.name", "libcublas.so.9.0"},
                        {"findings.0.state", "repaired"}});
}

} // namespace cudashim::test
