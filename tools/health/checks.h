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

// In order of preference. Installs that hold nothing of CUDA's are left out.
std::vector<InstallContents> find_installed(Inventory& inventory);
JsonObject describe_install(const InstallContents& contents);

// The frameworks that an interpreter has, and what they were built for. Nothing is imported.
struct Framework {
  const FrameworkKind* kind;
  std::string title, version;
  std::string packages; // The folder that it is installed in.
  bool for_cuda = false;
  Span toolkits;
  Span lacks_build_for;      // The CUDA of the framework that it follows, if it has no such build.
  Strings binaries;          // Those that call CUDA.
  Strings opens;             // The sonames that the last of them opens by itself.
  bool loads_wheels = false; // It finds NVIDIA's wheels without the loader's help.
  bool has_xla = false;
};

std::vector<Framework> find_frameworks(const Strings& packages);

// Whether a framework would get the CUDA libraries and tools that it needs.
struct Needs {
  Strings used;    // The CUDA libraries that it would load, by path.
  Strings missing; // By name. The driver is in neither list.
  Findings findings;
};
Needs check_needs(const Framework& framework, const Examiner& examiner, Inventory& inventory);

// What would stop a source build here, as notes.
Findings check_source_builds(const Examiner& examiner, const std::vector<Framework>& frameworks);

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
