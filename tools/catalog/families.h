// What is known about each CUDA library and tool. A new one is a new row in families.cc.
#pragma once

#include "base/release.h"

namespace cudashim {

enum class Versioning {
  toolkit, // Its releases are the CUDA Toolkit's.
  own,     // It numbers its own, and is built for one toolkit major or another.
  driver,  // It must match the kernel module, so no other version can ever stand in.
};

struct Soname {
  const char* suffix;
  Span releases;
};

struct Family {
  std::string id; // Also its name for the smoke runner.
  std::string title;
  Strings stems; // File names up to ".so", as globs. The first is the main library.
  Strings function_prefixes;
  Versioning versioning;
  bool has_smoke;
  int not_supported; // The status that its functions return for that.
  std::string wheel, conda_package;
  // Suffixes that do not simply give the release, as "9.2" and "12" do.
  std::vector<Soname> sonames;
};

struct Tool {
  std::string name;
  bool has_smoke;
  std::string wheel, conda_package;
  std::string matters; // What its absence costs a job.
};

const std::vector<Family>& families();
const std::vector<Tool>& tools();

// These take a name or a path, and return null for what is not CUDA's.
const Family* family_of(std::string_view library);
const Tool* tool_of(std::string_view program);
const Family* family_of_function(std::string_view function);

// "libcublas.so.9.0" has the stem "libcublas" and the suffix "9.0".
std::string stem_of(std::string_view library);
std::string suffix_of(std::string_view library);

// The family's releases that have this soname.
Span releases_of(std::string_view soname);
// The toolkits that it may belong to. Unknown for a family that numbers its own releases.
Span toolkits_of(std::string_view soname);
// "CUDA 9.2", "cuDNN 8.x".
std::string describe_release(const Family& family, const Span& releases);

} // namespace cudashim
