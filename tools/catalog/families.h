// What is known about each CUDA library and tool. A new one is a new row in families.def.
#pragma once

#include "base/release.h"
#include "catalog/traits.h"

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

// What follows a family's `wheel` in a requirement, by CUDA major.
using WheelEndings = std::vector<std::pair<int, const char*>>;

// The name under which a family's main library continues. Its stem is one of the family's too.
struct Successor {
  std::string soname;
  Span releases;
  WheelEndings wheels;
};

struct Family {
  std::string id; // Also its name for the smoke runner and in abi/facts/.
  Strings stems;  // File names up to ".so", as globs. The first is the main library.
  Versioning versioning;
  unsigned traits;
  bool has_smoke;
  std::string title;
  Strings function_prefixes;
  std::string wheel, conda_package;
  int not_supported = -1; // The status that its functions return for that, or else for a fault.
  // The enum and the name of that status in its ABI facts, which give the value for each release.
  std::pair<std::string_view, std::string_view> status;
  std::vector<Soname>
      sonames;          // Suffixes that do not simply give the release, as "9.2" and "12" do.
  std::string builtins; // A part whose suffix always gives the exact release.
  std::string leader;   // The id of a family that it must be of one release with.
  // From a CUDA major on, the oldest major of its own that has a wheel.
  std::vector<std::pair<int, int>> oldest_wheels;
  WheelEndings wheels; // Where the soname gives no version.
  Successor successor;
  std::string wheel_folder,
      system_package;  // Where they do not follow from `wheel` and the toolkit.
  std::string matters; // What its absence costs a job, if less than the GPU.

  bool is(unsigned trait) const { return (traits & trait) != 0; }
};

struct Tool {
  std::string name;
  unsigned traits;
  bool has_smoke;
  std::string wheel;
  int first_wheel = 0; // The first CUDA major whose wheel has it.
  std::string conda_package;
  std::string matters; // What its absence costs a job.

  bool is(unsigned trait) const { return (traits & trait) != 0; }
};

const std::vector<Family>& families();
const std::vector<Tool>& tools();

// These take a name or a path, and return null for what is not CUDA's.
const Family* family_of(std::string_view library);
const Tool* tool_of(std::string_view program);
const Family* family_of_function(std::string_view function);
const Family* family_named(std::string_view id);
// A few short texts, such as "libcu", one of which starts the name of every known library.
Strings library_prefixes();

// "libcublas.so.9.0" has the stem "libcublas" and the suffix "9.0".
std::string stem_of(std::string_view library);
std::string suffix_of(std::string_view library);

// The stem that a renamed library has in its other releases, earlier or later. Otherwise "".
std::string other_stem_of(std::string_view library);
// Whether two names are versions of one library: by their stem, or because it was renamed.
bool are_versions_of_one(std::string_view library, std::string_view other);

// The family's releases that have this soname.
Span releases_of(std::string_view soname);
// The toolkits that it may belong to. Unknown for a family that numbers its own releases.
Span toolkits_of(std::string_view soname);
// The soname that a toolkit's library has in `toolkits`, or "" if that is not just one.
std::string soname_in(const std::string& stem, const Span& toolkits);
// "CUDA 9.2", "cuDNN 8.x".
std::string describe_release(const Family& family, const Span& releases);

} // namespace cudashim
