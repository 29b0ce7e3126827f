// Catch2 2.13 and 3 behind one include.
#pragma once

#ifdef CUDASHIM_CATCH3
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "base/strings.h"

#include <stdexcept>

// For a fixture or helper, where SKIP_UNLESS would leave only that function, and the test would go
// on with the machine's own files in place of the fixture's.
inline void skip_unless(bool condition, const std::string& reason) {
  if (!condition)
    throw std::runtime_error("\nTEST SKIPPED: " + reason);
}

// CTest lists the test as skipped. Use it before any assertion, since the mark hides a failure.
#define SKIP_UNLESS(condition, reason)                                                             \
  if (!(condition)) {                                                                              \
    WARN("TEST SKIPPED: " << (reason));                                                            \
    return;                                                                                        \
  }

#define CHECK_PRESENCE(text, part, expected)                                                       \
  do {                                                                                             \
    const std::string& whole_text = (text);                                                        \
    const std::string& looked_for = (part);                                                        \
    INFO("looking for \"" << looked_for << "\" in:\n" << whole_text);                              \
    CHECK(cudashim::contains(whole_text, looked_for) == (expected));                               \
  } while (false)
#define CHECK_CONTAINS(text, part) CHECK_PRESENCE(text, part, true)
#define CHECK_LACKS(text, part) CHECK_PRESENCE(text, part, false)
