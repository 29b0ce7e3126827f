// A fix must work as it is pasted, in whichever shell and folder the user is.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

const Strings sgemm{"cublasSgemm_v2"};

std::string first_command(const Run& run) {
  return run.one("load-failed")["fixes.0.command"];
}

TEST_CASE("a library is preloaded from a folder with a blank and a quote") {
  Stage stage;
  std::string big = stage.library(
      "Ann's env/libbig.so.1", "__thread char big[65536]; int answer(void) { return big[9] + 5; }",
      {"-ftls-model=initial-exec"});
  Record record = expect(stage.load({big}), "load-failed", "static-tls");
  CHECK(stage.after_fix(record, stage.opening({big, "+answer"})) == "5\n");
}

TEST_CASE("the fix for a shadowing copy uncovers no other, and loses no library") {
  Stage stage;
  std::string name = "libnvJitLink.so.99";
  std::string good = stage.library("wheel/" + name, returning(7, {"newer"}));
  stage.library("first/" + name, returning(0, {"older"}));
  stage.library("second/" + name, returning(0, {"older"}));
  std::string user =
      stage.library("wheel/libuser.so", "int newer(void); int answer(void) { return newer(); }",
                    {good, stage.library("first/libown.so", "int own;"), runpath("$ORIGIN")});
  Environment path = library_path(cat(stage / "first", ':', stage / "second"));
  Record record = expect(stage.load({user}, path), "load-failed", "shadowed");
  CHECK(stage.after_fix(record, stage.opening({user, "+answer"}), path) == "7\n");
}

TEST_CASE("a stub driver that an RPATH leads to is got past") {
  Stage stage;
  stage.bare_machine();
  std::string stub = stage.library("stubs/libcuda.so.1", returning(34, {"cuInit"}));
  std::string user =
      stage.library("app/libuser.so", "int cuInit(void); int answer(void) { return cuInit(); }",
                    {stub, "-Wl,--disable-new-dtags,-rpath," + dir_name(stub)});
  stage.search(dir_name(stage.driver("real", "550.54.15")));
  Record record = expect(stage.load({user}), "suspect", "stub-driver", {{"details.file", stub}});
  CHECK(stage.after_fix(record, stage.opening({user, "+answer"})) == "0\n");
}

TEST_CASE("a damaged file is not removed for a copy that the loader would not find") {
  Stage stage;
  std::string damaged = stage.write("lib/libcufft.so.9.1", "half");
  stage.install("cuda/libcufft.so.9.1", returning(4, {"answer"}));
  Strings steps{"libcufft.so.9.1", "+answer"};
  Environment path = library_path(dir_name(damaged));
  Record record = expect(stage.load(steps, path), "load-failed", "damaged-file");
  CHECK(stage.after_fix(record, stage.opening(steps), path) == "4\n");
  CHECK(is_file(damaged));
  CHECK_GOLDEN("a damaged file that no package owns",
               stage.load({damaged}).one("load-failed")["fixes.0.text"]);

  stage.write(packages + "nvidia_cufft_cu12-9.1.0.dist-info/RECORD",
              "nvidia/cufft/lib/libcufft.so.9.1,sha256=x,1\n");
  CHECK(
      first_command(stage.load({stage.write(packages + "nvidia/cufft/lib/libcufft.so.9.1", "")})) ==
      "pip install --force-reinstall --no-deps 'nvidia-cufft-cu12==9.1.0'");
}

TEST_CASE("a linker's script is no damaged library") {
  Stage stage;
  stage.library("lib/libplain.so.6", "int plain;");
  std::string script =
      stage.write("lib/libplain.so", "/* GNU ld script */\nGROUP ( libplain.so.6 )\n");
  Record record = expect(stage.load({"libplain.so"}, library_path(stage / "lib")), "load-failed",
                         "damaged-file", {{"details.linker_script", script}});
  CHECK_GOLDEN("a linker's script", words_of(record));
}

TEST_CASE("a link is made over a dangling one, or in the user's own folder") {
  Stage stage;
  stage.install("cuda/libcufft.so.9.1.85", returning(4, {"answer"}),
                {"-Wl,-soname,libcufft.so.9.1"});
  if (GENERATE(true, false))
    stage.link("libcufft.so.9.1.7", "cuda/libcufft.so.9.1");
  else
    stage.and_then("mount --bind cuda cuda; mount -o remount,bind,ro cuda");
  Strings steps{"libcufft.so.9.1", "+answer"};
  Record record = expect(stage.load(steps), "load-failed", "not-on-path");
  CHECK(stage.after_fix(record, stage.opening(steps)) == "4\n");
}

TEST_CASE("LD_LIBRARY_PATH is not offered for a library that is opened by its path") {
  Stage stage;
  std::string there = stage.install("cuda/libcufft.so.9.1", returning(4, {"answer"}));
  Record moved = expect(stage.load({stage / "gone/libcufft.so"}), "load-failed", "not-on-path",
                        {{"details.file", there}, {"fixes.0.kind", "advice"}});
  CHECK_GOLDEN("a library at another path", words_of(moved));
  Strings steps{stage / "cuda/libcufft.so", "+answer"};
  Record record = expect(stage.load(steps), "load-failed", "missing-dev-link");
  CHECK(stage.after_fix(record, stage.opening(steps)) == "4\n");
}

TEST_CASE("the same soname for another CUDA major is another version") {
  Stage stage;
  auto [soname, family] = GENERATE(table<std::string, std::string>(
      {{"libcusparse.so.12", ""}, {"libcudnn.so.9", "cuDNN 9.x for "}}));
  std::string runtime = stage.library("app/libcudart.so.12", "int runtime;");
  std::string user = stage.late_consumer("app/libuser.so", soname, {"create"});
  stage.install("new/" + soname, returning(13, {"create"}),
                {stage.library("new/libnvJitLink.so.13", "int link;"), runpath("$ORIGIN")});
  Strings steps{runtime, user, "+answer"};
  expect(stage.load(steps), "load-failed", "other-version",
         {{"details.built_for", family + "CUDA 12.x"},
          {"details.others", cat(family, "CUDA 13.x (", stage / "new/", soname, ")")}});
  stage.install("old/" + soname, returning(12, {"create"}));
  Record record = expect(stage.load(steps), "load-failed", "not-on-path");
  CHECK(stage.after_fix(record, stage.opening(steps)) == "12\n");
}

TEST_CASE("a wheel goes into the job's environment, and onto the loader's path") {
  Stage stage;
  std::string python = stage.python();
  stage.environment["CUDASHIM_SEARCH_DEFAULTS"] = "0";
  stage.write("base/conda-meta/history", "");
  std::string user = stage.consumer(packages + "engine/libengine.so", "libcublas.so.11", sgemm);
  auto command = [&](const std::string& library, const Environment& extra = {}) {
    return first_command(stage.observed({python, library}, extra));
  };
  CHECK(command("libcublas.so.11") == command(user));
  std::string rest = " nvidia-cublas-cu11 && " +
                     put_first("LD_LIBRARY_PATH", stage / packages + "nvidia/cublas/lib");
  CHECK(command(user) == cat(python, " -m pip install", rest));
  CHECK(command(stage.consumer(packages + "torch/lib/libtorch.so", "libcublas.so.11", sgemm,
                               {runpath("$ORIGIN/../../nvidia/cublas/lib")})) ==
        python + " -m pip install nvidia-cublas-cu11");
  stage.write("venv/pyvenv.cfg", "home = /base/bin\nuv = 0.9.0\n");
  CHECK(command(user) == cat("uv pip install -p ", python, rest));

  std::string wheel = stage.library("wheel/libcublas.so.11", returning(11, sgemm));
  stage.write("venv/bin/pip",
              cat("#!/bin/sh\ninstall -Dt ", stage / packages, "nvidia/cublas/lib ", wheel), 0755);
  Environment active{{"PATH", stage / "venv/bin:/usr/bin:/bin"}};
  CHECK(command(user, active) == "pip install" + rest);
  CHECK(stage.after(command(user, active), {python, user, "+answer"}, active) == "11\n");
}

TEST_CASE("a conda package that has lost a file is installed again by force") {
  Stage stage;
  std::string user = stage.consumer(packages + "fw/ext.so", "libcublas.so.11", sgemm,
                                    {runpath(stage / "venv/lib")});
  stage.write("venv/conda-meta/libcublas-dev-11.1-0.json", R"({"files": ["lib/libcublas.so"]})");
  stage.write(
      "venv/conda-meta/libcublas-11.1-h1_0.json",
      R"({"channel": "nvidia", "files": ["lib/libcublas.so.11", "lib/libcublas.so.11.1"]})");
  std::string command = cat("conda install -p ", stage / "venv", " -c nvidia --force-reinstall ",
                            shell_quote("libcublas=11.1=h1_0"));
  stage.environment["PATH"] = stage / "bin";
  CHECK(expect(stage.load({user}), "load-failed", "removed-file")["fixes.0.command"] == command);
  stage.link("libcublas.so.11.1", "venv/lib/libcublas.so.11");
  CHECK(expect(stage.load({user}), "load-failed", "dangling-link")["fixes.0.command"] == command);
  stage.write("venv/lib/libcublas.so.11.1", "half");
  CHECK(expect(stage.load({user}), "load-failed", "damaged-file")["fixes.0.command"] == command);

  std::string job = stage.program("venv/bin/job", R"(#include <unistd.h>
      int main(void) { return execlp("ptxas", "ptxas", NULL); })");
  std::string install = cat("conda install -p ", stage / "venv", " -c conda-forge ");
  CHECK(stage.observed({job}).one("launch-failed")["fixes.0.command"] ==
        install + "cuda-nvcc-tools 'cuda-version=12'");
  stage.write("venv/conda-meta/cuda-nvcc-tools-12.9.86-h2_0.json", R"({"files": ["bin/ptxas"]})");
  CHECK(stage.observed({job}).one("launch-failed")["fixes.0.command"] ==
        cat(install, "--force-reinstall ", shell_quote("cuda-nvcc-tools=12.9.86=h2_0")));
}

TEST_CASE("only a package that has the soname is offered") {
  Stage stage;
  std::string runtime = stage.library("cuda/libcudart.so.11.0", "int runtime;");
  auto fix = [&](const std::string& soname) {
    Run run = stage.load({runtime, stage.consumer(packages + "fw/ext.so", soname, {"f"})});
    return join(of_fixes(run.one("load-failed"), "command"), "\n");
  };
  for (const char* soname :
       {"libnvrtc.so.11.1", "libcusolver.so.10", "libcudnn.so.7", "libnvinfer.so.7"})
    CHECK_LACKS(fix(soname), "pip install");
  CHECK(fix("libnvrtc.so.11.2") == "pip install nvidia-cuda-nvrtc-cu11");
  CHECK(fix("libnvrtc-builtins.so.12.1") == "pip install 'nvidia-cuda-nvrtc-cu12==12.1.*'");
  CHECK(fix("libcudnn.so.8") == "pip install 'nvidia-cudnn-cu11==8.*'");

  stage.write("venv/conda-meta/history", "");
  CHECK(fix("libnvrtc.so.11.1") == cat("conda install -p ", stage / "venv", " -c conda-forge ",
                                       shell_quote("cudatoolkit=11.1")));
  CHECK_LACKS(fix("libcublas.so.9.0"), "cudatoolkit");
}

TEST_CASE("the one-line fix of a record can be pasted, with its alternatives") {
  Stage stage;
  skip_if_installed("libcufft.so.9.1");
  stage.install("Ann's cuda/libcufft.so.9.1", returning(4, {"answer"}));
  Strings steps{"libcufft.so.9.1", "+answer"};
  Record record =
      expect(stage.load(steps), "load-failed", "not-on-path", {{"fixes.1.kind", "rule"}});
  CHECK(record["fix"] == cat(record["fixes.0.command"], " # or ", record["fixes.1.command"]));
  CHECK(stage.after(record["fix"], stage.opening(steps)) == "4\n");
}

TEST_CASE("each command is a whole shell line, and stands alone on its line of the log") {
  Stage stage;
  skip_if_installed("libcufft.so.9.1");
  std::string folder = GENERATE("plain", "a b #c", "it's \"so\" `x` &", "two\nlines");
  CAPTURE(folder);
  auto place = [&](const std::string& path) { return cat("site/nvidia/", folder, '/', path); };
  stage.copy(stage.library("built/libcufft.so.9.1", returning(4, {"answer"})),
             place("lib/libcufft.so.9.1"));
  stage.search(stage / "site"); // A root itself cannot hold a newline.
  stage.write(place("env/conda-meta/history"), "");
  std::string conda_job = stage.copy(stage.opening({})[0], place("env/bin/job"));
  const std::string script = "#!/bin/sh\necho 4\n";
  struct {
    std::string kind;
    Strings job;
  } const cases[] = {
      {"set-variable", stage.opening({"libcufft.so.9.1", "+answer"})},
      {"link", stage.opening({stage / place("lib/libcufft.so"), "+answer"})},
      {"change-mode", {"/usr/bin/env", stage.write(place("tool"), script)}},
      {"command", {"/usr/bin/env", stage.write(place("dos"), "#!/bin/sh\r\necho 4\r\n", 0755)}},
      {"install", {conda_job, stage.consumer("app/libuser.so", "libcublas.so.11", sgemm)}}};
  for (const auto& [kind, job] : cases) {
    CAPTURE(kind);
    Record record = stage.observed(job).records.at(0);
    REQUIRE(record["fixes.0.kind"] == kind);
    Strings shown;
    for (const std::string& line : split(stage.preloaded(job).err, '\n'))
      if (line.starts_with("  fix  ") || line.starts_with("  or  "))
        shown.emplace_back(trim(line.substr(5)));
    REQUIRE(shown.size() == of_fixes(record, "kind").size());
    for (size_t at = 0; at < shown.size(); ++at) {
      std::string command = record[cat("fixes.", at, ".command")];
      if (command.empty())
        continue;
      CAPTURE(command, shown[at]);
      CHECK(stage.run({"/bin/sh", "-nc", command}).status == 0);
      CHECK(stage.run({"/bin/sh", "-nc", shown[at]}).status == 0);
      std::string comment = record[cat("fixes.", at, ".comment")];
      CHECK(shown[at] == printable(comment.empty() ? command : cat(command, "    # ", comment)));
    }
    if (kind != "install")
      CHECK(stage.after_fix(record, job) == "4\n");
  }
}

// The command of the fix that is a rule, or "".
std::string suggested_rule(const Record& record) {
  Strings kinds = of_fixes(record, "kind");
  return record[cat("fixes.", ranges::find(kinds, "rule") - kinds.begin(), ".command")];
}

TEST_CASE("a suggested rule keeps the user's bans and named rules, and repairs the job") {
  Stage stage;
  for (const char* soname : {"libcufft.so.9.1", "libcurand.so.9.1", "libplain.so.1"})
    skip_if_installed(soname);
  stage.install("cuda/libcufft.so.9.1", returning(4, {"answer"}));
  stage.install("cuda/libcurand.so.9.1", returning(5, {"answer"}));
  std::string named = stage.library("a, b's/libplain.so.1", returning(6, {"answer"}));
  Environment rules = rule(cat("never:libcurand*,\"libplain.so.1=", named, '"'));
  std::string command = suggested_rule(stage.load({"libcufft.so.9.1"}, rules).one("load-failed"));
  CHECK(command ==
        "export CUDASHIM_REDIRECT=" + shell_quote("exact," + rules["CUDASHIM_REDIRECT"]));
  CHECK(suggested_rule(stage.load({"libcurand.so.9.1"}, rules).one("load-failed")).empty());

  Strings job =
      stage.opening({"libcufft.so.9.1", "+answer", "libplain.so.1", "+answer", "libcurand.so.9.1"});
  job.insert(job.begin(), {built("bin/cudashim"), "run", "--log", "off", "--"});
  CHECK(stage.after(command, job, rules) == "4\n6\n" + not_found("libcurand.so.9.1"));
}

TEST_CASE("no rule is suggested that a run would refuse for another package's sake") {
  Stage stage;
  stage.install("system/libcublas.so.12", returning(1, sgemm));
  std::string old = stage.consumer(packages + "old/ext.so", "libcublas.so.11", sgemm);
  CHECK(suggested_rule(stage.load({old}).one("load-failed")) == "export CUDASHIM_REDIRECT=auto");
  CHECK(stage.load({old, "+answer"}, rule("auto")).out == "1\n");

  stage.library(packages + "new/libcublas.so.12", returning(2, {sgemm[0], "cublasNewer"}));
  stage.consumer(packages + "new/ext.so", "libcublas.so.12", {"cublasNewer"}, {runpath("$ORIGIN")});
  stage.library(packages + "third/libcublas.so.12", returning(3, {sgemm[0], "cublasThird"}));
  stage.consumer(packages + "third/ext.so", "libcublas.so.12", {"cublasThird"},
                 {runpath("$ORIGIN")});
  CHECK(stage.load({old}, rule("auto")).all("redirect-refused").size() == 1);
  CHECK(suggested_rule(stage.load({old}).one("load-failed")).empty());
}

} // namespace
} // namespace cudashim::test
