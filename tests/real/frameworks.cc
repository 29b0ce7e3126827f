// Current frameworks from PyPI: quiet when healthy, and explained and repaired when one of
// NVIDIA's libraries has been moved. No GPU is needed.
#include "explain/explain.h"
#include "inventory/machine.h"
#include "tests/real/real.h"
#include "tests/support/checks.h"
#include "tests/support/machine.h"

#include <cstdio>

namespace cudashim::test {
namespace {

struct Framework {
  std::string name, environment;
  std::string code;    // It ends by printing "done".
  std::string library; // One that `code` loads.
  // It does not get that far without libcuda.so.1, so it gets the real one, which finds no GPU.
  bool needs_driver = false;
  std::string folder; // Below site-packages: what its manual says to put on LD_LIBRARY_PATH.
};

const Framework frameworks[] = {
    {"PyTorch", "frameworks",
     "import torch; torch.cuda.is_available(); assert torch.backends.cudnn.version()",
     "libcusparse.so.12"},
    // Without any driver JAX crashes in its check of CUPTI, with or without the shim.
    {"JAX", "frameworks",
     "import jax; jax.devices(); from jax_cuda13_plugin import _versions as v; "
     "v.cufft_get_version()",
     "libcufft.so.12", true},
    {"ONNX Runtime", "frameworks",
     "import onnxruntime as o; from onnxruntime.datasets import get_example; o.preload_dlls();"
     "o.InferenceSession(get_example('sigmoid.onnx'), providers=['CUDAExecutionProvider'])",
     "libcurand.so.10", true},
    {"CuPy", "frameworks",
     "import cupy; cupy.cuda.is_available(); cupy.cuda.nvrtc.getVersion(); "
     "cupy.cuda.cufft.getVersion()",
     "libcufft.so.12"},
    // Without a GPU it picks its CPU library, so the case also opens the one that it would pick.
    {"bitsandbytes", "frameworks",
     "import bitsandbytes as b, ctypes, torch;"
     "ctypes.CDLL(b.__path__[0] + '/libbitsandbytes_cuda130.so')",
     "libcublasLt.so.13"},
    // These two stop at the absent GPU, so the cases call the function that would load next.
    {"TensorFlow", "frameworks-cuda12",
     "import tensorflow as tf, ctypes; tf.config.list_physical_devices('GPU');"
     "status = ctypes.c_size_t(); ctypes.CDLL('libtensorflow_cc.so.2')"
     "._ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv(ctypes.byref(status));"
     "assert status.value <= 1",
     "libcufft.so.11", true},
    {"CTranslate2", "frameworks-cuda12",
     "import ctranslate2 as c, ctypes, glob; c.get_cuda_device_count();"
     "ctypes.CDLL(glob.glob(c.__path__[0] + '.libs/libctranslate2*')[0])"
     ".cublasCreate_v2(ctypes.byref(ctypes.c_size_t()))",
     "libcublas.so.12", false, "nvidia/cublas/lib"}};

struct Job : Sandbox {
  Job(const Framework& framework, const std::string& prefix, bool has_driver)
      : command{prefix + "/bin/python", "-c", framework.code + "; print('done')"},
        packages(expand_pattern(prefix, "lib/python*/site-packages").at(0)) {
    hide_loader_cache();
    environment.erase("CUDASHIM_SEARCH_DEFAULTS");
    environment["PYTHONPYCACHEPREFIX"] = real("") + "pycache";
    Strings folders;
    if (has_driver)
      folders.push_back(real("driver/cuda-compat"));
    if (!framework.folder.empty())
      folders.push_back(cat(packages, '/', framework.folder));
    environment["LD_LIBRARY_PATH"] = folders.empty() ? unset : join(folders, ":");
    time_limit = std::chrono::minutes(10);
  }
  Strings command;
  std::string packages;
};

// CUDASHIM_TEST_FRAMEWORKS, a list of names with commas, picks some of them.
std::vector<Framework> chosen() {
  Strings names = split(value_of(current_environment(), "CUDASHIM_TEST_FRAMEWORKS"), ',');
  std::vector<Framework> found;
  for (const Framework& framework : frameworks)
    if (names.empty() || has(names, framework.name))
      found.push_back(framework);
  return found;
}

TEST_CASE("a healthy framework prints nothing but that the driver is absent", "[frameworks]") {
  Framework framework = GENERATE(from_range(chosen()));
  bool has_driver = GENERATE(false, true);
  Job job(framework, real(framework.environment), has_driver);
  Run run = job.observed(job.command);
  INFO(framework.name << (has_driver ? " with" : " without") << " a driver\n"
                      << run.log << run.err);
  if (has_driver || !framework.needs_driver)
    CHECK_CONTAINS(run.out, "done");
  CHECK(run.records.size() <= 1);
  for (const Record& record : run.records)
    CHECK(record["cause"] == "no-driver");
}

TEST_CASE("a framework's moved library is explained, and exact repairs it", "[frameworks]") {
  Framework framework = GENERATE(from_range(chosen()));
  std::string copy = real(framework.environment) + "-linked";
  remove_tree(copy);
  REQUIRE(run_to_end({{"/bin/cp", "-al", real(framework.environment), copy}}).status == 0);
  Job job(framework, copy, framework.needs_driver);
  std::string moved = cat(copy, "/aside/", framework.library);
  make_folders(dir_name(moved), 0755);
  REQUIRE(rename(expand_pattern(job.packages, "nvidia/*/lib/" + framework.library).at(0).c_str(),
                 moved.c_str()) == 0);
  job.environment["CUDASHIM_SEARCH"] = dir_name(moved);

  Run broken = job.observed(job.command);
  INFO(framework.name << '\n' << broken.log << broken.err);
  Records failures = broken.all("load-failed");
  // CuPy goes on to the soname of the other CUDA major.
  std::erase_if(failures, [&framework](const Record& record) {
    return record["cause"] == "no-driver" ||
           (framework.name == "CuPy" && record["name"] == "libcufft.so.11");
  });
  CHECK(!failures.empty());
  for (const Record& record : failures) {
    CHECK(base_name(record["name"]) == framework.library);
    CHECK(record["cause"] == "not-on-path");
    CHECK_FIELDS(record, {{"details.file", moved}, {"fixes.0.kind", "install"}});
    CHECK_CONTAINS(record["fixes.0.command"], "pip install --force-reinstall --no-deps");
  }

  Run repaired = job.observed(job.command, {{"CUDASHIM_REDIRECT", "exact"}});
  INFO(repaired.log << repaired.err);
  CHECK_CONTAINS(repaired.out, "done");
  CHECK(!repaired.all("redirect").empty());
  for (const Record& record : repaired.all("redirect"))
    CHECK(record["target"] == moved);
  CHECK(repaired.all("suspect").empty());
  remove_tree(copy);
}

TEST_CASE("a healthy framework's summary has only the files that it used", "[frameworks]") {
  const Framework& framework = frameworks[GENERATE(0, 1, 5)];
  Job job(framework, real(framework.environment), true);
  job.command.insert(job.command.begin(), {"run", "--"});
  Run run = job.cudashim(job.command);
  INFO(framework.name << '\n' << run.log);
  CHECK_CONTAINS(run.one("summary")["used"], framework.library);
  CHECK(run.all("suspect").empty());
}

// It has the real driver, and FFmpeg for torchcodec.
struct Healthy : Sandbox {
  explicit Healthy(const std::string& prefix) : python(real(prefix) + "/bin/python") {
    hide_loader_cache();
    environment.erase("CUDASHIM_SEARCH_DEFAULTS");
    environment["PYTHONPYCACHEPREFIX"] = real("") + "pycache";
    environment["LD_LIBRARY_PATH"] = real("driver/cuda-compat");
    if (prefix == "frameworks-vllm")
      environment["LD_LIBRARY_PATH"] += ':' + real("ffmpeg/lib");
    if (prefix == "frameworks-cuda12") // As CTranslate2's manual says.
      environment["LD_LIBRARY_PATH"] +=
          ':' + expand_pattern(real(prefix), "lib/python*/site-packages/nvidia/cublas/lib").at(0);
    time_limit = std::chrono::minutes(10);
  }
  std::string python;
};

TEST_CASE("doctor sees each healthy package that uses CUDA, and no problem", "[frameworks]") {
  auto [prefix, names] = GENERATE(table<std::string, Strings>(
      {{"frameworks", {"torch", "jax-cuda13-pjrt", "onnxruntime-gpu", "cupy-cuda13x"}},
       {"frameworks-cuda12", {"tensorflow", "ctranslate2"}},
       {"frameworks-vllm", {"torch", "torchvision", "torchaudio", "torchcodec", "vllm"}}}));
  Healthy box(prefix);
  Run run = box.cudashim({"doctor", "--json", "--python", box.python, "--gpu", "8.6"});
  Record json = parse_document(run.out);
  // The driver has no GPU behind it here, and ONNX Runtime has a note on preload_dlls().
  for (int at = 0; !json[cat("findings.", at)].empty(); ++at) {
    Record finding;
    for (const char* field : {"cause", "level", "message", "package.name"})
      finding.fields[field] = json[cat("findings.", at, '.', field)];
    INFO(prefix << ": " << finding["message"]);
    CHECK((finding["cause"] == "no-driver" ||
           (finding["level"] == "info" && finding["package.name"] == "onnxruntime-gpu")));
  }
  Strings fitting;
  for (int at = 0; !json[cat("packages.", at)].empty(); ++at)
    if (json[cat("packages.", at, ".gpus.sm_86")] == "cubin")
      fitting.push_back(json[cat("packages.", at, ".name")]);
  for (const std::string& name : names)
    CHECK(has(fitting, name));
  CHECK(box.cudashim({"doctor", "--json", "--python", box.python, "--gpu", "8.6"}).out == run.out);
}

TEST_CASE("the import of a healthy package raises no problem", "[frameworks]") {
  auto [prefix, module] =
      GENERATE(table<std::string, std::string>({{"frameworks", "torch"},
                                                {"frameworks", "jax"},
                                                {"frameworks", "onnxruntime"},
                                                {"frameworks", "cupy"},
                                                {"frameworks-cuda12", "tensorflow"},
                                                {"frameworks-vllm", "torchvision"},
                                                {"frameworks-vllm", "torchaudio"},
                                                {"frameworks-vllm", "torchcodec"},
                                                {"frameworks-vllm", "vllm"}}));
  Healthy box(prefix);
  Run run = box.cudashim({"run", "--", box.python, "-c", "import " + module});
  INFO(module << '\n' << run.log << run.err);
  CHECK(run.status == 0);
  for (const Record& record : run.records)
    if (record["event"] != "summary")
      CHECK(record["cause"] == "no-driver");
}

TEST_CASE("NVIDIA's real stub, driver and ptxas are known by their contents", "[frameworks]") {
  Sandbox box;
  std::string stub = expand_pattern(real("stub"), "targets/*/lib/stubs/libcuda.so").at(0);
  CHECK(is_stub(elf::read(box.copy(stub, "stub/libcuda.so.1"))));
  std::string driver = real_path(real("driver/cuda-compat/libcuda.so.1"));
  elf::File copy = elf::read(box.copy(driver, "driver/libcuda.so.1"));
  CHECK(!is_stub(copy));
  CHECK(driver_version(copy) == suffix_of(driver));
  CHECK(to_string(release_of_tool(real("ptxas/bin/ptxas"))) == "12.9");
}

} // namespace
} // namespace cudashim::test
