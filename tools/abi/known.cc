#include "abi/known.h"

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
    // The notes in nvrtc.h of 12.9, whose library gives the same bytes under both names.
    {"nvrtcGetNVVM", "nvrtcGetLTOIR"},
    {"nvrtcGetNVVMSize", "nvrtcGetLTOIRSize"},
    // driver_types.h of 11.8 has both names, with one value.
    {"cudaDevAttrMaxTimelineSemaphoreInteropSupported",
     "cudaDevAttrTimelineSemaphoreInteropSupported"},
};

// The runtimes of 11.8, 12.9 and 13.0 all pass their own release to cuGetProcAddress, and the
// ByVersion functions pass their argument in its place.
constexpr Pair by_release_rows[] = {
    {"cudaGetDriverEntryPoint", "cudaGetDriverEntryPointByVersion"},
    {"cudaGetDriverEntryPoint_ptsz", "cudaGetDriverEntryPointByVersion_ptsz"},
};

// cuda_runtime_api.h of 11.8 and 12.9. The driver leaves the pointer alone when it fails.
constexpr NullAnswer null_answers[] = {
    {"cudaGetDriverEntryPoint", "funcPtr", "driverStatus", "cudaErrorSymbolNotFound"},
};

// The runtime of 11.8 starts CUDA and calls cuProfilerInitialize. By cudaProfiler.h, that always
// returns CUDA_ERROR_NOT_SUPPORTED from 12.0.
constexpr Retired retired_functions[] = {
    {"cudaProfilerInitialize", {12, 0}, "cudaGetDeviceCount", "cudaErrorNotSupported"},
};

// The two forms of __cudaLaunch in crt/host_runtime.h of 13.0. Only that macro sees the handle.
constexpr OlderLaunch older_launches[] = {
    {"__cudaGetKernel", "cudaLaunchKernel", true},
    {"__cudaLaunchKernel", "cudaLaunchKernel"},
    {"__cudaLaunchKernel_ptsz", "cudaLaunchKernel_ptsz"},
};

// Their descriptions in cuda_runtime_api.h and cupti_metrics.h: each reads an array of enums.
constexpr std::string_view getters_with_inputs[] = {"cudaMemRangeGetAttributes",
                                                    "cuptiMetricGetValue2"};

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
    {"cudaGetDriverEntryPoint", "driverStatus"},
    {"cudaGraphInstantiate", "flags"},
    {"cudaMemPrefetchAsync", "flags"},
    {"cudaGraphAddDependencies", "edgeData"},
    {"cudaGraphRemoveDependencies", "edgeData"},
    {"cudaGraphAddNode", "dependencyData"},
    {"cudaStreamUpdateCaptureDependencies", "dependencyData"},
    {"cudaStreamGetCaptureInfo", "graph_out"},
    {"cudaStreamGetCaptureInfo", "dependencies_out"},
    {"cudaStreamGetCaptureInfo", "numDependencies_out"},
    {"cudaResourceDesc", "flags"},
    {"cudaTextureDesc", "seamlessCubemap"},
};

// cuda_runtime_api.h of 13.0: without room for the edges' data, a query fails with
// cudaErrorLossyQuery on an edge that has some. That of 12.9: failIdx is not optional.
constexpr UnseenOutput unseen_outputs[] = {
    {"cudaStreamGetCaptureInfo", "edgeData_out", "dependencies_out"},
    {"cudaGraphGetEdges", "edgeData", "from", "numEdges"},
    {"cudaGraphNodeGetDependencies", "edgeData", "pDependencies", "pNumDependencies"},
    {"cudaGraphNodeGetDependentNodes", "edgeData", "pDependentNodes", "pNumDependentNodes"},
    {"cudaMemcpyBatchAsync", "failIdx"},
    {"cudaMemcpy3DBatchAsync", "failIdx"},
};

// Its description in cuda_runtime_api.h of 11.8 and 12.9.
constexpr GatheredOutput gathered_outputs[] = {
    {"cudaGraphExecUpdate", "hErrorNode_out", "resultInfo", "errorNode"},
    {"cudaGraphExecUpdate", "updateResult_out", "resultInfo", "result"},
};

constexpr GuardedField guarded_fields[] = {
    {"cudaLaunchConfig_st", "attrs", "numAttrs"},
    {"cudaMemPoolProps", "allocType"},
};

// cuda_runtime_api.h of 11.8: both "may" be filled in. The target names no node and has no log.
constexpr LostParameter lost_parameters[] = {
    {"cudaGraphInstantiate", "pErrorNode", 8, "", true},
    {"cudaGraphInstantiate", "pLogBuffer", 1, "bufferSize"},
    {"cudaGraphInstantiate", "bufferSize"},
    // That of 12.9: SIZE_MAX means that the failure is not put down to one copy.
    {"cudaMemcpyBatchAsync", "failIdx", 8, "", true, 0xff},
    {"cudaMemcpy3DBatchAsync", "failIdx", 8, "", true, 0xff},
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
    // Those that 13.0 added.
    {"deviceNumaConfig", "cudaDevAttrNumaConfig"},
    {"deviceNumaId", "cudaDevAttrNumaId"},
    {"mpsEnabled", "cudaDevAttrMpsEnabled"},
    {"hostNumaId", "cudaDevAttrHostNumaId"},
    {"gpuPciDeviceID", "cudaDevAttrGpuPciDeviceId"},
    {"gpuPciSubsystemID", "cudaDevAttrGpuPciSubsystemId"},
    {"hostNumaMultinodeIpcSupported", "cudaDevAttrHostNumaMultinodeIpcSupported"},
};

// cudaMemAdvise and its _v2 in cuda_runtime_api.h of 12.9. cudaCpuDeviceId is -1.
constexpr Tagged tagged_records[] = {
    {"cudaMemLocation", "id", "type", "cudaMemLocationTypeDevice", "cudaMemLocationTypeHost", -1},
};

template <typename Row, size_t count>
const Row* row_of(const Row (&rows)[count], std::string_view function, std::string_view name) {
  for (const Row& row : rows)
    if (row.function == function && row.name == name)
      return &row;
  return nullptr;
}

} // namespace

std::string_view successor(std::string_view function) {
  const Pair* row = first_with(successors, &Pair::first, function);
  return row ? row->second : "";
}

std::string_view by_release(std::string_view function) {
  const Pair* row = first_with(by_release_rows, &Pair::first, function);
  return row ? row->second : "";
}

bool is_callers_release(std::string_view function, std::string_view parameter) {
  return parameter == "cudaVersion" && !by_release(function).empty();
}

const Retired* retired(std::string_view function) {
  return first_with(retired_functions, &Retired::function, function);
}

const OlderLaunch* older_launch(std::string_view function) {
  return first_with(older_launches, &OlderLaunch::function, function);
}

// In cublasLt.h the Create functions allocate a descriptor, and the Init ones are told the size of
// the caller's. The real libraries stay inside that size for every attribute of the caller's own
// header: tests/real/adapters.cc measures that.
bool is_handle(std::string_view record) {
  return matches("cublasLt*Opaque_t", record);
}

bool is_written_by_library(std::string_view function, const Type& parameter) {
  // A status is passed back only to get its text, and an unknown one has a text too.
  if (parameter.kind == Kind::enumeration)
    return matches("*GetError*", function) || matches("*GetStatus*", function) ||
           matches("*GetResultString", function);
  if (parameter.kind != Kind::pointer || parameter.points_to_const || !contains(function, "Get") ||
      ranges::count(getters_with_inputs, function) > 0)
    return false;
  const Type& pointee = *parameter.element;
  return pointee.kind == Kind::enumeration || pointee.name == "cudaChannelFormatDesc" ||
         is_passed_singly(pointee.name);
}

// No header says so. These are the only fields that the runtimes of 11.8 and 13.0 compare.
bool is_read(std::string_view function, std::string_view field) {
  return function != "cudaChooseDevice" || field == "name" || field == "totalGlobalMem" ||
         field == "major" || field == "minor";
}

// driver_types.h of 13.0.
bool must_be_zero(std::string_view record, std::string_view field) {
  return record == "cudaResourceDesc" && field == "flags";
}

// Up to 12.9 the declaration has the source first, and the description has it second. Each runtime
// passes both on in order to cuGraphKernelNodeCopyAttributes(dst, src).
bool has_misnamed_parameters(std::string_view function) {
  return function == "cudaGraphKernelNodeCopyAttributes";
}

bool is_chosen_by_id(std::string_view record) {
  return record == "cudaLaunchAttribute_st" || record == "cudaLaunchAttributeValue";
}

const GuardedField* guarded_field(std::string_view record) {
  return first_with(guarded_fields, &GuardedField::record, record);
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

const UnseenOutput* unseen_output(std::string_view function, std::string_view name) {
  return row_of(unseen_outputs, function, name);
}

const GatheredOutput* gathered_output(std::string_view function, std::string_view name) {
  return row_of(gathered_outputs, function, name);
}

const NullAnswer* null_answer(std::string_view function, std::string_view name) {
  return row_of(null_answers, function, name);
}

const LostParameter* lost_parameter(std::string_view function, std::string_view name) {
  return row_of(lost_parameters, function, name);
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
