// The releases behind the sonames that the tests use.
#pragma once

#include "abi/abi.h"

namespace cudashim::abi {

constexpr Span only(int major, int minor) {
  return {{major, minor}, {major, minor}};
}

constexpr Span cuda11{{11, 0}, {11, 8}}, cuda12{{12, 0}, {12, 99}}, cuda13{{13, 0}, {13, 99}};

inline FunctionFit fit_of(std::string_view family, const std::string& function, Span built_for,
                          Span offered) {
  return compare(family, built_for, offered, {function}).functions.at(0);
}

} // namespace cudashim::abi
