// How to get something that is not installed, in the way that the user installed the rest.
#pragma once

#include "finding/fix.h"
#include "inventory/inventory.h"
#include "inventory/packages.h"
#include "loader/link_map.h"

namespace cudashim {

// Makes the fix that puts the program at a path to use.
using WayToUse = Fix (*)(const std::string&);
Fix put_on_path(const std::string& program);

// Installs into the job's environment, which need not be the shell's.
class Installer {
public:
  // `chain` runs from the requester to the program.
  Installer(const Strings& chain, Inventory& inventory);

  action::Install pip(const Strings& requirements) const;
  // The conda environment that the job runs in, or "".
  const std::string& conda_prefix() const { return conda_prefix_; }

  // `toolkits` are those that the requester is built for.
  Fixes library(const loader::Missing& missing, const Span& toolkits) const;
  // `use` is null if the job looks into wheels by itself. `conda_package` replaces the tool's own,
  // for a file that conda ships apart from it.
  Fixes tool(const Tool& tool, WayToUse use, const std::string& conda_package = "") const;
  Fix compiler() const;

private:
  std::string site_packages() const;
  std::string harmed_by(const std::string& wheel, const Family& family, int cuda) const;
  Fix beside(const std::string& wheel, const Family& family, int cuda,
             const std::string& harmed) const;

  Inventory& inventory_;
  std::string python_, conda_prefix_, requester_packages_;
  bool takes_wheels_;
};

action::Install conda_install(const std::string& prefix, const Strings& requirements,
                              const Environment& environment);
// A plain install would do nothing, since the package counts as installed.
Fix reinstall(const OwnedFile& file, Inventory& inventory);

} // namespace cudashim
