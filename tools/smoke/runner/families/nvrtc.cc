#include "smoke/runner/families.h"
#include "smoke/runner/kernel.h"

namespace cudashim::smoke {
namespace {

std::string compile(const Library& nvrtc, Architecture architecture) {
  Handle program = nullptr;
  nvrtc.call(nvrtcCreateProgram, &program, Kernel::source, "smoke.cu", 0, nullptr, nullptr);
  std::string option = "--gpu-architecture=" + architecture.name();
  const char* options[] = {option.c_str()};
  if (int status = nvrtc.get(nvrtcCompileProgram)(program, 1, options))
    throw refusal(nvrtc.describe(nvrtcCompileProgram.name, status),
                  fetch(nvrtc, program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  return architecture.ptx ? fetch(nvrtc, program, nvrtcGetPTXSize, nvrtcGetPTX)
                          : fetch(nvrtc, program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
}

} // namespace

Compiler open_nvrtc(const Target& target) {
  Library nvrtc = target.load(nvrtcGetErrorString);
  return {.compile = std::bind_front(compile, nvrtc),
          .makes_cubin = nvrtc.find(nvrtcGetCUBIN) != nullptr, // From CUDA 11.1.
          .makes_ptx = true};
}

} // namespace cudashim::smoke
