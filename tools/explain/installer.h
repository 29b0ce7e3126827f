// Changes packages in the way that the user installed them: with pip, uv, Poetry, pixi or conda,
// and in the job's environment, which need not be the shell's.
#pragma once

#include "finding/fix.h"
#include "inventory/demands.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

// Makes the fix that puts the program at a path to use.
using WayToUse = Fix (*)(const std::string&);
Fix put_on_path(const std::string& program);

class Installer {
public:
  // `chain` runs from the requester to the program.
  Installer(const Strings& chain, Inventory& inventory);
  // For the environment that `package` is in.
  static Installer of(const Package& package, Inventory& inventory);

  // In a project, this also records them, so that the next sync keeps them.
  action::Install pip(const Strings& requirements) const;
  // The same, but no project records it.
  action::Install plain_pip(const Strings& requirements) const;
  // The package that asks, or else the frameworks that the job has loaded.
  PackageList askers() const;
  // With conda if that has installed `package`, and otherwise as `pip`.
  action::Install change(const Package& package, const Strings& requirements) const;
  Fix uninstall(const Package& wheel) const;
  // For two wheels with the same files. Nothing is removed until the new one is here.
  Fix replace(const Package& wheel, const std::string& requirement) const;
  // The conda environment that the job runs in, or "".
  const std::string& conda_prefix() const { return conda_prefix_; }

  bool takes_wheels() const { return takes_wheels_; }

  // install_advice.cc. `toolkits` are those that the requester is built for.
  Fixes library(const loader::Missing& missing, const Span& toolkits) const;
  // The CUDA major whose package of that library is meant, or 0 if nothing tells.
  int cuda_for(const std::string& soname, const Span& toolkits) const;
  int cuda_of_environment() const;
  // A later release of the library at `path`, of the same soname. `least` may be "".
  Fixes newer_library(const std::string& path, const std::string& least) const;
  // `use` is null if the job looks into wheels by itself. `conda_package` replaces the tool's own,
  // for a file that conda ships apart from it.
  Fixes tool(const Tool& tool, WayToUse use, const std::string& conda_package = "") const;
  Fix compiler() const;

  // wheel_advice.cc. What the packages of the chain demand of NVIDIA's wheels and do not have,
  // if the wheel of `family` is among that.
  Demands unmet_demands(const Family& family) const;
  // NVIDIA's wheels, in the versions that the packages of the chain ask for and the GPU can run.
  std::vector<Requirement> as_askers_want(std::vector<Requirement> wanted) const;
  // Installs NVIDIA's wheels, within the limits that other packages set. If that would take a
  // library away from one of those, they go beside the environment. `search` is that for the
  // library of `family`, which the fix extends as needed.
  Fix wheels(const std::vector<Requirement>& wanted, const Family& family, int cuda,
             const loader::Search* search) const;

private:
  std::string site_packages() const;
  std::vector<Requirement> other_wheels_needed(const Family& missed, int cuda) const;
  std::optional<Fix> wheel_for(const loader::Missing& missing, const Family& family,
                               int cuda) const;
  std::string harmed_by(const Requirement& wheel, int cuda) const;
  std::string harmed_in_conda(const Strings& requirements) const;
  std::string side_folder(std::string name) const;
  Fix wheels_beside(const std::vector<Requirement>& wanted, const Family& family, int cuda,
                    const std::string& why) const;
  Fix conda_beside(const Strings& requirements, const std::string& why) const;

  Inventory& inventory_;
  Strings chain_;
  std::string python_, conda_prefix_, requester_packages_;
  bool takes_wheels_;
};

// The last release of `family` that serves this machine's GPUs, or "" if the newest does.
std::string last_release_for_gpu(const Family& family);

action::Install conda_install(const std::string& prefix, const Strings& requirements,
                              const Environment& environment);
// A plain install would do nothing, since the package counts as installed.
Fix reinstall(const Package& package, Inventory& inventory);
// Compiles it again, against the packages that are here now. Nothing unless it was built here.
std::optional<Fix> rebuild(const Package& wheel, Inventory& inventory);

} // namespace cudashim
