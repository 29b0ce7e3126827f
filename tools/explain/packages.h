// Causes that lie in the packages, so that no CUDA install or redirect mends them.
#pragma once

#include "finding/finding.h"
#include "inventory/demands.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

// other_package.cc
// The file at `path` is linked to a library of another package, and was built for another release
// or build of that one. So it would not work even if everything else were there.
std::optional<Cause> for_other_package(const std::string& path, const loader::LinkMap& map,
                                       Inventory& inventory);
// The same, shown by a function of that package. This reads all of that one's symbols.
std::optional<Cause> for_lost_function(const std::string& path, const loader::LinkMap& map,
                                       Inventory& inventory);
// A C++ symbol is undefined, and another package's library has the others of its namespace.
std::optional<Cause> for_other_build(const std::string& requester, const std::string& symbol,
                                     const loader::LinkMap& map, Inventory& inventory);
// `package` does not allow the version of one that it is linked to.
Cause mismatch(const Package& package, const Violation& violation, Inventory& inventory);
// "libtorch" for libtorch_cuda.so.
inline std::string first_word_of_name(const std::string& library) {
  std::string stem = stem_of(library);
  return stem.substr(0, stem.find('_'));
}
// Whether the file needs one of these libraries, apart from NVIDIA's.
bool is_linked_to(const elf::File& file, const Strings& libraries);

// cpu_builds.cc
// What to do about `package`, which is built without CUDA.
Fixes way_to_cuda_build(const Package& package, Inventory& inventory);
// Adds a finding if `package` is such a framework, and the machine has a GPU.
void check_cpu_build(const Package& package, Inventory& inventory, Findings& findings);

// other_build.cc
// A build of `package` that needs what is installed, and not `missing`.
struct OtherBuild {
  Fix fix;
  bool is_same_release; // Only its name differs, as with cupy-cuda12x.
};
std::optional<OtherBuild> other_build_of(const Package& package, const loader::Missing& missing,
                                         const loader::LinkMap& map, Inventory& inventory);
// For a package's file that needs a newer glibc than the system has.
Fixes for_older_system(const std::string& path, Inventory& inventory);

// wrong_release.cc
// The library at `provider` lacks `symbol`, and its package tells why. `chain` runs from the file
// that needs the symbol to the program. `provider` may be "".
std::optional<Cause> from_wrong_release(const std::string& provider, const std::string& symbol,
                                        const Strings& chain, Inventory& inventory);
// Another wheel has written over the file at `path`, and the job wants the lost one.
std::optional<Cause> overwritten(const std::string& path, Inventory& inventory);

// package_checks.cc: what is wrong among packages although no load has failed.
Finding suspect_package(const Package& package, const std::string& headline, const Cause& cause,
                        const std::string& matters);
// For `doctor`, which has all of the environment's.
Findings check_packages(Inventory& inventory);
// For a job that has loaded `files`. If it has not failed, only a silent fall back to the CPU
// counts.
Findings check_packages_of(const Strings& files, bool failed, Inventory& inventory);

} // namespace cudashim
