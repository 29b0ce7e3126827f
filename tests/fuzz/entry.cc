// TARGET is one of the functions of targets.h.
#include "targets.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  cudashim::fuzz::TARGET({bytes, size});
  return 0;
}
