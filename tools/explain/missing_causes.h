// The causes of a library that the loader did not find. A new cause is a function like these, and
// an entry in the table of missing.cc.
#pragma once

#include "explain/installer.h"
#include "finding/finding.h"
#include "loader/link_map.h"

namespace cudashim::missing {

struct Case {
  const loader::Missing& missing;
  const loader::LinkMap& map;
  Inventory& inventory;
  const Family* family;
  Strings chain;
  Span toolkits;                  // What the requester is built for.
  std::vector<Library> installed; // Every version of it. Those that count have no `excluded`.

  const Library* first_usable() const;
  // One soname can span CUDA majors. A copy that is built for another is not the same library.
  const Library* same_soname() const;
  Installer installer() const { return {chain, inventory}; }
  Fixes how_to_install() const { return installer().library(missing, toolkits); }
  // Names the first copy that is excluded, and why. May be empty.
  Message passed_over() const;
};

// missing_file.cc
std::optional<Cause> bad_file(const Case& it);
std::optional<Cause> removed_from_package(const Case& it);
// missing_path.cc
std::optional<Cause> off_the_path(const Case& it);
std::optional<Cause> missing_dev_link(const Case& it);
// missing_version.cc
std::optional<Cause> no_driver(const Case& it);
std::optional<Cause> old_driver(const Case& it);
std::optional<Cause> other_version(const Case& it);
std::optional<Cause> not_installed(const Case& it);

} // namespace cudashim::missing
