#include "loader/processor.h"

#include <sys/auxv.h>

namespace cudashim::loader {

#ifdef __x86_64__
namespace {

int level() {
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt"))
    return 1;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma"))
    return 2;
  bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? 4 : 3;
}

} // namespace

Processor describe_processor(std::string_view loader) {
  // glibc 2.26 brought these names, and gives them to Intel's processors only.
  bool has_names = contains(loader, "haswell");
  bool intel = has_names && __builtin_cpu_is("intel");
  Processor processor{intel && level() >= 3 ? "haswell" : "x86_64"};
  for (int each = level(); each >= 2; --each)
    processor.levels.push_back(cat("x86-64-v", each));
  if (intel && level() >= 4)
    processor.features.emplace_back("avx512_1");
  if (has_names)
    processor.features.emplace_back("x86_64");
  return processor;
}
#else
Processor describe_processor(std::string_view loader) {
  constexpr unsigned long has_atomics = 1 << 8;
  Processor processor{"aarch64"};
  // glibc 2.28 brought this name.
  if ((getauxval(AT_HWCAP) & has_atomics) && contains(loader, "atomics"))
    processor.features.emplace_back("atomics");
  return processor;
}
#endif

} // namespace cudashim::loader
