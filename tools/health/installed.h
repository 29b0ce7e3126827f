// Everything of CUDA's that is installed, by install.
#pragma once

#include "health/health.h"

namespace cudashim {

struct Item {
  std::string kind; // "library", "tool" or "libdevice".
  std::string name, path;
  std::string version; // Its own, if that is known.
  Span toolkits;
  std::string unusable; // Why `exact` and `auto` pass it over.
  bool damaged = false;
};

struct Shelf {
  const Install* install;
  std::vector<Item> items;
  // "CUDA 12.4, 13.0", or "" if nothing in it tells.
  std::string releases() const;
};

// In order of preference. Installs that hold nothing of CUDA's are left out.
std::vector<Shelf> find_installed(Inventory& inventory);
JsonObject describe_install(const Shelf& shelf);

} // namespace cudashim
