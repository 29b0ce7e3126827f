// The differential suite: with redirects off, a program sees the same with the shim as without.
#include "tests/shim/fixtures.h"

#include <csignal>
#include <sys/stat.h>
#include <unistd.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

// `expected` shows that the case does what it is meant to. Returns the run at the default level.
Run same(const Sandbox& box, const Strings& command, const Strings& expected,
         const Environment& extra = {}) {
  INFO(join(command, " "));
  Run plain = box.run(command, extra), run;
  INFO(plain.err);
  CHECK(plain.status == 0);
  for (const std::string& part : expected)
    CHECK_CONTAINS(plain.out, part);
  for (const char* level : {"trace", "off", "info"}) {
    INFO("at level " << level);
    Environment with_level = extra;
    with_level["CUDASHIM_LOG"] = level;
    with_level["LD_PRELOAD"] = cat(shim_path(), ' ', value_of(extra, "LD_PRELOAD"));
    run = box.observed(command, with_level);
    CHECK(run.out == plain.out);
    CHECK(run.err == plain.err);
    CHECK(run.status == plain.status);
  }
  return run;
}

Run same(const Probe& box, const char* steps, const Strings& expected,
         const Environment& extra = {}) {
  return same(box, box.steps(steps), expected, extra);
}

// With other tools in the process, a load works and a load and a launch fail.
constexpr char mixed_steps[] =
    "open=liba.so opens=libb.so open=libgone.so error spawn=gone spawn=true";

void build_mixed(const Probe& box) {
  box.part("own/liba.so", {"-Wl,--enable-new-dtags,-rpath,$ORIGIN/inner"});
  box.part("own/inner/libb.so");
}

} // namespace

TEST_CASE("run paths, $ORIGIN and sonames work as without the shim", "[loader]") {
  for (const std::string tags : {"-Wl,--enable-new-dtags", "-Wl,--disable-new-dtags"}) {
    Probe box({tags});
    bool inherited = contains(tags, "disable");
    box.part("own/liba.so", {tags, "-Wl,-rpath,$ORIGIN/inner"});
    box.part("own/inner/libb.so");
    box.part("own/libplain.so");
    box.part("own/libbare.so", {"-nostartfiles", "-O2", tags, "-Wl,-rpath,$ORIGIN/inner"});
    box.part("own/libneedy.so", {"-L" + box / "own/inner/", "-lb"});
    box.copy(box / "own/inner/libb.so", "path/libb.so");

    CHECK(same(box, "open=liba.so opens=libb.so", {"/own/liba.so,", "/own/inner/libb.so\n"})
              .log.empty());
    same(box, "open=libbare.so opens=libb.so", {"/own/inner/libb.so\n"}, {{"BACKTRACE", "1"}});
    // On aarch64, a caller with a run path and with neither _init nor _fini goes unobserved.
    Run bare = same(box, "open=libbare.so opens=libgone.so", {"cannot open"});
    CHECK((on_x86 ? bare.one("load-failed")["requester"] == box / "own/libbare.so"
                  : bare.log.empty()));
    same(box, "open=libplain.so opens=liba.so",
         {inherited ? "/own/liba.so\n" : "liba.so: cannot open"});
    same(box, "open=liba.so opens=libb.so", {inherited ? "inner/libb.so" : "path/libb.so"},
         {{"LD_LIBRARY_PATH", box / "path"}});
    same(box, "open=libb.so error", {"libb.so: cannot open"});
    same(box, "open=$ORIGIN/own/liba.so opens=${ORIGIN}/inner/libb.so opens=$ORIGIN/gone.so",
         {"inner/libb.so\n"});
    same(box, "open=liba.so opens=./own/libneedy.so opens=libneedy.so", {"cannot open"});
    // A library without a soname is known by its file, and by the name that it was asked for by.
    same(box, "open=./own/inner/libb.so noload=libb.so open=liba.so opens=libb.so noload=libb.so",
         {"null"});
    Run isolated = same(box, "isolated=liba.so isolated=libgone.so error",
                        {"/own/liba.so,", "libgone.so: cannot"});
    CHECK(isolated.one("load-failed")["name"] == "libgone.so");
  }
}

#ifdef __aarch64__
TEST_CASE("a caller whose C runtime signs return addresses keeps its run path", "[loader]") {
  Probe box;
  std::string fini = box.write("fini.s", R"(
    .globl _fini
    _fini: paciasp; stp x29, x30, [sp, -16]!; mov x29, sp; ldp x29, x30, [sp], 16; autiasp; ret
    .section .note.GNU-stack, "", %progbits
  )");
  std::string caller =
      box.part("own/liba.so", {"-nostartfiles", "-mbranch-protection=standard", fini,
                               "-Wl,--enable-new-dtags,-rpath,$ORIGIN/inner"});
  box.part("own/inner/libb.so");
  CHECK(same(box, "open=liba.so opens=libb.so opens=libgone.so",
             {"libb.so has a backtrace", "inner/libb.so\n"}, {{"BACKTRACE", "1"}})
            .one("load-failed")["requester"] == caller);
  CHECK_CONTAINS(box.run({find_program("readelf"), "-n", shim_path()}).out, "BTI, PAC");
}
#endif

TEST_CASE("modes, unloading, dlerror and errno are as without the shim", "[loader]") {
  Probe box;
  std::string b = box.part("own/libb.so");
  box.part("own/liba.so", {b});
  box.part("own/libfirst.so");
  box.write("own/libjunk.so", "junk");
  box.compile("own/libundefined.so", "void gone(void); void f(void) { gone(); }", {"-shared"});

  CHECK(same(box, "noload=liba.so error noload=libgone.so error open=liba.so noload=liba.so",
             {"null"})
            .log.empty());
  same(box, "glibc", {value_of(current_environment(), "CUDASHIM_TEST_GLIBC")});
  same(box, "open=liba.so call=follows", {"after liba.so comes libb.so"});
  same(box, "global=libfirst.so open=liba.so call=binds", {"binds to libfirst.so"});
  same(box, "global=libfirst.so deep=liba.so call=binds opens=libgone.so", {"binds to liba.so"});
  same(box, "open=liba.so open=liba.so close close noload=liba.so noload=libb.so",
       {"close 0\nliba.so unloads\nlibb.so unloads\nclose 0\nnull"}, {{"UNLOADS", "1"}});
  same(box, "open=libgone.so error error open=libgone.so error", {"directory\nerror: none"});
  same(box, "open=libgone.so open=liba.so error self error open= error", {"error: none"});
  same(box,
       "open=libjunk.so error open=libundefined.so error badmode=liba.so error open=./own error",
       {"too short", "undefined symbol: gone", "invalid mode"});
  same(box, "open=liba.so symbol=gone spawn=gone system=true exec=gone error",
       {"undefined symbol: gone"});
  same(box, "open=libgone.so thread error open=libother.so end error thread error end",
       {"error: none\nnull", "error: libgone.so"});
}

TEST_CASE("a library that may not be unloaded fails as without the shim", "[loader]") {
  Probe box;
  std::string away = box.library("away/libaway.so", "void f(void) {}");
  std::string code = "void f(void); void g(void) { f(); }";
  std::string undefined = box.library("own/libundefined.so", code, {"-Wl,-z,nodelete"});
  box.library("own/libneedy.so", code, {"-Wl,-z,nodelete", away});
  box.library("own/libabove.so", "int above;", {undefined, "-Wl,-rpath,$ORIGIN"});
  same(box, "open=libundefined.so error error", {"null", "undefined symbol: f\nerror: none"});
  same(box, "open=libabove.so error", {"null", "undefined symbol: f"});
  same(box, "open=libneedy.so error", {"null", "libaway.so: cannot open"});

  // Such a repair works or is refused, and never yields a library that is half linked.
  box.environment["CUDASHIM_REDIRECT"] = "libaway.so=" + away;
  box.library("own/libtop.so", code, {box / "own/libneedy.so", "-Wl,-rpath,$ORIGIN"});
  for (const std::string name : {"libneedy.so", "libtop.so"}) {
    Run run = box.observed(box.steps(cat("open=", name, " error")));
    if (run.out.starts_with("null")) {
      CHECK_CONTAINS(run.out, "libaway.so: cannot open");
      CHECK_CONTAINS(run.log, "libneedy.so half loaded");
    } else {
      CHECK(box.observed(box.steps(cat("open=", name, " call=g"))).status == 0);
    }
  }
  // glibc's own librt is such a library, and must not stand in the way.
  box.library("own/libtimed.so", code, {"-l:librt.so.1", away});
  CHECK(box.observed(box.steps("open=libtimed.so call=g exit=7")).status == 7);
}

TEST_CASE("loads inside constructors are as without the shim", "[loader]") {
  Probe box;
  box.part("own/inner/libinner.so", {"-DON_LOAD=\"libgone.so\""});
  std::string outer =
      box.part("own/libouter.so", {"-DON_LOAD=\"libinner.so\"", "-Wl,-rpath,$ORIGIN/inner"});
  Strings expected{"libinner.so has a backtrace", "opens libgone.so: cannot",
                   "inner/libinner.so\n"};
  CHECK(same(box, "open=libouter.so error", expected, {{"BACKTRACE", "1"}})
            .one("load-failed")["name"] == "libgone.so");

  // A needed library's constructor runs before the shim's, and .preinit_array even before libc's.
  std::string early = box.program("early", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    #include <unistd.h>
    static int result;
    static void first(void) { result = execl("/gone", "gone", (char*)0) + dup2(1, 1); }
    __attribute__((section(".preinit_array"), used)) static void (*entry)(void) = first;
    int main(void) { printf("early %d\n", result); })",
                                  {outer});
  expected.emplace_back("early 0");
  CHECK(same(box, {early}, expected, {{"BACKTRACE", "1"}}).one("load-failed")["name"] ==
        "libgone.so");
}

TEST_CASE("descriptors, signals and children are as without the shim", "[loader]") {
  Probe box;
  std::string failures = "open=libgone.so exec=gone";
  for (const std::string& before : Strings{
           "self", cat("catch=", SIGCHLD, " catch=", SIGPIPE), cat("ignore=", SIGCHLD),
           cat("block=", SIGCHLD, " block=", SIGPIPE, " block=", SIGTERM, " raise=", SIGTERM)}) {
    Strings steps = box.steps(cat(before, ' ', failures, " create=file state"));
    CHECK(same(box, steps, {"children -1"}).records.size() == 2);
    // These log to a stderr that cannot take it.
    for (const char* broken :
         {"pipe=broken", "close-stderr", "stderr=/dev/full", "stderr=file no-file-size"}) {
      steps = box.steps(cat(before, ' ', broken, ' ', failures, " state"));
      INFO(join(steps, " "));
      Run run = box.preloaded(steps);
      CHECK(run.status == 0);
      CHECK(run.out == box.run(steps).out);
    }
  }
  Strings own_signal =
      box.steps(cat("block=", SIGPIPE, " raise=", SIGPIPE, " pipe=broken ", failures, " state"));
  CHECK(box.preloaded(own_signal).out == box.run(own_signal).out);

  CHECK_CONTAINS(box.preloaded(box.steps("close-stderr create=data " + failures)).out,
                 "descriptor 2");
  CHECK(read_file(box / "data", 4096) == "");
  for (const char* choice : {"stderr", "reopen"}) {
    CHECK(box.preloaded(box.steps(cat(choice, '=', choice, ' ', failures))).err.empty());
    CHECK_CONTAINS(read_file(box / choice, 65536).value_or(""), "libgone.so");
  }
}

TEST_CASE("threads are as without the shim", "[loader]") {
  Probe box({"-Wl,-z,now"});
  box.part("own/liba.so");
  Run small =
      same(box, "thread=0 open=liba.so open=libgone.so error spawn=gone exec=gone system=gone2 end",
           {"error: libgone"});
  CHECK(small.records.size() == 3);
  // The real dlopen needs no lock on the list of objects for what is loaded already.
  box.time_limit = std::chrono::seconds(30);
  Strings held =
      box.steps("open=liba.so hold-list open=liba.so noload=libc.so.6 open=libc.so.6 exit=0");
  CHECK(box.observed(held).status == 0);
  CHECK(box.observed(box.steps("fork-and-load=liba.so")).out == "100 children loaded it\n");
}

TEST_CASE("a fork that passes no hook is not taken for a vfork", "[loader]") {
  Sandbox box;
  std::string program = box.program("hidden", R"(
    #include <dlfcn.h>
    #include <pthread.h>
    #include <pty.h>
    #include <stdio.h>
    #include <sys/wait.h>
    #include <unistd.h>
    static void* fail(void* name) { return dlopen(name, RTLD_NOW); }
    int main(int count, char** words) {
      pthread_t thread;
      if (count == 1 && forkpty(&count, 0, 0, 0) == 0) {
        alarm(30);
        pthread_create(&thread, 0, fail, "libgone.so");
        _exit(pthread_join(thread, 0));
      }
      if (words[1] && daemon(1, 1) == 0) {
        for (int round = 0; round < 3; ++round)
          if (vfork() == 0)
            _exit(execl("/gone", "/gone", (char*)0));
        return printf("%d", getpid()) < 0;
      }
      wait(&count);
      printf("status %d\n", count);
    })",
                                    {"-lutil"});
  CHECK(same(box, {program}, {"status 0"}).one("load-failed")["name"] == "libgone.so");
  Run daemon = box.observed({"/bin/sh", "-c", "./hidden daemon | cat"});
  CHECK(daemon.one("launch-failed")["pid"] == daemon.out);
}

TEST_CASE("another interposer sees its calls, before or after the shim", "[loader]") {
  Probe box;
  std::string a = box.part("own/liba.so");
  std::string other = box.compile("libother.so", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    #define WRAP(name) long name(char* a, char* b, void* c, void* d, void* e, void* f) { \
      printf(#name " seen\n"); \
      return ((long (*)(void*, void*, void*, void*, void*, void*))dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f); }
    WRAP(posix_spawnp) WRAP(system)
    void* dlopen(const char* name, int mode) {
      if (name[0] == '/') printf("dlopen seen\n");
      void* handle = ((void* (*)(const char*, int))dlsym(RTLD_NEXT, "dlopen"))(name, mode);
      return handle;
    })",
                                  {"-shared", "-ldl"});
  Strings steps = box.steps(cat("open=", a, " open=libgone.so error spawn=gone system=true"));
  Run after = same(box, steps, {"dlopen seen", "posix_spawnp seen", "system seen"},
                   {{"LD_PRELOAD", other}});
  Run before = box.observed(steps, {{"LD_PRELOAD", cat(other, ':', shim_path())}});
  CHECK(before.out == after.out);
  CHECK(before.records.size() == 2);
  CHECK(after.records.size() == 2);
}

TEST_CASE("jemalloc runs as without the shim") {
  Strings found = expand_pattern("/usr/lib", "*/libjemalloc.so.2");
  SKIP_UNLESS(!found.empty(), "no jemalloc");
  Probe box;
  build_mixed(box);
  CHECK(same(box, mixed_steps, {"inner/libb.so"}, {{"LD_PRELOAD", found[0]}}).records.size() == 2);
}

TEST_CASE("AddressSanitizer runs as without the shim") {
  Sandbox trial;
  try {
    SKIP_UNLESS(
        trial.run({trial.program("trial", "int main() {}", {"-fsanitize=address"})}).status == 0,
        "AddressSanitizer does not work here");
  } catch (const std::runtime_error&) {
    SKIP_UNLESS(false, "no AddressSanitizer");
  }
  Probe box({"-fsanitize=address"});
  build_mixed(box);
  // Its own dlopen wrapper loses run paths.
  Environment path{{"LD_LIBRARY_PATH", cat(box / "own", ':', box / "own/inner")}};
  CHECK(same(box, mixed_steps, {"inner/libb.so"}, path).records.size() == 2);
}

TEST_CASE("valgrind runs as without the shim, and finds nothing") {
  std::string valgrind = find_program("valgrind");
  SKIP_UNLESS(!valgrind.empty(), "no valgrind");
  Probe box;
  build_mixed(box);
  // Under valgrind a failed posix_spawn looks like a success.
  Strings command = box.steps("open=./own/liba.so open=libb.so error exec=/gone");
  command.insert(command.begin(), {valgrind, "-q"});
  Run plain = box.run(command), run = box.observed(command);
  CHECK(run.status == 0);
  CHECK(run.out == plain.out);
  CHECK_LACKS(run.err, "cudashim");
  CHECK(run.one("load-failed")["cause"] != "unknown");
  CHECK(run.one("launch-failed")["name"] == "/gone");
}

TEST_CASE("gdb debugs a program under the shim") {
  std::string gdb = find_program("gdb");
  SKIP_UNLESS(!gdb.empty(), "no gdb");
  Probe box;
  build_mixed(box);
  auto debug = [&](const std::string& preload) {
    Strings command = box.steps(mixed_steps);
    command.insert(command.begin(), {gdb,
                                     "-nx",
                                     "-batch",
                                     "-ex",
                                     "set startup-with-shell off",
                                     "-ex",
                                     "set breakpoint pending on",
                                     "-ex",
                                     "set environment LD_PRELOAD=" + preload,
                                     "-ex",
                                     "break on_load",
                                     "-ex",
                                     "run",
                                     "-ex",
                                     "backtrace",
                                     "-ex",
                                     "delete",
                                     "-ex",
                                     "continue",
                                     "--args"});
    return box.run(command);
  };
  SKIP_UNLESS(contains(debug("").out, "exited normally"), "gdb cannot trace here");
  Run run = debug(shim_path());
  for (const char* part : {"in on_load", "inner/libb.so\n", "spawn 2,", "exited normally"})
    CHECK_CONTAINS(run.out, part);
  CHECK(occurrences(run.err, "cudashim[") == 2);
}

TEST_CASE("under a shadow stack every return has its call") {
  SKIP_UNLESS(on_x86, "the stepper models the shadow stack of x86-64");
  Probe box({"-Wl,--disable-new-dtags", "-Wl,-z,now"});
  build_mixed(box);
  std::string stepper = box.program("stepper", fixture("stepper"));
  auto step = [&](const char* shadow_stack, const char* steps) {
    Strings command = box.steps(steps);
    command.insert(command.begin(), {stepper, shadow_stack});
    return box.observed(command);
  };
  Run unaware = step("off", "open=liba.so mark open=liba.so mark");
  SKIP_UNLESS(unaware.status != 77, "ptrace is not allowed here");
  CHECK_CONTAINS(unaware.out, "control-flow fault");
  Run run = step("on", "open=liba.so opens=libb.so mark opens=libb.so open=libgone.so mark error");
  CHECK(occurrences(run.out, "inner/libb.so\n") == 2);
  CHECK_CONTAINS(run.out, "libgone.so: cannot open");
  CHECK_CONTAINS(run.out, "no fault");
  CHECK(run.one("load-failed")["requester"] == box.path);
}

TEST_CASE("the library needs only glibc, exports only its hooks, and has one initialiser") {
  std::string nm = find_program("nm"), readelf = find_program("readelf");
  SKIP_UNLESS(!nm.empty() && !readelf.empty(), "no binutils");
  Sandbox box;
  Strings hooks =
      split("_Exit __asan_default_options _exit "
            "clearenv dlerror dlmopen dlopen dup2 dup3 execl execle execlp execv execve "
            "execveat execvp execvpe fexecve fork freopen freopen64 "
            "pidfd_spawn pidfd_spawnp popen posix_spawn "
            "posix_spawnp putenv setenv system unsetenv "
            "vfork wait wait3 wait4 waitid waitpid",
            ' ');
  // All are in glibc 2.17, and async-signal-safe.
  Strings allowed = split("__environ __errno_location __progname_full _r_debug environ getauxval "
                          "program_invocation_name _environ",
                          ' ');
  Strings exported;
  for (const std::string& line : split(trim(box.run({nm, "-DP", shim_path()}).out), '\n')) {
    INFO(line);
    std::string name = line.substr(0, line.find_first_of("@ "));
    char kind = line[line.find(' ') + 1];
    if (kind == 'U' || kind == 'w' || kind == 'v')
      CHECK(has(allowed, name));
    else if (!name.starts_with("GLIBC_"))
      add_unique(exported, name);
  }
  CHECK(exported == hooks);
  std::string dynamic = box.run({readelf, "-d", shim_path()}).out;
  CHECK(occurrences(dynamic, "(NEEDED)") == 1);
  CHECK_CONTAINS(dynamic, "[libc.so.6]");
  CHECK_CONTAINS(dynamic, "(INIT_ARRAYSZ)       8 (bytes)");
  CHECK_LACKS(box.run({nm, shim_path()}).out, "_GLOBAL__sub_I");
}

TEST_CASE("the shim is inert in secure-execution mode", "[loader]") {
  SKIP_UNLESS(getuid() == 0, "only root can make a set-group-ID fixture");
  // The loader would ignore LD_PRELOAD, so the shim is linked in.
  Probe box({shim_path(), "-Wl,-rpath," + built("lib")});
  Strings steps = box.steps("secure open=libgone.so spawn=gone system=gone");
  Environment settings{{"CUDASHIM_REDIRECT", "gone=/bin/true"}, {"CUDASHIM_LOG", "trace"}};
  Run ordinary = box.observed(steps, settings);
  SKIP_UNLESS(chown(box.path.c_str(), 0, 65534) == 0 && chmod(box.path.c_str(), 02755) == 0 &&
                  box.run(box.steps("secure")).out == "secure 1\n",
              "set-group-ID has no effect here");
  CHECK_CONTAINS(ordinary.out, "spawn 0");
  CHECK_CONTAINS(ordinary.out, "system 0");
  Run secure = box.observed(box.steps("open=libgone.so spawn=gone"), settings);
  // Before glibc 2.24, posix_spawn reports success and its child exits 127.
  CHECK((contains(secure.out, "spawn 2") || contains(secure.out, cat("status ", 127 << 8))));
  CHECK((secure.log + secure.err).empty());
}

TEST_CASE("a musl program that inherits the shim runs as without it") {
  std::string compiler = find_program("musl-gcc");
  SKIP_UNLESS(!compiler.empty(), "no musl-gcc");
  Sandbox box;
  std::string code = box.write("musl.c", R"(
    #include <dlfcn.h>
    #include <spawn.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(int count, char** words) {
      pid_t child;
      printf("%d %d", !dlopen("libgone.so", RTLD_NOW), system("exit 1"));
      printf(" %d", posix_spawnp(&child, "gone", 0, 0, words, 0));
      if (vfork() == 0) execlp("false", "false", (char*)0);
      printf(" %d %d", wait(&count) > 0, dup2(1, 2));
    })");
  REQUIRE(box.run({compiler, "-o", "musl", code}).status == 0);
  CHECK(same(box, {box / "musl"}, {"1 256 2 1 2"}).log.empty());
  Record unseen = box.cudashim({"run", "--", "./musl"}).one("unobserved");
  CHECK_GOLDEN("unobserved: a musl program", unseen["message"], {{unseen["name"], "<program>"}});
}
