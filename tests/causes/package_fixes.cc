// Each fix for a package is run with the real pip. It must cure the job, and break no other
// package.
#include "tests/causes/python_site.h"

namespace cudashim::test {
namespace {

struct Venv : PythonSite {
  Venv() { make_venv(); }

  std::string nvidia(const std::string& wheel, const std::string& version, const std::string& file,
                     const std::string& code) {
    skip_if_installed(base_name(file));
    std::string path = part("nvidia/" + file, code);
    publish(wheel, version);
    return path;
  }
  // A package that prints what a function of one of NVIDIA's libraries returns.
  void user(const std::string& name, const std::string& library, const std::string& function,
            const Strings& requirements) {
    extension(name, calling(function),
              {library, beside(dir_name(library.substr(library.find("nvidia/"))))});
    publish(name, "1.0", requirements);
  }
  Record failure(const std::string& imports) const {
    return observed(importing(imports)).all("load-failed").at(0);
  }
};

TEST_CASE("a package for another release of its base is upgraded, and the base stays") {
  Venv env;
  std::string old = env.extension("base", returning(1, {"answer", "_ZN3c103oldEv"}));
  env.publish("base", "2.10.0");
  std::string now = env.extension("base", returning(2, {"answer", "_ZN3c103newEv"}));
  env.publish("base", "2.16.0");
  env.extension("addon", calling("_ZN3c103oldEv"), {old, beside("base")});
  env.publish("addon", "0.25.0", {"base==2.10.0"});
  env.extension("addon", calling("_ZN3c103newEv"), {now, beside("base")});
  env.publish("addon", "0.31.0", {"base==2.16.0"});
  env.shell("pip install --no-deps base==2.16.0 addon==0.25.0");
  Record record = env.failure("base, addon");
  CHECK_FIELDS(record, {{"cause", "other-package"}, {"package.name", "addon"}});
  CHECK(env.cured(record, "base, addon") == "2\n2\n");

  // If a third package holds the addon, it is the base that has to change.
  env.publish("app", "1.0", {"addon==0.25.0"});
  env.shell("pip install --no-deps app addon==0.25.0");
  CHECK(env.cured(env.failure("base, addon"), "base, addon") == "1\n1\n");
  env.shell("pip check");
}

TEST_CASE("all of NVIDIA's wheels that a package requires and lacks come in one command") {
  Venv env;
  std::string blas = env.nvidia("nvidia-cublas-cu11", "11.10", "cublas/lib/libcublas.so.11",
                                returning(10, {"cublasInit"}));
  env.nvidia("nvidia-cublas-cu11", "11.11", "cublas/lib/libcublas.so.11",
             returning(11, {"cublasInit"}));
  env.nvidia("nvidia-nvtx-cu11", "11.7", "nvtx/lib/libnvToolsExt.so.1", "int nvtx;");
  env.user("engine", blas, "cublasInit",
           {"nvidia-nvtx-cu11==11.7", "nvidia-cublas-cu11==11.10; platform_system == 'Linux'",
            "nvidia-windows-only; os_name == 'nt'", "unrelated"});
  env.shell("pip install --no-deps engine");
  Record record = env.failure("engine");
  CHECK_FIELDS(record, {{"cause", "not-installed"},
                        {"details.requirement", "nvidia-cublas-cu11==11.10"},
                        {"fixes.0.command",
                         "pip install 'nvidia-cublas-cu11==11.10' 'nvidia-nvtx-cu11==11.7'"}});
  CHECK(env.cured(record, "engine") == "10\n");
}

TEST_CASE("a wheel keeps within the pins of the other packages") {
  Venv env;
  std::string blas = env.nvidia("nvidia-cublas-cu11", "11.10", "cublas/lib/libcublas.so.11",
                                returning(10, {"cublasInit"}));
  env.nvidia("nvidia-cublas-cu11", "11.11", "cublas/lib/libcublas.so.11",
             returning(11, {"cublasInit"}));
  env.user("engine", blas, "cublasInit", {});
  env.user("other", blas, "cublasInit", {"nvidia-cublas-cu11<11.11"});
  env.shell("pip install --no-deps engine other");
  CHECK(env.cured(env.failure("engine"), "engine, other") == "10\n10\n");
  env.shell("pip check");
}

TEST_CASE("a library that would replace or overwrite another package's goes beside it") {
  Venv env;
  auto [wheel, version, file] = GENERATE(table<std::string, std::string, std::string>(
      {{"nvidia-cudnn-cu12", "8.9.7", "libcudnn.so.8"},
       {"nvidia-cudnn-cu11", "8.9.6", "libcudnn.so.8"}}));
  env.user("framework",
           env.nvidia("nvidia-cudnn-cu12", "9.1", "cudnn/lib/libcudnn.so.9",
                      returning(9, {"cudnnCreate"})),
           "cudnnCreate", {"nvidia-cudnn-cu12==9.1"});
  env.user("engine", env.nvidia(wheel, version, "cudnn/lib/" + file, returning(8, {"cudnnCreate"})),
           "cudnnCreate", {cat(wheel, "==", version)});
  env.shell("pip install framework; pip install --no-deps engine");
  std::string before = env.shell("pip freeze");
  // `cudashim fix` comes first, and then the same by hand.
  Record record = env.failure("engine");
  CHECK(
      contains(env.after(record["fixes.1.command"], env.importing("framework, engine")), "9\n8\n"));
  CHECK(env.cured(record, "framework, engine") == "9\n8\n");
  CHECK(env.shell("pip freeze") == before);
}

TEST_CASE("one command brings every library that the package will miss") {
  Venv env;
  std::string blas = env.nvidia("nvidia-cublas-cu11", "11.10", "cublas/lib/libcublas.so.11",
                                returning(10, {"cublasInit"}));
  std::string fft = env.nvidia("nvidia-cufft-cu11", "10.9", "cufft/lib/libcufft.so.10",
                               returning(9, {"cufftPlan"}));
  env.extension("engine", calling("cublasInit"), {blas});
  env.extension("signal_part", calling("cufftPlan"), {fft});
  env.publish("engine-cu11", "1.0");
  env.shell("pip install engine-cu11");
  Record record = env.failure("engine");
  CHECK(record["fixes.0.command"] == env.failure("signal_part")["fixes.0.command"]);
  CHECK(env.cured(record, "engine, signal_part") == "10\n9\n");
}

TEST_CASE("the package's build for the CUDA that is installed is offered") {
  Venv env;
  for (std::string major : {"11", "12"}) {
    std::string soname = major == "11" ? "libnvrtc.so.11.2" : "libnvrtc.so.12";
    env.extension("cupy", calling("nvrtcVersion"),
                  {env.library(cat("cuda", major, '/', soname),
                               returning(major == "11" ? 11 : 12, {"nvrtcVersion"}))});
    env.publish(cat("cupy-cuda", major, 'x'), "13.6.0");
  }
  skip_if_installed("libnvrtc.so.11.2");
  env.shell("pip install cupy-cuda11x");
  CHECK_LACKS(env.failure("cupy")["fix"], "cupy-cuda12x");
  env.environment["LD_LIBRARY_PATH"] = env / "cuda12";
  Record record = env.failure("cupy");
  // With no index in reach, it leaves the environment as it is.
  std::string before = env.shell("pip freeze");
  CHECK(env.shell(cat("(export PIP_FIND_LINKS=nowhere; ", record["fixes.0.command"],
                      ") >&2 || pip freeze")) == before);
  CHECK(env.cured(record, "cupy") == "12\n");
  CHECK(env.shell("pip freeze") == "cupy-cuda12x==13.6.0\n");
}

TEST_CASE("a wheel for a newer glibc gives way to an earlier release") {
  Venv env;
  env.extension("attention", returning(7, {"answer"}));
  env.publish("attention", "2.7.4");
  env.extension("attention", calling("future"),
                {env.compile("new/libm.so.6", returning(0, {"future"}),
                             {"-shared", "-fPIC",
                              "-Wl,-soname,libm.so.6,--version-script," +
                                  env.write("versions", "GLIBC_2.999 { *; };")})});
  env.publish("attention", "2.8.0.post2");
  env.shell("pip install attention");
  Record record = env.failure("attention");
  CHECK(record["cause"] == "old-system-library");
  CHECK(env.cured({{{"fixes.0.command", fix_of_kind(record, "install")["command"]}}},
                  "attention") == "7\n");
}

TEST_CASE("a read-only environment gets the wheel beside it") {
  Venv env;
  env.user("engine",
           env.nvidia("nvidia-cublas-cu11", "11.10", "cublas/lib/libcublas.so.11",
                      returning(10, {"cublasInit"})),
           "cublasInit", {});
  env.shell("pip install engine");
  env.and_then("mount --bind venv venv; mount -o remount,bind,ro venv");
  CHECK(env.cured(env.observed(env.on_machine(env.importing("engine"))).one("load-failed"),
                  "engine") == "10\n");
}

TEST_CASE("a wheel that lacks a function is brought to the release that is needed") {
  Venv env;
  std::string file = "nvjitlink/lib/libnvJitLink.so.12", function = "__nvJitLinkCreate_12_4";
  env.nvidia("nvidia-nvjitlink-cu12", "12.1.105", file, returning(1, {"__nvJitLinkCreate_12_1"}));
  std::string fits =
      env.nvidia("nvidia-nvjitlink-cu12", "12.4.127", file, returning(4, {function}));
  auto [pin, cause] = GENERATE(
      table<std::string, std::string>({{"==12.4.127", "other-package"}, {"", "undefined-symbol"}}));
  env.user("engine", fits, function, {"nvidia-nvjitlink-cu12" + pin});
  env.shell("pip install --no-deps engine nvidia-nvjitlink-cu12==12.1.105");
  Record record = env.failure("engine");
  CHECK_FIELDS(record, {{"cause", cause}, {"details.symbol", function}});
  CHECK(env.cured(record, "engine") == "4\n");
}

TEST_CASE("a wheel for another CUDA has overwritten the library that is wanted") {
  Venv env;
  std::string file = "nccl/lib/libnccl.so.2";
  env.user("engine",
           env.nvidia("nvidia-nccl-cu12", "2.27.3", file,
                      returning(27, {"ncclMemFree"}) + "char more[9000] = {1};"),
           "ncclMemFree", {"nvidia-nccl-cu12==2.27.3"});
  env.nvidia("nvidia-nccl-cu11", "2.14.3", file, returning(14, {"ncclGetVersion"}));
  env.shell("pip install engine; pip install nvidia-nccl-cu11");
  Run run = env.under_run(env.importing("engine"));
  Record record = expect(run, "load-failed", "overwritten-files",
                         {{"details.overwriter", "nvidia-nccl-cu11 2.14.3"},
                          {"details.overwritten", "nvidia-nccl-cu12 2.27.3"}});
  CHECK(run.all("suspect").empty()); // It is told once.
  CHECK(env.cured(record, "engine") == "27\n");

  // The other way round, nobody has lost anything.
  env.shell("pip install nvidia-nccl-cu11; pip install --force-reinstall nvidia-nccl-cu12");
  CHECK_LACKS(env.cudashim({"doctor", "--json"}).out, "overwritten-files");

  // If both are required, no command leads, since it would break the other's user.
  env.publish("older", "1.0", {"nvidia-nccl-cu11"});
  env.shell("pip install older; pip install --force-reinstall nvidia-nccl-cu11");
  CHECK_FIELDS(env.failure("engine"), {{"cause", "overwritten-files"}, {"fixes.0.kind", "advice"}});
}

TEST_CASE("a CPU build that has overwritten the GPU build is told, although the job succeeds") {
  Venv env;
  env.extension("onnxruntime", returning(1, {"answer"}) + "char kernels[9000] = {1};");
  env.publish("onnxruntime-gpu", "1.22.0");
  env.extension("onnxruntime", returning(0, {"answer"}));
  env.publish("onnxruntime", "1.23.2");
  env.publish("voice", "1.0", {"onnxruntime"});
  bool is_required = GENERATE(false, true);
  env.shell(
      cat("pip install onnxruntime-gpu; pip install ", is_required ? "voice" : "onnxruntime"));
  CHECK_CONTAINS(env.cudashim({"doctor", "--json"}).out, "overwritten-files");
  Record record = expect(env.under_run(env.importing("onnxruntime")), "suspect",
                         "overwritten-files", {{"package.name", "onnxruntime-gpu"}});
  CHECK(env.cured(record, "onnxruntime") == "1\n");
  env.shell("pip check");
  CHECK(env.under_run(env.importing("onnxruntime")).records.empty());
}

TEST_CASE("an extension that needs the CUDA part of a CPU build gets the CUDA build") {
  Venv env;
  auto torch = [&env](const std::string& cuda) {
    env.write(cat("wheel", env.published, "/torch/version.py"),
              cat("debug = False\ncuda: Optional[str] = ", cuda, '\n'));
    return env.extension("torch", returning(2, {"answer"}));
  };
  std::string main = torch("'12.4'"),
              cuda = env.part("torch/libtorch_cuda.so", returning(5, {"launch"}));
  env.publish("torch", "2.5.1");
  env.extension("addon", calling("launch"), {main, cuda, beside("torch")});
  env.publish("addon", "1.0");
  torch("None");
  env.publish("torch", "2.5.1+cpu");
  env.shell("pip install addon torch; rm index/*+cpu*"); // That build has an index of its own.
  Record record = env.failure("torch, addon");
  CHECK_FIELDS(record, {{"cause", "cpu-build"}, {"details.library", "libtorch_cuda.so"}});
  CHECK(env.cured(record, "torch, addon") == "2\n5\n");
}

TEST_CASE("a package that was built here for an earlier base is built again") {
  Venv env;
  env.extension("base", returning(1, {"answer", "_ZN3c103getEi"}));
  env.publish("base", "1.0");
  env.extension("base", returning(2, {"answer", "_ZN3c103getEl"}));
  env.publish("base", "2.0");
  // A build back end that hands out the wheel for the base that is installed.
  for (auto [version, function] : {std::pair("1", "_ZN3c103getEi"), {"2", "_ZN3c103getEl"}}) {
    env.extension("addon", calling(function),
                  {env / cat("wheel", version[0] - '1', "/base/libbase.so"), beside("base")});
    env.publish("addon", "0.1");
    env.shell(cat("mkdir -p source/", version, "; mv index/addon* source/", version));
  }
  env.write("source/pyproject.toml",
            "[build-system]\nrequires = []\nbuild-backend = 'make'\nbackend-path = ['.']\n");
  env.write("source/make.py", R"(import importlib.metadata, os, shutil
def build_wheel(folder, *rest, **named):
    built = importlib.metadata.version("base")[0] + "/addon-0.1-py3-none-any.whl"
    return os.path.basename(shutil.copy(built, folder)))");
  env.shell(
      "pip install base==1.0; pip install --no-build-isolation ./source; pip install base==2.0");
  Record record = env.failure("base, addon");
  CHECK_FIELDS(record, {{"cause", "undefined-symbol"}, {"details.other_package", "base"}});
  CHECK(env.cured(record, "base, addon") == "2\n2\n");
}

TEST_CASE("an extension for NumPy 1 is suspected once the job has failed under NumPy 2") {
  Venv env;
  for (const char* version : {"1.26.4", "2.1.0"})
    env.publish("numpy", version);
  std::string folder = GENERATE("core", "_core");
  env.extension("search",
                cat("void PyCapsule_GetPointer(void); void* use = PyCapsule_GetPointer;",
                    "const char *module = \"numpy.", folder,
                    "._multiarray_umath\", *table = \"_ARRAY_API\";", returning(3, {"answer"})));
  env.publish("search", "1.8", {"numpy"});
  env.shell("pip install search");
  Run run = env.under_run(env.importing("search, sys; sys.exit(1)"));
  CHECK(env.under_run(env.importing("search")).records.empty());
  if (folder == "_core") {
    CHECK(run.all("suspect").empty());
    return;
  }
  CHECK(env.cured(expect(run, "suspect", "other-package", {{"details.other_package", "numpy"}}),
                  "search") == "3\n");
  CHECK_CONTAINS(env.shell("pip freeze"), "numpy==1.26.4");
}

} // namespace
} // namespace cudashim::test
