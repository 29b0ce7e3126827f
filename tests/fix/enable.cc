// An enabled environment: every start is under the shim, and nothing else about it changes.
#include "tests/fix/site.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

const std::string has_shim = "print(b'libcudashim.so' in open('/proc/self/maps', 'rb').read())";

struct Enabled : FixSite {
  void enable(Strings options = {}) const {
    options.insert(options.begin(), "enable");
    Run run = cudashim(options);
    INFO(run.err);
    REQUIRE(run.status == 0);
  }
  std::string python(const std::string& code, const Environment& extra = {}) const {
    Run result = run({interpreter, "-c", code}, extra);
    return result.out + result.err;
  }
  // How often an interpreter is started for that command.
  size_t starts(const std::string& command) const {
    write(site.substr(root.size() + 1) + "/00-a-count.pth",
          cat("import os; os.mkdir('", root,
              "/starts/' + os.urandom(8).hex()) if not hasattr(os, 'counted') else 0; os.counted = "
              "1\n"));
    remove_tree(*this / "starts");
    make_folders(*this / "starts", 0755);
    shell(command);
    return list_folder(*this / "starts").size();
  }
};

} // namespace

TEST_CASE_METHOD(Enabled, "enable puts Python under the shim with its options, until disable") {
  add_package("blas", "libcublas.so.12", "cublasCreate_v2");
  library("cuda/libcublas.so.13", returning(13, {"cublasCreate_v2"}));
  std::string before = listing();
  enable({"--redirect", "auto", "--search", "cuda", "--log-file", "job.log"});
  Run job = run({"/usr/bin/env", "-i", "-C", "/", "CUDASHIM_CACHE=" + *this / "cache",
                 "CUDASHIM_SEARCH_DEFAULTS=0", interpreter, "-Bc", "import blas"});
  CHECK(job.out == "13\n");
  CHECK(contains(text_in(*this / "job.log", 1 << 20), "libcublas.so.12 -> "));
  CHECK(run(importing("blas"), rule("off")).out.empty());
  CHECK(python(has_shim, {{"CUDASHIM_ENABLED", "off"}}) == "False\n");

  CHECK(cudashim({"enable", "--redirect", "atuo"}).status == 2);
  CHECK(cudashim({"disable"}).status == 0);
  CHECK(listing() == before);
  CHECK(contains(cudashim({"disable"}).out, "is not enabled"));
}

TEST_CASE_METHOD(Enabled, "each way to start Python gives what it gave before") {
  std::string show =
      "import os, signal, sys\n"
      "print(ascii(sys.argv), sys.flags, sys.executable, sys.path, signal.getsignal(2),\n"
      "  open('/proc/self/comm').read(), os.listdir('/proc/self/fd'), sys.stdin.read(),\n"
      "  ascii([it for it in sorted(os.environ.items()) if 'CUDASHIM' not in it[0] and it[0] != "
      "'LD_PRELOAD']))\n"
      "sys.stderr.write(str(b'libcudashim' in open('/proc/self/maps', 'rb').read()))\n";
  write("show.py", show);
  write("tool", cat("#!", interpreter, " -E\n", show), 0755);
  write("other", "#!/usr/bin/env python\n" + show, 0755);
  environment.erase("LC_ALL");
  const Strings commands{"python show.py '' 'a b' \"$(printf '\\377')\"",
                         "echo data | python -u -X faulthandler -m show -x",
                         "python - one <show.py",
                         "python -I -B show.py",
                         "./tool two",
                         "./other",
                         "python /dev/fd/7 7<show.py",
                         "EMPTY= ODD=\"$(printf 'a\\n\\377=')\" python show.py"};
  Strings before;
  for (const std::string& command : commands)
    before.push_back(run({"/bin/sh", "-c", command}).out);
  enable();
  for (size_t at = 0; at < commands.size(); ++at) {
    Run now = run({"/bin/sh", "-c", commands[at]});
    INFO(commands[at]);
    CHECK(now.err == "True");
    CHECK(now.out == before[at]);
  }
}

TEST_CASE_METHOD(Enabled, "it costs one more start, and none for children") {
  enable();
  std::string parent =
      "python -c 'import subprocess, sys; subprocess.run([sys.executable, \"-c\", \"\"])'";
  CHECK(starts("python -c ''") == 2);
  CHECK(starts(parent) == 3);
  write("child.py", has_shim);
  CHECK(python("import os; del os.environ['LD_PRELOAD']; os.system('python child.py')") ==
        "True\n");
  std::string other = library("libother.so", "");
  CHECK(python("import os; print(os.environ['LD_PRELOAD'])", {{"LD_PRELOAD", other}}) ==
        cat(other, ':', built("lib/libcudashim.so"), '\n'));
}

TEST_CASE_METHOD(Enabled, "a Python that is running is never started again") {
  enable();
  for (const std::string& late :
       Strings{"import site; site.main()", cat("import site; site.addsitedir('", site, "')")}) {
    Run job = run({interpreter, "-Suc", cat("print('once'); ", late, "; ", has_shim)});
    CHECK(job.out == "once\nFalse\n");
  }
}

TEST_CASE_METHOD(Enabled, "a program that embeds Python is not started again") {
  std::string library = python("import sysconfig as s; print(s.get_config_var('LIBDIR') + '/' + "
                               "s.get_config_var('INSTSONAME'), end='')");
  SKIP_UNLESS(contains(library, ".so") && is_file(library), "no libpython");
  std::string host = program("venv/bin/host",
                             cat(R"(#include <stdio.h>
    void Py_SetProgramName(const void*), Py_Initialize(), Py_Finalize(); int PyRun_SimpleString(const char*);
    int main() { puts("once"); fflush(stdout); Py_SetProgramName(L")",
                                 interpreter, R"c("); Py_Initialize();
      PyRun_SimpleString("import sys; print('_cudashim_enabled' in sys.modules)"); Py_Finalize(); })c"),
                             {library, runpath(dir_name(library))});
  enable();
  CHECK(run({host}).out == "once\nTrue\n");
}

TEST_CASE_METHOD(Enabled, "Python still starts after a move, or when cudashim is gone or damaged") {
  for (const char* file : {"bin/cudashim", "lib/libcudashim.so"})
    copy(built(file), cat("tool/", file));
  REQUIRE(run({*this / "tool/bin/cudashim", "enable"}).status == 0);
  std::string expected = "False\n", settings = site + "/_cudashim_enabled/settings";
  SECTION("moved") {
    shell("mv venv \"new 'plac\u00e9\"");
    interpreter = *this / "new 'plac\u00e9/bin/python";
    expected = "True\n";
  }
  SECTION("gone") {
    remove_tree(*this / "tool");
    CHECK(contains(cudashim({"doctor"}).out, "is gone, so Python starts without it"));
    REQUIRE(python(has_shim) == expected);
    CHECK(fix().status == 0);
    expected = "True\n";
  }
  SECTION("an older glibc") {
    shell("sed -zi 's/^glibc=.*/glibc=2.999/' " + settings);
  }
  SECTION("a later format") {
    shell("sed -zi 's/^format=.*/format=2/' " + settings);
  }
  SECTION("cut off") {
    shell("truncate -s 5 " + settings);
  }
  CHECK(python(has_shim) == expected);
}

TEST_CASE_METHOD(Enabled, "another enabled environment's child has its own settings") {
  shell("cp -a venv env");
  enable({"--redirect", "auto", "--log", "warn"});
  REQUIRE(plan({"--python", "env"})["program"] == *this / "env/bin/python");
  enable({"--python", "env", "--redirect", "exact"});
  CHECK(
      python(
          R"(import os; os.system("env/bin/python -c \"import os; print(os.environ['CUDASHIM_REDIRECT'], os.getenv('CUDASHIM_LOG'))\""))") ==
      "exact None\n");
}

TEST_CASE_METHOD(Enabled,
                 "undo keeps the user's own enabling, and disable keeps the repair for later") {
  break_speech();
  enable({"--log", "error"});
  std::string before = listing();
  REQUIRE(fix().status == 0);
  CHECK(python("import os, speech; print(os.environ['CUDASHIM_LOG'])") == "8\nerror\n");
  REQUIRE(cudashim({"disable"}).status == 0);
  CHECK(answer_of("speech").empty());
  enable({"--log", "error"});
  CHECK(answer_of("speech") == "8\n");
  REQUIRE(fix({"--undo", "--yes"}).status == 0);
  CHECK(listing() == before);
}

TEST_CASE_METHOD(Enabled,
                 "a Python that the user cannot change is enabled in the user's own folder") {
  // An installed Python of our own, which shares the machine's standard library.
  std::string own = copy(real_path(interpreter), "opt/bin/" + base_name(dir_name(site)));
  std::string standard = python("import os; print(os.path.dirname(os.__file__), end='')");
  for (const std::string& name : list_folder(standard))
    if (!name.ends_with("-packages"))
      link(cat(standard, '/', name), cat("opt/lib/", base_name(own), '/', name));
  write(cat("opt/lib/", base_name(own), "/site-packages/README"), "");
  and_then("mount --bind opt opt; mount -o remount,ro,bind opt");
  shell(cat(built("bin/cudashim"), " enable --python ", own));
  CHECK(expand_pattern(*this / "home", ".local/lib/*/site-packages/00-cudashim.pth").size() == 1);
  CHECK(run({own, "-c", has_shim}).out == "True\n");
  CHECK(python(has_shim) == "False\n");
  shell(cat(built("bin/cudashim"), " disable --python ", own));
  CHECK(run({own, "-c", has_shim}).out == "False\n");
}
