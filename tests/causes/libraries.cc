// Libraries that are not found, or are found and refused.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

const Strings sgemm{"cublasSgemm_v2"};

TEST_CASE("a library deep below an extension is of another version") {
  Stage stage;
  std::string framework =
      stage.consumer("app/libfw.so", "libcublas.so.9.0", sgemm,
                     {stage.absent("libcurand.so.9.0", {"curandCreateGenerator"})});
  std::string extension = stage.library("app/ext.so", "int ext;", {framework, runpath("$ORIGIN")});
  std::string offered = stage.install("cuda/libcublas.so.9.2", returning(92, sgemm));
  stage.install("cuda/libcurand.so.9.2", returning(92, {"curandCreateGenerator"}));

  Records failures = stage.load({extension}).all("load-failed");
  REQUIRE(failures.size() == 2);
  for (const Record& record : failures)
    CHECK_FIELDS(record, {{"cause", "other-version"},
                          {"chain", join({framework, extension, stage / "bin/opener"}, "\n")},
                          {"details.built_for", "CUDA 9.0"},
                          {"details.others", cat("CUDA 9.2 (", record["installed"], ")")}});
  CHECK(failures[0]["name"] == "libcurand.so.9.0");
  CHECK(failures[1]["installed"] == offered);
  CHECK(has(of_fixes(failures[1], "command"), "export CUDASHIM_REDIRECT=auto"));
  CHECK(stage.load({extension, "+answer"}, rule("auto")).out == "92\n");
}

TEST_CASE("the nearest of many other versions are the ones that are shown") {
  Stage stage;
  skip_if_installed("libcudart.so.10.0");
  for (const char* release : {"13", "9.0", "12", "9.2", "10.2"})
    stage.install(cat("cuda-", release, "/libcudart.so.", release), "int runtime;");
  Record record = expect(stage.load({"libcudart.so.10.0"}), "load-failed", "other-version");
  CHECK_GOLDEN("many other versions", record["why"]);
}

TEST_CASE("a late load whose error is discarded is told in a few lines") {
  Stage stage;
  std::string engine = stage.late_consumer("app/libengine.so", "libcublas.so.11", sgemm);
  std::string other = stage.install("cuda/libcublas.so.12", returning(12, sgemm));
  Record record = expect(stage.load({engine, "+answer"}), "load-failed", "other-version",
                         {{"relation", "opened"},
                          {"requester", engine},
                          {"details.others", cat("CUDA 12.x (", other, ")")}});
  // The headline, who asked, the cause, what is lost, and a line for each fix.
  CHECK(split(trim(stage.preloaded(stage.opening({engine, "+answer"})).err), '\n').size() ==
        4 + of_fixes(record, "kind").size());
  CHECK(stage.load({engine, "+answer"}, rule("auto")).out == "12\n");
}

TEST_CASE("a plug-in's failure that the host survives may mean the CPU") {
  Stage stage;
  std::string name = GENERATE("libonnxruntime_providers_cuda.so", "libgpu_backend.so");
  std::string plugin = stage.consumer("app/" + name, "libcublasLt.so.11", {"cublasLtCreate"});
  Run run = stage.load({plugin});
  CHECK(run.status == 0);
  Record record = expect(run, "load-failed", "not-installed", {{"details.built_for", "CUDA 11.x"}});
  CHECK_GOLDEN("what is lost without " + name, record["matters"]);
  // Which fix it is depends on the machine, but each names the release.
  INFO(record["fix"]);
  CHECK((contains(record["fixes.0.text"], "CUDA 11.x") ||
         contains(record["fixes.0.command"], "nvidia-cublas-cu11")));
  stage.install("cuda/libcublasLt.so.11", returning(11, {"cublasLtCreate"}));
  CHECK(stage.load({plugin, "+answer"}, exact()).out == "11\n");
}

TEST_CASE("a library that is there is not blamed for its absent dependency") {
  Stage stage;
  stage.consumer("trt/libnvinfer.so.7", "libnvrtc.so.11.1", {"nvrtcVersion"});
  Environment path = library_path(stage / "trt");
  Record record = expect(stage.load({"libnvinfer.so.7"}, path), "load-failed", "not-installed",
                         {{"relation", "needed"},
                          {"requester", stage / "trt/libnvinfer.so.7"},
                          {"details.built_for", "CUDA 11.1"}});
  CHECK(record["name"] == "libnvrtc.so.11.1");
  stage.install("cuda/libnvrtc.so.11.1", returning(111, {"nvrtcVersion"}));
  CHECK(stage.load({"libnvinfer.so.7", "+answer"}, exact(path)).out == "111\n");
}

TEST_CASE("a program that never reaches main is explained and repaired") {
  Stage stage;
  std::string ggml = stage.consumer("app/libggml.so", "libcublas.so.12", sgemm);
  std::string child =
      stage.program("app/server", "int answer(void); int main() { return answer(); }",
                    {ggml, runpath("$ORIGIN")});
  std::string there = stage.install("cuda/libcublas.so.12", returning(42, sgemm));
  Strings parent{"/bin/sh", "-c", child + "; echo $?"};
  Run run = stage.under_run(parent);
  CHECK(run.out == "127\n");
  expect(run, "load-failed", "not-on-path",
         {{"chain", join({ggml, child}, "\n")}, {"details.file", there}});
  CHECK(stage.under_run(parent, exact()).out == "42\n");
}

TEST_CASE("the four names of a cuDNN part are one finding") {
  Stage stage;
  skip_if_installed("libcudnn_cnn.so.9");
  std::string cudnn = stage.release(GENERATE("app/libcudnn.so.9", "app/libcudnn-74a4c495.so.9"),
                                    ".1.0", R"(#include <dlfcn.h>
    int answer(void) {
      const char* names[] = {"libcudnn_cnn.so.9.1.0", "libcudnn_cnn.so.9.1", "libcudnn_cnn.so.9",
                             "libcudnn_cnn.so"};
      for (int at = 0; at < 4; ++at)
        if (dlopen(names[at], RTLD_NOW))
          return 1;
      return 0;
    })",
                                    {"-ldl"});
  std::string part = stage.library(packages + "nvidia/cudnn/lib/libcudnn_cnn.so.9", "int part;");
  stage.write(packages + "nvidia_cudnn_cu12-9.1.0.70.dist-info/RECORD", "");
  stage.search(stage / packages);
  Record record = expect(stage.load({cudnn, "+answer"}), "load-failed", "not-on-path",
                         {{"details.file", part}});
  CHECK(stage.after_fix(record, stage.opening({cudnn, "+answer"})) == "1\n");
  CHECK(stage.load({cudnn, "+answer"}, exact()).out == "1\n");
}

TEST_CASE("the exact library in a wheel beats another version on the path") {
  Stage stage;
  Strings create{"cusparseCreate"};
  std::string user = stage.consumer("app/libbnb.so", "libcusparse.so.11", create);
  std::string wheel =
      stage.library(packages + "nvidia/cusparse/lib/libcusparse.so.11", returning(11, create));
  stage.library("cuda/libcusparse.so.12", returning(12, create));
  Environment path = library_path(stage / "cuda");
  Strings job{stage.python(), user, "+answer"};
  expect(stage.observed(job, path), "load-failed", "not-on-path",
         {{"details.file", wheel}, {"fixes.1.command", "export CUDASHIM_REDIRECT=exact"}});
  CHECK(stage.observed(job, with(path, "CUDASHIM_REDIRECT", "auto")).out == "11\n");
}

TEST_CASE("LD_LIBRARY_PATH is set after the program has started") {
  Stage stage;
  skip_if_installed("libcudart.so.9.0");
  std::string folder = dir_name(stage.library("it's here/libcudart.so.9.0", "int runtime;"));
  Strings job{stage.program("bin/notebook", R"(#include <dlfcn.h>
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char** argv) {
      setenv("LD_LIBRARY_PATH", argv[1], 1);
      puts(dlopen("libcudart.so.9.0", RTLD_NOW) ? "loaded" : "failed");
    })"),
              folder};
  Record record = expect(stage.observed(job), "load-failed", "not-on-path",
                         {{"details.set_too_late", "LD_LIBRARY_PATH"}});
  CHECK(stage.after_fix(record, job) == "loaded\n");
  CHECK(stage.observed(job, exact()).out == "loaded\n");
}

TEST_CASE("a library is known by its soname when no link has that name") {
  Stage stage;
  skip_if_installed("libcudart.so.12");
  std::string file = stage.install("cuda/libcudart.so.12.0", returning(12, {"cudaFree"}),
                                   {"-Wl,-soname,libcudart.so.12"});
  Strings steps{"libcudart.so.12", "+cudaFree"};
  Record record = expect(stage.load(steps), "load-failed", "not-on-path",
                         {{"details.file", file}, {"fixes.0.kind", "link"}});
  CHECK(stage.load(steps, exact()).out == "12\n");
  CHECK(stage.after_fix(record, stage.opening(steps)) == "12\n");
}

TEST_CASE("an older copy on the path shadows the one that a wheel came with") {
  Stage stage;
  auto [soname, function] = GENERATE(table<std::string, std::string>(
      {{"libnvJitLink.so.12", "__nvJitLinkAddData_12_1"}, {"libplain.so.1", "plain_new"}}));
  std::string good = stage.library("wheel/jit/" + soname, returning(7, {function}));
  std::string old = stage.library("module/" + soname, returning(0, {"other"}));
  stage.library("older/" + soname, returning(0, {"other"}));
  stage.search(stage / "older");
  std::string user =
      stage.library("wheel/sparse/libuser.so",
                    cat("int ", function, "(void); int answer(void) { return ", function, "(); }"),
                    {good, runpath("$ORIGIN/../jit")});
  Environment path = library_path(cat(dir_name(old), ":", stage / "bin"));
  Record record = expect(stage.load({user}, path), "load-failed", "shadowed",
                         {{"details.file", old},
                          {"details.found_by", "LD_LIBRARY_PATH"},
                          {"details.problem", "it lacks " + function}});
  CHECK(same_file(record["details.better"], good));
  CHECK(record["name"] == soname);
  CHECK(stage.after_fix(record, stage.opening({user, "+answer"}), path) == "7\n");
  CHECK(stage.load({user, "+answer"}, exact(path)).out == "7\n");
}

TEST_CASE("a family is mixed from two installs") {
  Stage stage;
  std::string own = stage.release("wheel/libcublasLt.so.12", ".8.4", "int lt;");
  std::string cublas =
      stage.release("wheel/libcublas.so.12", ".8.4", "int blas;", {own, runpath("$ORIGIN")});
  stage.release("same/libcublasLt.so.12", ".8.4", "int lt;");
  std::string other = stage.release("system/libcublasLt.so.12", ".1.3", "int lt;");
  Environment path = library_path(dir_name(other));
  Record record = expect(stage.load({cublas}, path), "suspect", "mixed-install",
                         {{"details.main", cublas},
                          {"details.main_version", "12.8.4"},
                          {"details.file", other},
                          {"details.found_by", "LD_LIBRARY_PATH"},
                          {"details.version", "12.1.3"}});
  CHECK(stage.after_fix(record, stage.opening({cublas, "?system/"}), path) == "not mapped\n");
  CHECK(stage.load({cublas, "?system/"}, exact(path)).out == "mapped\n");
  CHECK(stage.load({cublas}).log.empty());
  CHECK(stage.load({cublas}, library_path(stage / "same")).log.empty());
}

TEST_CASE("cuDNN takes a part from another release, and is never given one") {
  Stage stage;
  std::string part = "libcudnn_engines_tensor_ir.so.9";
  skip_if_installed(part);
  std::string cudnn = stage.release(
      "wheel/libcudnn.so.9", ".10.2",
      cat("#include <dlfcn.h>\nint answer(void) { return !!dlopen(\"", part, "\", RTLD_NOW); }"),
      {"-ldl"});
  std::string foreign = stage.release("system/" + part, ".19.0", "int part;");
  expect(stage.load({cudnn, "+answer"}, library_path(dir_name(foreign))), "suspect",
         "mixed-install", {{"details.main_version", "9.10.2"}, {"details.version", "9.19.0"}});
  stage.search(dir_name(foreign));
  Run run = stage.load({cudnn, "+answer"}, rule("auto"));
  CHECK(run.out == "0\n");
  Record record = expect(run, "load-failed", "not-installed", {{"details.excluded", foreign}});
  CHECK_GOLDEN("a part of another cuDNN", record["details.excluded_because"]);
}

TEST_CASE("two packages bring their own cuDNN, and the first import wins") {
  Stage stage;
  std::string old =
      stage.release("torch/libcudnn.so.8", ".5.0", returning(85, {"cudnnGetVersion"}));
  std::string newer = stage.release("jax/libcudnn.so.8", ".9.4",
                                    returning(89, {"cudnnGetVersion", "cudnnGetProperty"}));
  auto user = [&](const std::string& path, const std::string& cudnn, const std::string& call) {
    return stage.library(path,
                         cat("int ", call, "(void); int answer(void) { return ", call, "(); }"),
                         {cudnn, runpath("$ORIGIN")});
  };
  std::string torch = user("torch/libtorch.so", old, "cudnnGetVersion");

  std::string jax = user("jax/libjax.so", newer, "cudnnGetVersion");
  Run run = stage.under_run(stage.opening({torch, jax, "+answer"}), exact());
  CHECK(run.out == "85\n");
  Record record = expect(run, "suspect", "shadowed",
                         {{"details.file", old},
                          {"details.loaded_for", torch},
                          {"details.version", "8.5"},
                          {"details.better_version", "8.9"}});
  CHECK_GOLDEN("the first import wins", words_of(record));
  CHECK(stage.under_run(stage.opening({jax, torch})).all("suspect").empty());

  jax = user("jax/libjax.so", newer, "cudnnGetProperty");
  run = stage.load({torch, jax}, exact());
  CHECK(run.all("redirect").empty());
  record = expect(run, "load-failed", "shadowed",
                  {{"details.file", old},
                   {"details.loaded_for", torch},
                   {"details.symbol", "cudnnGetProperty"}});
  CHECK(stage.after_fix(record, stage.opening({torch, jax, "+answer"})) == "89\n");
}

TEST_CASE("only a copy for another processor exists") {
  Stage stage;
  auto [offset, bytes, name] = GENERATE(
      table<size_t, std::string, std::string>({{4, "\x01", "32-bit"}, {18, "\xb7", "aarch64"}}));
  std::string file = stage.altered(stage.absent("libcudart.so.9.0", {"cudaFree"}),
                                   "lib/libcudart.so.9.0", offset, bytes);
  Run run = stage.load({"libcudart.so.9.0"},
                       with(library_path(dir_name(file)), "CUDASHIM_REDIRECT", "auto"));
  Record record = expect(run, "load-failed", "wrong-architecture", {{"details.file", file}});
  CHECK_GOLDEN("a copy for " + name, words_of(record));
  CHECK(run.all("redirect").empty());
}

TEST_CASE("an extension needs a newer C++ library or C library") {
  Stage stage;
  auto [soname, prefix] = GENERATE(table<std::string, std::string>(
      {{"libstdc++.so.6", "GLIBCXX_3.4."}, {"libm.so.6", "GLIBC_2."}}));
  auto system_library = [&, soname = soname](const std::string& folder, const std::string& script) {
    return stage.compile(cat(folder, '/', soname), returning(3, {"first", "second"}),
                         {"-shared", "-Wl,-soname," + soname,
                          "-Wl,--version-script," + stage.write(folder + ".map", script)});
  };
  std::string old = system_library("old", prefix + "9 { first; };" + prefix + "26 { };");
  std::string newer = system_library("new", prefix + "9 { first; };" + prefix + "90 { second; };");
  stage.search(dir_name(newer));
  std::string extension = stage.library(
      "app/ext.so", "int second(void); int answer(void) { return second(); }", {newer});
  Environment path = with(library_path(dir_name(old)), "CUDASHIM_REDIRECT", "auto");
  Run run = stage.load({extension}, path);
  Record record = expect(run, "load-failed", "old-system-library",
                         {{"details.symbol", prefix + "90"},
                          {"details.file", old},
                          {"details.newest", prefix + "26"}});
  CHECK(run.all("redirect").empty());
  if (soname == "libm.so.6")
    CHECK_LACKS(record["message"], newer);
  else
    CHECK(stage.after_fix(record, stage.opening({extension, "+answer"}), path) == "3\n");
}

TEST_CASE("an undefined C++ symbol has a twin for the other string ABI") {
  Stage stage;
  const std::string old_abi = "_ZN3c105ErrorC2ENS_14SourceLocationESs";
  const std::string new_abi =
      "_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
  auto import = [&](const std::string& wanted, const std::string& offered) {
    std::string c10 = stage.compile("app/libc10.so", returning(0, {offered}), {"-shared"});
    return stage.load(
        {stage.library("app/ext.so", cat("int ", wanted, "(); void* f = ", wanted, ";"), {c10})},
        rule("auto"));
  };
  const std::string name = "c10::Error::Error(c10::SourceLocation, std::string)";
  for (bool is_old : {true, false}) {
    Record record =
        expect(is_old ? import(old_abi, new_abi) : import(new_abi, old_abi), "load-failed",
               "cxx-abi", {{"details.symbol", name}, {"details.file", stage / "app/libc10.so"}});
    CHECK_GOLDEN(is_old ? "the old string ABI" : "the new string ABI", words_of(record));
  }
  Record record = expect(import(old_abi, "unrelated"), "load-failed", "undefined-symbol",
                         {{"details.symbol", name}});
  CHECK_GOLDEN("a symbol that nothing has", words_of(record));
}

TEST_CASE("the static TLS block is full") {
  Stage stage;
  std::string gomp = stage.library(
      "lib/libbig.so.1", "__thread char big[65536]; int answer(void) { return big[9] + 5; }",
      {"-ftls-model=initial-exec"});
  std::string extension = stage.library("lib/ext.so", "int ext;", {gomp, runpath("$ORIGIN")});
  Record record = expect(stage.load({extension}), "load-failed", "static-tls",
                         {{"fixes.0.command", put_first("LD_PRELOAD", gomp)}});
  CHECK(stage.after_fix(record, stage.opening({extension, "+answer"})) == "5\n");
}

// An older glibc gives the same error when the kernel refuses it the stack, as under SELinux.
TEST_CASE("a library asks for an executable stack") {
  Stage stage;
  std::string library = stage.library("lib/libct2.so.4", "int ct2;", {"-Wl,-z,execstack"});
  std::string strict = stage.program("bin/strict", R"(#include <dlfcn.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/mman.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    int main(int argc, char** argv) {
      struct sock_filter steps[] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 0, 3),
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 32), BPF_JUMP(BPF_JMP | BPF_JSET, PROT_GROWSDOWN, 0, 1),
          BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | 13), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
      struct sock_fprog filter = {6, steps};
      if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, 2, &filter))
        return 77;
      return !dlopen(argv[1], RTLD_NOW);
    })");
  Run run = stage.observed({strict, library});
  SKIP_UNLESS(run.status != 77, "this kernel has no seccomp filters");
  expect(run, "load-failed", "executable-stack",
         {{"fixes.1.command", "patchelf --clear-execstack " + library}});
}

TEST_CASE("a library or program is on a noexec mount") {
  Stage stage;
  std::string library = stage.library("mount/libjit.so", "int jit;");
  std::string tool = stage.write("mount/tool", "#!/bin/sh\n", 0755);
  stage.and_then("mount --bind mount mount; mount -o remount,bind,noexec mount");
  expect(stage.load({library}), "load-failed", "noexec-mount", {{"details.file", library}});
  expect(stage.observed(stage.on_machine({"/usr/bin/env", tool})), "launch-failed", "noexec-mount",
         {{"details.file", tool}});
}

TEST_CASE("two wheels own one file, and it is gone") {
  Stage stage;
  skip_if_installed("libcudnn.so.9");
  std::string user =
      stage.consumer(packages + "torch/lib/libtorch.so", "libcudnn.so.9", {"cudnnCreate"});
  std::string record = "nvidia/cudnn/__init__.py,,\nnvidia/cudnn/lib/libcudnn.so.9,sha256=x,1\n";
  stage.write(packages + "nvidia_cudnn_cu13-9.13.0.50.dist-info/RECORD", record);
  expect(stage.load({user}), "load-failed", "removed-file",
         {{"details.twin", "nvidia-cudnn-cu12"},
          {"fixes.0.command",
           "pip install --force-reinstall --no-deps 'nvidia-cudnn-cu13==9.13.0.50'"}});
  stage.write(packages + "nvidia_cudnn_cu12-9.10.2.21.dist-info/RECORD", record);
  expect(stage.load({user}), "load-failed", "removed-file",
         {{"details.owner", "nvidia-cudnn-cu12==9.10.2.21"},
          {"details.other_owner", "nvidia-cudnn-cu13==9.13.0.50"}});
}

TEST_CASE("a program that lacks a symbol version at its start is explained, and has no opener") {
  Stage stage;
  auto [name, version, cause] = GENERATE(table<std::string, std::string, std::string>(
      {{"libf.so.1", "V2", "undefined-symbol"},
       {"libstdc++.so.6", "GLIBCXX_3.4.99", "old-system-library"}}));
  auto build = [&stage, soname = name](const std::string& folder, const std::string& node) {
    return stage.compile(cat(folder, '/', soname), returning(0, {"f"}),
                         {"-shared", "-Wl,-soname," + soname,
                          "-Wl,--version-script," + stage.write("map", node + " { global: f; };")});
  };
  std::string program = stage.program("app/job", "int f(void); int main(void) { return f(); }",
                                      {build("new", version)});
  stage.environment["LD_LIBRARY_PATH"] = dir_name(build("old", "V1"));
  std::string symbol = cause == "undefined-symbol" ? "version " + version : version;
  expect(stage.under_run({program}), "load-failed", cause,
         {{"details.symbol", symbol}, {"relation", ""}});
  CHECK_FIELDS(
      parse_document(stage.cudashim({"why", "--json", program}).out),
      {{"findings.0.details.symbol", symbol}, {"findings.0.relation", ""}, {"opened_by", ""}});
}

TEST_CASE("a link leads to a file that is gone") {
  Stage stage;
  std::string link = stage.link("libplain.so.1.2", "lib/libplain.so.1");
  expect(stage.load({"libplain.so.1"}, library_path(dir_name(link))), "load-failed",
         "dangling-link", {{"details.file", link}});
}

TEST_CASE("a cause that is not known is called so, and the search is shown") {
  Stage stage;
  std::string library = stage.library("lib/libshy.so", "int shy;", {"-Wl,-z,nodlopen"});
  Record record = expect(stage.load({library}), "load-failed", "unknown", {{"tried", library}});
  CHECK_CONTAINS(record["details.error"], "cannot be dlopen()ed");
  CHECK_GOLDEN("an unknown cause", stage.preloaded(stage.opening({library})).err,
               {{record["details.error"], "<the loader's error>"}});
}

TEST_CASE("the advice fits how things were installed") {
  Stage stage;
  std::string user = stage.consumer("app/libuser.so", "libcublas.so.11", sgemm);
  auto fix = [&](const std::string& program, const Environment& extra = {}) {
    Run run =
        stage.observed(stage.on_machine({stage.copy(stage.opening({})[0], program), user}), extra);
    return of_fixes(run.one("load-failed"), "command").at(0);
  };
  CHECK(fix("venv/bin/python") == stage / "venv/bin/python" + " -m pip install nvidia-cublas-cu11");
  stage.write("conda/conda-meta/history", "");
  Environment shell{{"PATH", dir_name(stage.write("tools/micromamba", "", 0755))}};
  CHECK(fix("conda/bin/python", shell) == cat("micromamba install -p ", stage / "conda",
                                              " -c conda-forge ", shell_quote("cudatoolkit=11")));
  shell.insert({{"CONDA_PREFIX", stage / "conda"}, {"CONDA_EXE", "/base/bin/conda"}});
  CHECK(fix("conda/bin/python", shell) ==
        "conda install -c conda-forge " + shell_quote("cudatoolkit=11"));
  CHECK(fix("app/solver", {{"MODULEPATH", "/apps"}}) == "module avail cuda");
}

TEST_CASE("a wheel's own extras are probes, and what it is told to load is not") {
  Stage stage;
  std::string code = R"(#include <dlfcn.h>
    #include <stdlib.h>
    int extra(void) { return !!dlopen("libmemkind.so.77", RTLD_NOW); }
    int cuda(void) { return !!dlopen("libcufft.so.9.0", RTLD_NOW); }
    int told(void) { return !!dlopen(getenv("WANTED"), RTLD_NOW); })";
  std::string wheel = stage.library(packages + "fw/libfw.so", code, {"-ldl"});
  CHECK(stage.load({wheel, "+extra"}).log.empty());
  CHECK(stage.load({wheel, "+extra"}, {{"CUDASHIM_LOG", "debug"}}).one("probe")["name"] ==
        "libmemkind.so.77");
  expect(stage.load({wheel, "+cuda"}), "load-failed", "not-installed",
         {{"name", "libcufft.so.9.0"}});
  expect(stage.load({wheel, "+told"}, {{"WANTED", "libmy_op.so"}}), "load-failed", "not-installed",
         {{"name", "libmy_op.so"}});
  expect(stage.load({stage.library("app/libfw.so", code, {"-ldl"}), "+extra"}), "load-failed",
         "not-installed", {{"name", "libmemkind.so.77"}});
  stage.install("opt/libmemkind.so.77", "int kind;");
  expect(stage.load({wheel, "+extra"}), "load-failed", "not-on-path",
         {{"name", "libmemkind.so.77"}});
}

TEST_CASE("another system's name for a library is a probe") {
  CHECK(Stage().load({"nvcuda.dll", "libcudart.dylib"}).log.empty());
}

TEST_CASE("an add-on is a probe only for the framework that does without it") {
  Stage stage;
  CHECK(stage
            .load({stage.consumer(packages + "cupy_backends/cutensor.so", "libcutensor.so.2",
                                  {"cutensorCreate"})})
            .log.empty());
  expect(stage.load(
             {stage.consumer(packages + "other/ext.so", "libcutensor.so.2", {"cutensorCreate"})}),
         "load-failed", "not-installed", {{"details.built_for", "cuTENSOR 2.x"}});
}

} // namespace
} // namespace cudashim::test
