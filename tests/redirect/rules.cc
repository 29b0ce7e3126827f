// The main job: a missing library or tool is explained, and each form of rule does what it says.
#include "tests/redirect/world.h"

#include <cstdio>

using namespace cudashim;
using namespace cudashim::test;

namespace {

// The entries of a text log whose first line names `path`. Others may tell of this machine's own
// folders and package manager.
std::string entries_about(const std::string& path, const std::string& log) {
  std::string entries;
  bool is_wanted = false;
  for (const std::string& line : split(trim(log), '\n')) {
    if (!line.starts_with(' '))
      is_wanted = contains(line, path);
    if (is_wanted)
      entries += line + '\n';
  }
  return entries;
}

// ext.so needs libfw.so, which needs libcublas.so.9.0. Only 9.2 is installed.
struct BuiltFor90 : World {
  std::string target = install("cuda-9.2/lib64/libcublas.so.9.2",
                               returning(92, {"cublasOne", "cublasTwo", "cublasOther"}));
  std::string framework = consumer("app/libfw.so", "libcublas.so.9.0", {"cublasOne", "cublasTwo"});
  std::string extension = library("app/ext.so", "", {framework, "-Wl,-rpath,$ORIGIN"});

  Run import(const Environment& extra = {}) const { return open({extension, "+answer"}, extra); }
  std::string failure = not_found("libcublas.so.9.0") + "no answer\n";
};

struct ToolOffPath : World {
  ToolOffPath() { search(*this / "site-packages"); }
  std::string ptxas =
      write("site-packages/nvidia/cuda_nvcc/bin/ptxas", "#!/bin/sh\necho wheel \"$@\"\n", 0755);
  std::string spawner = program("bin/spawner", R"(
    #include <spawn.h>
    #include <stdio.h>
    #include <string.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(int argc, char** argv) {
      pid_t child;
      int error = posix_spawnp(&child, argv[1], 0, 0, argv + 1, environ);
      int status = 0;
      if (!error && waitpid(child, &status, 0) < 0)
        return 1;
      if (error || status)
        puts(error ? strerror(error) : WEXITSTATUS(status) == 127 ? "exit 127" : "failed");
    })");
  // Before glibc 2.24, posix_spawn reports success and its child exits 127.
  std::string failure = run({spawner, "/no/such/program"}).out;

  Run spawn(Environment extra = {}, const std::string& name = "ptxas") const {
    extra.emplace("PATH", cat(*this / "one", ':', *this / "two"));
    return observed({spawner, name, "--version"}, extra);
  }
};

} // namespace

TEST_CASE_METHOD(BuiltFor90,
                 "a library missing deep in a closure is explained, and the error stays") {
  Run run = import();
  CHECK(run.out == failure);
  CHECK(run.out == this->run(opening({extension, "+answer"})).out);
  REQUIRE(run.records.size() == 1);
  Record record = run.one("load-failed");
  CHECK(record["schema"] == "1");
  CHECK(record["level"] == "warn");
  CHECK(record["name"] == "libcublas.so.9.0");
  CHECK(record["cause"] == "other-version");
  CHECK(record["requester"] == framework);
  CHECK(record["chain"] == join({framework, extension, *this / "bin/opener"}, "\n"));
  CHECK_FALSE(is_folder(*this / "cache"));

  CHECK_FIELDS(record, {{"details.built_for", "CUDA 9.0"},
                        {"details.others", cat("CUDA 9.2 (", target, ")")}});
  CHECK(fix_of_kind(record, "rule")["command"] == "export CUDASHIM_REDIRECT=auto");

  // The other fixes depend on this machine's package manager.
  Strings lines = split(preloaded(opening({extension})).err, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return (line.starts_with("  fix ") || line.starts_with("  or ")) &&
           !contains(line, "CUDASHIM_REDIRECT");
  });
  CHECK_GOLDEN("text log: a failure", join(lines, "\n"));
}

TEST_CASE_METHOD(BuiltFor90,
                 "auto serves a newer minor through an alias, and says on what evidence") {
  std::string before = file_identity(target) + file_identity(framework);
  Run run = import(rule("auto"));
  CHECK(run.out == "92\n");
  Record record = run.one("redirect");
  CHECK(record["level"] == "info");
  CHECK(record["name"] == "libcublas.so.9.0");
  CHECK(record["target"] == target);
  CHECK(record["verdict"] == "compatible");
  CHECK(record["smoke"] == "skipped");
  CHECK_FIELDS(record, {{"details.basis", "symbols"},
                        {"details.judged_on", "imports"},
                        {"details.function_count", "2"}});
  CHECK(file_identity(target) + file_identity(framework) == before);
  CHECK(list_folder(dir_name(target)) == Strings{"libcublas.so.9.2"});
}

TEST_CASE_METHOD(BuiltFor90, "the text log tells of a redirect, a refusal and a forced one") {
  auto log = [this](const std::string& rules, const std::string& level = unset) {
    return preloaded(opening({extension}), {{"CUDASHIM_REDIRECT", rules}, {"CUDASHIM_LOG", level}})
        .err;
  };
  CHECK_GOLDEN("text log: a redirect", log("auto"));
  CHECK_GOLDEN("text log: a redirect at debug", entries_about(target, log("auto", "debug")));
  library("cuda-9.2/lib64/libcublas.so.9.2", returning(92, {"cublasOne"}));
  CHECK_GOLDEN("text log: a refusal", entries_about(target, log("auto")));
  CHECK_GOLDEN("text log: a forced redirect", log("force:libcublas.so.9.0=libcublas.so.9.2"));
}

TEST_CASE_METHOD(BuiltFor90, "a link under the wanted name does not cure it, and auto still does") {
  environment["LD_LIBRARY_PATH"] = dir_name(link(target, "links/libcublas.so.9.0"));
  Run run = import();
  CHECK_CONTAINS(run.out, "version `libcublas.so.9.0' not found");
  CHECK_FIELDS(run.one("load-failed"), {{"details.file", *this / "links/libcublas.so.9.0"},
                                        {"details.soname", "libcublas.so.9.2"}});
  CHECK(import(rule("auto")).out == "92\n");
}

TEST_CASE_METHOD(BuiltFor90, "each form of rule, from the variable or from a file") {
  const std::pair<std::string, bool> cases[] = {
      {"auto", true},
      {"libcublas.so.9.0=libcublas.so.9.2", true},
      {"libcublas.so.9.0=" + target, true},
      {"force:libcublas.so.9.0=libcublas.so.9.2", true},
      {"exact", false},
      {"off", false},
      {"libcufft.so.9.0=libcufft.so.9.2", false},
      {"auto,never:libcublas*", false},
      {"libcublas.so.9.0=libcublas.so.9.2,never:*.9.0", false},
      {"auto,libcublas.so.9.0=libcublas.so.9.1", false},
  };
  for (const auto& [rules, works] : cases) {
    INFO(rules);
    CHECK(import(rule(rules)).out == (works ? "92\n" : failure));
    CHECK(import({{"CUDASHIM_RULES", write("rules", cat("# mine\n", rules, "\n"))}}).out ==
          (works ? "92\n" : failure));
  }
  CHECK(import({{"CUDASHIM_RULES", write("rules", "auto")}, {"CUDASHIM_REDIRECT", "off"}}).out ==
        failure);
  CHECK(fix_of_kind(import(rule("exact")).one("load-failed"), "rule")["command"] ==
        "export CUDASHIM_REDIRECT=auto");
}

TEST_CASE_METHOD(BuiltFor90, "a rule's target that is absent, damaged or no library is refused") {
  std::string whole = *read_file(target, 1 << 20);
  const std::pair<std::string, std::string> cases[] = {
      {"libcublas.so.9.1", "an absent name"},
      {*this / "nowhere.so", "an absent path"},
      {write("cut.so", whole.substr(0, whole.size() / 2)), "a cut file"},
      {write("text.so", "text"), "a text"},
      {opening({})[0], "a program"},
  };
  for (const auto& [path, what] : cases) {
    Run run = import(rule("force:libcublas.so.9.0=" + path));
    CHECK(run.out == failure);
    CHECK_GOLDEN("refusal: " + what, run.one("redirect-refused")["refusal"]);
  }
}

TEST_CASE_METHOD(BuiltFor90,
                 "a missing function refuses the redirect and is named, and force traps it") {
  library("cuda-9.2/lib64/libcublas.so.9.2", returning(92, {"cublasOne"}));
  for (const char* rules : {"auto", "libcublas.so.9.0=libcublas.so.9.2"}) {
    Run run = import(rule(rules));
    CHECK(run.out == failure);
    CHECK(run.one("redirect-refused")["verdict"] == "unsafe");
    CHECK_FIELDS(run.one("redirect-refused"), {{"details.lacking", "cublasTwo"}});
  }
  CHECK(fix_of_kind(import().one("load-failed"), "rule")["command"] ==
        "export CUDASHIM_REDIRECT=try");

  Run run = open({extension, "+answer", "+call_cublasTwo", "+call_cublasTwo"},
                 rule("force:libcublas.so.9.0=libcublas.so.9.2"));
  CHECK(run.out == "92\n15\n15\n");
  CHECK(run.one("redirect")["level"] == "warn");
  CHECK(run.one("trap")["name"] == "cublasTwo");
}

TEST_CASE_METHOD(BuiltFor90,
                 "the same library wins, then the nearest version, and auto never goes back") {
  install("cuda-8.0/libcublas.so.8.0", returning(80, {"cublasOne", "cublasTwo"}));
  install("cuda-9.1/libcublas.so.9.1", returning(91, {"cublasOne", "cublasTwo"}));
  CHECK(import(rule("auto")).out == "91\n");
  install("cuda-9.0/libcublas.so.9.0", returning(90, {"cublasOne", "cublasTwo"}));
  Run run = import(rule("auto"));
  CHECK(run.out == "90\n");
  CHECK(run.one("redirect")["verdict"] == "exact");

  environment["CUDASHIM_SEARCH"] = *this / "cuda-8.0";
  run = import(rule("auto"));
  CHECK(run.out == failure);
  CHECK(run.one("redirect-refused")["verdict"] == "unknown");
  CHECK(import(rule("libcublas.so.9.0=libcublas.so.8.0")).out == "80\n");
}

TEST_CASE_METHOD(BuiltFor90, "a load that works is never redirected") {
  environment["LD_LIBRARY_PATH"] = *this / "at-build-time";
  Run run = import(rule("force:libcublas.so.9.0=libcublas.so.9.2"));
  CHECK(run.out == "0\n");
  CHECK(run.log.empty());
}

TEST_CASE_METHOD(BuiltFor90,
                 "every missing name is reported, and none is loaded unless all can be") {
  library("app/ext.so", "",
          {framework, absent("libcufft.so.9.0", {"cufftOne"}), "-Wl,-rpath,$ORIGIN"});
  Run run = open({extension, "?libcublas"}, rule("auto"));
  CHECK(run.out == not_found("libcufft.so.9.0") + "not mapped\n");
  CHECK(run.all("load-failed").size() == 2);
  CHECK_FIELDS(run.one("redirect-refused"), {{"details.also_missing", "libcufft.so.9.0"}});

  install("cuda-9.2/lib64/libcufft.so.9.2", returning(1, {"cufftOne"}));
  run = import(rule("auto"));
  CHECK(run.out == "92\n");
  CHECK(run.all("redirect").size() == 2);
}

TEST_CASE_METHOD(BuiltFor90, "the target goes with the program's handle, and comes back with it") {
  Run run = open({extension, "?libcublas", "-", "?libcublas", extension, "+answer"}, rule("auto"));
  CHECK(run.out == "mapped\nnot mapped\n92\n");
  CHECK(run.all("redirect").size() == 1);
}

TEST_CASE_METHOD(BuiltFor90,
                 "dlsym and a later consumer get functions that the first did not use") {
  std::string later = consumer("app/later.so", "libcublas.so.9.0", {"cublasOther"});
  CHECK(open({extension, later, "+answer", "libcublas.so.9.0", "+cublasOther"}, rule("auto")).out ==
        "92\n92\n");
}

TEST_CASE_METHOD(BuiltFor90, "a redirect that is not enough leaves the program its own error") {
  library("app/ext.so", "int nowhere(void); int use(void) { return nowhere(); }",
          {framework, "-Wl,-rpath,$ORIGIN"});
  Run run = open({extension, "?libcublas"}, rule("auto"));
  CHECK(run.out == not_found("libcublas.so.9.0") + "not mapped\n");
  CHECK_CONTAINS(run.log, "undefined symbol: nowhere");
}

TEST_CASE("an alias serves files with other symbol versions, none, or no soname") {
  World world;
  std::string code = returning(7, {"cublasOne"});
  std::string map = world.write("map", "OTHER_1 { global: *; };");
  const std::pair<Strings, Strings> builds[] = {
      {{"-Wl,--default-symver"}, {}},
      {{}, {"-Wl,--default-symver"}},
      {{}, {}},
      {{"-Wl,--version-script," + map}, {"-Wl,--version-script," + map}},
      {{"-Wl,--version-script," + map}, {"-Wl,--default-symver"}},
  };
  for (auto [old_flags, new_flags] : builds) {
    INFO(join(old_flags, " ") << " / " << join(new_flags, " "));
    old_flags.insert(old_flags.end(), {"-shared", "-Wl,-soname,libcublas.so.9.0"});
    new_flags.insert(new_flags.end(), {"-shared", "-Wl,-soname,libcublas.so.9.2"});
    world.search(dir_name(world.compile("new/libcublas.so.9.2", code, new_flags)));
    std::string user = world.library(
        "app/user.so", "int cublasOne(void); int answer(void) { return cublasOne(); }",
        {world.compile("old/libcublas.so.9.0", code, old_flags)});
    CHECK(world.open({user, "+answer"}, rule("auto")).out == "7\n");
  }
  world.search(dir_name(
      world.compile("bare/libcusolver.so.12", returning(12, {"cusolverOne"}), {"-shared"})));
  CHECK(
      world
          .open({world.consumer("app/solver.so", "libcusolver.so.12", {"cusolverOne"}), "+answer"},
                rule("exact"))
          .out == "12\n");
  world.search(dir_name(world.compile("data/libcufft.so.77", "int cufftSize = 77;", {"-shared"})));
  std::string reader =
      world.library("app/reader.so", "extern int cufftSize; int answer(void) { return cufftSize; }",
                    {world.library("old/libcufft.so.77", "int cufftSize;")});
  CHECK(world.open({reader, "+answer"}, rule("exact")).out == "77\n");
}

// Today's loaders do not need this, so only the alias's table can show it.
TEST_CASE("an alias names what it passes on, for the loader of glibc 2.17") {
  std::string readelf = find_program("readelf");
  SKIP_UNLESS(!readelf.empty(), "there is no readelf");
  World world;
  world.search(dir_name(world.compile("new/libcublas.so.9.2", returning(7, {"cublasOne"}),
                                      {"-shared", "-Wl,-soname,libcublas.so.9.2"})));
  std::string user = world.consumer("app/user.so", "libcublas.so.9.0", {"cublasOne"});
  CHECK(world.open({user, "+answer"}, rule("auto")).out == "7\n");
  std::string alias = expand_pattern(world / "cache", "aliases/*").at(0);
  Strings lines = split(world.run({readelf, "--dyn-syms", "--wide", alias}).out, '\n');
  CHECK(std::any_of(lines.begin(), lines.end(), [](const std::string& line) {
    return contains(line, " LOCAL ") && line.ends_with(" cublasOne@libcublas.so.9.0");
  }));
}

TEST_CASE("a target's own dependencies are loaded from its install, without a run path") {
  World world;
  std::string lt =
      world.install("cuda-10.2/lib/libcublasLt.so.10", returning(102, {"cublasLtInner"}));
  world.install("cuda-10.2/lib/libcublas.so.10",
                "int cublasLtInner(void); int cublasOne(void) { return cublasLtInner(); }", {lt});
  std::string user = world.consumer("app/user.so", "libcublas.so.10", {"cublasOne"});
  world.environment["LD_LIBRARY_PATH"] =
      dir_name(world.library("other/libcublasLt.so.10", returning(101, {"cublasLtInner"})));
  CHECK(world.open({user, "+answer"}, rule("exact")).out == "102\n");
}

TEST_CASE("a library that is shadowed at a program's start is explained and repaired") {
  World world;
  std::string good = world.install("new/libnvJitLink.so.12", returning(42, {"nvJitLinkNewer"}));
  std::string old = world.library("old/libnvJitLink.so.12", returning(1, {"nvJitLinkOlder"}));
  world.environment["LD_LIBRARY_PATH"] = dir_name(old);
  auto start = [&](const std::string& binding, const Environment& extra) {
    std::string program = world.program(
        "app/server",
        "int nvJitLinkNewer(void); int main(int n) { return n > 1 ? 7 : nvJitLinkNewer(); }",
        {good, "-Wl,-z," + binding});
    return world.cudashim(
        {"run", "--", "/bin/sh", "-c", program + (binding == "lazy" ? " idle" : "")}, extra);
  };
  Run run = start("now", {});
  CHECK(run.status == 127);
  CHECK(run.one("load-failed")["name"] == "libnvJitLink.so.12");
  CHECK(run.one("load-failed")["cause"] == "shadowed");
  CHECK_FIELDS(run.one("load-failed"), {{"details.better", good}});
  CHECK(start("now", rule("exact")).status == 42);

  // A program that starts is left alone, and so is a copy that the user preloads.
  run = start("lazy", rule("exact"));
  CHECK(run.status == 7);
  CHECK(run.all("redirect").empty());
  run = start("now", {{"CUDASHIM_REDIRECT", "exact"}, {"LD_PRELOAD", old}});
  CHECK(run.status == 127);
  CHECK(run.all("redirect").empty());

  // A version that is lacking stops even a lazy program.
  world.compile("new/libnvJitLink.so.12", returning(42, {"nvJitLinkNewer"}),
                {"-shared", "-Wl,-soname,libnvJitLink.so.12",
                 "-Wl,--version-script," + world.write("map", "NEWER { global: *; };")});
  CHECK(start("lazy", {}).one("load-failed")["cause"] == "shadowed");
  CHECK(start("lazy", rule("exact")).status == 7);
}

TEST_CASE("outside CUDA, an opened name is taken only from a root that the user named") {
  World world;
  std::string plugin =
      world.library("app/libplugin.so.bak", returning(1, {"answer"}), {"-Wl,-soname,libplugin.so"});
  world.environment["LD_LIBRARY_PATH"] = dir_name(plugin);
  CHECK(world.open({"libplugin.so"}, rule("auto")).out == not_found("libplugin.so"));
  world.install("mine/libplugin.so", returning(2, {"answer"}));
  CHECK(world.open({"libplugin.so", "+answer"}, rule("auto")).out == "2\n");
}

TEST_CASE("a library without symbol versions is not asked for another's functions") {
  World world;
  auto plain = [&world](const std::string& name, const std::string& function, Strings flags = {}) {
    flags.insert(flags.begin(), {"-shared", "-Wl,--no-as-needed", "-Wl,-soname," + name});
    return world.compile("mine/" + name, returning(1, {function}), flags);
  };
  world.search(world / "mine");
  std::string core = plain("libcore.so", "core", {plain("libinner.so", "inner")});
  std::string user = world.library(
      "app/user.so",
      "int core(), inner(), image(); int answer() { return core() + inner() + image(); }",
      {core, plain("libimage.so", "image")});
  CHECK(world.open({user, "+answer"}, rule("exact")).out == "3\n");
  plain("libcore.so", "other", {world / "mine/libinner.so"});
  Run run = world.open({user}, rule("exact"));
  CHECK(run.out == not_found("libcore.so"));
  Record refusal = run.all("redirect-refused").at(0);
  CHECK_FIELDS(refusal, {{"name", "libcore.so"}, {"details.lacking", "core"}});
}

TEST_CASE("no rule crosses versions of the driver") {
  World world;
  skip_if_installed("libcuda.so.1");
  world.install("driver/libcuda.so.2", returning(2, {"cuInit"}));
  for (const char* rules : {"auto", "force:libcuda.so.1=libcuda.so.2"})
    CHECK(world.open({"libcuda.so.1"}, rule(rules)).out == not_found("libcuda.so.1"));
}

TEST_CASE_METHOD(ToolOffPath, "a tool off PATH is named, with the places tried and what it costs") {
  Run run = spawn();
  CHECK(has({"No such file or directory\n", "exit 127\n"}, failure));
  CHECK(run.out == failure);
  Record record = run.one("launch-failed");
  CHECK(record["name"] == "ptxas");
  CHECK(record["cause"] == "not-on-path");
  CHECK(record["requester"] == spawner);
  CHECK_FIELDS(record,
               {{"tried", cat(*this / "one", '\n', *this / "two")}, {"details.others", ptxas}});
  CHECK_GOLDEN("message: a tool off PATH", record["message"]);
  CHECK_LACKS(run.log, "--version");
}

TEST_CASE_METHOD(ToolOffPath, "each form of rule, for a tool") {
  std::string other = write("opt/my ptxas", "#!/bin/sh\necho other \"$@\"\n", 0755);
  const std::pair<std::string, std::string> cases[] = {
      {"exact", "wheel --version\n"},
      {"auto", "wheel --version\n"},
      {"auto,ptxas=" + other, "other --version\n"},
      {"force:ptxas=" + other, "other --version\n"},
      {"auto,never:ptx*", failure},
      {"auto,ptxas=/no/such/ptxas", failure},
  };
  for (const auto& [rules, output] : cases) {
    INFO(rules);
    CHECK(spawn(rule(rules)).out == output);
  }
  CHECK(spawn(rule("auto")).one("redirect")["target"] == ptxas);
  CHECK(spawn(rule("auto"), "/no/cuda/bin/ptxas").out == "wheel --version\n");
  write("two/ptxas", "#!/bin/sh\necho on path\n", 0755);
  CHECK(spawn(rule("ptxas=" + other)).out == "on path\n");
}

TEST_CASE("an installed tree works after it is moved, by path and through env") {
  World world;
  REQUIRE(world.run({CUDASHIM_CMAKE, "--install", built(""), "--prefix", world / "first"}).status ==
          0);
  REQUIRE(rename((world / "first").c_str(), (world / "prüfung").c_str()) == 0);
  std::string tool = world / "prüfung/bin/cudashim";
  CHECK(world.run({tool, "path"}).out == world / "prüfung/lib/libcudashim.so\n");

  world.install("cuda/libcublas.so.9.2", returning(92, {"cublasOne"}));
  Strings command =
      world.opening({world.consumer("app/user.so", "libcublas.so.9.0", {"cublasOne"}), "+answer"});
  command.insert(
      command.begin(),
      {"/bin/sh", "-c", "eval \"$(\"$0\" env)\" && LD_PRELOAD=libcudashim.so \"$@\"", tool});
  CHECK(world.run(command, rule("auto")).out == "92\n");

  // A wheel holds no links. `env` must still not put the whole of lib on the path.
  remove_tree(world / "prüfung/lib/cudashim");
  CHECK(world.run(command, rule("auto")).out == "92\n");
  CHECK_LACKS(world.run({tool, "env"}).out, "prüfung");
}

TEST_CASE("a broken LD_LIBRARY_PATH does not stop the tool") {
  World world;
  for (const char* name : {"libc.so.6", "libstdc++.so.6", "libm.so.6", "libgcc_s.so.1"})
    world.write(cat("broken/", name), "");
  CHECK(world.cudashim({"--version"}, {{"LD_LIBRARY_PATH", world / "broken"}}).out ==
        "cudashim " CUDASHIM_VERSION "\n");
}
