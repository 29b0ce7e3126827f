#include "catalog/families.h"

#include "base/files.h"

namespace cudashim {
namespace {

constexpr int any = Release::any;
constexpr Span cuda_10_late{{10, 1}, {10, 2}};

} // namespace

const std::vector<Family>& families() {
  using enum Versioning;
  // clang-format off
  static const std::vector<Family> table{
      {"cudart", "the CUDA runtime", {"libcudart"}, {"cuda", "__cuda"}, toolkit, true, 801,
       "nvidia-cuda-runtime", "cuda-cudart", {{"11.0", {{11, 0}, {11, 8}}}}},
      {"cublas", "cuBLAS", {"libcublas"}, {"cublas"}, toolkit, true, 15,
       "nvidia-cublas", "libcublas", {{"10", cuda_10_late}}},
      {"cublasLt", "cuBLASLt", {"libcublasLt"}, {"cublasLt"}, toolkit, true, 15,
       "nvidia-cublas", "libcublas", {{"10", cuda_10_late}}},
      {"cufft", "cuFFT", {"libcufft", "libcufftw"}, {"cufft"}, toolkit, true, 16,
       "nvidia-cufft", "libcufft",
       {{"10", {{10, 1}, {11, 8}}}, {"11", {{12, 0}, {12, any}}}, {"12", {{13, 0}, {13, any}}}}},
      {"curand", "cuRAND", {"libcurand"}, {"curand"}, toolkit, true, 999,
       "nvidia-curand", "libcurand", {{"10", {{10, 1}, {any, any}}}}},
      {"cusolver", "cuSOLVER", {"libcusolver", "libcusolverMg"}, {"cusolver"}, toolkit, true, 9,
       "nvidia-cusolver", "libcusolver",
       {{"10", {{10, 1}, {11, 0}}}, {"11", {{11, 1}, {12, any}}}, {"12", {{13, 0}, {13, any}}}}},
      {"cusparse", "cuSPARSE", {"libcusparse"}, {"cusparse"}, toolkit, true, 10,
       "nvidia-cusparse", "libcusparse", {{"10", cuda_10_late}, {"12", {{12, 0}, {13, any}}}}},
      {"nvrtc", "NVRTC", {"libnvrtc", "libnvrtc-builtins"}, {"nvrtc"}, toolkit, true, 11,
       "nvidia-cuda-nvrtc", "cuda-nvrtc", {{"11.2", {{11, 2}, {11, 8}}}}},
      {"nvJitLink", "nvJitLink", {"libnvJitLink"}, {"nvJitLink", "__nvJitLink"}, toolkit, true, 6,
       "nvidia-nvjitlink", "libnvjitlink", {}},
      {"cupti", "CUPTI", {"libcupti"}, {"cupti"}, toolkit, false, 27,
       "nvidia-cuda-cupti", "cuda-cupti", {}},
      {"npp", "NPP", {"libnppc", "libnpp*"}, {"npp"}, toolkit, false, -9999,
       "nvidia-npp", "libnpp", {{"10", cuda_10_late}}},
      {"nvjpeg", "nvJPEG", {"libnvjpeg"}, {"nvjpeg"}, toolkit, false, 9,
       "nvidia-nvjpeg", "libnvjpeg", {{"10", cuda_10_late}}},
      {"nvtx", "NVTX", {"libnvToolsExt"}, {"nvtx"}, own, false, -1, "nvidia-nvtx", "cuda-nvtx", {}},
      {"nvvm", "NVVM", {"libnvvm"}, {"nvvm"}, own, false, 9, "nvidia-cuda-nvcc", "cuda-nvvm-impl", {}},
      {"cudnn", "cuDNN", {"libcudnn", "libcudnn_*"}, {"cudnn"}, own, true, 9, "nvidia-cudnn", "cudnn", {}},
      {"nccl", "NCCL", {"libnccl"}, {"nccl"}, own, false, 3, "nvidia-nccl", "nccl", {}},
      {"nvblas", "NVBLAS", {"libnvblas"}, {}, toolkit, false, -1,
       "nvidia-cublas", "libcublas", {{"10", cuda_10_late}}},
      {"nvfatbin", "nvFatbin", {"libnvfatbin"}, {"nvFatbin"}, toolkit, false, 1,
       "nvidia-nvfatbin", "libnvfatbin", {}},
      {"cufile", "cuFile", {"libcufile", "libcufile_rdma"}, {"cuFile"}, own, false, -1,
       "nvidia-cufile", "libcufile", {}},
      {"cusparseLt", "cuSPARSELt", {"libcusparseLt"}, {"cusparseLt"}, own, false, 10,
       "nvidia-cusparselt", "cusparselt", {}},
      {"cutensor", "cuTENSOR", {"libcutensor", "libcutensorMg"}, {"cutensor"}, own, false, 15,
       "cutensor", "cutensor", {}},
      {"nvshmem", "NVSHMEM", {"libnvshmem_host"}, {"nvshmem"}, own, false, -1,
       "nvidia-nvshmem", "libnvshmem3", {}},
      {"tensorrt", "TensorRT", {"libnvinfer", "libnvinfer_*", "libnvonnxparser", "libnvparsers"}, {},
       own, false, -1, "tensorrt", "", {}},
      {"driver", "the NVIDIA driver", {"libcuda", "libnvidia-*", "libnvcuvid", "libnvoptix"}, {},
       driver, false, 801, "", "", {}},
  };
  // clang-format on
  return table;
}

const std::vector<Tool>& tools() {
  static const std::vector<Tool> table{
      {"ptxas", true, "nvidia-cuda-nvcc", "cuda-nvcc-tools",
       "XLA compilation fails without it, and TensorFlow's other uses fall back to the driver's "
       "compiler; harmless if the program then finds a copy by itself"},
      {"nvlink", false, "nvidia-cuda-nvcc", "cuda-nvcc-tools",
       "GPU code that was compiled in parts is linked by the driver instead, or not at all"},
      {"fatbinary", false, "nvidia-cuda-nvcc", "cuda-nvcc-tools",
       "GPU code cannot be bundled for several architectures"},
      {"nvcc", false, "", "cuda-nvcc", "CUDA source, such as an extension, cannot be built"},
  };
  return table;
}

const Family* family_of(std::string_view library) {
  std::string stem = stem_of(library);
  for (const Family& family : families())
    for (const std::string& glob : family.stems)
      if (glob_matches(glob.data(), glob.data() + glob.size(), stem.c_str()))
        return &family;
  return nullptr;
}

const Tool* tool_of(std::string_view program) {
  for (const Tool& tool : tools())
    if (tool.name == base_name(program))
      return &tool;
  return nullptr;
}

const Family* family_of_function(std::string_view function) {
  const Family* best = nullptr;
  size_t longest = 0;
  for (const Family& family : families()) {
    for (const std::string& prefix : family.function_prefixes) {
      if (function.starts_with(prefix) && prefix.size() > longest) {
        best = &family;
        longest = prefix.size();
      }
    }
  }
  return best;
}

std::string stem_of(std::string_view library) {
  std::string name = base_name(library);
  return name.substr(0, name.find(".so"));
}

std::string suffix_of(std::string_view library) {
  std::string name = base_name(library);
  size_t at = name.find(".so.");
  return at == std::string::npos ? "" : name.substr(at + 4);
}

Span releases_of(std::string_view soname) {
  const Family* family = family_of(soname);
  if (!family || family->versioning == Versioning::driver)
    return {};
  std::string suffix = suffix_of(soname);
  for (const Soname& known : family->sonames)
    if (suffix == known.suffix && stem_of(soname) != "libnvrtc-builtins")
      return known.releases;
  return parse_span(suffix);
}

Span toolkits_of(std::string_view soname) {
  const Family* family = family_of(soname);
  return family && family->versioning == Versioning::toolkit ? releases_of(soname) : Span{};
}

std::string describe_release(const Family& family, const Span& releases) {
  return cat(family.versioning == Versioning::toolkit ? "CUDA" : family.title, ' ',
             to_string(releases));
}

} // namespace cudashim
