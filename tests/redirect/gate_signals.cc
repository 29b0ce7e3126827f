// What a signal to the whole job does to a smoke run.
#include "tests/redirect/gated.h"

#include <csignal>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

// `from_outside` runs a function in another process, which gets the job's process group.
constexpr const char* sender = R"(
  #include <signal.h>
  #include <sys/wait.h>
  #include <unistd.h>
  void from_outside(void (*act)(pid_t)) {
    pid_t job = getpgrp(), child = fork();
    if (child == 0)
      setsid(), act(job), _exit(0);
    while (waitpid(child, 0, 0) < 0) {}
  }
  void send_all(pid_t job) {
    for (int number = 1; number <= SIGRTMAX; ++number)
      if (number != SIGINT && number != SIGKILL && number != SIGSTOP &&
          (number < 32 || number >= SIGRTMIN))
        kill(-job, number);
  })";

struct Signalled : Gated {
  // Opening this puts the job in a process group of its own, with a handler for each signal for
  // which the C expression `handled` is true.
  std::string job(const std::string& handled) const {
    return library("app/job.so", cat(R"(
      #include <signal.h>
      #include <unistd.h>
      static volatile int seen[65];
      static void note(int number) { seen[number] = 1; }
      int got_sigterm(void) { return seen[SIGTERM]; }
      int launch(void) { return execlp("ptxas", "ptxas", NULL); }
      __attribute__((constructor)) static void start(void) {
        if (setpgid(0, 0) != 0) _exit(9);
        for (int number = 1; number <= SIGRTMAX; ++number)
          if ()",
                                     handled, ") signal(number, note); }"));
  }

  // A cuBLAS that runs the C statements `code` when the smoke runner loads it.
  void acting_cublas(const std::string& code, const std::string& functions = "") {
    cublas({write("act.c", cat("#include <errno.h>\n#include <fcntl.h>\n#include <string.h>\n",
                               "#include <sys/file.h>\n", sender, functions, R"(
      __attribute__((constructor)) static void start(void) {
        if (!strstr(program_invocation_name, "cudashim-smoke")) return;)",
                               code, "}"))});
  }
};

bool is_unlocked_soon(const std::string& path) {
  Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  for (int tries = 0; file && tries < 6000; ++tries, usleep(10000))
    if (flock(file.get(), LOCK_EX | LOCK_NB) == 0)
      return true;
  return false;
}

} // namespace

TEST_CASE_METHOD(Signalled, "no signal that the job handles disturbs the smoke run") {
  acting_cublas("from_outside(send_all);");
  std::string handlers = job("1");
  Run run = open({handlers, "+got_sigterm", user, handlers, "+got_sigterm"}, rule("auto"));
  CHECK(run.out == "0\n1\n");
  CHECK(run.one("redirect")["smoke"] == "passed");
}

TEST_CASE_METHOD(Signalled, "no signal that the job handles disturbs the smoke run of a tool") {
  library("driver/libcuda.so.1", source("tests/fixtures/standins/cuda.c"));
  search(*this / "cuda");
  program("cuda/bin/ptxas", source("tests/fixtures/standins/ptxas.c"),
          {write("act.c", cat(sender, R"(
            __attribute__((constructor)) static void start(int argc) {
              if (argc > 1) from_outside(send_all);
            })"))});
  Run run = open({job("1"), "+launch"}, {{"CUDASHIM_REDIRECT", "auto"}, {"PATH", "/nowhere"}});
  CHECK(run.one("redirect")["smoke"] == "passed");
}

TEST_CASE_METHOD(Signalled, "a crash is still the library's in a job that handles every signal") {
  auto [crash, number] = GENERATE(table<std::string, int>({{"raise(SIGSEGV);", SIGSEGV},
                                                           {"*(volatile int*)8 = 0;", SIGSEGV},
                                                           {"__builtin_abort();", SIGABRT}}));
  acting_cublas(crash);
  Run run = open({job("1"), user}, rule("auto"));
  CHECK_FIELDS(run.one("redirect-refused"),
               {{"smoke", "failed"}, {"details.crash_signal", cat(number)}});
}

TEST_CASE_METHOD(Signalled, "a runner that is killed says nothing about the library") {
  acting_cublas("from_outside(end_parent);",
                "void end_parent(pid_t job) { kill(getppid(), SIGKILL); }");
  Record record = import().one("redirect");
  CHECK(record["smoke"] == "skipped");
  CHECK_FIELDS(record, {{"details.ended_by_signal", "9"}});
}

TEST_CASE_METHOD(Signalled, "no time limit counts the time for which the job is suspended") {
  std::string stop = GENERATE("SIGSTOP", "SIGTSTP");
  // The job is resumed only when it has stopped for longer than both limits. Ctrl-Z stops nothing
  // until the run has ended, so the runner must not wait for the process that resumes it.
  acting_cublas(R"(
    int stopped[2];
    char byte;
    pid_t job = getpgrp();
    if (pipe(stopped) == 0 && fork() == 0) {
      setsid();
      kill(-job, )" +
                stop + R"();
      for (int fd = 0; fd < 64; ++fd) close(fd);
      sleep(6);
      kill(-job, SIGCONT);
      _exit(0);
    }
    close(stopped[1]);
    while (read(stopped[0], &byte, 1) < 0) {}
    usleep(300000);)");
  Run run = open({job("0"), user}, {{"CUDASHIM_REDIRECT", "auto"},
                                    {"CUDASHIM_SMOKE_TIMEOUT", "5"},
                                    {"CUDASHIM_HELPER_TIMEOUT", "5"}});
  CHECK(run.out.empty());
  CHECK(run.one("redirect")["smoke"] == "passed");
}

TEST_CASE_METHOD(Signalled, "Ctrl-C and the job's death end the runner, and nothing is cached") {
  struct Case {
    const char *handled, *action;
    int ends_job_with;
  };
  auto [handled, action, ends_job_with] = GENERATE(
      Case{"1", "kill(-job, SIGINT);", 0}, Case{"0", "kill(-job, SIGINT);", SIGINT},
      Case{"0", "kill(-job, SIGUSR1);", SIGUSR1}, Case{"0", "kill(job, SIGUSR2);", SIGUSR2},
      Case{"1", "kill(job, SIGKILL);", SIGKILL});
  INFO(action);
  environment["CUDASHIM_SMOKE_TIMEOUT"] = "86400";
  // The first runner holds a lock for as long as it lives, and hangs.
  acting_cublas(R"(
    if (flock(open("lock", O_CREAT | O_EXCL | O_RDWR, 0600), LOCK_EX) == 0)
      for (from_outside(act);;) pause();)",
                cat("void act(pid_t job) {", action, "}"));
  Run run = open({job(handled), user}, rule("auto"));
  CHECK_FALSE(run.timed_out);
  CHECK(run.signal == ends_job_with);
  CHECK(is_unlocked_soon(*this / "lock"));
  CHECK(import().one("redirect")["smoke"] == "passed");
}
