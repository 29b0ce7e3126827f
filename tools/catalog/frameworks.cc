#include "catalog/frameworks.h"

#include "base/files.h"
#include "catalog/families.h"

namespace cudashim {

const std::vector<FrameworkKind>& framework_kinds() {
  // clang-format off
  static const Strings xla_opens{"libcudart", "libcublas", "libcufft", "libcusolver", "libcusparse", "libcudnn"};
  static const std::vector<FrameworkKind> table{
      {.title = "PyTorch", .package = "torch", .mark = "torch/version.py", .distributions = {"torch"},
       .binaries = {"torch/lib/libtorch_cuda.so", "torch/lib/libcaffe2_gpu.so", "torch/lib/libc10_cuda.so"},
       .facts = "torch/version.py", .cuda_key = "\ncuda", .loads_wheels_from = 2, .builds_extensions = true},
      {.title = "TensorFlow", .package = "tensorflow", .mark = "tensorflow*/libtensorflow_framework.so*",
       .distributions = {"tensorflow", "tensorflow_?pu", "tf_nightly*"}, .binaries = {"tensorflow*/libtensorflow_framework.so*"},
       .facts = "tensorflow*/python/platform/build_info.py", .cuda_key = "cuda_version", .opens = xla_opens,
       .linked = "tensorflow*/python/_pywrap_tensorflow_internal.so", .add_ons = {"libnvinfer", "libnvinfer_plugin", "libtpu"},
       .compiler = GpuCompiler::xla, .compiler_libraries = {"libtensorflow_cc.so", "_pywrap_tensorflow_internal.so"},
       .compiler_folder = "tensorflow", .reads_cuda_home = "tensorflow/libtensorflow_framework.so.2"},
      {.title = "JAX", .package = "jaxlib", .mark = "jaxlib/version.py", .distributions = {"jax_cuda*_plugin", "jaxlib"},
       .binaries = {"jax_plugins/xla_cuda*/xla_cuda_plugin.so", "jaxlib/cuda/_solver.so"}, .opens = xla_opens,
       .loads_wheels_from = 0, .add_ons = {"libtpu"}, .compiler = GpuCompiler::xla, .compiler_libraries = {"xla_cuda_plugin.so"},
       .compiler_folder = "jax_plugins", .reads_cuda_home = "jax_plugins/*/xla_cuda_plugin.so"},
      {.title = "ONNX Runtime", .package = "onnxruntime", .mark = "onnxruntime/capi",
       .distributions = {"onnxruntime_gpu", "onnxruntime"}, .binaries = {"onnxruntime/capi/libonnxruntime_providers_cuda.so"},
       .facts = "onnxruntime/capi/build_and_package_info.py", .cuda_key = "cuda_version", .opens = {"libcudnn"},
       .remedy = "call onnxruntime.preload_dlls() first", .remedy_from = "1.21", .plug_in = "libonnxruntime_providers_",
       .matters = "ONNX Runtime goes on without this provider, so the job may now be on the CPU"},
      {.title = "CTranslate2", .package = "ctranslate2", .mark = "ctranslate2/version.py", .distributions = {"ctranslate2"},
       .binaries = {"ctranslate2.libs/libctranslate2*.so*"}, .opens = {"libcublas"}},
      {.title = "CuPy", .package = "cupy", .mark = "cupy/__init__.py", .distributions = {"cupy_cuda*", "cupy"},
       .binaries = {"cupy_backends/cuda/libs/cublas.*.so"},
       .opens = {"libnvrtc", "libcufft", "libcurand", "libcusolver", "libcusparse"}, .loads_wheels_from = 14,
       .add_ons = {"libcutensor", "libcutensorMg", "libnccl", "libcusparseLt", "libcudnn"}, .early_add_ons = {"cutensor", "nccl"}},
      {.title = "bitsandbytes", .package = "bitsandbytes", .mark = "bitsandbytes/cextension.py", .distributions = {"bitsandbytes"},
       .binaries = {"bitsandbytes/libbitsandbytes_cuda*.so"}, .loads_wheels_from = 0, .follows = "PyTorch",
       .nearest_from = "0.50", .build_variable = "BNB_CUDA_VERSION"},
      {.title = "Triton", .package = "triton", .compiler = GpuCompiler::triton,
       .compiler_libraries = {"libtriton.so"}, .compiler_folder = "triton"},
  };
  // clang-format on
  return table;
}

const FrameworkKind* framework_compiling_in(std::string_view library) {
  for (const FrameworkKind& kind : framework_kinds())
    for (const std::string& name : kind.compiler_libraries)
      if (base_name(library).starts_with(name))
        return &kind;
  return nullptr;
}

std::string what_is_lost(std::string_view involved) {
  for (const FrameworkKind& kind : framework_kinds())
    if (!kind.plug_in.empty() && contains(involved, kind.plug_in))
      return kind.matters;
  for (const Family& family : families())
    if (!family.matters.empty() && contains(involved, family.stems[0]))
      return family.matters;
  return "if the program goes on, it may now be on the CPU";
}

} // namespace cudashim
