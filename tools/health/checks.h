// The parts that `doctor`, `list` and `why` are made of.
#pragma once

#include "catalog/frameworks.h"
#include "health/health.h"
#include "loader/link_map.h"

namespace cudashim {

// One section of `doctor`.
struct Part {
  // Without a verdict, a row only informs.
  struct Row {
    std::optional<bool> sound;
    std::string label, text;
  };
  void row(std::optional<bool> sound, const std::string& label, const std::string& text) {
    rows.push_back({sound, label, text});
  }

  std::vector<Row> rows;
  Findings findings;
  JsonObject json;
};

Part examine_driver(const Examiner& examiner, const loader::LinkMap& started);

// The variables that runs and source builds depend on.
Strings checked_variables();
Findings check_variables(const Examiner& examiner);

// Everything of CUDA's that is installed, by install.
struct InstalledFile {
  std::string kind; // "library", "tool" or "libdevice".
  std::string name, path;
  std::string version; // Its own, if that is known.
  Span toolkits;
  std::string unusable; // Why `exact` and `auto` pass it over.
  bool damaged = false;
};

struct InstallContents {
  const Install* install;
  std::vector<InstalledFile> items;
  // "CUDA 12.4, 13.0", or "" if nothing in it tells.
  std::string releases() const;
};

struct InstallSummary {
  const Install* install;
  size_t files;
  std::string releases;
  std::vector<InstalledFile> damaged;
};

// In order of preference. Installs that hold nothing of CUDA's are left out.
std::vector<InstallSummary> summarise_installs(Inventory& inventory, const Context& context);
JsonObject describe_install(const Install& install, const std::string& releases);

// The frameworks that an interpreter has, and what they were built for. Nothing is imported.
struct Framework {
  const FrameworkKind* kind;
  std::string title, version;
  std::string packages; // The folder that it is installed in.
  Package package;      // Without a version if it has no records.
  bool for_cuda = false;
  Span toolkits;
  std::optional<Cause> lacks_build; // Why it finds no build for the framework that it follows.
  Strings binaries;                 // Those that call CUDA.
  Strings opens;                    // The sonames that the last of them opens by itself.
  bool loads_wheels = false;        // It finds NVIDIA's wheels without the loader's help.
  bool has_xla = false;
};

std::vector<Framework> find_frameworks(const Examiner& examiner, Inventory& inventory);

// Whether a framework would get the CUDA libraries and tools that it needs.
struct Needs {
  Strings used;    // The CUDA libraries that it would load, by path.
  Strings missing; // By name. The driver is in neither list.
  Findings findings;
  std::optional<loader::LinkMap> map; // The process once it has them.
};
Needs check_needs(const Framework& framework, const Examiner& examiner);

// What would stop a source build here, as notes.
Findings check_source_builds(const Examiner& examiner, const std::vector<Framework>& frameworks);
// loads.cc
// One of CUDA's, other than the driver.
bool is_cuda_library(const std::string& name);
// The library of that name in one of NVIDIA's wheels, or "".
std::string wheel_copy(const std::string& soname, const Strings& packages);
// The file that Python code has loaded for a name that the loader misses, or "".
using Preloader = std::function<std::string(const std::string& name)>;
loader::Loaded make_with_help(const loader::Load& load, const Preloader& preloaded);
// The parts of a bundled cuDNN that are not to be had.
Findings absent_parts(const Examiner& examiner, const std::string& binary, loader::LinkMap map);
// If the examiner repairs the load, there is no finding, and `loaded` is what comes of the repair.
Findings diagnose_load(const Examiner& examiner, const loader::Load& load, loader::Loaded& loaded);

// A link map as a tree: each library under the one that brought it in.
struct Branch {
  std::string name;
  std::string path;     // "" if it is missing.
  std::string found_by; // "LD_LIBRARY_PATH", "RUNPATH of libx.so".
  std::string needed_by;
  std::vector<Branch> below;
};

// The objects before `first` were loaded already. Throws BadRequest if the tree is beyond the
// limits.
Branch grow_tree(const loader::LinkMap& map, const std::vector<loader::Missing>& missing,
                 const std::string& name, int root, int first);
std::string draw_tree(const Branch& branch, const std::string& indent = "");

} // namespace cudashim
