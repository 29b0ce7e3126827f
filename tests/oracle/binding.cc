// A repaired load binds every symbol as the loader would have. The random graphs try the mixtures.
#include "tests/oracle/oracle.h"
#include "tests/redirect/world.h"

#include <dlfcn.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

struct Binding : World {
  std::string plain(const std::string& path, const std::string& code, Strings flags = {}) const {
    flags.insert(flags.begin(), {"-shared", "-w", "-Wl,-soname," + base_name(path)});
    return compile(path, code, flags);
  }
  Job job(const Strings& command, const std::string& folder = "off") const {
    return {command, {*this / folder}, {*this / folder}, "exact"};
  }
};

} // namespace

TEST_CASE_METHOD(Binding, "an extension still overrides a function of its dependency") {
  std::string dependency =
      plain("off/libdep.so.1", "int on_error() { return 2; } int work() { return on_error(); }");
  std::string extension = plain(
      "app/ext.so", "int on_error() { return 1; } int answer() { return work(); }", {dependency});
  std::string opener = program("bin/job", source("tests/oracle/fixtures/job.c"));
  for (int mode : {RTLD_NOW, RTLD_LAZY, RTLD_LAZY | RTLD_DEEPBIND}) {
    Job opening = job({opener, "open", cat(mode), extension, "call", "1", "answer"});
    CHECK_CONTAINS(check_sound(*this, opening, Expect::repaired).out, "answer=1");
  }
}

TEST_CASE_METHOD(Binding, "an extension in another namespace overrides its dependency too") {
  std::string dependency =
      plain("off/libdep.so.1", "int on_error() { return 2; } int work() { return on_error(); }");
  std::string extension = plain(
      "app/ext.so", "int on_error() { return 1; } int answer() { return work(); }", {dependency});
  std::string opener = program("bin/job", R"(#include <dlfcn.h>
    #include <stdio.h>
    int main(int argc, char** argv) {
      void* library = dlmopen(LM_ID_NEWLM, argv[1], RTLD_LAZY);
      return !library || printf("%d\n", ((int (*)(void))dlsym(library, "answer"))()) < 0;
    })");
  CHECK(check_sound(*this, job({opener, extension}), Expect::repaired).out == "1\n");
}

TEST_CASE_METHOD(Binding, "missing libraries that need each other are repaired") {
  Strings first{"-shared", "-L" + *this / "off", "-l:libtwo.so"};
  compile("off/libtwo.so", "", {"-shared"});
  compile("off/libone.so", returning(1, {"answer"}), first);
  compile("off/libtwo.so", "", {"-shared", "-L" + *this / "off", "-l:libone.so"});
  std::string top = plain("off/libtop.so", "", {"-L" + *this / "off", "-l:libone.so"});
  std::string extension = plain("app/ext.so", "", {top, "-L" + *this / "off", "-l:libtwo.so"});
  CHECK(check_sound(*this, job(opening({extension, "+answer"})), Expect::repaired).out == "1\n");

  // The loader would run the constructors of the opened one last, and behind a guide would not.
  Records refusals =
      check_sound(*this, job(opening({"libone.so"})), Expect::unchanged).all("redirect-refused");
  CHECK_GOLDEN("refusal: an opened library in a cycle", refusals.at(0)["refusal"]);
}

TEST_CASE_METHOD(Binding, "a hook that a program links before CUDA stays before it") {
  std::string hook = plain("app/libhook.so", R"(#include <dlfcn.h>
    int cublasOne() { return 1000 + ((int (*)(void))dlsym(RTLD_NEXT, "cublasOne"))(); })",
                           {"-ldl"});
  std::string app = program(
      "app/job", "#include <stdio.h>\nint cublasOne(); int main() { printf(\"%d\", cublasOne()); }",
      {hook, absent("libcublas.so.9.0", {"cublasOne"}), "-Wl,-rpath,$ORIGIN"});
  library("off/libcublas.so.9.0", returning(9, {"cublasOne"}));
  CHECK(check_sound(*this, job({app}), Expect::repaired).out == "1009");

  // The same through an alias.
  Job crossing = job({app});
  crossing.offered = {dir_name(library("new/libcublas.so.9.2", returning(9, {"cublasOne"})))};
  crossing.rule = "auto";
  CHECK(check_sound(*this, crossing, Expect::repaired).out == "1009");
}

TEST_CASE_METHOD(Binding, "what a preloaded library needs comes after the program's own needs") {
  std::string late = plain("off/liblate.so.1", returning(2, {"which"}));
  std::string app =
      program("app/job", "#include <stdio.h>\nint which(); int main() { printf(\"%d\", which()); }",
              {plain("app/libown.so", returning(1, {"which"})), "-Wl,-rpath,$ORIGIN"});
  std::string preload = "LD_PRELOAD=$LD_PRELOAD:" + plain("app/libtool.so", "", {late});
  CHECK(check_sound(*this, job({"/bin/sh", "-c", cat(preload, ' ', app)}), Expect::repaired).out ==
        "1");
}

TEST_CASE_METHOD(Binding, "a start is repaired with a library that has no soname") {
  compile("off/libdep.so", returning(5, {"work"}), {"-shared"});
  std::string app = program("app/job", R"(#include <stdio.h>
    #include <stdlib.h>
    int work();
    int main() { printf("%d %s", work(), getenv("LD_LIBRARY_PATH")); })",
                            {"-L" + *this / "off", "-ldep"});
  search(*this / "off");
  environment["LD_LIBRARY_PATH"] = "/mine";
  CHECK(cudashim({"run", "--", app}, rule("exact")).out == "5 /mine");
  CHECK(cudashim({"run", "--", "/usr/bin/env", app}, rule("exact")).out == "5 /mine");
}

TEST_CASE_METHOD(Binding, "a child that a constructor starts does not get its parent's repair") {
  std::string starter = plain("app/libstarter.so", R"(#include <stdlib.h>
    __attribute__((constructor)) void start() {
      system("case $(cat /proc/self/maps) in *libdep*) echo 1;; *libc*) echo 0;; esac");
    })");
  std::string app = program("app/job", "int main() {}",
                            {starter, plain("off/libdep.so.1", ""), "-Wl,-rpath,$ORIGIN"});
  Run run = check_sound(*this, job({app}), Expect::repaired);
  CHECK(run.out == "0\n");
  CHECK(run.err.empty());
}

TEST_CASE_METHOD(Binding, "a start is repaired with a blank in HOME and in the target's path") {
  std::string home = dir_name(write("my home/.profile", ""));
  environment.erase("CUDASHIM_CACHE");
  environment["HOME"] = home;
  environment["TMPDIR"] = root;
  // The target finds files by its own path, which a link to the target alone would change.
  plain("my home/cuda/parts/libpart.so", "");
  write("my home/data", "");
  std::string code = R"(#include <dlfcn.h>
    #include <libgen.h>
    #include <string.h>
    #include <unistd.h>
    static char path[4096];
    int cublasOne(void) {
      Dl_info own;
      dladdr(path, &own);
      strcat(dirname(dirname(strcpy(path, own.dli_fname))), "/data");
      return dlopen("libpart.so", RTLD_NOW) && access(path, F_OK) == 0 ? 7 : 0;
    })";
  std::string app = program(
      "app/job", "#include <stdio.h>\nint cublasOne(); int main() { printf(\"%d\", cublasOne()); }",
      {absent("libcublas.so.9.0", {"cublasOne"})});
  std::string release = GENERATE("9.0", "9.2");
  library("real/libcublas.so.9.0", returning(7, {"cublasOne"}));
  library("my home/cuda/libcublas.so." + release, code, {"-ldl", "-Wl,-rpath,$ORIGIN/parts"});
  Job start{{"/usr/bin/env", app}, {*this / "real"}, {home + "/cuda"}};
  Run run = check_sound(*this, start, Expect::repaired);
  CHECK(run.all("error").empty());
  start.command = {app};
  check_sound(*this, start, Expect::repaired);
}

TEST_CASE_METHOD(Binding, "a program is examined again when its library moves during the run") {
  std::string dependency = plain("app/lib/libdep.so.1", returning(5, {"work"}));
  std::string app =
      program("app/job", "#include <stdio.h>\nint work(); int main() { printf(\"%d\", work()); }",
              {dependency, "-Wl,-rpath,$ORIGIN/lib"});
  search(dir_name(write("off/empty", "")));
  Run run = cudashim({"run", "--", "/bin/sh", "-c", cat(app, "; mv ", dependency, " off; ", app)},
                     rule("exact"));
  CHECK(run.out == "55");
  CHECK(run.one("redirect")["target"] == *this / "off/libdep.so.1");
}

TEST_CASE_METHOD(Binding, "a program is examined again in a folder where its path leads nowhere") {
  std::string dependency = plain("app/lib/libdep.so.1", returning(5, {"work"}));
  std::string app =
      program("app/job", "#include <stdio.h>\nint work(); int main() { printf(\"%d\", work()); }",
              {dependency});
  search(dir_name(dependency));
  Run run = cudashim({"run", "--", "/bin/sh", "-c", cat("cd app; ", app, "; cd ..; ", app)},
                     {{"CUDASHIM_REDIRECT", "exact"}, {"LD_LIBRARY_PATH", "lib"}});
  CHECK(run.out == "55");
}

TEST_CASE_METHOD(Binding, "a library that is loaded already is not loaded again from a run path") {
  std::string code = "static int n; int count() { return ++n; }";
  std::string first = plain("first/libstate.so.1", code);
  plain("app/libstate.so.1", code);
  std::string extension =
      plain("app/ext.so", "int answer() { return count(); }",
            {first, plain("off/libdep.so.1", ""), "-Wl,--enable-new-dtags,-rpath,$ORIGIN"});
  // After the chdir, the helper cannot tell which file the process has.
  std::string app = program("bin/job", R"(#include <dlfcn.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(int argc, char** argv) {
      ((int (*)(void))dlsym(dlopen("first/libstate.so.1", RTLD_NOW), "count"))();
      void* library = chdir("/") ? NULL : dlopen(argv[1], RTLD_NOW);
      return !library || printf("%d", ((int (*)(void))dlsym(library, "answer"))()) < 0;
    })");
  CHECK(check_sound(*this, job({app, extension}), Expect::repaired).out == "2");
}

TEST_CASE_METHOD(Binding, "a library keeps the path that it is opened by") {
  std::string folder = GENERATE("app", "a:b");
  plain(folder + "/lib/libinner.so", "");
  std::string dependency = plain("off/libdep.so.1", "", {*this / (folder + "/lib/libinner.so")});
  plain(folder + "/ext.so", R"(#include <dlfcn.h>
    const char* path() { Dl_info own; dladdr(path, &own); return own.dli_fname; })",
        {dependency, "-ldl", "-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib"});
  std::string name = cat("./", folder, "/ext.so");
  CHECK(check_sound(*this, job(opening({name, "$path"})), Expect::repaired).out == name + "\n");
}

TEST_CASE_METHOD(Binding, "a library that is opened through a descriptor is repaired") {
  plain("app/ext.so", "int answer() { return work(); }",
        {plain("off/libdep.so.1", returning(5, {"work"}))});
  for (const char* name : {"/proc/self/fd/7", "/dev/fd/7"}) {
    Strings command = opening({name, "+answer"});
    command.insert(command.begin(), {"/bin/sh", "-c", "exec \"$@\" 7<app/ext.so", "sh"});
    CHECK(check_sound(*this, job(command), Expect::repaired).out == "5\n");
  }
}

TEST_CASE_METHOD(Binding, "an opened alias brings its target's own dependencies") {
  std::string own = library("off/libcublasLt.so.10", returning(102, {"cublasLtInner"}));
  library("off/libcublas.so.10", "int cublasLtInner(); int cublasOne() { return cublasLtInner(); }",
          {own});
  library("real/libcublas.so.10.0", returning(102, {"cublasOne"}));
  Job crossing{opening({"libcublas.so.10.0", "+cublasOne"}), {*this / "real"}, {*this / "off"}};
  check_sound(*this, crossing, Expect::repaired);
  crossing.environment["LD_LIBRARY_PATH"] =
      dir_name(library("stale/libcublasLt.so.10", returning(101, {"cublasLtInner"})));
  check_sound(*this, crossing, Expect::repaired);
}

TEST_CASE_METHOD(Binding, "NVRTC has its own builtins as early as in a constructor") {
  library("off/libnvrtc-builtins.so.10.2", returning(102, {"header"}));
  link("libnvrtc-builtins.so.10.2", "off/libnvrtc-builtins.so");
  std::string nvrtc = late_consumer("off/libnvrtc.so.10.2", "libnvrtc-builtins.so", {"header"});
  std::string code = R"(int printf(const char*, ...), answer(void);
    __attribute__((constructor)) static void start(void) { printf("%d", answer()); })";
  environment["LD_LIBRARY_PATH"] =
      dir_name(library("other/libnvrtc-builtins.so", returning(130, {"header"})));
  search(*this / "off");
  CHECK(open({plain("app/ext.so", code, {nvrtc})}, rule("exact")).out == "102");
  std::string app = program("app/job", code + "int main() {}", {nvrtc});
  CHECK(cudashim({"run", "--", app}, rule("exact")).out == "102");
}

TEST_CASE_METHOD(Binding, "an exact repair needs no folder that code may run from") {
  std::string extension = plain("app/ext.so", "int answer() { return work(); }",
                                {plain("off/libdep.so.1", returning(5, {"work"}))});
  search(*this / "off");
  // The sandbox and the build stay as they are, even below /tmp.
  Strings command = opening({extension, "+answer", "?/cache/guides/"});
  command.insert(command.begin(), {"/usr/bin/unshare", "--mount", "/bin/sh", "-ec", R"(
    mkdir -p cache; mount -t tmpfs -o noexec,mode=700 none cache
    for folder in $PWD "$0" /tmp /var/tmp /dev/shm; do mount --rbind "$folder" "$folder"; done
    for folder in /tmp /var/tmp /dev/shm; do mount -o remount,bind,noexec $folder; done
    cd $PWD; exec "$@")",
                                   built("")});
  SKIP_UNLESS(run(command).status == 0, "no mount namespace can be made");
  CHECK(observed(command, rule("exact")).out == "5\nmapped\n");
}
