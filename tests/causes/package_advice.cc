// What the records of packages add to a cause, and which command fits the way they were installed.
// tests/real/installers.cc runs the commands of uv, Poetry, pixi and conda.
#include "tests/causes/stage.h"

namespace cudashim::test {
namespace {

const Strings sgemm{"cublasSgemm_v2"};

struct Recorded : Stage {
  std::string prefix, site, interpreter;
  explicit Recorded(const std::string& folder = "venv", bool is_venv = true)
      : prefix(folder), site(folder + "/lib/python3.11/site-packages/"),
        interpreter(program(folder + "/bin/python", source("tests/fixtures/opener.c"))) {
    write(folder + (is_venv ? "/pyvenv.cfg" : "/conda-meta/history"), "home = /nowhere\n");
    environment["PATH"] = *this / "bin";
  }
  void wheel(const std::string& id, const Strings& files, const Strings& requirements = {}) const {
    write(cat(site, id, ".dist-info/METADATA"),
          "Name: x\nRequires-Dist: " + join(requirements, "\nRequires-Dist: "));
    write(cat(site, id, ".dist-info/RECORD"), join(files, ",,\n") + ",,\n");
  }
  void conda(const std::string& id, const std::string& json = "{}") const {
    write(cat(prefix, "/conda-meta/", id, ".json"), json);
  }
  Record failure(Strings steps) const {
    steps.insert(steps.begin(), interpreter);
    return observed(on_machine(steps)).all("load-failed").at(0);
  }
  // The first command for a package's extension that misses `soname`.
  std::string command_for(const std::string& soname, const Strings& flags = {}) const {
    std::string line = fix_of_kind(failure({consumer(site + "fw/ext.so", soname, {"f"}, flags)}),
                                   "install")["command"];
    return line.substr(0, line.find(" && export"));
  }
};

TEST_CASE("the package's own CUDA picks the wheel where the soname does not") {
  auto [id, requirement, soname, wheel] =
      GENERATE(table<std::string, std::string, std::string, std::string>(
          {{"fw_cuda12x-13.6", "", "libcusolver.so.11", "nvidia-cusolver-cu12"},
           {"fw-2.0+cu118", "", "libcurand.so.10", "nvidia-curand-cu11"},
           {"fw-2.0", "cuda-toolkit==13.*; extra == 'ctk'", "libcufile.so.0", "nvidia-cufile"},
           {"fw-2.0+cu121", "", "libnvToolsExt.so.1", "'nvidia-nvtx-cu12<12.9'"},
           {"fw-2.0+cu129", "", "libnvtx3interop.so.1", "'nvidia-nvtx-cu12>=12.9'"},
           {"fw_cu12-2.0", "", "libcusparseLt.so.0", "'nvidia-cusparselt-cu12>=0.7'"},
           {"fw_cu13-2.0", "", "libnvshmem_host.so.3", "'nvidia-nvshmem-cu13==3.*'"},
           {"fw-2.0", "nvidia-cudnn-cu12==8.9.7.29; extra == 'and-cuda'", "libcudnn.so.8",
            "'nvidia-cudnn-cu12==8.9.7.29'"}}));
  Recorded env;
  env.wheel(id, {"fw/ext.so"}, {requirement});
  CHECK(env.command_for(soname) == cat(env.interpreter, " -m pip install ", wheel));
}

TEST_CASE("a toolkit's wheel does not overwrite another major's file of the same name") {
  Recorded env;
  env.wheel("fw_cu11-1.0", {"fw/ext.so"});
  env.wheel("nvidia_cusolver_cu12-11.7", {"nvidia/cusolver/lib/libcusolver.so.11"});
  env.wheel("nvidia_cublas_cu12-12.4", {"nvidia/cublas/lib/libcublas.so.12"});
  env.library(env.site + "nvidia/cusolver/lib/libcusolver.so.11", "int solver;",
              {env.library(env.site + "nvidia/cublas/lib/libcublas.so.12", "int blas;")});
  CHECK_LACKS(env.command_for("libcublas.so.11"), "--target");
  std::string user = env.consumer(env.site + "fw/ext.so", "libcublas.so.11", {"f"},
                                  {env.absent("libcusolver.so.11", {"g"})});
  CHECK_CONTAINS(env.failure({user})["fixes"], "--target");
}

TEST_CASE("a framework's own file tells its CUDA") {
  Recorded env;
  env.wheel("tensorflow-2.13.0", {"fw/ext.so"});
  env.write(env.site + "tensorflow/python/platform/build_info.py",
            "[('cuda_version', '11.8'), ('cudnn_version', '8')]");
  CHECK(env.command_for("libcudnn.so.8") ==
        env.interpreter + " -m pip install 'nvidia-cudnn-cu11==8.*'");
}

TEST_CASE("a build for the installed CUDA leads if the driver cannot run the wanted one") {
  Recorded env;
  std::string folder = dir_name(env.library("cuda/libcublas.so.12", "int blas;"));
  env.library("cuda/libcudnn.so.9", "int dnn;");
  env.wheel("onnxruntime_gpu-1.32.0", {"fw/ext.so"});
  std::string other = env.interpreter + " -m pip install 'onnxruntime-gpu>=1.19,<1.24'";
  env.environment["LD_LIBRARY_PATH"] = folder;
  CHECK(env.command_for("libcufft.so.12") ==
        env.interpreter + " -m pip install 'nvidia-cufft==12.*'");
  env.driver("cuda", "570.124.06");
  CHECK(env.command_for("libcufft.so.12") == other);
}

TEST_CASE("a pin that comes through another package's extra counts") {
  Recorded env;
  env.wheel("fw-2.0", {"fw/ext.so"}, {"cuda-toolkit[cufft]==13.0.2"});
  CHECK(env.command_for("libcufft.so.12") ==
        env.interpreter + " -m pip install 'cuda-toolkit[cufft]==13.0.2'");
  env.wheel("cuda_toolkit-13.0.2", {"x"},
            {"nvidia-cufft==12.0.0.61.*; extra == 'cufft'", "nvidia-npp==13.0.1; extra == 'npp'"});
  CHECK(env.command_for("libcufft.so.12") ==
        env.interpreter + " -m pip install 'nvidia-cufft==12.0.0.61.*'");
}

TEST_CASE("a project's own tool adds the wheel, so that the next sync keeps it") {
  for (std::string tool : {"uv", "poetry"}) {
    Recorded env("my project/.venv");
    env.write(cat("my project/", tool, ".lock"), "");
    CHECK(env.command_for("libcublas.so.11") ==
          cat(tool, " add ", tool == "uv" ? "--project " : "-C ", shell_quote(env / "my project"),
              " nvidia-cublas-cu11"));
  }
  Recorded env("work/.pixi/envs/default", false);
  std::string add = "pixi add --manifest-path " + env.write("work/pixi.toml", "");
  CHECK(env.command_for("libcublas.so.11") == add + " 'cudatoolkit=11'");
  env.write(env.site + "nvidia/__init__.py", "");
  CHECK(env.command_for("libcublas.so.11") == add + " --pypi nvidia-cublas-cu11");
}

TEST_CASE("conda gets the CUDA as a pin, and a side folder if the environment has another") {
  Recorded env("env", false);
  Strings for_12{env.library("cuda/libcudart.so.12", "int runtime;"), runpath(env / "cuda")};
  std::string rest = " -c conda-forge 'cudnn=8' 'cuda-version=12'";
  CHECK(env.command_for("libcudnn.so.8", for_12) == cat("conda install -p ", env / "env", rest));
  env.conda(GENERATE("cudnn-9.1.0-h1_0", "cuda-version-13.0-h1_0"));
  CHECK(env.command_for("libcudnn.so.8", for_12) == cat("conda create -p ", env.environment["HOME"],
                                                        "/.local/lib/cudnn-8-cuda-version-12",
                                                        rest));
}

TEST_CASE("the system's package is offered only where NVIDIA's repository has it") {
  SKIP_UNLESS(is_file("/usr/bin/apt"), "no apt");
  Stage stage;
  stage.bare_machine();
  stage.environment["PATH"] = stage / "bin";
  stage.and_then("mount --bind " + stage.write("os-release", "ID=ubuntu\nVERSION_ID=\"22.04\"\n") +
                 " /etc/os-release");
  auto commands = [&stage](const std::string& soname, const Strings& flags = {}) {
    return join(
        of_fixes(stage.load({stage.consumer("ext.so", soname, {"f"}, flags)}).one("load-failed"),
                 "command"),
        "\n");
  };
  CHECK(commands("libcudnn.so.8",
                 {stage.library("libcudart.so.11.0", "int runtime;"), runpath("$ORIGIN")})
            .ends_with("apt install 'libcudnn8=*+cuda11.?'"));
  CHECK(commands("libcublas.so.11").ends_with("apt install libcublas-11-8"));
  CHECK_CONTAINS(commands("libcublas.so.10.0"),
                 " -c conda-forge 'cudatoolkit=10.0' && export LD_LIBRARY_PATH=");
  CHECK_LACKS(commands("libcublas.so.9.0"), "apt install");
}

TEST_CASE("an install is checked against the GPU and the driver") {
  Recorded env;
  env.bare_machine();
  env.kernel_module("535.183.01");
  auto [device, limit] =
      GENERATE(table<std::string, std::string>({{"0x1db4\n", ",<=9.10.99"}, {"0x1eb8\n", ""}}));
  env.write("pci/0000:01:00.0/device", device);
  env.and_then("mount --bind pci /sys/bus/pci/devices");
  env.environment["LD_LIBRARY_PATH"] = dir_name(env.driver("driver", "535.183.01"));
  env.wheel("fw_cu12-1.0", {"fw/ext.so"});
  CHECK(env.command_for("libcudnn.so.9") ==
        cat(env.interpreter, " -m pip install 'nvidia-cudnn-cu12==9.*", limit, '\''));
  CHECK_CONTAINS(env.failure({env.consumer(env.site + "fw/ext.so", "libcufft.so.12",
                                           {"f"})})["fixes.0.comment"],
                 "580");
}

TEST_CASE("a library or a function that the base no longer has shows an extension for another") {
  Recorded env;
  std::string base =
      env.library(env.site + "torch/lib/libtorch.so", returning(0, {"_ZN3c103nowEv"}));
  env.wheel("torch-2.5.1", {"torch/lib/libtorch.so"});
  env.write(env.site + "ops-1.0-py3.11.egg-info/top_level.txt", "ops\r\n");
  std::string user = env.consumer(env.site + "ops/ext.so", "libtorch_cuda_cu.so", {"f"}, {base});
  CHECK_FIELDS(env.failure({base, user}), {{"cause", "other-package"},
                                           {"package.name", "ops"},
                                           {"details.library", "libtorch_cuda_cu.so"}});

  auto for_cuda_11 = [&](const std::string& function) {
    return env.failure(
        {base, env.compile(env.site + "ops/ext.so",
                           cat("int ", function, "(void); void* f = ", function, ';'),
                           {"-shared", "-fPIC", "-Wl,--no-as-needed", base,
                            env.absent("libcudart.so.11.0", {"cudaFree"})})});
  };
  CHECK_FIELDS(for_cuda_11("_ZN3c103oldEv"),
               {{"cause", "other-package"}, {"details.symbol", "c10::old()"}});
  CHECK_FIELDS(for_cuda_11("_ZN3c103nowEv"), {{"cause", "not-installed"}});
  env.install("cuda/libcudart.so.11.0", returning(0, {"cudaFree"}));
  CHECK_FIELDS(for_cuda_11("_ZN3c103oldEv"), {{"cause", "other-package"}});
  CHECK_FIELDS(for_cuda_11("_ZN3c103nowEv"), {{"cause", "not-on-path"}});
}

TEST_CASE("a package in the user's folder hides the environment's own") {
  Recorded env("env", false);
  env.environment["HOME"] = env / "home";
  std::string own = env.site;
  env.wheel("base-1.0", {"base/libbase.so"});
  env.wheel("addon-1.0", {"addon/ext.so"}, {"base==1.0"});
  env.site = "home/.local/lib/python3.11/site-packages/";
  env.wheel("base-2.0", {"base/libbase.so"});
  std::string base = env.library(env.site + "base/libbase.so", "int base;");
  CHECK_FIELDS(env.failure({base, env.consumer(own + "addon/ext.so", "libcudart.so.11.0",
                                               {"cudaFree"}, {base})}),
               {{"cause", "other-package"}, {"fixes.0.command", "export PYTHONNOUSERSITE=1"}});
  // It would not help if the environment's own did not fit either.
  env.write(own + "addon-1.0.dist-info/METADATA", "Requires-Dist: base==1.5\n");
  CHECK_LACKS(env.failure({base, env / own + "addon/ext.so"})["fix"], "PYTHONNOUSERSITE");
  env.write(env.site + "nvidia/__init__.py", "");
  CHECK(env.command_for("libcublas.so.11").ends_with("pip install --user nvidia-cublas-cu11"));
}

TEST_CASE("conda's requirements count too") {
  Recorded env("env", false);
  std::string base = env.library("env/lib/libbase.so", "int base;");
  env.conda("base-2.5.1-cpu_0", R"({"files": ["lib/libbase.so"]})");
  env.conda("vision-0.20-cuda_0",
            R"({"depends": ["base 2.5.* cuda*"], "files": ["lib/libimage.so"]})");
  CHECK_FIELDS(env.failure({base, env.consumer("env/lib/libimage.so", "libcudart.so.11.0",
                                               {"cudaFree"}, {base})}),
               {{"cause", "other-package"},
                {"package.name", "vision"},
                {"details.required", "==2.5.* cuda*"}});

  std::string user =
      env.library("env/lib/libuser.so", "int iJIT_NotifyEvent(void); void* f = iJIT_NotifyEvent;");
  env.conda("mkl-2025.0.0-h1_0");
  CHECK(env.failure({user})["fixes.0.command"].ends_with(" -c conda-forge 'mkl<2024.1'"));
}

TEST_CASE("a build without CUDA is told only beside a GPU") {
  Recorded env;
  env.bare_machine();
  env.wheel("jaxlib-0.6.2", {"jaxlib/xla.so"});
  env.write(env.site + "jaxlib/version.py", "");
  auto findings = [&env] {
    return env
        .run(env.on_machine(
            {built("bin/cudashim"), "doctor", "--json", "--python", env.interpreter}))
        .out;
  };
  CHECK_LACKS(findings(), "cpu-build");
  env.kernel_module("570.124.06");
  CHECK_CONTAINS(findings(), "pip install 'jax-cuda12-plugin[with-cuda]==0.6.2'");
  // That command would bring a second cuDNN.
  env.wheel("nvidia_cudnn_cu13-9.19", {"nvidia/cudnn/lib/libcudnn.so.9"});
  env.wheel("other-1.0", {"other.so"}, {"nvidia-cudnn-cu13==9.19"});
  CHECK_LACKS(findings(), "pip install");
  env.library(env.site + "jax_plugins/xla_cuda12/xla_cuda_plugin.so", "int plugin;");
  CHECK_LACKS(findings(), "cpu-build");
}

TEST_CASE("a damaged record costs one fact, and leaves a note") {
  Recorded env;
  std::string file = GENERATE("METADATA", "RECORD");
  env.wheel("fw-1.0", {"fw/ext.so"}, {"nvidia-cublas-cu11==11.10"});
  std::string path = env / cat(env.site, "fw-1.0.dist-info/", file),
              user = env.consumer(env.site + "fw/ext.so", "libcublas.so.11", sgemm);
  CHECK(env.failure({user})["note"].empty());
  env.write(cat(env.site, "fw-1.0.dist-info/", file), std::string(4096, '\0'));
  Record record = env.failure({user});
  CHECK_FIELDS(record, {{"cause", "not-installed"},
                        {"fixes.0.kind", "install"},
                        {"package.name", file == "RECORD" ? "" : "fw"}});
  CHECK(record["note"].starts_with(path));
}

TEST_CASE("doctor does not judge a hidden copy, or conda's package by its wheel's pins") {
  Recorded env("env", false);
  auto is_blamed = [&env] {
    return contains(env.cudashim({"doctor", "--json", "--python", env.interpreter}).out,
                    "other-package");
  };
  env.library(env.site + "addon/ext.so", "int addon;",
              {env.library(env.site + "base/libbase.so", "int base;")});
  env.wheel("base-2.0", {"base/libbase.so"});
  env.wheel("addon-1.0", {"addon/ext.so"}, {"base==1.0"});
  CHECK(is_blamed());
  if (GENERATE(true, false)) {
    env.environment["PYTHONPATH"] = env / "first";
    env.write("first/addon-2.0.dist-info/RECORD", "");
  } else {
    for (const char* id : {"base-2.0", "addon-1.0"})
      env.write(cat(env.site, id, ".dist-info/INSTALLER"), "conda\n");
  }
  CHECK_FALSE(is_blamed());
}

TEST_CASE("a package from a folder of a repository is built again from that folder") {
  Recorded env;
  std::string base = env.library(env.site + "base/libbase.so", returning(0, {"_ZN3c103nowEv"}));
  env.wheel("base-2.0", {"base/libbase.so"});
  env.wheel("norm-1.0", {"norm.so"});
  env.write(
      env.site + "norm-1.0.dist-info/direct_url.json",
      R"({"url": "file:///src", "subdirectory": "csrc/norm", "vcs_info": {"vcs": "git", "commit_id": "abc"}})");
  CHECK(env.failure({base, env.library(env.site + "norm.so",
                                       "int _ZN3c103oldEv(void); void* f = _ZN3c103oldEv;",
                                       {base})})["fixes.0.command"]
            .ends_with(" 'git+file:///src@abc#subdirectory=csrc/norm'"));
}

TEST_CASE("what is cached of the packages follows their records") {
  Recorded env;
  std::string base = env.library(env.site + "base/libbase.so", "int base;");
  env.library(env.site + "addon/ext.so", "int addon;", {base});
  env.wheel("base-2.0", {"base/libbase.so"});
  for (std::string pin : {"base==1.0", "base==1.0", "base==2.0", "base==2.0", "base==3.0"}) {
    if (!contains(text_in(env / env.site + "addon-1.0.dist-info/METADATA", 999), pin))
      env.wheel("addon-1.0", {"addon/ext.so"}, {pin});
    CHECK(contains(env.cudashim({"doctor", "--json", "--python", env.interpreter}).out,
                   "other-package") == (pin != "base==2.0"));
  }
}

TEST_CASE("the part of a family that comes from another install is the one at fault") {
  Stage stage;
  auto cudnn = [&stage](const std::string& folder, int release) {
    std::string function = cat("private", release),
                code = cat("int ", function, "(void); int (*f)(void) = ", function,
                           "; int answer(void) { return f(); }");
    std::string infer =
        stage.install(folder + "/libcudnn_cnn_infer.so.8", returning(release, {function}));
    stage.install(folder + "/libcudnn_cnn_train.so.8", code, {infer});
    return infer;
  };
  Environment path = library_path(dir_name(cudnn("system", 1)));
  Strings steps{cudnn("wheel", 2), "libcudnn_cnn_train.so.8", "+answer"};
  Record record = expect(stage.load(steps, path), "load-failed", "mixed-install",
                         {{"details.file", stage / "system/libcudnn_cnn_train.so.8"}});
  CHECK(stage.after_fix(record, stage.opening(steps), path) == "2\n");
}

TEST_CASE("a better copy counts if a link gives it the name that is needed") {
  Stage stage;
  auto nvrtc = [&stage](const std::string& path, const std::string& function) {
    return stage.link(stage.compile(path, returning(7, {function}),
                                    {"-shared", "-fPIC", "-Wl,-soname," + base_name(path)}),
                      dir_name(path) + "/libnvrtc.so");
  };
  Environment path = library_path(dir_name(nvrtc("module/libnvrtc.so.8.0", "nvrtcVersion")));
  nvrtc("app/libnvrtc.so.11.2", "nvrtcGetCUBIN");
  Strings steps{stage.library("app/libuser.so",
                              "int nvrtcGetCUBIN(void); int (*f)(void) = nvrtcGetCUBIN; int "
                              "answer(void) { return f(); }",
                              {stage.library("gone/libnvrtc.so", "int none;"), runpath("$ORIGIN")}),
                "+answer"};
  Record record = expect(stage.load(steps, path), "load-failed", "shadowed",
                         {{"details.better", stage / "app/libnvrtc.so.11.2"}});
  CHECK(stage.after_fix(record, stage.opening(steps), path) == "7\n");
}

TEST_CASE("PTX that a failed program holds as text is compared with the driver") {
  Stage stage;
  stage.bare_machine();
  stage.kernel_module("550.54.15");
  std::string driver = stage.driver("driver", "550.54.15"), version = GENERATE("8.4", "8.7");
  std::string job = stage.program("job",
                                  cat("const char* ptx = \"//\\n.version ", version,
                                      "\\n.target sm_80\\n\"; int main(void) { return 1; }"),
                                  {driver, runpath(dir_name(driver))});
  Run run = stage.observed(stage.on_machine({built("bin/cudashim"), "run", "--", job}));
  CHECK(contains(run.one("summary")["causes"], "old-driver") == (version == "8.7"));
}

} // namespace
} // namespace cudashim::test
