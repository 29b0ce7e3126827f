// `fix --packages`, and the way back.
#include "tests/fix/site.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

// vision 1 is built for net 1. The environment has net 2, and helper 1 although there is a 2.
// vision 2 also needs codec, which has one of helper's files too.
struct Mismatched : FixSite {
  Mismatched() {
    for (int version : {1, 2}) {
      std::string net = part("net/libnet.so", returning(version, {cat("net_", version)}));
      publish("net", cat(version, ".0"));
      write(cat("wheel", published, "/helper.py"), "");
      publish("helper", cat(version, ".0"));
      extension("vision", calling(cat("net_", version)), {net, beside("net")});
      write(cat("wheel", published, "/vision/only_", version, "/__init__.py"), "");
      Strings requirements{cat("net==", version, ".0"), "helper"};
      if (version == 2)
        requirements.emplace_back("codec");
      publish("vision", cat(version, ".0"), requirements);
    }
    write(cat("wheel", published, "/codec/__init__.py"), "");
    write(cat("wheel", published, "/helper.py"), "overwritten = True");
    publish("codec", "3.0");
    for (const char* id : {"net-2.0", "helper-1.0", "vision-1.0"})
      unpack(id);
    write(site.substr(root.size() + 1) + "/odd-1.1build1.dist-info/METADATA",
          "Name: odd\nVersion: 1.1build1\n");
    before = listing();
    skip_unless(contains(shell("pip install --help"), "--report"), "pip is older than 22.2");
  }

  std::string before;
};

} // namespace

TEST_CASE_METHOD(Mismatched,
                 "a package is changed only with --packages, and undone without an index") {
  Run left = fix();
  CHECK(left.status == 1);
  CHECK(contains(left.out, "`cudashim fix --packages` can install it"));
  CHECK_FIELDS(plan({"--packages"}), {{"changes.0.name", "vision"},
                                      {"changes.0.from", "1.0"},
                                      {"changes.0.to", "2.0"},
                                      {"changes.1.name", "codec"},
                                      {"changes.2.name", ""}});
  CHECK(listing() == before);

  CHECK(fix({"--packages", "--yes"}).status == 0);
  CHECK(answer_of("vision, codec") == "2\n");
  CHECK(is_folder(site + "/helper-1.0.dist-info"));
  CHECK(fix({"--undo", "--yes"}, {{"PIP_FIND_LINKS", unset}}).status == 0);
  CHECK(listing() == before);
}

TEST_CASE_METHOD(Mismatched, "no other package's version gives way") {
  remove_tree(*this / "index/vision-2.0-py3-none-any.whl");
  publish("vision", "2.1", {"net==2.0", "helper>=2"});
  Run run = fix({"--packages", "--yes"});
  CHECK(run.status == 1);
  CHECK(contains(run.out, "with the other packages held"));
  CHECK(listing() == before);
}

TEST_CASE_METHOD(Mismatched, "a change that brings a new problem is taken back") {
  extension("codec", calling("cublasGone"), {absent("libcublas.so.9.0", {"cublasGone"})});
  publish("codec", "4.0");
  Run run = fix({"--packages", "--yes"});
  CHECK(run.status == 1);
  CHECK(contains(run.err, "a new problem: libcublas.so.9.0 not found"));
  CHECK(listing() == before);
}

TEST_CASE_METHOD(Mismatched, "what the user has changed since is not undone") {
  REQUIRE(fix({"--packages", "--yes"}).status == 0);
  write(cat("wheel", published, "/vision/__init__.py"), "");
  publish("vision", "3.0");
  shell("pip install --no-deps vision==3.0");
  std::string users = listing();
  Run run = fix({"--undo", "--yes"});
  CHECK(run.status == 1);
  CHECK(contains(run.err, "vision has changed since"));
  CHECK(listing() == users);
}

TEST_CASE_METHOD(Mismatched, "a change that fails or is killed half way is taken back") {
  // pip has put the old files aside when it makes the new package's folder.
  at_each_start(R"(import os, sys
def watch(event, arguments):
    if event == "os.mkdir" and str(arguments[0]).endswith("site-packages/vision/only_2"):
        if os.environ["FAULT"] == "kill":
            os.kill(os.getppid(), 9)
        os._exit(1)
if "FAULT" in os.environ:
    sys.addaudithook(watch)
)");
  before = listing();
  SECTION("pip dies") {
    CHECK(contains(fix({"--packages", "--yes"}, {{"FAULT", "exit"}}).err,
                   "the environment is as it was"));
  }
  SECTION("fix is killed") {
    REQUIRE(fix({"--packages", "--yes"}, {{"FAULT", "kill"}}).signal == SIGKILL);
    std::string half_done = listing();
    CHECK(fix({}).status == 1);
    CHECK(listing() == half_done);
    CHECK(contains(fix().out, "was cut off"));
  }
  CHECK(listing() == before);
  CHECK(fix({"--packages", "--yes"}).status == 0);
  CHECK(answer_of("vision") == "2\n");
}
