// The explanations: why something failed, or will. Each is in the file that its comment names.
#pragma once

#include "catalog/frameworks.h"
#include "explain/compilers.h"
#include "explain/driver.h"
#include "explain/gpu.h"
#include "explain/packages.h"
#include "finding/finding.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"
#include "loader/load.h"

namespace cudashim {

// missing.cc: why the loader does not find a library.
Finding explain_missing(const loader::Missing& missing, const loader::LinkMap& map,
                        Inventory& inventory);
// The CUDA that whoever misses the library is built for.
Span toolkits_for(const loader::Missing& missing, const loader::LinkMap& map, Inventory& inventory);

// launch.cc: why a program could not be started.
struct FailedLaunch {
  std::string name;
  int error;
  std::optional<std::string> search_path; // The PATH, if it was looked up there.
  Strings chain;
  bool is_silenced = false; // The caller has sent this launch's errors to /dev/null.
};

struct LaunchExplanation {
  Finding finding;
  bool program_at_fault = false; // Only then can another program help.
};

LaunchExplanation explain_launch(const FailedLaunch& launch, Inventory& inventory);

// suspects.cc: loads that worked and will hurt. These checks run during a healthy job's start, so
// each turns to the inventory only once it has seen something odd.
Findings find_suspects(const loader::LinkMap& map, Inventory& inventory);

// other_major.cc, a part of that. Names such as libcurand.so.10 and libnccl.so.2 span CUDA majors,
// so the loader takes any major's copy without a word. Adds each such copy whose name is not in
// `findings` yet.
void check_majors(const loader::LinkMap& map, Inventory& inventory, Findings& findings);

// variables.cc: variables that must name one folder, such as CUDA_HOME, and that programs put
// before "/bin/nvcc".
const Strings& folder_variables();

struct Slip {
  std::string what;
  std::string meant; // The value that was probably meant, if it can be told.
  Level level = Level::warn;
};
// Quotes, blanks, a ~ or a Windows path, in a path that does not exist.
std::optional<Slip> slip_in_typing(const std::string& path, const std::string& home);

// Nothing if the variable is unset, empty or sound. The cause is `bad-variable`. The fix
// offers `sound_root` where the value does not tell what was meant.
std::optional<Finding> check_folder_variable(const std::string& name,
                                             const Environment& environment,
                                             const std::string& sound_root = "");

// files.cc: what can be wrong with a file that is there, be it a library or a program.
inline constexpr char reinstall_advice[] = "reinstall the package that owns it";

Cause dangling_link(const std::string& path, const Fixes& fixes);
// One of the folders on the way to `path` is such a link.
std::optional<Cause> dangling_folder(const std::string& path);
Cause wrong_architecture(const elf::File& file);
Cause not_executable(const std::string& path);
std::optional<Cause> noexec_mount(const std::string& path);

// `wanted` if the user may write to it, else a folder of the user's own, which may not exist yet.
std::string folder_for_links(const std::string& wanted, const std::string& purpose,
                             const Environment& environment);

// probes.cc: failures that are part of a healthy program's search. Each `why` function gives the
// reason, or
// "".
// cuDNN opens each of its parts as .so.9.19.0, .so.9.19, .so.9 and .so in turn. Returns the one
// name that such a ladder stands for, or `name` itself.
std::string name_behind_ladder(const std::string& name, const elf::File& requester);

// A wheel that bundles libcudnn.so.9 renames it to something like libcudnn-74a4c495.so.9.1.0.
std::string soname_as_shipped(const std::string& soname);

// The caller has another name for it. `opened` has the digest of each name that it has opened
// lately.
std::string why_harmless(const std::string& name, const loader::LinkMap& map, int caller,
                         const Strings& opened);

// A library of macOS or Windows, which no job here can need.
bool is_for_other_system(const std::string& name);

// Two builds of one library in a package, such as core4.so and core8.so.
bool are_numbered_builds(const std::string& one, const std::string& other);
// The file is such a build, and another of them comes nearer to finding what it needs outside CUDA.
std::string why_other_build_is_meant(const loader::Load& load);
// What such a build misses outside CUDA is one release of one project. Gives those findings a root.
void join_needs_of_build(const loader::Load& load, Findings& findings);

// These two hold only if no copy is installed. `program` is the one that tried to start `name`.
std::string why_optional_library(const std::vector<loader::Missing>& missing,
                                 const loader::LinkMap& map);
std::string why_optional_program(const std::string& name, const std::string& program);

// The caller is ready for this launch to fail. That holds even if a copy is installed elsewhere.
std::string why_expected(const FailedLaunch& launch);

// origin.cc: how the loader came to take a file, and how to make it stop.
// The entry of LD_LIBRARY_PATH that holds `path`, or "".
std::string library_path_entry(const std::string& path, const loader::LinkMap& map);
// The path, followed by that entry if there is one.
Message describe_origin(const std::string& path, const loader::LinkMap& map);
// The start of a sentence on why the process has this copy and no other.
Message found_first(const std::string& path, const loader::LinkMap& map);
Message loaded_first(int object, const loader::LinkMap& map);
// What to do so that the loader no longer finds it.
Fix leave_behind(const std::string& path, const loader::LinkMap& map);
// Its folder is in an RPATH, which comes before LD_LIBRARY_PATH.
bool is_on_rpath(const std::string& path, const loader::LinkMap& map);
// It is its soname, or that of a link beside it.
bool has_name(const Library& library, const std::string& name);
// `requester` would get to it, if no other file of that name came first.
bool is_on_loaders_path(const Library& library, const loader::LinkMap& map, int requester);
// What to do so that the process gets the library at `right` instead of that at `wrong`.
Fix way_to(const std::string& right, const std::string& wrong, const loader::LinkMap& map);

} // namespace cudashim
