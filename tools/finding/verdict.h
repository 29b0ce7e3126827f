// The two results on which a redirect is decided.
#pragma once

#include "base/message.h"

namespace cudashim {

// Whether one library can stand in for another. From best to worst.
enum class Verdict { exact, compatible, adapted, unknown, unsafe };
inline constexpr const char* verdict_names[] = {"exact", "compatible", "adapted", "unknown",
                                                "unsafe"};

// What came of running a kernel in it.
struct Smoke {
  enum class Result { passed, failed, skipped };
  Result result = Result::skipped;
  Message reason;
  bool too_old = false; // Skipped, because this compiler does not know the GPU.
};
inline constexpr const char* smoke_names[] = {"passed", "failed", "skipped"};

inline const char* to_string(Verdict verdict) {
  return verdict_names[static_cast<int>(verdict)];
}
inline const char* to_string(Smoke::Result result) {
  return smoke_names[static_cast<int>(result)];
}

} // namespace cudashim
