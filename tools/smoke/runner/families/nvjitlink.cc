#include "smoke/runner/families.h"
#include "smoke/runner/kernel.h"

#include <cstring>

namespace cudashim::smoke {
namespace {

std::string link(const Library& nvjitlink, Architecture architecture) {
  Handle linker = nullptr;
  std::string option = "-arch=" + architecture.name();
  const char* options[] = {option.c_str()};
  nvjitlink.call(nvJitLinkCreate, &linker, 1, options);
  try {
    nvjitlink.call(nvJitLinkAddData, linker, NVJITLINK_INPUT_PTX, Kernel::ptx,
                   strlen(Kernel::ptx) + 1, "smoke.ptx");
    nvjitlink.call(nvJitLinkComplete, linker);
  } catch (const CallFailed& failure) {
    throw refusal(failure.what(),
                  fetch(nvjitlink, linker, nvJitLinkGetErrorLogSize, nvJitLinkGetErrorLog));
  }
  return fetch(nvjitlink, linker, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin);
}

} // namespace

Compiler open_nvJitLink(const Target& target) {
  Library nvjitlink = target.load();
  // In early CUDA 12 the plain names are only inline functions of the header, which call these.
  nvjitlink.name_prefix = "__";
  nvjitlink.name_suffix = "_12_0";
  return {.compile = std::bind_front(link, nvjitlink)};
}

} // namespace cudashim::smoke
