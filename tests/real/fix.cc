// `cudashim fix` on real packages, with real pip, uv and micromamba and their real indexes. A job
// then runs as in a fresh shell, with no variable but the path of NVIDIA's driver.
#include "tests/real/real.h"
#include "tests/redirect/world.h"

#include <unistd.h>

namespace cudashim::test {
namespace {

struct Broken : Sandbox {
  Broken() {
    time_limit = std::chrono::minutes(30);
    make_folders(*this / "home", 0755);
    environment = {{"HOME", *this / "home"},
                   {"PATH", "/usr/bin:/bin"},
                   {"PYTHONDONTWRITEBYTECODE", "1"},
                   {"LD_LIBRARY_PATH", real("driver/cuda-compat")}};
    for (const auto& [name, value] : current_environment())
      if (contains(lower(name), "proxy") || contains(name, "CERT") || contains(name, "CA_BUNDLE") ||
          name.starts_with("PIP_") || name.starts_with("UV_"))
        tools[name] = value;
    tools["PATH"] = cat(*this / "tools:", "/usr/bin:/bin");
    copy(real("installers/bin/uv"), "tools/uv");
    copy(real_path(find_program("micromamba")), "tools/micromamba");
  }

  std::string shell(const std::string& command) const {
    Run result = run(as_user({"/bin/sh", "-ec", command}), tools);
    INFO(command << '\n' << result.out << result.err);
    REQUIRE(result.status == 0);
    return result.out;
  }
  // Hard links cost no space, and fix must change no file in place.
  void use_copy_of(const std::string& name) {
    shell(
        cat("cp -al ", shell_quote(real(name)), " env || cp -a ", shell_quote(real(name)), " env"));
  }
  std::string fix(const std::string& options = "") const {
    return shell(cat(shell_quote(cudashim_path), " fix --yes --python ", prefix, ' ', options));
  }
  Run python(const std::string& code) const {
    return run(as_user({cat(root, '/', prefix, "/bin/python"), "-c", code}));
  }
  bool works(const std::string& code) const {
    Run result = python(code);
    UNSCOPED_INFO(result.out << result.err);
    return result.status == 0 && !contains(result.out + result.err, "cannot open shared object");
  }
  std::string listing() const {
    return shell(cat("find ", prefix, " ! -type d ! -name '*.pyc' -printf '%P %s\\n' | sort"));
  }

  // The rest of the case runs without root, with copies of what lies in root's home.
  void become_nobody() {
    if (geteuid() != 0)
      return;
    shell(cat("mkdir tool; cp -a ", built("bin "), built("lib "), built("libexec "), "tool; cp -a ",
              real("driver/cuda-compat"), " driver; chown -R nobody ."));
    cudashim_path = *this / "tool/bin/cudashim";
    environment["LD_LIBRARY_PATH"] = *this / "driver";
    user = {"/usr/bin/setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"};
  }
  Strings as_user(const Strings& command) const {
    Strings words = user;
    return append(words, command);
  }

  Environment tools;
  Strings user;
  std::string prefix = "env", cudashim_path = built("bin/cudashim");
};

// CTranslate2's own calls of cuDNN and cuBLAS, each of which opens the library behind it.
const std::string calls_ctranslate2 = R"(
import ctypes, ctranslate2
own = ctypes.CDLL(ctranslate2._ext.__file__)
assert own.cudnnCreateTensorDescriptor(ctypes.byref(ctypes.c_size_t())) == 0
own.cublasCreate_v2(ctypes.byref(ctypes.c_size_t()))
assert "libcublas.so.12" in open("/proc/self/maps").read()
)";
const std::string calls_torch = R"(
import torch
assert torch.backends.cudnn.version() > 90000 and torch.ones(2).sum() == 2
)";
// The session stops at the absent GPU, after the provider has been loaded.
const std::string loads_provider = R"(
import onnxruntime, onnxruntime.datasets
onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"), providers=["CUDAExecutionProvider"])
maps = open("/proc/self/maps").read()
assert "libonnxruntime_providers_cuda.so" in maps and "libcublas.so.12" in maps
)";

TEST_CASE_METHOD(Broken, "pip: CTranslate2 4.4 and PyTorch 2.16 work in one process", "[fix]") {
  use_copy_of("whisper");
  std::string before = listing();
  REQUIRE(!works(calls_torch + calls_ctranslate2));
  fix();
  CHECK(works(calls_torch + calls_ctranslate2));
  CHECK(works(calls_ctranslate2 + calls_torch));
  CHECK(fix().starts_with("Nothing to do"));
  fix("--undo");
  CHECK(listing() == before);
}

TEST_CASE_METHOD(Broken, "pip: with --packages, torchvision matches PyTorch", "[fix]") {
  use_copy_of("whisper");
  shell("env/bin/python -m pip uninstall -qy ctranslate2; env/bin/python -m pip install -q "
        "--no-deps torchvision==0.25.0");
  std::string before = listing(),
              job = "import torch, torchvision; assert torch.__version__.startswith('2.16.0');"
                    "torchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)";
  REQUIRE(!works(job));
  CHECK(contains(fix("--packages"), "torchvision 0.25.0 -> "));
  CHECK(works(job));
  fix("--undo");
  CHECK(listing() == before);
}

TEST_CASE_METHOD(Broken, "uv, without root: ONNX Runtime 1.22 loads its provider beside CUDA 13",
                 "[fix]") {
  write("job/pyproject.toml",
        "[project]\nname = 'job'\nversion = '1'\nrequires-python = '>=3.11'\n"
        "dependencies = ['onnxruntime-gpu==1.22.0', 'cuda-toolkit[cudart]==13.0.*']\n");
  become_nobody();
  prefix = "job/.venv";
  shell("cd job; uv sync -q --python /usr/bin/python3");
  REQUIRE(!works(loads_provider));
  CHECK(contains(fix(), "with uv"));
  CHECK(works(loads_provider));
  write("job/load.py", loads_provider);
  shell("cd job; uv sync -q --reinstall; uv run load.py");
}

TEST_CASE_METHOD(Broken, "conda: PyTorch 1.6 gets CUDA 10.1 from conda-forge", "[fix]") {
  use_copy_of("torch-1.6");
  shell("micromamba remove -qy -p ./env --force cudatoolkit");
  std::string job =
      "import torch; assert torch.version.cuda == '10.1' and torch.ones(2).sum() == 2";
  REQUIRE(!works(job));
  CHECK(contains(fix(), "cudatoolkit=10.1"));
  CHECK(works(job));
  CHECK(!contains(text_in(*this / "home/.conda/environments.txt", 1 << 20), "store"));
}

TEST_CASE_METHOD(Broken, "a Jupyter kernel of an environment gets its repair after a restart",
                 "[fix]") {
  use_copy_of("jupyter");
  write("notebook.py", R"py(import sys
from jupyter_client.manager import KernelManager
manager = KernelManager(kernel_name="python3", transport="ipc")
manager.start_kernel()
def run(cell):
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(60)
    print(client.execute_interactive(cell, output_hook=lambda _: None, timeout=900)["content"]["status"])
cell = "import ctypes; ctypes.CDLL('libnvrtc.so.11.2').nvrtcVersion"
run(cell)
run("import sys\n!" + sys.argv[1] + " fix --python {sys.executable} --yes libnvrtc.so.11.2")
manager.restart_kernel()
run(cell)
manager.shutdown_kernel()
)py");
  CHECK(shell("env/bin/python notebook.py " + shell_quote(cudashim_path)) == "error\nok\nok\n");
}

} // namespace
} // namespace cudashim::test
