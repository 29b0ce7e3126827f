// Bad and untidy settings, through the shim and `cudashim run`.
#include "tests/support/checks.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

// A program that opens, twice, a library that only a redirect can give it.
struct Job : Sandbox {
  std::string opener = program("opener", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int count, char** names) {
      for (int round = 0; round < 2; ++round)
        printf("%d", dlopen(names[1], RTLD_NOW) != 0);
      return 0;
    })");
  Strings command{opener, "libnvjpeg.so.98"};

  Job() {
    environment["CUDASHIM_SEARCH"] = dir_name(library("home/déjà vu/libnvjpeg.so.98", "int x;"));
  }
};

} // namespace

TEST_CASE("a bad setting gets one message, and the program runs without redirects") {
  Job job;
  struct {
    std::string name, value, fault;
  } const cases[] = {
      {"CUDASHIM_REDIRECT", "auto,libx.so", "a name for a rule"},
      {"CUDASHIM_RULES", job.write("rules", "auto\n\n nevr:x\n"), "a slip in the rules file"},
      {"CUDASHIM_RULES", job / "absent", "no rules file"},
      {"CUDASHIM_VERIFY", "always", "an unknown way to verify"},
      {"CUDASHIM_LOG", "loud", "an unknown level"}};
  CHECK(job.observed(job.command, {{"CUDASHIM_REDIRECT", "auto"}}).out == "11");
  for (const auto& [name, value, fault] : cases) {
    CAPTURE(name, value);
    Environment settings{{name, value}};
    settings.emplace("CUDASHIM_REDIRECT", "auto");
    Run run = job.observed(job.command, settings);
    CHECK(run.status == 0);
    CHECK(run.out == "00");
    CHECK(run.one("bad-setting")["name"] == name);
    CHECK_GOLDEN("bad setting: " + fault, run.one("bad-setting")["message"]);
    CHECK(run.all("load-failed").size() == 1);

    run = job.cudashim({"run", "--", job.opener, job.command[1]}, settings);
    CHECK(run.status == 125);
    CHECK(run.out.empty());
    CHECK_GOLDEN(cat("bad setting: ", fault, ", under run"), run.err);
    CHECK(split(trim(run.err), '\n').size() == 1);
  }
}

TEST_CASE("the shim and the tool read untidy values alike") {
  Job job;
  job.write("home/rules", std::string("\xff\xfe"
                                      "A\0U\0T\0O\0\r\0\n\0",
                                      14));
  Environment settings{{"CUDASHIM_RULES", "\"~/rules\"\r"},
                       {"CUDASHIM_SEARCH", "“~/déjà vu/:”"},
                       {"CUDASHIM_LOG", "'TRACE'"},
                       {"CUDASHIM_LOG_FORMAT", "\"json\"\r"},
                       {"CUDASHIM_LOG_FILE", "\"~/my log\"\r"},
                       {"CUDASHIM_FOLLOW", "\"1\""}};
  bool under_run = GENERATE(false, true);
  Strings run_command{built("bin/cudashim"), "run", job.opener, job.command[1]};
  Run run = under_run ? job.run(run_command, settings) : job.preloaded(job.command, settings);
  CHECK(run.out == "11");
  run.records = parse_records(read_file(job / "home/my log", 1 << 20).value_or(""));
  CHECK(run.all("bad-setting").empty());
  CHECK(!run.all("redirect").empty());
  CHECK(!run.all("load").empty());

  settings["CUDASHIM_REDIRECT"] = "\"off\"";
  CHECK(job.preloaded(job.command, settings).out == "00");
}

TEST_CASE("a misspelt variable is reported once even if nothing fails, and redirects stay on") {
  Job job;
  Environment settings{{"CUDASHIM_REDIRECT", "auto"}, {"CUDASHIM_VERYFY", "off"}};
  for (const char* name : {"libnvjpeg.so.98", "libm.so.6"}) {
    for (const Run& run : {job.observed({job.opener, name}, settings),
                           job.cudashim({"run", job.opener, name}, settings)}) {
      CHECK(run.out == "11");
      CHECK_GOLDEN("a misspelt variable", run.one("bad-setting")["message"]);
    }
  }
}
