#include "tests/real/real.h"
#include "tests/shim/fixtures.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

Outcome run_under_glibc(const std::string& release, const Strings& suite) {
  Environment environment = current_environment();
  environment["CUDASHIM_TEST_SYSROOT"] =
      real(cat("glibc-", release, "/x86_64-conda-linux-gnu/sysroot"));
  environment["CUDASHIM_TEST_GLIBC"] = release;
  return run_to_end({suite, environment, std::chrono::minutes(10)});
}

} // namespace

TEST_CASE("the launch matrix and the differential suite pass under another glibc", "[invisible]") {
  std::string release = GENERATE("2.17", "2.28", "2.39");
  Outcome suite = run_under_glibc(release, {built("tests/shim-tests"), "[loader]"});
  INFO("glibc " << release << ":\n" << suite.out << suite.err);
  CHECK(suite.status == 0);
  CHECK_CONTAINS(suite.out, "All tests passed");
}

TEST_CASE("repaired loads end as on their real install under another glibc", "[invisible]") {
  std::string release = GENERATE("2.17", "2.28", "2.39");
  Outcome suite = run_under_glibc(release, {built("tests/oracle-tests"), "random graphs*"});
  INFO("glibc " << release << ":\n" << suite.out << suite.err);
  CHECK(suite.status == 0);
}

TEST_CASE("16 threads load, fail, fork and spawn 100,000 times", "[invisible]") {
  check_stress(100000, true);
}

TEST_CASE("CPython's own tests give the same results with the shim", "[invisible]") {
  Sandbox box;
  box.time_limit = std::chrono::minutes(15);
  // python3 may be a version manager's script, so the interpreter is asked where it is.
  std::string python(
      trim(run_to_end({{find_program("python3"), "-c", "import sys; print(sys.executable)"},
                       current_environment()})
               .out));
  Strings command{python,       "-m",          "test",       "-v", "test_subprocess",
                  "test_posix", "test_ctypes", "test_import"};
  auto verdicts = [&](const Run& run) {
    Strings lines = split(run.out, '\n');
    std::erase_if(lines, [](const std::string& line) {
      return !line.ends_with(" ... ok") && !contains(line, " ... skipped") &&
             !line.starts_with("FAIL") && !line.starts_with("ERROR") && !line.starts_with("OK") &&
             !line.starts_with("Total tests");
    });
    return lines;
  };
  Run plain = box.run(command), run = box.observed(command);
  Strings expected = verdicts(plain), got = verdicts(run);
  INFO(plain.err);
  REQUIRE(expected.size() > 900);
  for (const std::string& line : expected)
    std::erase(got, line);
  INFO(join(got, "\n"));
  CHECK(got.empty());
  CHECK(verdicts(run).size() == expected.size());
  CHECK(run.status == plain.status);
  CHECK_FALSE(run.all("launch-failed").empty());
  CHECK_FALSE(run.all("load-failed").empty());
  WARN(python << ": exit status " << plain.status << ", " << expected.back());
}

TEST_CASE("cuDNN 9 in its wheel, off the loader's path, still finds its parts", "[invisible]") {
  Strings found = expand_pattern(real("cudnn-9-wheel"), "lib/*/site-packages/nvidia/cudnn/lib");
  REQUIRE(found.size() == 1);
  Sandbox box;
  // libcudnn.so.9 opens each part by its bare name, at the first call of one of its functions.
  std::string user = box.program("user", R"(
    #include <dlfcn.h>
    #include <link.h>
    #include <stdio.h>
    static int show(struct dl_phdr_info* object, size_t size, void* unused) {
      return __builtin_strstr(object->dlpi_name, "libcudnn") && puts(object->dlpi_name) < 0;
    }
    int main(int count, char** words) {
      void* cudnn = dlopen(words[1], RTLD_NOW);
      for (int index = 2; index < count; ++index)
        printf("%s %d\n", words[index], ((int (*)(void))dlsym(cudnn, words[index]))());
      dl_iterate_phdr(show, NULL);
    })");
  Strings command{user,
                  found[0] + "/libcudnn.so.9",
                  "cudnnGraphVersionCheck",
                  "cudnnOpsVersionCheck",
                  "cudnnCnnVersionCheck",
                  "cudnnAdvVersionCheck"};
  Run plain = box.run(command), run = box.observed(command, {{"CUDASHIM_LOG", "trace"}});
  CHECK(run.status == 0);
  CHECK(run.out == plain.out);
  Strings targets;
  for (const Record& load : run.all("load"))
    targets.push_back(load["target"]);
  for (const char* part : {"graph", "ops", "cnn", "adv"}) {
    std::string path = cat(found[0], "/libcudnn_", part, ".so.9");
    CHECK_CONTAINS(run.out, path);
    CHECK(has(targets, path));
  }
  CHECK(run.all("suspect").empty());
  for (const Record& failure : run.all("load-failed"))
    CHECK_LACKS(failure["name"], "libcudnn");
}
