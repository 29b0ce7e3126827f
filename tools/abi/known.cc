#include "abi/known.h"

#include "abi/facts.h"

namespace cudashim::abi {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

// The deprecation notes in cuda_runtime_api.h of 12.9.
constexpr Pair successors[] = {
    {"cudaThreadExit", "cudaDeviceReset"},
    {"cudaThreadSynchronize", "cudaDeviceSynchronize"},
    {"cudaThreadGetLimit", "cudaDeviceGetLimit"},
    {"cudaThreadSetLimit", "cudaDeviceSetLimit"},
    {"cudaThreadGetCacheConfig", "cudaDeviceGetCacheConfig"},
    {"cudaThreadSetCacheConfig", "cudaDeviceSetCacheConfig"},
    // driver_types.h of 11.8 has both names, with one value.
    {"cudaDevAttrMaxTimelineSemaphoreInteropSupported",
     "cudaDevAttrTimelineSemaphoreInteropSupported"},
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
// optional, or a set of flags. The edgeData of cudaGraphGetEdges and of the two node queries is
// not: without that array they fail with cudaErrorLossyQuery on an edge that has data.
constexpr Pair zero_defaults[] = {
    {"cudaGraphInstantiate", "flags"},
    {"cudaMemPrefetchAsync", "flags"},
    {"cudaGraphAddDependencies", "edgeData"},
    {"cudaGraphRemoveDependencies", "edgeData"},
    {"cudaGraphAddNode", "dependencyData"},
    {"cudaStreamUpdateCaptureDependencies", "dependencyData"},
    {"cudaStreamGetCaptureInfo", "graph_out"},
    {"cudaStreamGetCaptureInfo", "dependencies_out"},
    {"cudaStreamGetCaptureInfo", "edgeData_out"},
    {"cudaStreamGetCaptureInfo", "numDependencies_out"},
    {"cudaResourceDesc", "flags"},
    {"cudaTextureDesc", "seamlessCubemap"},
};

// cuda_runtime_api.h of 11.8: both "may" be filled in. The target names no node and has no log.
constexpr LostParameter lost_parameters[] = {
    {"cudaGraphInstantiate", "pErrorNode", 8, "", true},
    {"cudaGraphInstantiate", "pLogBuffer", 1, "bufferSize"},
    {"cudaGraphInstantiate", "bufferSize"},
};

constexpr uint32_t device_memory = 2, managed_memory = 3;

constexpr DerivedField derived_fields[] = {
    // JCuda's cudaPointerAttributes.java: `type` replaced both, and memoryType was host or device.
    // Managed memory counts as the device's, since kernels can use it.
    {"cudaPointerAttributes", "memoryType", "type", managed_memory, device_memory, std::nullopt,
     "cudaErrorInvalidValue"},
    {"cudaPointerAttributes", "isManaged", "type", managed_memory, 1, 0},
    // driver_types.h of 12.9 names this replacement.
    {"cudaDeviceProp", "deviceOverlap", "asyncEngineCount", 0, 0, 1},
};

// Fields of cudaDeviceProp in driver_types.h of 12.9, and the attribute of the same meaning.
constexpr Pair device_attributes[] = {
    {"clockRate", "cudaDevAttrClockRate"},
    {"memoryClockRate", "cudaDevAttrMemoryClockRate"},
    {"computeMode", "cudaDevAttrComputeMode"},
    {"kernelExecTimeoutEnabled", "cudaDevAttrKernelExecTimeout"},
    {"maxTexture1DLinear", "cudaDevAttrMaxTexture1DLinearWidth"},
    {"singleToDoublePrecisionPerfRatio", "cudaDevAttrSingleToDoublePrecisionPerfRatio"},
};

// cudaMemAdvise and its _v2 in cuda_runtime_api.h of 12.9. cudaCpuDeviceId is -1.
constexpr Tagged tagged_records[] = {
    {"cudaMemLocation", "id", "type", "cudaMemLocationTypeDevice", "cudaMemLocationTypeHost", -1},
};

} // namespace

std::string_view successor(std::string_view function) {
  const Pair* row = first_with(successors, &Pair::first, function);
  return row ? row->second : "";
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
  return ranges::any_of(single_records, [record](auto glob) { return matches(glob, record); });
}

bool zero_keeps_meaning(std::string_view owner, std::string_view name) {
  return ranges::count(zero_defaults, Pair{owner, name}) > 0;
}

// cuda_runtime_api.h of 13.0: asked for the dependencies alone, it fails if an edge has data.
std::string_view unseen_output_goes_with(std::string_view function, std::string_view name) {
  return function == "cudaStreamGetCaptureInfo" && name == "edgeData_out" ? "dependencies_out" : "";
}

const LostParameter* lost_parameter(std::string_view function, std::string_view name) {
  for (const LostParameter& row : lost_parameters)
    if (row.function == function && row.name == name)
      return &row;
  return nullptr;
}

const DerivedField* derived_field(std::string_view record, std::string_view name) {
  for (const DerivedField& row : derived_fields)
    if (row.record == record && row.name == name)
      return &row;
  return nullptr;
}

std::optional<AskedField> asked_field(std::string_view record, std::string_view name) {
  for (const auto& [field, attribute] : device_attributes)
    if (record == "cudaDeviceProp" && field == name)
      return AskedField{"cudaDeviceGetAttribute", attribute, "device"};
  return std::nullopt;
}

// The field's description in driver_types.h of 12.9.
std::string_view function_behind_field(std::string_view record, std::string_view name) {
  return record == "cudaDeviceProp" && name == "cooperativeMultiDeviceLaunch"
             ? "cudaLaunchCooperativeKernelMultiDevice"
             : "";
}

const Tagged* tagged(std::string_view record) {
  return first_with(tagged_records, &Tagged::record, record);
}

} // namespace cudashim::abi
