// Healthy scripts try programs that may be absent. Those are probes, and all else is still logged.
#include "elf/file.h"
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

const Environment with_probes{{"CUDASHIM_LOG", "debug"}};

TEST_CASE("a launch whose errors a script discards is a probe") {
  Stage stage;
  for (const char* shell : {"/bin/sh", "/bin/bash"}) {
    for (const char* script :
         {"(/no/tool) >/dev/null 2>&1; true", "x=`(/no/tool) 2>/dev/null || echo unknown`",
          "/no/tool >/dev/null 2>&1; true", "{ /no/tool >output; } 2>/dev/null; true",
          "/no/tool 2>/dev/null; true", "{ true 2>&1; /no/tool; } 2>/dev/null; true",
          "(/no/tool | cat; true) 2>/dev/null; true", "exec 2>errors; /no/tool 2>/dev/null; true",
          "sh -c '/no/tool x 2> /dev/null'; true", "sh -c '/no/tool \">\" >>/dev/null 2>&1'; true",
          "sh -c '(/no/tool) 2>/dev/null; true' 2>/dev/null; true"}) {
      INFO(shell << " -c " << script);
      CHECK(stage.preloaded({shell, "-c", script}).err.empty());
      CHECK(stage.run({built("bin/cudashim"), "run", "--", shell, "-c", script}).err.empty());
      Run run = stage.observed({shell, "-c", script}, with_probes);
      CHECK(run.one("probe")["name"] == "/no/tool");
      CHECK(run.all("launch-failed").empty());
    }
  }
}

TEST_CASE("a launch that was not silenced by itself is logged") {
  Stage stage;
  for (const char* shell : {"/bin/sh", "/bin/bash"}) {
    stage.write("job", cat("#!", shell, "\ntrue 2>/dev/null; /no/tool >output; true\n"), 0755);
    for (const char* script :
         {"/no/tool >/dev/null; true", "/no/tool 2>errors; true", "./job 2>/dev/null; true",
          "./job >/dev/null 2>&1; true", "exec 2>/dev/null; /no/tool; true",
          "exec 2>/dev/null; /no/tool >output; true",
          "exec 2>/dev/null; for a in 1; do /no/tool; done >output",
          "/no/tool 2>/dev/null; /no/tool; true", "/no/tool 2>&1 >/dev/null",
          "/no/tool '2>/dev/null'", "/no/tool x2>/dev/null", "/no/tool 3>/dev/null 2>&1"}) {
      INFO(shell << " -c " << script);
      CHECK(stage.observed({shell, "-c", script}).one("launch-failed")["name"] == "/no/tool");
    }
  }
}

TEST_CASE("/dev/null hides no CUDA tool, no broken file and no name with a rule") {
  Stage stage;
  stage.write("broken", "#!/no/interpreter\n", 0755);
  for (const char* name : {"/no/ptxas", "/no/nvidia-smi", "/no/ptxas-blackwell", "/no/nsys",
                           "/no/trtexec", "/no/cu++filt", "/no/cuda-12.4/bin/bin2c", "./broken"})
    CHECK(stage.observed({"/bin/sh", "-c", cat('(', name, ") 2>/dev/null; true")})
              .one("launch-failed")["name"] == name);
  CHECK(stage.observed({"/bin/sh", "-c", "absent 2>/dev/null"}).log.empty());
  CHECK(stage
            .observed({"/bin/sh", "-c", "absent 2>/dev/null"},
                      {{"CUDASHIM_REDIRECT", "absent=/no/other"}})
            .one("launch-failed")["name"] == "absent");
}

TEST_CASE("a child's own /dev/null makes a probe, and a daemon's does not") {
  Stage stage;
  std::string job = stage.program("job", R"(#include <fcntl.h>
      #include <stdlib.h>
      #include <sys/wait.h>
      #include <unistd.h>
      int main(int count, char** words) {
        int nowhere = open("/dev/null", O_WRONLY);
        if (*words[1] == 'd')
          dup2(nowhere, 2);
        if (*words[1] == 's')
          return !system("absent 2>/dev/null");
        if ((*words[1] == 'v' ? vfork() : fork()) == 0) {
          dup2(nowhere, 2);
          execlp("absent", "absent", (char*)0);
          _exit(127);
        }
        return wait(0) < 0;
      })");
  for (const char* way : {"fork", "vfork", "system"})
    CHECK(stage.observed({job, way}, with_probes).one("probe")["name"] == "absent");
  CHECK(stage.observed({job, "daemon"}).one("launch-failed")["name"] == "absent");
}

TEST_CASE("a silenced launch comes forward if the job fails") {
  Stage stage;
  CHECK_FIELDS(stage.under_run({"/bin/sh", "-ec", "/no/tool 2>/dev/null; true"}).one("summary"),
               {{"problems", ""}, {"perhaps", "/no/tool"}});
}

TEST_CASE("hundreds of silenced launches crowd out no other failure") {
  Stage stage;
  Run run = stage.observed(
      {"/bin/sh", "-c", "for n in $(seq 300); do /no/$n 2>/dev/null; done; /no/tool; true"});
  CHECK(run.one("launch-failed")["name"] == "/no/tool");
  CHECK(run.records.size() == 1);
}

TEST_CASE("a package manager may look for a GPU that is not there") {
  Stage stage;
  stage.environment["PATH"] = stage / "none";
  const char* code = "#include <stdlib.h>\nint main(void) { return !system(\"nvidia-smi\"); }";
  CHECK(stage.observed({stage.program("micromamba", code)}).log.empty());
  CHECK(stage.observed({stage.program("train", code)}).one("launch-failed")["name"] ==
        "nvidia-smi");
}

TEST_CASE("a configure test may miss a library outside CUDA") {
  Stage stage;
  std::string test = stage.program("conftest", source("tests/fixtures/opener.c"), {"-ldl"});
  CHECK(stage.observed({test, "libabsent.so.1"}, with_probes).one("probe")["name"] ==
        "libabsent.so.1");
  CHECK(stage.observed({test, "libcufft.so.7.5"}).one("load-failed")["name"] == "libcufft.so.7.5");
}

TEST_CASE("a configure test may be linked statically") {
  Stage stage;
  stage.compile("conftest", "void _start(void) { __builtin_trap(); }", {"-static", "-nostdlib"});
  Strings script{"/bin/sh", "-c", "./conftest; true"};
  CHECK(stage.under_run(script).log.empty());
  CHECK(stage.under_run(script, with_probes).one("unobserved")["level"] == "debug");
}

TEST_CASE("the loader, run as a program, is observed and not static") {
  Stage stage;
  std::string loader = elf::read("/bin/sh").interpreter;
  CHECK(stage.under_run({"ldd", "/bin/sh"}).log.empty());
  CHECK(stage.under_run({stage.link(loader, "ld.so"), "/bin/true"}).log.empty());
  Run run = stage.under_run({loader, "/usr/bin/env", "/no/tool"});
  CHECK(run.all("unobserved").empty());
  CHECK(run.one("launch-failed")["name"] == "/no/tool");
}

} // namespace
} // namespace cudashim::test
