// `cudashim doctor` on packages that it knows nothing of, its grid, and its Markdown.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

const Strings freeing{"cudaFree"};

struct Site : Stage {
  std::string interpreter = python();
  Site() {
    environment["CUDASHIM_SEARCH_DEFAULTS"] = "0";
    write("venv/pyvenv.cfg", "home = /nowhere/bin\n");
  }

  // It owns all the files that are in its folder by now.
  void wheel(const std::string& name, const Strings& requirements = {}) const {
    std::string metadata = "Metadata-Version: 2.1\n", record, site = *this / packages;
    for (const std::string& requirement : requirements)
      metadata += cat("Requires-Dist: ", requirement, '\n');
    for (const char* below : {"/*.so*", "/*/*.so*"})
      for (const std::string& path : expand_pattern(site + name, below + 1))
        record += cat(path.substr(path.find(packages) + packages.size()), ",,\n");
    write(cat(packages, name, "-1.0.dist-info/METADATA"), metadata);
    write(cat(packages, name, "-1.0.dist-info/RECORD"), record);
  }
  std::string part(const std::string& path, const std::string& soname = "libcudart.so.98") const {
    return consumer(packages + path, soname, freeing);
  }
  // PyTorch, which finds the runtime through its own run path.
  std::string torch() const {
    write(packages + "torch/version.py", "cuda = '98.1'\n");
    std::string runtime = library("runtime/libcudart.so.98", returning(0, freeing));
    std::string core =
        library(packages + "torch/lib/libtorch_cuda.so", gpu_code({{75, 0}, {90, 80}}),
                {runtime, runpath(dir_name(runtime))});
    wheel("torch");
    return core;
  }

  Strings command(const std::string& gpu = "8.6") const {
    return {built("bin/cudashim"), "doctor", "--json", "--python", interpreter, "--gpu", gpu};
  }
  Record doctor(const std::string& gpu = "8.6") const {
    return parse_document(run(command(gpu)).out);
  }
};

// "LEVEL NAME CAUSE" for each finding but that of the absent driver.
Strings told(const Record& json) {
  Strings lines;
  for (int at = 0; !json[cat("findings.", at)].empty(); ++at)
    if (std::string it = cat("findings.", at, '.'); json[it + "name"] != "libcuda.so.1")
      lines.push_back(cat(json[it + "level"], ' ', json[it + "name"], ' ', json[it + "cause"]));
  return lines;
}

TEST_CASE("doctor checks any wheel that is linked to CUDA, and its fix cures the import") {
  Site site;
  std::string extension = site.part("solver/ext.abi3.so");
  site.wheel("solver");
  site.library(packages + "plain/ext.abi3.so", "int x;");
  site.wheel("plain");
  site.install("cuda/libcudart.so.98", returning(7, freeing));

  Record json = site.doctor();
  CHECK(told(json) == Strings{"warn libcudart.so.98 not-on-path"});
  CHECK_FIELDS(json, {{"packages.0.name", "solver"},
                      {"packages.0.cuda_major", "98"},
                      {"packages.0.satisfied", "false"},
                      {"packages.0.missing", "libcudart.so.98"},
                      {"packages.1", ""},
                      {"findings.0.package.name", "solver"}});
  std::string fix = json["findings.0.fixes.0.command"];
  CHECK_LACKS(site.after(fix, {site.interpreter, extension}), "cannot open");
  CHECK(told(parse_document(site.after(fix, site.command()))).empty());

  // What the cache holds of the sound load does not outlast the file.
  site.library("cuda/libcudart.so.98", returning(0, {"cudaMalloc"}));
  CHECK(told(parse_document(site.after(fix, site.command()))).size() == 1);
}

TEST_CASE("an extension is opened after the framework that it builds on") {
  Site site;
  std::string core = site.torch();
  std::string soname = GENERATE("libcudart.so.98", "libcudart.so.97");
  site.consumer(packages + "addon/_C.so", soname, freeing, {core});
  site.wheel("addon");
  site.library(packages + "thin/ops.so", "int x;", {core});
  site.wheel("thin");
  Record json = site.doctor("7.5");
  CHECK(told(json).size() == (soname == "libcudart.so.98" ? 0 : 1));
  CHECK_FIELDS(json, {{"packages.0.name", "addon"},
                      {"packages.0.missing", soname == "libcudart.so.98" ? "" : soname},
                      {"packages.1.name", "thin"},
                      {"packages.2.framework", "PyTorch"}});
}

TEST_CASE("a package for another release of its framework is one problem") {
  Site site;
  site.consumer(packages + "addon/_C.so", "libcudart.so.97", freeing, {site.torch()});
  site.wheel("addon", {"torch==0.9"});
  site.install("cuda/libcudart.so.97", returning(0, freeing));
  CHECK(told(site.doctor("7.5")) == Strings{"warn addon other-package"});
}

TEST_CASE("a part that a package may never open is no problem") {
  Site site;
  site.environment["LD_LIBRARY_PATH"] =
      dir_name(site.library("cuda/libcudart.so.98", returning(0, freeing)));
  Strings requirements, expected;
  SECTION("a build for each CUDA, of which one loads") {
    site.part("kit/cu97/libkit.so", "libcudart.so.97");
    site.part("kit/cu98/libkit.so");
  }
  SECTION("a plug-in for a library that is not installed") {
    site.part("kit/ext.so");
    site.part("kit/libplugin.so", "libnvinfer.so.77");
  }
  SECTION("a back end beside one for the CPU") {
    site.library(packages + "kit/cpu.so", "int x;");
    site.part("kit/device.so", "libcudart.so.97");
    expected = {"info libcudart.so.97 other-version"};
  }
  SECTION("a library that only an extra brings") {
    site.part("kit/ext.so", "libcufft.so.97");
    requirements = {"nvidia-cufft-cu12; extra == 'cuda'"};
    expected = {"info libcufft.so.97 not-installed"};
  }
  SECTION("a library in one of NVIDIA's wheels") {
    site.part("kit/ext.so", "libcufft.so.97");
    site.library(packages + "nvidia/cufft/lib/libcufft.so.97", returning(0, freeing));
    if (GENERATE(false, true))
      requirements = {"nvidia-cufft"};
    else
      expected = {"info libcufft.so.97 not-on-path"};
    site.environment.erase("CUDASHIM_SEARCH_DEFAULTS");
  }
  SECTION("a library that it only names") {
    bool is_there = GENERATE(false, true);
    site.late_consumer(packages + "kit/ext.so", is_there ? "libcudart.so.98" : "libcublas.so.97",
                       freeing);
    requirements = {"cuda-python"};
    expected = is_there ? Strings{} : Strings{"info libcublas.so.97 not-installed"};
  }
  site.wheel("kit", requirements);
  Record json = site.doctor();
  CHECK(told(json) == expected);
  CHECK_FIELDS(json, {{"packages.0.name", "kit"}, {"packages.0.satisfied", "true"}});
}

TEST_CASE("any package may need a newer driver") {
  Site site;
  site.part("solver/ext.so", "libcudart.so.13");
  site.wheel("solver");
  std::string cuda = dir_name(site.library("cuda/libcudart.so.13", returning(0, freeing)));
  for (std::string version : {"550.54.15", "580.65.06"}) {
    site.environment["LD_LIBRARY_PATH"] = cat(cuda, ':', dir_name(site.driver(version, version)));
    CHECK(contains(site.doctor()["findings"], "old-driver") == version.starts_with("550"));
  }
}

TEST_CASE("of several builds that all fail, one is reported") {
  Site site;
  site.part("kit/cu96/libkit.so", "libcudart.so.96");
  site.part("kit/cu97/libkit.so", "libcudart.so.97");
  site.wheel("kit");
  CHECK(told(site.doctor()) == Strings{"warn libcudart.so.97 not-installed"});
}

TEST_CASE("doctor checks a conda environment without Python") {
  Site site;
  site.program("env/bin/simulate", "int cudaFree(void); int main(void) { return cudaFree(); }",
               {site.absent("libcudart.so.98", freeing), runpath("$ORIGIN/../lib")});
  site.write("env/conda-meta/sim-2.0-h1_0.json",
             R"({"depends": ["cuda-cudart"], "files": ["bin/simulate"]})");
  site.consumer("env/lib/ucx/libuct_cuda.so", "libcudart.so.97", freeing);
  site.write("env/conda-meta/ucx-1.0-h1_0.json", R"({"files": ["lib/ucx/libuct_cuda.so"]})");
  Strings command{"doctor", "--json"};
  if (GENERATE(false, true))
    append(command, {"--python", site / "env"});
  else
    site.environment["CONDA_PREFIX"] = site / "env";

  Record json = parse_document(site.cudashim(command).out);
  CHECK(told(json) == Strings{"warn libcudart.so.98 not-installed"});
  CHECK_FIELDS(
      json, {{"packages.0.name", "sim"}, {"packages.0.kind", "conda"}, {"packages.1.name", "ucx"}});
  site.library("env/lib/libcudart.so.98", returning(0, freeing));
  CHECK(told(parse_document(site.cudashim(command).out)).empty());
}

TEST_CASE("the grid has each package's code for each GPU") {
  Site site;
  std::string core = site.torch();
  site.library(packages + "attention/kernels.so", gpu_code({{80, 0}}), {core});
  std::string bundled =
      site.library(packages + "attention/libnvjpeg-1a2b.so.98", gpu_code({{50, 60}}));
  site.library(packages + "attention/hopper.so", gpu_code({{90, 0}}), {core, bundled});
  site.wheel("attention");
  site.library(packages + "thin/ops.so", "int x;", {core, site / "runtime/libcudart.so.98"});
  site.wheel("thin");

  Record json = site.doctor("9.0");
  CHECK(told(json) == Strings{"info libtorch_cuda.so "}); // It has only PTX for this GPU.
  CHECK_FIELDS(json, {{"grid.this_gpu", "sm_90"},
                      {"packages.0.architectures", "sm_80\nsm_90"},
                      {"packages.0.gpus.sm_86", "cubin"},
                      {"packages.0.gpus.sm_120", "none"},
                      {"packages.1.gpus.sm_86", ""},
                      {"packages.2.gpus.sm_120", "ptx"}});
  json = site.doctor("10.3");
  CHECK_FIELDS(json, {{"packages.0.gpus.sm_103", "none"},
                      {"packages.0.satisfied", "false"},
                      {"findings.0.cause", "no-gpu-code"}});

  std::string screen = site.cudashim({"doctor", "--python", site.interpreter, "--gpu", "9.0"}).out;
  size_t start = screen.find("Frameworks");
  CHECK_GOLDEN("screen: doctor's packages",
               screen.substr(start, screen.find("Variables") - start - 1));
}

TEST_CASE("a back end that another package requires need not fit the GPU") {
  Site site;
  site.library(packages + "backend/kernels.so", gpu_code({{90, 0}}));
  site.wheel("backend");
  bool is_required = GENERATE(false, true);
  site.wheel("server", is_required ? Strings{"backend"} : Strings{});
  CHECK(told(site.doctor()) ==
        Strings{cat(is_required ? "info" : "warn", " kernels.so no-gpu-code")});
}

TEST_CASE("a damaged record is a note, and costs no other package its check") {
  Site site;
  site.part("solver/ext.so");
  site.wheel("solver");
  site.wheel("broken");
  site.write(packages + "broken-1.0.dist-info/RECORD", std::string(100, '\0'));
  for (const char* cache : {"cold", "warm"}) {
    CAPTURE(cache);
    CHECK(told(site.doctor()) ==
          Strings{"warn libcudart.so.98 not-installed", "info records damaged-file"});
  }
}

TEST_CASE("doctor's Markdown masks the user, and keeps any text within its block") {
  Site site;
  site.part("solver/ext.so");
  site.wheel("solver");
  Run run = site.cudashim(
      {"doctor", "--markdown", "--python", site.interpreter},
      {{"HOME", site.root}, {"USER", "ann"}, {"CUDA_HOME", "/home/bob/ann/```\n# x\033[2J"}});
  CHECK(run.status == 1);
  CHECK(run.out.starts_with("## cudashim "));
  CHECK_CONTAINS(run.out, "\n````text\n");
  CHECK_CONTAINS(run.out, "~/venv/bin/python");
  CHECK_CONTAINS(run.out, "/home/<user>/<user>/```");
  for (const std::string& text : Strings{site.root, "bob", "\n# x", "\033"})
    CHECK_LACKS(run.out, text);
  CHECK(site.cudashim({"doctor", "--markdown", "--json"}).status == 2);
}

} // namespace
} // namespace cudashim::test
