// The tests of the catalog's families and tools. Each is defined in families/.
#pragma once

#include "smoke/runner/gpu.h"

namespace cudashim::smoke {

// NVRTC, nvJitLink and ptxas share one test. They work without a GPU, so part of it always runs.

struct Architecture {
  int number; // 86 for compute capability 8.6.
  bool ptx;

  std::string name() const { return cat(ptx ? "compute_" : "sm_", number); }
};

struct Compiler {
  // Returns the Kernel as PTX or as a cubin. Throws CallFailed if the compiler refuses.
  std::function<std::string(Architecture)> compile;
  bool makes_cubin = true;
  bool makes_ptx = false;
};

// Compiles, checks the output, and runs it if some GPU can. Returns the reason for the pass.
// A compile can fail without a GPU, but only a run can pass: otherwise this throws Skipped.
std::string test_compiler(const Compiler& compiler);

// `error`, followed by the first line of the compiler's log if there is one.
CallFailed refusal(std::string_view error, std::string_view log);

// Reads a compiler's output or log through the usual pair of functions.
template <typename Byte>
std::string fetch(const Library& library, Handle handle, Function<int(Handle, size_t*)> get_size,
                  Function<int(Handle, Byte*)> get) {
  size_t size = 0;
  library.call(get_size, handle, &size);
  // Whether the size counts a final NUL differs between functions.
  std::string bytes(size + 1, '\0');
  if (size > 0)
    library.call(get, handle, bytes.data());
  bytes.pop_back();
  return bytes;
}

// A row with the trait `kernel` defines run_ID, and one with `compiler` defines open_ID.
#define TOOL(id, ...) Compiler open_##id(const Target& target);
#define FAMILY(id, ...) TOOL(id) Checked run_##id(const Target& target, const Gpu& gpu);
#include "catalog/families.def"

} // namespace cudashim::smoke
