// `cudashim doctor` and `cudashim list`.
#include "tests/support/checks.h"

#include <fcntl.h>
#include <unistd.h>

using namespace cudashim;
using namespace cudashim::test;

namespace {

// A virtual environment whose interpreter and packages would leave a mark if they were run.
struct Venv : Sandbox {
  Venv() {
    write("venv/pyvenv.cfg", "home = /nowhere/bin\r\ninclude-system-site-packages = false\n");
    link(copy("/bin/sh", "base/bin/python3.9"), "venv/bin/python");
    environment["PATH"] = *this / "venv/bin";
  }

  static std::string package(const std::string& path) {
    return "venv/lib/python3.9/site-packages/" + path;
  }
  std::string binary(const std::string& path, Strings flags = {},
                     const std::string& code = "") const {
    return library(
        package(path),
        "int creat(const char*, int);\n"
        "__attribute__((constructor)) static void mark(void) { creat(\"ran\", 0600); }\n" +
            code,
        std::move(flags));
  }
  void distribution(const std::string& name, const std::string& metadata = "") const {
    write(package(name + ".dist-info/METADATA"), "Name: x\n" + metadata);
  }
  Record doctor(const Environment& extra = {}, Strings options = {}) const {
    options.insert(options.begin(), {"doctor", "--json"});
    Run run = cudashim(options, extra);
    Record json = parse_document(run.out);
    CHECK(run.status == (contains(json["findings"], "warn\n") ? 1 : 0));
    CHECK(!is_file(*this / "ran"));
    return json;
  }
};

// A field of the first finding about `name`, or "".
std::string about(const Record& json, const std::string& name, const std::string& field) {
  for (int index = 0; !json[cat("findings.", index)].empty(); ++index)
    if (json[cat("findings.", index, ".name")] == name)
      return json[cat("findings.", index, '.', field)];
  return "";
}

// What the command writes to a terminal on the descriptor `fd`.
std::string on_terminal(const Sandbox& box, const std::string& command, int fd,
                        const Environment& extra = {}) {
  Fd terminal(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  REQUIRE((terminal && grantpt(terminal.get()) == 0 && unlockpt(terminal.get()) == 0));
  box.run({"/bin/sh", "-c", cat("\"$0\" ", command, ' ', fd, '>', ptsname(terminal.get())),
           built("bin/cudashim")},
          extra);
  std::string text;
  char block[4096];
  for (ssize_t got = 0; (got = read(terminal.get(), block, sizeof block)) > 0;)
    text.append(block, got);
  return text;
}

} // namespace

TEST_CASE("list shows each install's libraries and tools, and what is of no use") {
  Sandbox box;
  box.library("cuda/lib64/libcudart.so.9.2.148", "int x;", {"-Wl,-soname,libcudart.so.9.2"});
  box.link("libcudart.so.9.2.148", "cuda/lib64/libcudart.so.9.2");
  box.link("libcudart.so.9.2", "cuda/lib64/libcudart.so");
  box.write("cuda/bin/ptxas", "Cuda compilation tools, release 9.2, V9.2.148", 0644);
  box.write("cuda/nvvm/libdevice/libdevice.10.bc", "BC");
  box.library("site/nvidia/cudnn/lib/libcudnn.so.8", "int x;");
  box.write("site/nvidia/cudnn/lib/libcudnn_ops.so.8", "");
  box.library("site/nvidia/cudnn/lib/libcurl.so.4", "int x;");
  Environment search{{"CUDASHIM_SEARCH", cat(box / "cuda", ':', box / "site")}, {"PATH", "/none"}};

  Run run = box.cudashim({"list", "--json"}, search);
  Record json = parse_document(run.out);
  CHECK(run.status == 0);
  CHECK(json["schema"] == "1");
  CHECK(json["installs.0.kind"] == "toolkit");
  CHECK(json["installs.0.cuda"] == "9.2");
  CHECK(json["installs.0.items.0.path"] == box / "cuda/lib64/libcudart.so.9.2");
  CHECK(json["installs.0.items.0.version"] == "9.2.148");
  CHECK(json["installs.0.items.1.unusable"] == "it may not be executed");
  CHECK(json["installs.0.items.2.kind"] == "libdevice");
  CHECK(json["installs.1.kind"] == "wheels");
  CHECK(json["installs.1.items.1.unusable"] == "it is empty");
  CHECK_LACKS(run.out, "libcurl");

  run = box.cudashim({"list", "cuDNN"}, search);
  CHECK_GOLDEN("screen: list of one name", run.out);
  CHECK_GOLDEN("screen: list", box.cudashim({"list"}, search).out);
  run = box.cudashim({"list", "nccl"}, search);
  CHECK(run.status == 1);
  CHECK_GOLDEN("screen: list of nothing", run.out);
  CHECK(box.cudashim({"list"}, {{"CUDASHIM_VERIFY", "maybe"}}).status == 2);
  CHECK(about(parse_document(box.cudashim({"doctor", "--json"}, search).out), "libcudnn_ops.so.8",
              "cause") == "damaged-file");
}

TEST_CASE("what doctor remembers of an install does not outlast a change to it") {
  Venv box;
  box.library("cuda/lib64/libcudart.so.9.2", "int x;");
  box.environment["CUDASHIM_SEARCH"] = box / "cuda";
  for (int round = 0; round < 2; ++round)
    CHECK_FIELDS(box.doctor(), {{"installs.0.root", box / "cuda"}, {"installs.0.cuda", "9.2"}});
  box.write("cuda/lib64/libcudart.so.9.2", "");
  for (int round = 0; round < 2; ++round)
    CHECK(about(box.doctor(), "libcudart.so.9.2", "cause") == "damaged-file");
}

TEST_CASE("colour and progress go to a terminal only") {
  Sandbox box;
  SKIP_UNLESS(access("/dev/ptmx", W_OK) == 0, "no terminals here");
  for (const char* command : {"list nothing", "why libnothing.so", "doctor"}) {
    Run piped = box.cudashim(split(command, ' '));
    CHECK_LACKS(piped.out, "\033");
    CHECK(piped.err.empty());
    CHECK(on_terminal(box, command, 2).ends_with("\r\033[K"));
    CHECK(on_terminal(box, command, 2, {{"TERM", "dumb"}}).empty());
  }
  CHECK_CONTAINS(on_terminal(box, "why libnothing.so", 1), "\033[31mmissing\033[0m");
  CHECK_CONTAINS(on_terminal(box, "why libnothing.so", 1, {{"NO_COLOR", "1"}}), ".so  missing");
  CHECK_LACKS(on_terminal(box, "why --json libnothing.so", 1), "\033");
}

TEST_CASE("doctor tells what PyTorch was built for, and whether it has that") {
  Venv box;
  std::string runtime = box.library("off/libcudart.so.98", "int x;");
  box.write(box.package("torch/version.py"),
            "__all__ = ['cuda', 'x86']\ndebug = False\ncuda: Optional[str] = '98.1'\n");
  box.distribution("torch-2.5.0+cu981");
  box.binary("torch/lib/libtorch_cuda.so", {runtime});

  Record json = box.doctor({{"CUDASHIM_SEARCH", box / "off"}});
  CHECK(json["schema"] == "1");
  CHECK(json["python"] == box / "venv/bin/python");
  CHECK(json["frameworks.0.version"] == "2.5.0+cu981");
  CHECK(json["frameworks.0.cuda"] == "98.1");
  CHECK(json["frameworks.0.satisfied"] == "false");
  CHECK(json["frameworks.0.missing"] == "libcudart.so.98");
  CHECK(about(json, "libcudart.so.98", "cause") == "not-on-path");

  // PyTorch falls back to the wheels by itself.
  std::string wheel = box.copy(runtime, box.package("nvidia/cuda_runtime/lib/libcudart.so.98"));
  json = box.doctor();
  CHECK(json["frameworks.0.missing"].empty());
  CHECK(json["frameworks.0.uses"] == wheel);

  box.write("cuda/bin/nvcc", "Cuda compilation tools, release 9.2, V9.2.148", 0755);
  CHECK(about(box.doctor({{"CUDA_HOME", box / "cuda"}}), "nvcc", "level") == "info");
}

TEST_CASE("doctor reads each framework's CUDA from where it states it") {
  Venv box;
  box.write(box.package("torch/version.py"), "cuda = '12.6'\n");
  box.binary("torch/lib/libtorch_cuda.so");
  box.binary("tensorflow/libtensorflow_framework.so.2");
  box.write(box.package("tensorflow/python/platform/build_info.py"),
            "info = [('cuda_compute_capabilities', ['sm_35']), ('cuda_version', '11.2'), "
            "('cudnn_version', '8'), ('is_cuda_build', True)]");
  box.write(box.package("jaxlib/version.py"), "");
  box.distribution("jax_cuda12_plugin-0.4.30",
                   "Requires-Dist: nvidia-cudnn-cu12<10.0,>=9.1; extra == 'with-cuda'\n");
  box.binary("jax_plugins/xla_cuda12/xla_cuda_plugin.so");
  box.binary("onnxruntime/capi/libonnxruntime_providers_cuda.so",
             {box.binary("nvidia/cublas/lib/libcublasLt.so.97")});
  box.write(box.package("ctranslate2/version.py"), "");
  box.binary("ctranslate2.libs/libctranslate2-1a.so.4", {},
             "const char* name = \"libcublas.so.12\";");
  box.write(box.package("cupy/__init__.py"), "");
  box.distribution("cupy_cuda102-9.6.0");
  box.binary("cupy_backends/cuda/libs/cublas.cpython-39.so");
  box.write(box.package("bitsandbytes/cextension.py"), "");
  for (const char* build : {"118", "121", "124", "128"})
    box.copy(box / box.package("torch/lib/libtorch_cuda.so"),
             box.package(cat("bitsandbytes/libbitsandbytes_cuda", build, ".so")));

  Record json = box.doctor();
  Strings seen;
  for (int index = 0; index < 7; ++index)
    seen.push_back(cat(json[cat("frameworks.", index, ".name")], ' ',
                       json[cat("frameworks.", index, ".cuda")]));
  CHECK(seen == Strings{"PyTorch 12.6", "TensorFlow 11.2", "JAX 12.x", "ONNX Runtime 97.x",
                        "CTranslate2 12.x", "CuPy 10.2", "bitsandbytes 12.4"});
  // The machine may have some of them.
  for (const char* soname : {"libcudart.so.11.0", "libcublas.so.11", "libcufft.so.10",
                             "libcusolver.so.11", "libcusparse.so.11", "libcudnn.so.8"})
    CHECK_CONTAINS(json["frameworks.1.missing"] + json["frameworks.1.uses"], soname);
  CHECK_CONTAINS(json["frameworks.2.missing"] + json["frameworks.2.uses"], "libcudnn.so.9");
  CHECK_CONTAINS(about(json, "libcublasLt.so.97", "fixes"), "preload_dlls");
  CHECK(about(json, "libcublasLt.so.97", "level") == "info");
  box.distribution("onnxruntime_gpu-1.20.1"); // It has no such function.
  CHECK(about(box.doctor(), "libcublasLt.so.97", "level") == "warn");
  CHECK(about(json, "ptxas", "cause") == "not-installed");
  CHECK(about(json, "libdevice.10.bc", "cause") == "not-installed");

  box.write(box.package("torch/version.py"), "cuda = '13.0'\n");
  json = box.doctor();
  CHECK(about(json, "bitsandbytes", "cause") == "other-version");
  CHECK(about(json, "bitsandbytes", "fixes.0.command") ==
        box / "venv/bin/python -m pip install --upgrade bitsandbytes");
}

TEST_CASE("a build for the CPU is no problem, and Triton without its tools is one") {
  Venv box;
  box.write(box.package("torch/version.py"), "cuda = None\ngit_version = '12ab'\n");
  Record json = box.doctor();
  CHECK(json["frameworks.0.for_cuda"] == "false");
  CHECK(json["frameworks.0.satisfied"] == "true");
  CHECK(about(json, "ptxas", "cause").empty());
  box.write(box.package("triton/__init__.py"), "");
  CHECK_GOLDEN("Triton without ptxas", about(box.doctor(), "ptxas", "headline"));
}

TEST_CASE("doctor looks at the python on PATH, the active environment's, or the one named") {
  Venv box;
  std::string python = box / "venv/bin/python";
  CHECK(box.doctor({{"PATH", "/none"}})["python"].empty());
  CHECK(box.doctor({{"PATH", "/none"}, {"VIRTUAL_ENV", box / "venv"}})["python"] == python);
  CHECK(box.doctor({{"PATH", "/none"}}, {"--python", "venv"})["python"] == python);
  CHECK(box.cudashim({"doctor", "--python", "python2.9"}).status == 2);

  box.write("pyenv/shims/python", "#!/bin/sh\n: >ran\n", 0755);
  box.write("pyenv/version", "3.9.1\n");
  std::string chosen = box.link(python, "pyenv/versions/3.9.1/bin/python");
  CHECK(box.doctor({{"PATH", box / "pyenv/shims"}})["python"] == chosen);

  // A virtual environment does not see the user's own packages, and its base does.
  box.write("home/.local/lib/python3.9/site-packages/torch/version.py", "");
  box.write("home/.local/lib/python3.8/site-packages/cupy/__init__.py", "");
  CHECK(box.doctor()["frameworks"].empty());
  Record json = box.doctor({}, {"--python", box / "base/bin/python3.9"});
  CHECK(json["frameworks.0.name"] == "PyTorch");
  CHECK(json["frameworks.1.name"].empty());
}

TEST_CASE("doctor finds a project's environment, unless another is active") {
  Venv box;
  Environment outside{{"PATH", box / "system/bin"}};
  std::string system = box.copy("/bin/sh", "system/bin/python3");
  auto environment_at = [&box](const std::string& folder, const std::string& mark) {
    box.write(cat(folder, '/', mark), "home = /nowhere/bin\n");
    return box.link(box / "base/bin/python3.9", folder + "/bin/python");
  };
  CHECK(box.doctor(outside)["python"] == system);
  std::string pixi = environment_at(".pixi/envs/default", "conda-meta/history");
  CHECK(box.doctor(outside)["python"] == pixi);
  std::string own = environment_at(".venv", "pyvenv.cfg");
  CHECK(box.doctor(outside)["python"] == own);
  CHECK(box.doctor()["python"] == box / "venv/bin/python");

  std::string conda = environment_at("conda", "conda-meta/history");
  CHECK(box.doctor({{"PATH", dir_name(conda)}})["python"] == conda);
  box.write("conda/condabin/conda", ""); // Now it is the base environment.
  CHECK(box.doctor({{"PATH", dir_name(conda)}})["python"] == own);

  auto from_subfolder = [&] {
    return parse_document(
        box.run({"/bin/sh", "-c", "cd conda; \"$0\" doctor --json", built("bin/cudashim")}, outside)
            .out)["python"];
  };
  CHECK(from_subfolder() == system);
  box.write("pyproject.toml", "");
  CHECK(from_subfolder() == own);
  outside["UV_PROJECT_ENVIRONMENT"] = "elsewhere";
  std::string named = environment_at("elsewhere", "pyvenv.cfg");
  CHECK(from_subfolder() == named);
}

TEST_CASE("bitsandbytes before 0.50 takes only the exact build, or the one that is named") {
  Venv box;
  box.write(box.package("torch/version.py"), "cuda = '12.6'\n");
  std::string binary = box.binary("torch/lib/libtorch_cuda.so");
  box.write(box.package("bitsandbytes/cextension.py"), "");
  for (const char* build : {"118", "124", "128"})
    box.copy(binary, box.package(cat("bitsandbytes/libbitsandbytes_cuda", build, ".so")));
  bool is_old = GENERATE(true, false);
  box.distribution(is_old ? "bitsandbytes-0.49.2" : "bitsandbytes-0.50.0");
  auto after_fix = [&box](const Record& json, const Environment& extra) {
    std::string fix = about(json, "bitsandbytes", "fixes.0.command");
    return parse_document(
        box.run({"/bin/sh", "-c", fix + "; \"$0\" doctor --json", built("bin/cudashim")}, extra)
            .out);
  };

  Record json = box.doctor();
  CHECK(about(json, "bitsandbytes", "cause") == (is_old ? "other-version" : ""));
  CHECK_FIELDS(is_old ? after_fix(json, {}) : json,
               {{"frameworks.1.cuda", "12.4"}, {"frameworks.1.satisfied", "true"}});
  CHECK(box.doctor({{"BNB_CUDA_VERSION", "128"}})["frameworks.1.cuda"] == "12.8");
  json = box.doctor({{"BNB_CUDA_VERSION", "12.4"}});
  CHECK(about(json, "bitsandbytes", "cause") == "bad-variable");
  CHECK_FIELDS(after_fix(json, {{"BNB_CUDA_VERSION", "12.4"}}),
               {{"frameworks.1.cuda", "12.4"}, {"frameworks.1.satisfied", "true"}});
}

TEST_CASE("doctor names a stub or a damaged file in the driver's place") {
  Venv box;
  std::string stub = box.library("cuda/lib64/stubs/libcuda.so.1", "int cuInit;");
  Record json = box.doctor({{"LD_LIBRARY_PATH", dir_name(stub)}});
  CHECK(json["driver.path"] == stub);
  CHECK(about(json, "libcuda.so.1", "cause") == "stub-driver");
  json = box.doctor({{"LD_LIBRARY_PATH", dir_name(box.write("bad/libcuda.so.1", ""))}});
  CHECK(about(json, "libcuda.so.1", "cause") == "damaged-file");
}

TEST_CASE("doctor names each variable's mistake, and its fix cures it") {
  Venv box;
  std::string cuda = box / "cuda", old = box / "old",
              packages = box / "venv/lib/python3.9/site-packages";
  box.write("cuda/bin/nvcc", "Cuda compilation tools, release 12.4, V12", 0755);
  box.write("old/bin/nvcc", "Cuda compilation tools, release 11.8, V11", 0755);
  std::string cudnn = box.library("cuda/lib64/libcudnn.so.9", "int x;");
  box.write("cuda/nvvm/libdevice/libdevice.10.bc", "BC");
  make_folders(packages, 0755);
  make_folders(box / "home/lib", 0755);
  const Environment sound{{"CUDA_HOME", cuda},
                          {"CUDA_PATH", cuda + "/"},
                          {"CUDA_TOOLKIT_PATH", cuda},
                          {"CUDNN_INSTALL_PATH", cuda},
                          {"TF_CUDA_PATHS", cuda + ",/usr"},
                          {"LD_LIBRARY_PATH", cuda + "/lib64"},
                          {"PATH", cat(cuda, "/bin:/none:", box / "venv/bin")},
                          {"XLA_FLAGS", "--xla_dump_to=/x --xla_gpu_cuda_data_dir=" + cuda},
                          {"PYTHON_BIN_PATH", box / "venv/bin/python"},
                          {"PYTHON_LIB_PATH", packages}};
  CHECK_LACKS(box.doctor(sound)["findings"], "bad-variable");
  std::string target = dir_name(box / "cuda/targets/x86_64-linux/lib");
  CHECK_LACKS(box.doctor({{"CUDA_HOME", cuda}, {"CUDA_PATH", target}})["findings"], "bad-variable");

  std::string plain = box / "home/lib", sentences;
  struct {
    std::string name, value, level = "warn";
  } const cases[] = {{"CUDA_HOME", ":" + cuda},
                     {"CUDA_PATH", old},
                     {"CUDA_TOOLKIT_PATH", cuda + "/bin"},
                     {"CUDNN_INSTALL_PATH", old},
                     {"TF_CUDA_PATHS", cuda + ":/usr"},
                     {"LD_LIBRARY_PATH", cuda},
                     {"LD_LIBRARY_PATH", cudnn},
                     {"LD_LIBRARY_PATH", plain + ":~/lib"},
                     {"LD_LIBRARY_PATH", "\"/usr:/bin\""},
                     {"LD_LIBRARY_PATH", plain + "\r"},
                     {"LD_LIBRARY_PATH", plain + ":$LD_LIBRARY_PATH"},
                     {"LD_LIBRARY_PATH", plain + ":", "info"},
                     {"LD_LIBRARY_PATH", "/it's gone", "info"},
                     {"PATH", old + "/bin"},
                     {"PATH", cuda},
                     {"XLA_FLAGS", "\"--xla_dump_to=/x\""},
                     {"XLA_FLAGS", "--xla_gpu_cuda_data_dir=" + old},
                     {"PYTHON_BIN_PATH", box / "venv/bin"},
                     {"PYTHON_LIB_PATH", "/usr"},
                     {"CUDA_VISIBLE_DEVICES", "", "info"},
                     {"CUDASHIM_REDIRECT", "auot"},
                     {"CUDASHIM_REDIRECTS", "auto"},
                     {"CUDASHIM_SEARCH", "/nowhere"}};
  for (const auto& [name, value, level] : cases) {
    CAPTURE(name, value);
    Environment environment = sound;
    environment[name] = value;
    Record json = box.doctor(environment);
    sentences +=
        cat(name, '=', printable(value), "\n  ", printable(about(json, name, "why")), '\n');
    CHECK(about(json, name, "level") == level);
    if (std::string fix = about(json, name, "fixes.0.command"); !fix.empty()) {
      Run cured = box.run({"/bin/sh", "-c", fix + "; \"$0\" doctor --json", built("bin/cudashim")},
                          environment);
      CHECK_LACKS(parse_document(cured.out)["findings"], "bad-variable");
    }
  }
  CHECK_GOLDEN("the mistakes in variables", sentences);
}
