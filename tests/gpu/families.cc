// The toolkit's real libraries on a real GPU. These need no compiler and no source tree.
#include "smoke/runner.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

// The driver may be known only through LD_LIBRARY_PATH, and a scheduler may have chosen the GPU.
Environment machine() {
  Environment kept = current_environment();
  std::erase_if(kept, [](const auto& entry) {
    return entry.first != "LD_LIBRARY_PATH" && !entry.first.starts_with("CUDA_");
  });
  return kept;
}

void must_pass(const std::string& family) {
  Sandbox box;
  // An old library compiles its kernels for a new GPU at first use.
  box.time_limit = std::chrono::seconds(540);
  std::string gpu = smoke(box, {"driver"}, machine());
  SKIP_UNLESS(!gpu.starts_with("skipped "), gpu);
  std::string path = toolkit_file(family);
  SKIP_UNLESS(!path.empty(), "the toolkit has no " + family);

  std::string verdict = smoke(box, {family, path}, machine());
  SKIP_UNLESS(!verdict.starts_with("skipped "), verdict);
  INFO(verdict);
  CHECK(verdict.starts_with("passed "));
  CHECK(verdict.ends_with(" values matched"));
}

} // namespace

TEST_CASE("cuBLAS multiplies") {
  must_pass("cublas");
}

TEST_CASE("cuDNN convolves") {
  must_pass("cudnn");
}
