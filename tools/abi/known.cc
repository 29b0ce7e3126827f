#include "abi/known.h"

#include "shared/characters.h"

namespace cudashim::abi {
namespace {

bool matches(std::string_view glob, std::string_view name) {
  // Most names fail on the glob's fixed start, which spares the copy.
  return name.starts_with(glob.substr(0, glob.find('*'))) &&
         glob_matches(glob.data(), glob.data() + glob.size(), std::string(name).c_str());
}

struct Change {
  std::string_view functions;
  Release since;
  std::string_view reason;
  bool adapted_upwards = false;
};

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
    // Its description in cuda_runtime_api.h: the runtime's own version picks the function.
    {"cudaGetDriverEntryPoint", {13, 0}, "it picks driver functions by its own release"},
    {"cudaGetDriverEntryPoint_ptsz", {13, 0}, "it picks driver functions by its own release"},
};

using Pair = std::pair<std::string_view, std::string_view>;

// The deprecation notes in cuda_runtime_api.h of 12.9.
constexpr Pair successors[] = {
    {"cudaThreadExit", "cudaDeviceReset"},
    {"cudaThreadSynchronize", "cudaDeviceSynchronize"},
    {"cudaThreadGetLimit", "cudaDeviceGetLimit"},
    {"cudaThreadSetLimit", "cudaDeviceSetLimit"},
    {"cudaThreadGetCacheConfig", "cudaDeviceGetCacheConfig"},
    {"cudaThreadSetCacheConfig", "cudaDeviceSetCacheConfig"},
};

// The descriptions of the attributes in cublasLt.h.
constexpr Pair carriers[] = {
    {"cublasLtMatmulDescSetAttribute", "cublasLtEpilogue_t"},
    {"cublasLtMatmulDescSetAttribute", "cublasLtPointerMode_t"},
    {"cublasLtMatmulDescSetAttribute", "cublasLtMatmulMatrixScale_t"},
    {"cublasLtMatrixLayoutSetAttribute", "cublasLtOrder_t"},
    {"cublasLtMatmulAlgoConfigSetAttribute", "cublasLtMatmulTile_t"},
    {"cublasLtMatmulAlgoConfigSetAttribute", "cublasLtMatmulStages_t"},
    {"cublasLtMatmulAlgoConfigSetAttribute", "cublasLtReductionScheme_t"},
};

// Every use in cuda_runtime_api.h of 11.2 to 13.5.
constexpr std::string_view single_records[] = {
    "cudaDeviceProp",  "cudaFuncAttributes",   "cudaPointerAttributes", "cudaResourceDesc",
    "cudaTextureDesc", "cudaResourceViewDesc", "cudaExternal*Desc",
};

// The descriptions in cuda_runtime_api.h, driver_types.h and texture_types.h of 13.0: each is
// optional, or a set of flags.
constexpr Pair zero_defaults[] = {
    {"cudaGraphInstantiate", "flags"},
    {"cudaMemPrefetchAsync", "flags"},
    {"cudaGraphAddDependencies", "edgeData"},
    {"cudaGraphRemoveDependencies", "edgeData"},
    {"cudaGraphGetEdges", "edgeData"},
    {"cudaGraphNodeGetDependencies", "edgeData"},
    {"cudaGraphNodeGetDependentNodes", "edgeData"},
    {"cudaGraphAddNode", "dependencyData"},
    {"cudaStreamUpdateCaptureDependencies", "dependencyData"},
    {"cudaStreamGetCaptureInfo", "graph_out"},
    {"cudaStreamGetCaptureInfo", "dependencies_out"},
    {"cudaStreamGetCaptureInfo", "edgeData_out"},
    {"cudaStreamGetCaptureInfo", "numDependencies_out"},
    {"cudaResourceDesc", "flags"},
    {"cudaTextureDesc", "seamlessCubemap"},
};

// cuda_runtime_api.h of 11.8. The caller gets no node and an empty log.
constexpr LostParameter lost_parameters[] = {
    {"cudaGraphInstantiate", "pErrorNode", 8},
    {"cudaGraphInstantiate", "pLogBuffer", 1, "bufferSize"},
    {"cudaGraphInstantiate", "bufferSize"},
};

constexpr uint32_t device_memory = 2, managed_memory = 3;

constexpr LostField lost_fields[] = {
    // JCuda's cudaPointerAttributes.java: `type` replaced both, and memoryType was host or device.
    // Managed memory counts as the device's, since kernels can use it.
    {"cudaPointerAttributes", "memoryType", "type", managed_memory, device_memory, std::nullopt,
     "cudaErrorInvalidValue"},
    {"cudaPointerAttributes", "isManaged", "type", managed_memory, 1, 0},
    // driver_types.h of 12.9 marks all of these deprecated, and names the first one's replacement.
    {"cudaDeviceProp", "deviceOverlap", "asyncEngineCount", 0, 0, 1},
    {"cudaDeviceProp", "clockRate"},
    {"cudaDeviceProp", "memoryClockRate"},
    {"cudaDeviceProp", "computeMode"},
    {"cudaDeviceProp", "kernelExecTimeoutEnabled"},
    {"cudaDeviceProp", "maxTexture1DLinear"},
    {"cudaDeviceProp", "singleToDoublePrecisionPerfRatio"},
    {"cudaDeviceProp", "cooperativeMultiDeviceLaunch"},
};

// cudaMemAdvise and its _v2 in cuda_runtime_api.h of 12.9. cudaCpuDeviceId is -1.
constexpr Tagged tagged_records[] = {
    {"cudaMemLocation", "id", "type", "cudaMemLocationTypeDevice", "cudaMemLocationTypeHost", -1},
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

std::string_view successor(std::string_view function) {
  for (const auto& [removed, heir] : successors)
    if (removed == function)
      return heir;
  return "";
}

// In cublasLt.h the Create functions allocate descriptors. Only the Init ones take the caller's.
bool is_handle(std::string_view record, std::string_view function) {
  return matches("cublasLt*Opaque_t", record) && !function.ends_with("Init_internal");
}

std::vector<std::string_view> hidden_enums(std::string_view function) {
  std::vector<std::string_view> names;
  for (const auto& [carrier, name] : carriers)
    if (carrier == function)
      names.push_back(name);
  return names;
}

bool is_passed_singly(std::string_view record) {
  for (std::string_view glob : single_records)
    if (matches(glob, record))
      return true;
  return false;
}

bool zero_keeps_meaning(std::string_view owner, std::string_view name) {
  for (const Pair& row : zero_defaults)
    if (row == Pair{owner, name})
      return true;
  return false;
}

const LostParameter* lost_parameter(std::string_view function, std::string_view name) {
  for (const LostParameter& row : lost_parameters)
    if (row.function == function && row.name == name)
      return &row;
  return nullptr;
}

const LostField* lost_field(std::string_view record, std::string_view name) {
  for (const LostField& row : lost_fields)
    if (row.record == record && row.name == name)
      return &row;
  return nullptr;
}

const Tagged* tagged(std::string_view record) {
  for (const Tagged& row : tagged_records)
    if (row.record == record)
      return &row;
  return nullptr;
}

} // namespace cudashim::abi
