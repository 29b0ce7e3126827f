// What `cudashim run` says of the whole job, and whether a package's code runs on the GPU.
#include "base/release.h"
#include "tests/causes/stage.h"

#include <csignal>
#include <sys/utsname.h>

namespace cudashim::test {
namespace {

// Opens each argument but the first, which is its exit status. Before that may stand _ for
// _exit, t for _exit beside another thread, or k for a signal.
std::string ending_job(const Stage& stage) {
  return stage.program(packages + "tool/job", R"(#include <dlfcn.h>
      #include <pthread.h>
      #include <signal.h>
      #include <stdlib.h>
      #include <unistd.h>
      const char* seems_optional = "liboptional.so";
      int main(int argc, char** argv) {
        for (int at = 2; at < argc; ++at)
          dlopen(argv[at], RTLD_NOW);
        pthread_t thread;
        if (*argv[1] == 't')
          pthread_create(&thread, 0, (void* (*)(void*))pause, 0);
        if (*argv[1] == 'k')
          raise(atoi(argv[1] + 1));
        if (*argv[1] == '_' || *argv[1] == 't')
          _exit(atoi(argv[1] + 1));
        return atoi(argv[1]);
      })",
                       {"-pthread"});
}

TEST_CASE("a worker's failure counts although a pipe hides its status") {
  Stage stage;
  std::string job = ending_job(stage);
  CHECK(stage.under_run({"/bin/sh", "-c", job + " 1 libabsent.so.1 | cat"})
            .one("summary")["problems"] == "libabsent.so.1");
  CHECK(stage.under_run({"/bin/sh", "-c", job + " 0 libabsent.so.1 | cat"})
            .one("summary")["problems"]
            .empty());
}

TEST_CASE("_exit works in a sandbox and on a small signal stack") {
  Stage stage;
  CHECK(stage
            .under_run({stage.program("sandbox", R"(#include <linux/filter.h>
      #include <linux/seccomp.h>
      #include <sys/prctl.h>
      #include <sys/syscall.h>
      #include <sys/wait.h>
      #include <unistd.h>
      int main(void) {
        struct sock_filter only_exit[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 1, 0),
            BPF_STMT(BPF_RET, SECCOMP_RET_KILL), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
        struct sock_fprog filter = {4, only_exit};
        if (fork() == 0) {
          prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
          _exit(5);
        }
        int status;
        wait(&status);
        return WEXITSTATUS(status);
      })",
                                      {"-Wl,-z,now"})})
            .status == 5);
  // The handler leaves itself 512 bytes above a page that it must not touch.
  CHECK(stage
            .under_run({stage.program("handler", R"(#include <alloca.h>
      #include <signal.h>
      #include <sys/mman.h>
      #include <unistd.h>
      char* bottom;
      void leave(int number) {
        *(volatile char*)alloca((char*)&number - bottom - 512) = 0;
        _exit(3);
      }
      int main(void) {
        char* memory = mmap(0, 1 << 17, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(bottom = memory + (1 << 16), 1 << 16, PROT_READ | PROT_WRITE);
        sigaltstack(&(stack_t){.ss_sp = bottom, .ss_size = 1 << 16}, 0);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, 0);
        return raise(SIGUSR1);
      })",
                                      {"-Wl,-z,now"})})
            .status == 3);
}

TEST_CASE("a program is not blamed for the status of one that it has become") {
  Stage stage;
  std::string library = stage.library(
      "lib/libwrap.so", "int absent(void); int unused(void) { return absent(); }", {"-Wl,-z,lazy"});
  std::string wrapper = stage.program(
      "wrapper",
      "#include <unistd.h>\nint main(int argc, char** argv) { return execv(argv[1], argv + 1); }",
      {library, runpath(dir_name(library)), "-Wl,--allow-shlib-undefined"});
  Run run = stage.under_run({wrapper, stage.program("needy", "int main(void) { return 0; }",
                                                    {stage.absent("libgone.so.1", {"f"})})});
  CHECK(run.status == 127);
  CHECK_LACKS(run.log, "symbol lookup error");
}

TEST_CASE("a failed job gets no all-clear") {
  Stage stage;
  std::string job = ending_job(stage), blas = stage.library("cuda/libcublas.so.11", "int blas;");
  CHECK(stage.under_run({job, "0"}).all("summary").empty());
  auto summary = [&](const Strings& command, int status) {
    Run run = stage.under_run(command);
    CHECK(run.status == status);
    return run.one("summary");
  };
  Record failed = summary({job, "3"}, 3), passed = summary({job, "0", blas}, 0);
  CHECK_FIELDS(failed, {{"exit_status", "3"}, {"problems", ""}});
  CHECK_FIELDS(passed, {{"exit_status", "0"}, {"problems", ""}});
  Record with_problem = summary({job, "1", "libabsent.so.1"}, 1);
  CHECK_FIELDS(with_problem, {{"exit_status", "1"}, {"problems", "libabsent.so.1"}});
  CHECK_GOLDEN("the verdicts on a job",
               join({passed["headline"], failed["message"], with_problem["headline"],
                     summary({job, "1", "liboptional.so"}, 1)["message"]},
                    "\n"));
}

TEST_CASE("the summary knows the status after _exit") {
  Stage stage;
  std::string job = ending_job(stage);
  for (const Strings& command :
       {Strings{job, "_5"}, Strings{job, "t5"}, Strings{"/bin/sh", "-c", "exit 5"}}) {
    Run run = stage.under_run(command);
    CHECK(run.status == 5);
    CHECK(run.one("summary")["exit_status"] == "5");
  }
  // With one thread, it comes before the prompt.
  Run run = stage.run(
      {"/bin/sh", "-c", "\"$@\" 2>&1; echo prompt", "-", built("bin/cudashim"), "run", job, "_5"});
  CHECK(run.out.ends_with("saw no cause\nprompt\n"));
}

TEST_CASE("the status is read from /proc until the parent waits, and else may stay unknown") {
  Stage stage;
  std::string job = ending_job(stage), blas = stage.library("cuda/libcublas.so.11", "int blas;");
  std::string run = cat("exec ", built("bin/cudashim"), " run --log-format json -- ");
  // It reads all of the output before it waits. A second argument makes the command adopt orphans.
  std::string parent = stage.program("parent", R"(#include <stdio.h>
      #include <sys/prctl.h>
      #include <unistd.h>
      int main(int argc, char** argv) {
        if (argc > 2 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0)
          execl("/bin/sh", "sh", "-c", argv[1], NULL);
        FILE* output = popen(argv[1], "r");
        for (int byte; (byte = getc(output)) != EOF;)
          putchar(byte);
      })");
  Run slow = stage.run({parent, cat(run, job, " k", SIGABRT, " 2>&1")});
  CHECK(parse_records(slow.out).at(0)["details.signal"] == cat(SIGABRT));

  std::string silent = stage.program("silent",
                                     "#include <sys/syscall.h>\n#include <unistd.h>\n"
                                     "int main(void) { syscall(SYS_exit_group, 0); }",
                                     {"-Wl,--no-as-needed", blas, runpath(dir_name(blas))});
  Record record = parse_records(stage.run({parent, run + silent, "adopt"}).err).at(0);
  CHECK_FIELDS(record, {{"event", "summary"}, {"exit_status", ""}});
  CHECK_GOLDEN("the verdict on a job whose end is not known", record["headline"]);
}

TEST_CASE("the summary tells a crash from a signal that was sent") {
  utsname system{};
  uname(&system);
  SKIP_UNLESS((parse_span(system.release).first >= Release{6, 15}),
              "the kernel keeps no status for a pidfd");
  Stage stage;
  std::string job = ending_job(stage), blas = stage.library("cuda/libcublas.so.11", "int blas;");
  Run crashed = stage.under_run({job, cat('k', SIGSEGV), "liboptional.so"});
  CHECK(crashed.signal == SIGSEGV);
  CHECK_FIELDS(
      crashed.one("summary"),
      {{"details.signal", cat(SIGSEGV)}, {"exit_status", ""}, {"perhaps", "liboptional.so"}});
  CHECK(stage.under_run({job, cat('k', SIGKILL), "liboptional.so"}).log.empty());
  CHECK_FIELDS(stage.under_run({job, cat('k', SIGKILL), blas}).one("summary"),
               {{"details.signal", cat(SIGKILL)}, {"perhaps", ""}});
}

TEST_CASE("the latest failure of the process that failed is ranked first") {
  Stage stage;
  std::string job = ending_job(stage);
  std::string script = cat(job, " 0 libcublas.so.7.5;", job, " 1 liba.so libz_last.so;", job,
                           " 0 libafter.so; exit 1");
  CHECK(stage.under_run({"/bin/sh", "-c", script}).one("summary")["problems"] ==
        "libz_last.so\nliba.so\nlibafter.so\nlibcublas.so.7.5");
}

TEST_CASE("after a success, only what may cost the GPU is a problem") {
  Stage stage;
  std::string job = ending_job(stage), blas = stage.library("cuda/libcublas.so.8.0", "int blas;");
  CHECK_FIELDS(stage.under_run({job, "0", "libextra.so.1", "libcufft.so.7.5"}).one("summary"),
               {{"problems", "libcufft.so.7.5"}, {"not_needed", "libextra.so.1"}});
  CHECK_FIELDS(stage.under_run({job, "0", "libcublas.so.7.5", blas}).one("summary"),
               {{"problems", ""}, {"not_needed", "libcublas.so.7.5"}});
}

TEST_CASE("of numbered builds that miss equally much, one is reported") {
  Stage stage;
  Strings command{ending_job(stage), "1"};
  for (int number : {6, 5, 4})
    command.push_back(
        stage.library(cat(packages, "video/libcore", number, ".so"), "int core;",
                      {"-Wl,--no-as-needed", stage.absent(cat("libmedia.so.", number), {"media"}),
                       stage.absent(cat("libsound.so.", number), {"sound"})}));
  CHECK(stage.under_run(command).one("summary")["problems"] == "libmedia.so.6\nlibsound.so.6");
  command.insert(command.begin(), {built("bin/cudashim"), "run", "--"});
  CHECK(ranges::count(stage.run(command).err, '\n') <= 14);
}

TEST_CASE("loads that one command cures are told once") {
  Stage stage;
  Strings command{built("bin/cudashim"), "run", "--", ending_job(stage), "1"};
  for (const char* stem : {"libcudart", "libcublas", "libcufft", "libcurand", "libcusparse"})
    command.push_back(base_name(stage.install(cat("cuda/", stem, ".so.8.0"), "int part;")));
  std::string text = stage.run(command).err;
  INFO(text);
  CHECK_CONTAINS(text, "and 4 more");
  CHECK(ranges::count(text, '\n') <= 14);
}

TEST_CASE("a load that its redirect does not cure stays a problem") {
  Stage stage;
  std::string user =
      stage.library("libuser.so", "int gone(void); int go(void) { return gone(); }",
                    {"-Wl,--no-as-needed", stage.absent("libcublas.so.8.0", {"cublasCreate_v2"})});
  stage.install("cuda/libcublas.so.8.0", returning(0, {"cublasCreate_v2"}));
  CHECK(stage.under_run({ending_job(stage), "1", user}, exact()).one("summary")["problems"] ==
        user);
}

TEST_CASE("two runtimes are suspected only after a failure") {
  Stage stage;
  std::string job = ending_job(stage), own = stage.library("own/libcudart.so.11.0", "int a;");
  std::string stray = stage.library("mounted/libcudart.so.10.2", "int b;");
  Environment path = library_path(dir_name(stray));
  CHECK(stage.under_run({job, "0", own, base_name(stray)}, path).all("suspect").empty());
  expect(stage.under_run({job, "1", own, base_name(stray)}, path), "suspect", "mixed-install",
         {{"details.file", stray},
          {"details.other", own},
          {"fixes.0.command", "unset LD_LIBRARY_PATH"}});
}

TEST_CASE("doctor judges a framework's GPU code for a GPU that is not here") {
  Stage stage;
  std::string python = stage.python();
  stage.environment["CUDASHIM_SEARCH_DEFAULTS"] = "0";
  stage.write("venv/pyvenv.cfg", "home = /nowhere/bin\n");
  stage.write(packages + "torch/version.py", "cuda = '12.8'\n");
  stage.library(packages + "torch/lib/libtorch_cuda.so", gpu_code({{75, 0}, {80, 0}, {90, 87}}));
  stage.environment["LD_LIBRARY_PATH"] = dir_name(stage.driver("driver", "550.54.15"));
  auto cause = [&](const std::string& gpu) {
    Record json =
        parse_document(stage.cudashim({"doctor", "--json", "--python", python, "--gpu", gpu}).out);
    for (int at = 0; !json[cat("findings.", at)].empty(); ++at)
      if (json[cat("findings.", at, ".name")] == "libtorch_cuda.so")
        return json[cat("findings.", at, ".cause")];
    return std::string();
  };
  CHECK(cause("6.1") == "no-gpu-code");
  CHECK(cause("7.0") == "no-gpu-code");
  CHECK(cause("7.5").empty());
  CHECK(cause("8.9").empty());
  CHECK(cause("12.0") == "old-driver"); // PTX 8.7 is from CUDA 12.8, and driver 550 has 12.4.
  stage.environment["LD_LIBRARY_PATH"] = dir_name(stage.driver("newer", "570.86.10"));
  CHECK(cause("12.0").empty());
  for (const char* bad : {"86", "sm_86", "8.", "8.6.1", ""})
    CHECK(stage.cudashim({"doctor", "--gpu", bad}).status == 2);
}

TEST_CASE("a failed job's GPU code is judged for the GPU that the driver has") {
  Stage stage;
  stage.environment["CUDASHIM_VERIFY"] = "auto";
  stage.environment["LD_LIBRARY_PATH"] =
      dir_name(stage.library("driver/libcuda.so.1", source("tests/fixtures/standins/cuda.c")));
  std::string job = ending_job(stage), old = stage.library("old.so", gpu_code({{35, 0}}));
  expect(stage.under_run({job, "1", old}), "suspect", "no-gpu-code",
         {{"details.file", old}, {"details.architectures", "sm_35"}});
  CHECK(stage.under_run({job, "0", old}).all("suspect").empty());
  CHECK(stage.under_run({job, "1", stage.library("portable.so", gpu_code({{35, 0}, {35, 60}}))})
            .all("suspect")
            .empty());
}

TEST_CASE("a driver that never answers does not keep a failed job from ending") {
  Stage stage;
  stage.environment["CUDASHIM_VERIFY"] = "auto";
  stage.environment["CUDASHIM_SMOKE_TIMEOUT"] = "86400";
  stage.environment["LD_LIBRARY_PATH"] = dir_name(stage.library(
      "driver/libcuda.so.1", "int pause(void); int cuInit(void) { for (;;) pause(); }"));
  Run run = stage.under_run({ending_job(stage), "2", stage.library("old.so", gpu_code({{35, 0}}))});
  CHECK(run.status == 2);
  CHECK_FIELDS(run.one("summary"), {{"exit_status", "2"}, {"problems", ""}});
}

TEST_CASE("doctor for another machine needs no driver on this one") {
  Stage stage;
  stage.bare_machine();
  auto status = [&](const Strings& options) {
    Strings command{built("bin/cudashim"), "doctor"};
    return stage.run(stage.on_machine(append(command, options))).status;
  };
  CHECK(status({}) == 1);
  CHECK(status({"--gpu", "8.6"}) == 0);
}

} // namespace
} // namespace cudashim::test
