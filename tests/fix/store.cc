// The store: shared, private, and pruned only of what nothing uses.
#include "tests/fix/site.h"

#include <sys/stat.h>

using namespace cudashim;
using namespace cudashim::test;

TEST_CASE_METHOD(FixSite, "environments share a download, which is pruned once none uses it") {
  environment["CUDASHIM_STORE"] = store = *this / "shared disk, 1/store";
  break_speech();
  shell("cp -a venv second");
  REQUIRE(fix().status == 0);
  REQUIRE(
      fix({"--yes", "--python", "second"}, {{"PIP_FIND_LINKS", unset}, {"CUDASHIM_SEARCH", unset}})
          .status == 0);
  CHECK(plain({*this / "second/bin/python", "-c", "import speech"}).out == "8\n");
  Record listed = parse_document(cudashim({"store", "--json"}).out);
  CHECK(contains(listed["entries.0.packages"], "nvidia-cudnn-cu12 8.9.7.29"));
  CHECK(split(listed["entries.0.used_by"], '\n').size() == 2);

  remove_tree(*this / "second");
  CHECK(cudashim({"store", "prune", "--yes"}).status == 0);
  CHECK(answer_of("speech") == "8\n");
  REQUIRE(fix({"--undo", "--yes"}).status == 0);
  CHECK(cudashim({"store", "prune"}).status == 1);
  CHECK(entries().size() == 1);
  CHECK(cudashim({"store", "prune", "--yes"}).status == 0);
  CHECK(entries().empty());
}

TEST_CASE_METHOD(FixSite, "a store that others can write to is neither filled nor loaded from") {
  break_speech();
  make_folders(store, 0755);
  REQUIRE(chmod(store.c_str(), 0775) == 0);
  Run refused = fix();
  CHECK(refused.status == 1);
  CHECK(contains(refused.err, "another user can write to " + store));

  REQUIRE(chmod(store.c_str(), 0755) == 0);
  shell(cat("umask 0; ", built("bin/cudashim"), " fix --yes"));
  CHECK(shell(cat("find ", store, " venv/lib -perm /022 ! -type l -newer index")).empty());
  REQUIRE(chmod(store.c_str(), 0777) == 0);
  Run job = plain(importing("speech"));
  CHECK(job.out.empty());
  CHECK(contains(job.err, "anyone can write to " + store));
}

TEST_CASE_METHOD(FixSite, "a damaged or deleted download is fetched again") {
  break_speech();
  REQUIRE(fix().status == 0);
  std::string entry = cat(store, "/entries/", entries().at(0));
  SECTION("cut off") {
    shell(cat("truncate -s 100 ", entry, "/nvidia/cudnn/lib/libcudnn.so.8"));
  }
  SECTION("deleted") {
    remove_tree(store);
  }
  CHECK(answer_of("speech").empty());
  CHECK(fix().status == 0);
  CHECK(answer_of("speech") == "8\n");
}

TEST_CASE_METHOD(FixSite, "an entry of a later format is left alone") {
  std::string record = write("home/.local/share/cudashim/store/entries/later/cudashim-entry.json",
                             R"({"format": 2})");
  CHECK(parse_document(cudashim({"store", "--json"}).out)["entries.0.problem"] ==
        "a later cudashim has made it");
  CHECK(cudashim({"store", "prune", "--yes"}).status == 0);
  CHECK(is_file(record));
}
