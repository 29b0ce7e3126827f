#pragma once

#include "base/process.h"
#include "shim/shared/logging.h"
#include "shim/shared/variables.h"

namespace cudashim {

// How long the search may take. A bad value gives the default: read_settings reports it.
inline std::chrono::seconds search_timeout(const Environment& environment) {
  constexpr long by_default = 10;
  long seconds =
      parse_number(plain_value(value_of(environment, "CUDASHIM_SEARCH_TIMEOUT"))).value_or(0);
  return std::chrono::seconds(seconds > 0 && seconds <= longest_timeout ? seconds : by_default);
}

} // namespace cudashim
