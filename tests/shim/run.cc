// `cudashim run`.
#include "tests/shim/fixtures.h"

#include <csignal>
#include <unistd.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

Strings under_run(Strings command) {
  command.insert(command.begin(), {built("bin/cudashim"), "run", "--"});
  return command;
}

} // namespace

TEST_CASE("run has its command's exit status, signals and state") {
  Probe box;
  CHECK(box.run(under_run(box.steps("exit=42"))).status == 42);
  for (int number : {SIGTERM, SIGKILL, SIGPIPE})
    CHECK(box.run(under_run(box.steps(cat("raise=", number)))).signal == number);
  // A signal for `cudashim run` is one for the command, which is the same process.
  Strings pids = split(
      box.run({"/bin/sh", "-c",
               cat("echo $$; exec ", shell_quote(built("bin/cudashim")), " run -- ./probe pid")})
          .out,
      '\n');
  CHECK(pids.at(0) == pids.at(1));

  auto state = [&](const std::string& before, const std::string& prefix) {
    return box
        .run({"/bin/bash", "-c", cat(before, "; exec ", prefix, " ./probe open=libgone.so state")})
        .out;
  };
  for (const char* before : {":", "trap '' CHLD PIPE INT", "exec <&- 2>&- 7</dev/null"}) {
    INFO(before);
    CHECK(state(before, shell_quote(built("bin/cudashim")) + " run --") == state(before, ""));
  }
}

TEST_CASE("under run, _exit still runs nothing more of the program") {
  Sandbox box;
  // Nor may the vfork child's _exit pass for its parent's.
  std::string job = box.program("job", R"(#include <stdio.h>
      #include <stdlib.h>
      #include <unistd.h>
      void speak(void) { write(1, "handler", 7); }
      int main(void) {
        atexit(speak);
        printf("unflushed");
        if (vfork() == 0)
          _exit(9);
        _Exit(6);
      })");
  Run run = box.cudashim({"run", "--", job});
  CHECK(run.status == 6);
  CHECK(run.out.empty());
  CHECK(run.one("summary")["exit_status"] == "6");
}

TEST_CASE("processes that end leave no growing pile in the folder of run") {
  Sandbox box;
  std::string library = box.library("own/libown.so", "int own;");
  std::string job = box.program("job", "int main(int count, char** words) { return count - 1; }",
                                {"-Wl,--no-as-needed,-rpath," + dir_name(library), library});
  Run run = box.run(under_run(
      {"/bin/sh", "-c",
       cat("for i in $(seq 150); do ", job, "; ", job, " fail; done; ls \"$CUDASHIM_SESSION\"")}));
  CHECK(occurrences(run.out, "trail-") == 1);
  CHECK(occurrences(run.out, "failed-") > 0);
  CHECK(occurrences(run.out, "failed-") < 100);
}

TEST_CASE("run exits 125, 126 and 127 as env does") {
  Sandbox box;
  box.write("locked", "", 0644);
  Run absent = box.cudashim({"run", "--", "absent"});
  CHECK(absent.status == 127);
  CHECK(absent.records.size() == 1);
  CHECK(absent.one("launch-failed")["name"] == "absent");
  CHECK(occurrences(box.run(under_run({"absent"})).err, "cudashim[") == 1);
  CHECK_GOLDEN("run: an absent command, with the log off",
               box.run(under_run({"absent"}), {{"CUDASHIM_LOG", "off"}}).err);
  Run locked = box.cudashim({"run", "--", "./locked"});
  CHECK(locked.status == 126);
  CHECK(locked.one("launch-failed")["cause"] == "not-executable");
  CHECK(box.cudashim({"run", "--", box.root}).status == 126);
  CHECK(box.cudashim({"run", "--", ""}).status == 127);
  CHECK(box.cudashim({"run", "--", box.write("script", "#!/gone\n", 0755)}).status == 127);
  CHECK(box.cudashim({"run", "--", box.write("headless", "exit 9\n", 0755)}).status == 9);
  CHECK(box.cudashim({"run", "--redirect", "absent=/bin/echo", "--", "absent", "--log", "x"}).out ==
        "--log x\n");
  for (const Strings& bad : {Strings{"run", "--log", "loud", "--", "touch", "ran"},
                             Strings{"run", "--redirect", "a=b=,=", "--", "touch", "ran"},
                             Strings{"run", "--rules", "gone", "--", "touch", "ran"},
                             Strings{"run", "--nonsense", "--", "touch", "ran"}, Strings{"run"}}) {
    INFO(join(bad, " "));
    Run run = box.cudashim(bad);
    CHECK(run.status == 125);
    CHECK_FALSE(run.err.empty());
    CHECK_FALSE(is_file(box / "ran"));
  }
}

TEST_CASE("run starts its command although its own writes fail") {
  Probe box;
  box.compile("alone", "int main(void) { return 7; }", {"-static"});
  std::string run = cat(" system=exec\t", shell_quote(built("bin/cudashim")), "\trun\t./alone");
  for (const char* trouble : {"pipe=broken", "no-file-size"}) {
    INFO(trouble);
    CHECK(box.run(box.steps(trouble + run)).out == cat("system ", 7 << 8, '\n'));
  }
}

TEST_CASE("run in the background is not stopped by its own writes under stty tostop") {
  Sandbox box;
  // It prints how its command ended, and then what the terminal shows.
  std::string shell = box.program("shell", R"(#include <fcntl.h>
      #include <signal.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <sys/wait.h>
      #include <termios.h>
      #include <unistd.h>
      int main(int count, char** words) {
        int user = posix_openpt(O_RDWR | O_NOCTTY), status, job;
        if (fork() != 0)
          return wait(&status) < 0 || status != 0;
        struct termios modes;
        int terminal = unlockpt(user) || setsid() < 0 ? -1 : open(ptsname(user), O_RDWR);
        if (tcgetattr(terminal, &modes) != 0)
          return 1;
        modes.c_lflag |= TOSTOP;
        tcsetattr(terminal, TCSANOW, &modes);
        if ((job = fork()) == 0) {
          setpgid(0, 0);
          signal(SIGTTOU, SIG_DFL);
          dup2(terminal, 2);
          execv(words[1], words + 1);
        }
        waitpid(job, &status, WUNTRACED);
        if (WIFSTOPPED(status))
          kill(job, SIGKILL);
        printf("%s %d\n", WIFSTOPPED(status) ? "stopped" : "exit", WEXITSTATUS(status));
        close(terminal);
        for (char byte; read(user, &byte, 1) == 1;)
          putchar(byte);
      })");
  box.compile("alone", "int main(void) { return 7; }", {"-static"});
  auto in_background = [&](const Strings& command) {
    Strings words = under_run(command);
    words.insert(words.begin(), shell);
    return box.run(words).out;
  };
  std::string quiet = in_background({"./alone"});
  CHECK_CONTAINS(quiet, "exit 7\n");
  CHECK_CONTAINS(quiet, "cudashim");
  // The command's own write still stops it.
  CHECK_CONTAINS(in_background({"/bin/sh", "-c", "echo hello >&2"}), cat("stopped ", SIGTTOU));
}

TEST_CASE("run gathers the records of descendants whose output is captured") {
  Probe box;
  box.environment["TMPDIR"] = dir_name(box.write("tmp/keep", ""));
  Run run = box.run(under_run(
      {"/bin/sh", "-c", "echo \"$(env -i sh -c './probe open=libgone.so exec=gone' 2>&1)\""}));
  CHECK_CONTAINS(run.out, "exec errno 2");
  CHECK_LACKS(run.out, "cudashim");
  CHECK_CONTAINS(run.err, "] libgone.so ");
  CHECK_CONTAINS(run.err, "] gone ");
  for (int naps = 0; naps < 1000 && list_folder(box / "tmp").size() > 1; ++naps)
    usleep(10000);
  CHECK(list_folder(box / "tmp") == Strings{"keep"});

  // Without the collector the job goes on, and logs by itself.
  Run orphaned =
      box.run(under_run({"/bin/sh", "-c", "rm -r \"$CUDASHIM_SESSION\"; ./probe open=libgone.so"}));
  CHECK(orphaned.status == 0);
  CHECK_CONTAINS(orphaned.err, "] libgone.so ");
}

TEST_CASE("run explains and repairs a program that would die before main, and a child") {
  Sandbox box;
  std::string old = box.library("build/libcublas.so.9.0", "int cublasCreate_v2() { return 90; }");
  std::string target = box.library("cuda/libcublas.so.9.2", "int cublasCreate_v2() { return 92; }");
  std::string middle = box.library(
      "libmiddle.so", "int cublasCreate_v2(); int f() { return cublasCreate_v2(); }", {old});
  std::string start = "#include <stdio.h>\n#include <stdlib.h>\nint F(); int main() { printf(\"%d "
                      "%s\", F(), getenv(\"LD_PRELOAD\")); }";
  std::string direct = box.program("direct", start, {"-DF=cublasCreate_v2", old});
  std::string indirect = box.program("indirect", start, {"-DF=f", middle, "-Wl,-rpath,$ORIGIN"});
  std::string launcher = box.program("launcher", fixture("launcher"));
  unlink(old.c_str());
  box.environment.insert({{"CUDASHIM_SEARCH", box / "cuda"}, {"CUDASHIM_VERIFY", "off"}});

  for (const std::string& program : {direct, indirect}) {
    for (Strings command :
         {Strings{program}, Strings{"/bin/sh", "-c", program + "; :"},
          Strings{"env", "-i", program}, Strings{launcher, "posix_spawn", "", program},
          Strings{launcher, "popen", "", program},
          Strings{box.write("script", "#!" + program + '\n', 0755)}}) {
      INFO(join(command, " "));
      command.insert(command.begin(), {"run", "--"});
      Run explained = box.cudashim(command);
      CHECK_CONTAINS(explained.err, "error while loading shared libraries: libcublas.so.9.0");
      Record record = explained.one("load-failed");
      CHECK_FIELDS(record, {{"name", "libcublas.so.9.0"},
                            {"cause", "other-version"},
                            {"requester", program == direct ? direct : middle}});

      Run repaired = box.cudashim(command, {{"CUDASHIM_REDIRECT", "auto"}});
      CHECK(repaired.out.starts_with("92 " + shim_path()));
      CHECK_LACKS(repaired.out, "libcublas"); // Its own children must not get the alias.
      CHECK(repaired.one("redirect")["target"] == target);
    }
  }
}

TEST_CASE("a descendant that outlives run still repairs what it starts") {
  Sandbox box;
  std::string library = box.library("away/libanswer.so", "int answer() { return 42; }");
  box.program("needy", "int answer(); int main() { return answer(); }", {library});
  std::string script = box.write("script", R"sh(#!/bin/sh
    (while [ -e "$CUDASHIM_SESSION" ]; do sleep 0.1; done; ./needy; echo $?; ./needy; echo $?) &
    )sh",
                                 0755);
  Run run = box.run({"/bin/sh", "-c", "\"$@\" | cat", "sh", built("bin/cudashim"), "run", script},
                    {{"CUDASHIM_REDIRECT", "libanswer.so=" + library}});
  CHECK(run.out == "42\n42\n");
}

TEST_CASE("the helper does not use up a new PID namespace") {
  Sandbox box;
  Strings command{"/usr/bin/env", "unshare", "-rp", "sh", "-c", "/bin/true; echo $?"};
  SKIP_UNLESS(box.run(command).out == "0\n", "no PID namespaces");
  Run run = box.run(under_run(command), {{"CUDASHIM_LOG_FORMAT", "json"}});
  CHECK(run.out == "0\n");
  run.records = parse_records(run.err);
  CHECK_GOLDEN("helper: a new PID namespace", run.one("error")["message"]);
}

TEST_CASE("run says what it cannot see") {
  Probe box;
  std::string alone =
      box.compile("alone", "void _start(void) { __builtin_trap(); }", {"-static", "-nostdlib"});
  CHECK_GOLDEN("unobserved: a static program",
               box.cudashim({"run", "--", alone}).one("unobserved")["message"]);
  CHECK(box.cudashim({"run", "--", box.path, "spawn=" + alone, "spawn=" + alone})
            .one("unobserved")["name"] == alone);
  box.part("own/liba.so");
  CHECK_GOLDEN("unobserved: deep binding",
               box.cudashim({"run", "--", box.path, "deep=liba.so"}).one("unobserved")["message"]);
  CHECK(box.cudashim({"run", "--", box.path, "spawn=true", "open=liba.so"}).log.empty());
}
