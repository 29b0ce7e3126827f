#include "abi/known.h"

namespace cudashim::abi {
namespace {

struct Change {
  std::string_view functions;
  Release since;
  std::string_view reason;
  bool adapted_upwards = false;
};

constexpr std::string_view legacy_profiler = "from 13.0 it only returns an error";

// The first row that matches gives the reason.
constexpr Change changes[] = {
    // Exported by libcudart 10.0.130 and not by 10.1.243.
    {"cudaLaunch", {10, 1}, "removed in 10.1"},
    {"cudaLaunch_ptsz", {10, 1}, "removed in 10.1"},
    {"cudaConfigureCall", {10, 1}, "removed in 10.1"},
    {"cudaSetupArgument", {10, 1}, "removed in 10.1"},
    // cudaGetErrorName of the same two libraries.
    {"cuda*", {10, 1}, "error codes were renumbered in 10.1 (cudaErrorNotReady from 34 to 600)"},
    // CudaFeature::CUDA_USES_FATBIN_REGISTER_END in Clang's Basic/Cuda.h.
    {"__cudaRegisterFatBinary", {10, 1}, "from 10.1, __cudaRegisterFatBinaryEnd must follow it"},
    // The note on this function in cuda_runtime_api.h of 11.2.
    {"cudaPointerGetAttributes", {11, 0}, "before 11.0 it fails for plain host memory", true},
    // cublasMigrateComputeType and the wrappers that call it, in cublas_api.h of 11.2. HIPIFY's
    // table of cuBLAS functions dates it to 11.0.
    {"cublasGemm*Ex", {11, 0}, "its compute type became cublasComputeType_t in 11.0"},
    // The two sides of CUBLAS_VER_MAJOR < 11 in TensorRT's plugin/fcPlugin/fcPlugin.cpp.
    {"cublasLtMatmulDescCreate",
     {11, 0},
     "from 11.0 it takes a cublasComputeType_t and a scale type"},
    {"cublasLtMatmulAlgoGetIds", {11, 0}, "its compute type became cublasComputeType_t in 11.0"},
    {"cublasLtMatmulAlgoInit", {11, 0}, "its compute type became cublasComputeType_t in 11.0"},
    // TensorFlow's stream_executor/cuda/cusolver_dense_10_2.inc, against cusolverDn.h of 11.2.
    {"cusolverDnIRSInfos*", {11, 0}, "it lost its first argument after 10.2"},
    {"cusolverDnIRSParamsSetTol*", {11, 0}, "it lost its data type argument after 10.2"},
    {"cusolverDnIRSParamsSetSolver*",
     {11, 0},
     "its precisions became cusolverPrecType_t after 10.2"},
    // Its description in cuda_runtime_api.h: the runtime's own version picks the function.
    {"cudaGetDriverEntryPoint", {13, 0}, "it picks driver functions by its own release"},
    {"cudaGetDriverEntryPoint_ptsz", {13, 0}, "it picks driver functions by its own release"},
    // CUPTI_ERROR_LEGACY_PROFILER_NOT_SUPPORTED in their descriptions in CUPTI's headers of 13.0.
    {"cuptiEvent*", {13, 0}, legacy_profiler},
    {"cuptiMetric*", {13, 0}, legacy_profiler},
    {"cupti*EventDomain*", {13, 0}, legacy_profiler},
    {"cupti*EnumMetrics", {13, 0}, legacy_profiler},
    {"cupti*GetNumMetrics", {13, 0}, legacy_profiler},
    {"cupti*KernelReplay*", {13, 0}, legacy_profiler},
    {"cuptiSetEventCollectionMode", {13, 0}, legacy_profiler},
    {"cuptiDeviceGetAttribute", {13, 0}, legacy_profiler},
    {"cuptiActivityConfigurePCSampling", {13, 0}, legacy_profiler},
};

struct Behaviour {
  std::string_view functions;
  Release since;
  std::string_view what; // Follows "from 12.0 ".
};

constexpr Behaviour behaviours[] = {
    // Their descriptions in cuda_runtime_api.h of 11.8, 12.9 and 13.0.
    {"cudaSetDevice", {12, 0}, "it creates a context on that GPU at once"},
    {"cudaRuntimeGetVersion", {12, 0}, "it does not start CUDA"},
    {"cudaDevice?etLimit", {12, 0}, "GPUs of capability 9.0 and above have no sync depth limit"},
    {"cudaEventElapsedTime", {13, 0}, "it may not report errors of pending work"},
    {"cudaGetDriverEntryPointByVersion*", {13, 0}, "it fails for a version above the driver's"},
    // "Lazy Loading" in the CUDA Programming Guide.
    {"cudaLaunch*Kernel*", {12, 2}, "a kernel is loaded at its first launch, not at the start"},
    // The note on CUBLAS_TENSOR_OP_MATH in cublas_api.h of 11.2.
    {"cublasSetMathMode", {11, 0}, "CUBLAS_TENSOR_OP_MATH means CUBLAS_COMPUTE_32F_FAST_16F"},
    // What NVRTC 10.2, 11.2, 11.8, 12.4, 12.9 and 13.2 accept, and make without options.
    {"nvrtcCompileProgram", {11, 0}, "it rejects compute_30, and the default is compute_52"},
    {"nvrtcCompileProgram", {12, 0}, "it rejects compute_35 and 37, and the default is C++17"},
    {"nvrtcCompileProgram",
     {13, 0},
     "it rejects compute_50 to 72, the default is compute_75, and nvJitLink 12 cannot link its "
     "output"},
    {"*nvJitLinkCreate*", {13, 0}, "it rejects sm_50 to 72"},
    // The notes on CU_JIT_LTO and CU_JIT_INPUT_NVVM in cuda.h.
    {"nvrtcGetNVVM", {12, 0}, "only nvJitLink can link its output, not the driver"},
    // The notes on CUpti_ActivityKind in cupti_activity.h of 13.0.
    {"cuptiActivityEnable", {13, 0}, "it refuses the kinds for PC sampling and source metrics"},
};

} // namespace

std::string_view known_change(std::string_view function, Span built_for, Span offered) {
  for (const Change& change : changes) {
    bool upwards = built_for.first < change.since && change.since <= offered.last;
    bool downwards = offered.first < change.since && change.since <= built_for.last;
    if ((downwards || (upwards && !change.adapted_upwards)) && matches(change.functions, function))
      return change.reason;
  }
  return "";
}

std::string behaviour_change(std::string_view function, Span built_for, Span offered) {
  Strings found;
  for (const Behaviour& row : behaviours) {
    // A program whose own releases lie on both sides of the change must allow for both already.
    bool upwards = built_for.last < row.since && row.since <= offered.last;
    bool downwards = offered.first < row.since && row.since <= built_for.first;
    if ((upwards || downwards) && matches(row.functions, function))
      found.push_back(phrase("from {} {}", to_string(row.since), row.what));
  }
  return join(found, "; ");
}

bool is_version_query(std::string_view function) {
  for (std::string_view glob :
       {"*GetVersion", "*GetVersion_v2", "*GetCudartVersion", "*GetProperty", "*GetCudartProperty",
        "nvrtcVersion", "nvJitLinkVersion", "nppGetLibVersion", "nvvm*Version"})
    if (matches(glob, function))
      return function != "cudaDriverGetVersion";
  return false;
}

} // namespace cudashim::abi
