// The facts of the libraries around the core: CUPTI, NCCL, NPP, nvJPEG and the rest.
#include "abi/facts.h"
#include "tests/abi/spans.h"
#include "tests/support/checks.h"

using namespace cudashim;
using namespace cudashim::abi;

namespace {

// A value that a C compiler gives too. `member` is a field or an enumerator, or "" for the size.
struct Value {
  const char* family;
  Release release;
  const char *header, *type, *c_type, *member;
  int64_t value;
};

// clang-format off
constexpr Value values[] = {
    {"cupti", {12, 4}, "cupti.h", "CUPTI_ACTIVITY_KIND_KERNEL", "CUpti_ActivityKernel9", "", 208},
    {"cupti", {13, 0}, "cupti.h", "CUPTI_ACTIVITY_KIND_KERNEL", "CUpti_ActivityKernel10", "", 216},
    {"cupti", {12, 4}, "cupti.h", "CUpti_ActivityKernel9", "CUpti_ActivityKernel9", "gridX", 52},
    {"cupti", {13, 0}, "cupti.h", "CUpti_CallbackData", "CUpti_CallbackData", "correlationId", 64},
    {"cupti", {13, 0}, "cupti.h", "cudaLaunchKernel_v7000_params", "cudaLaunchKernel_v7000_params", "", 56},
    {"nccl", {2, 21}, "nccl.h", "ncclConfig_v21700", "ncclConfig_t", "splitShare", 40},
    {"nccl", {2, 21}, "nccl.h", "ncclDataType_t", "", "ncclBfloat16", 9},
    {"npp", {12, 4}, "npp.h", "NppStreamContext", "NppStreamContext", "nStreamFlags", 40},
    {"npp", {12, 4}, "npp.h", "NppStatus", "", "NPP_NOT_SUPPORTED_MODE_ERROR", -9999},
    {"nvjpeg", {12, 4}, "nvjpeg.h", "nvjpegImage_t", "nvjpegImage_t", "pitch", 32},
    {"nvjpeg", {12, 4}, "nvjpeg.h", "nvjpegOutputFormat_t", "", "NVJPEG_OUTPUT_RGBI", 5},
    {"nvtx", {1, 0}, "nvToolsExt.h", "nvtxEventAttributes_v2", "nvtxEventAttributes_t", "message", 40},
    {"nvvm", {12, 9}, "nvvm.h", "nvvmResult", "", "NVVM_ERROR_CANCELLED", 10},
    {"cufile", {1, 13}, "cufile.h", "CUfileIOParams", "CUfileIOParams_t", "cookie", 56},
    {"cusparseLt", {0, 6}, "cusparseLt.h", "cusparseLtHandle_t", "cusparseLtHandle_t", "", 13072},
    {"cudart", {12, 9}, "cuda_egl_interop.h", "cudaEglFrame_st", "cudaEglFrame", "planeCount", 264},
};
// clang-format on

std::string why_changed(std::string_view family, const std::string& function, Span built_for,
                        Span offered) {
  FunctionFit found = fit_of(family, function, built_for, offered);
  INFO(function << ": " << found.reason);
  CHECK(found.fit == Fit::changed);
  return found.reason;
}

void check_same(std::string_view family, const Strings& functions, Span built_for, Span offered) {
  for (const FunctionFit& found : compare(family, built_for, offered, functions).functions) {
    INFO(found.name << ": " << found.reason);
    CHECK(found.fit == Fit::same);
  }
}

} // namespace

TEST_CASE("the facts hold known sizes, offsets and values") {
  for (const Value& row : values) {
    INFO(row.type << ' ' << row.member);
    Facts facts(find_facts(row.family)->generated);
    const Type* type = facts.type(row.type, row.release);
    REQUIRE(type);
    REQUIRE((!*row.member || type->find(row.member)));
    CHECK((*row.member ? type->find(row.member)->value : int64_t(type->size)) == row.value);
  }
}

TEST_CASE("a compiler finds the same values in NVIDIA's headers") {
  std::string cache = value_of(current_environment(), "CUDASHIM_TEST_HEADERS");
  SKIP_UNLESS(!cache.empty(),
              "set CUDASHIM_TEST_HEADERS to what `maintain/abi/run test-headers` prints");
  test::Sandbox box;
  for (const Value& row : values) {
    std::string kit = std::string_view(row.family) == "cudart" ? "cuda" : row.family;
    std::string expression = !*row.c_type  ? row.member
                             : *row.member ? cat("offsetof(", row.c_type, ", ", row.member, ')')
                                           : cat("sizeof(", row.c_type, ')');
    std::string code = cat("#include <stdio.h>\n#include <stddef.h>\n#include <", row.header,
                           ">\nstatic_assert(", expression, " == ", row.value, ");\n");
    INFO(code);
    CHECK_NOTHROW(
        box.compile("a.o", box.write("a.cc", code),
                    {"-c", "-w", cat("-I", cache, '/', kit, '-', to_string(row.release)),
                     cat("-I", cache, "/cuda-", kit == "cupti" ? to_string(row.release) : "12.9"),
                     "-I" + test::source("maintain/abi/cudashim_facts/system_headers")}));
  }
}

TEST_CASE("a CUPTI function is changed if the records that it hands out are") {
  std::string function = GENERATE("cuptiActivityGetNextRecord", "cuptiActivityRegisterCallbacks");
  CHECK_GOLDEN("CUPTI's records, 12 to 13.0", why_changed("cupti", function, cuda12, only(13, 0)));
  CHECK_GOLDEN("CUPTI's records, 11.7 to 11.8",
               why_changed("cupti", function, only(11, 7), only(11, 8)));
  check_same("cupti", {function}, only(12, 0), only(12, 1));
}

TEST_CASE("a CUPTI function is changed if the data or the ids of its callbacks are") {
  CHECK_GOLDEN("CUPTI's callback data, 11.8 to 12.4",
               why_changed("cupti", "cuptiSubscribe", only(11, 8), only(12, 4)));
  CHECK_GOLDEN("CUPTI's callback ids, 12 to 13.2",
               why_changed("cupti", "cuptiEnableCallback", cuda12, only(13, 2)));
  check_same("cupti", {"cuptiSubscribe", "cuptiEnableCallback"}, only(11, 7), only(11, 8));
}

TEST_CASE("CUPTI 13 keeps the names of the event and metric functions, but not their work") {
  std::string function =
      GENERATE("cuptiEventGroupReadEvent", "cuptiMetricGetValue", "cuptiEnumMetrics",
               "cuptiDeviceGetNumEventDomains", "cuptiEnableKernelReplayMode");
  CHECK_GOLDEN("CUPTI's events, 12 to 13", why_changed("cupti", function, cuda12, cuda13));
  check_same("cupti", {function}, only(11, 8), cuda12);
}

TEST_CASE("end markers and unrelated changes leave the rest of CUPTI as it is") {
  check_same("cupti",
             {"cuptiActivityEnable", "cuptiEnableDomain", "cuptiGetResultString", "cuptiFinalize",
              "cuptiGetTimestamp", "cuptiSassMetricsGetNumOfMetrics"},
             cuda12, cuda13);
}

TEST_CASE("a later NCCL or cuFile serves all of an earlier one") {
  check_same("nccl", api("nccl", only(2, 18)), only(2, 18), only(2, 32));
  CHECK(has(api("nccl", only(2, 18)), "ncclCommInitRankConfig"));
  check_same("cufile", api("cufile", only(1, 11)), only(1, 11), only(1, 20));
  CHECK(has(api("cufile", only(1, 11)), "cuFileBatchIOSubmit"));
}

TEST_CASE("an earlier NCCL would ignore part of a later config") {
  CHECK_GOLDEN("ncclCommInitRankConfig, 2.27 to 2.21",
               why_changed("nccl", "ncclCommInitRankConfig", only(2, 27), only(2, 21)));
}

TEST_CASE("cuSPARSELt changes the structs that its callers allocate, under one soname") {
  CHECK_GOLDEN("cusparseLtInit, 0.8 to 0.7",
               why_changed("cusparseLt", "cusparseLtInit", only(0, 8), only(0, 7)));
  check_same("cusparseLt", {"cusparseLtInit", "cusparseLtMatmul"}, only(0, 8), only(0, 10));
}

TEST_CASE("each file of NPP has its own functions") {
  Strings core = api("npp", cuda12, "libnppc.so.12"),
          geometry = api("npp", cuda12, "/opt/libnppig.so.12");
  CHECK(has(core, "nppGetLibVersion"));
  CHECK_FALSE(has(core, "nppiResize_8u_C3R_Ctx"));
  CHECK(has(geometry, "nppiResize_8u_C3R_Ctx"));
  CHECK_FALSE(has(geometry, "nppGetLibVersion"));
  CHECK(has(undeclared_exports("npp", cuda13, "libnppc.so.13"), "nppSetStream"));
  CHECK_FALSE(has(undeclared_exports("npp", cuda13, "libnppig.so.13"), "nppSetStream"));
}

TEST_CASE("NPP widens its sizes within CUDA 12, and 13 keeps only the calls with a context") {
  const char* size = "nppiSumGetBufferHostSize_8u_C1R_Ctx";
  CHECK_GOLDEN("NPP's sizes, 12 to 13.0", why_changed("npp", size, cuda12, only(13, 0)));
  check_same("npp", {size}, only(12, 9), only(13, 0));
  CHECK_GOLDEN("nppiResize_8u_C3R, 12 to 13.0",
               why_changed("npp", "nppiResize_8u_C3R", cuda12, only(13, 0)));
  check_same("npp", {"nppiResize_8u_C3R_Ctx", "nppiNV12ToRGB_8u_P2C3R_Ctx"}, cuda12,
             {{13, 0}, {13, 3}});
  CHECK_GOLDEN("NPP's statuses, 12 to 13.4",
               why_changed("npp", "nppiResize_8u_C3R_Ctx", cuda12, only(13, 4)));
}

TEST_CASE("NPP's own version tells which releases of the toolkit it can be from") {
  CHECK(releases_with("npp", cuda13, "13.0.1.2") == only(13, 0));
  CHECK(releases_with("npp", cuda13, "13.0.0.50") == only(13, 0));
  CHECK(releases_with("npp", cuda13, "13.1.0.44") == only(13, 2));
  CHECK(releases_with("npp", cuda13, "13.2.0.93") == Span{{13, 4}, {13, 99}});
  CHECK(releases_with("npp", cuda12, "12.2.5.30") == only(12, 4));
  for (const char* version : {"", "13", "13.0", "13.x.1.2", "12.2.5.30"})
    CHECK(releases_with("npp", cuda13, version) == cuda13);
  CHECK(releases_with("cudart", cuda13, "13.0.1.2") == cuda13);
}

TEST_CASE("a math library's own version tells which releases of the toolkit it can be from") {
  Span cuda11{{11, 0}, {11, 99}};
  for (auto [family, version] : {std::pair("cublas", "11.11.3.6"),
                                 {"cublasLt", "11.11.3.6"},
                                 {"cufft", "10.9.0.58"},
                                 {"curand", "10.3.0.86"},
                                 {"cusolver", "11.4.1.48"},
                                 {"cusparse", "11.7.5.86"},
                                 {"nvjpeg", "11.9.0.86"}})
    CHECK(releases_with(family, cuda11, version) == only(11, 8));
  CHECK(releases_with("cublasLt", cuda12, "12.9.1.4") == only(12, 9));
  // Its minor 12.5 spans several toolkits, so only its neighbours tell.
  CHECK(releases_with("cusparse", cuda12, "12.5.9.5") == Span{{12, 8}, {12, 9}});
  // Older than any headers, so that there are none to compare it by.
  CHECK(releases_with("cublas", cuda11, "11.2.0.252") == Span{{11, 0}, {11, 2}});
  CHECK(releases_with("cufft", cuda13, "2022.4.8.1") == cuda13);
}

TEST_CASE("nvJPEG, NVVM and the graphics functions cross majors") {
  check_same("nvjpeg", {"nvjpegCreateSimple", "nvjpegDecode", "nvjpegEncodeImage"},
             {{11, 0}, {12, 99}}, cuda13);
  CHECK_GOLDEN("nvjpegEncoderParamsCopyHuffmanTables, 12 to 13",
               why_changed("nvjpeg", "nvjpegEncoderParamsCopyHuffmanTables", cuda12, cuda13));
  check_same("nvvm", {"nvvmCreateProgram", "nvvmGetCompiledResult"}, cuda12, cuda13);
  check_same("cudart",
             {"cudaGraphicsGLRegisterImage", "cudaGraphicsEGLRegisterImage",
              "cudaEGLStreamConsumerConnect", "cudaGraphicsVDPAURegisterVideoSurface"},
             {{11, 0}, {12, 99}}, cuda13);
  check_same("cudart", {"cudaGraphicsResourceGetMappedEglFrame"}, cuda12, cuda13);
}
