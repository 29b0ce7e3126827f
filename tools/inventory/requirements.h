// What a package declares that it needs, in Python's grammar or in conda's.
#pragma once

#include "base/strings.h"

namespace cudashim {

struct Requirement {
  std::string name;         // In lower case. A wheel's has dashes, as on PyPI.
  std::string versions;     // "==2.10.0", ">=9.3,<10". "" for any. conda's may have "|".
  Strings extras;           // Those that it asks for, as in cuda-toolkit[cublas].
  std::string for_extra;    // It applies only to one who asks for this extra.
  std::string build;        // conda's pattern for the build, such as "cuda*".
  bool only_limits = false; // conda's `constrains`: the package need not be installed.

  // Where a version cannot be compared, it is allowed.
  bool allows(const std::string& version) const;
  // Whether some version satisfies both.
  bool overlaps(const Requirement& other) const;
  std::string text() const { return name + versions; }
};

// "Flash_Attn" is "flash-attn".
std::string wheel_name(std::string name);
// "2.5.1" for "2.5.1+cu121".
std::string public_version(const std::string& version);
bool is_older(const std::string& version, const std::string& other);

// Nothing if it cannot be read, is for another system, or has a condition that cannot be decided.
// `python` is the interpreter's version, such as "3.11", or "".
std::optional<Requirement> parse_requirement(std::string_view text, const std::string& python = "");
// "pytorch >=2.5.1,<2.6.0a0 cuda*".
std::optional<Requirement> parse_conda_requirement(std::string_view text);

} // namespace cudashim
