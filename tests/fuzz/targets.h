// Each function feeds any bytes to one reader, and throws if a property of the result is broken.
// libFuzzer calls them (see ./run), and so do the seeded tests in tests/unit.
#pragma once

#include <stdexcept>
#include <string_view>

#define PROPERTY(condition)                                                                        \
  do {                                                                                             \
    if (!(condition))                                                                              \
      throw std::logic_error("broken property: " #condition);                                      \
  } while (false)

namespace cudashim::fuzz {

// They return whether the reader accepted the input.
bool check_elf(std::string_view bytes);
bool check_gpu_code(std::string_view bytes);
bool check_metadata(std::string_view bytes);
bool check_record(std::string_view bytes);
bool check_conda_record(std::string_view bytes);
bool check_cache(std::string_view bytes);
bool check_rules(std::string_view bytes);
bool check_protocol(std::string_view bytes);

} // namespace cudashim::fuzz
