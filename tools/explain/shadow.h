// A library lacks a symbol or version, and another copy with the same soname has it.
#pragma once

#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

// What the loader's error says is lacking.
struct Lack {
  std::string requester; // A path.
  std::string symbol, version;
  std::string provider; // The path or name of the library that should have it, if the error says.
};
std::optional<Lack> parse_lack(const std::string& error);

struct Shadow {
  std::string name;
  int object, requester; // The copy that was taken, and who found it wanting.
  std::string lacks;
  std::string better;
  Strings unfit; // Every copy that lacks it.
};
std::optional<Shadow> find_shadow(const std::string& error, const loader::LinkMap& map,
                                  Inventory& inventory);

// "libx.so <- python3 loaded PATH first".
std::string who_loaded(int object, const loader::LinkMap& map);

// Such as GLIBC_2.34 and GLIBCXX_3.4.30, which no redirect supplies.
bool is_system_version(const std::string& version);

} // namespace cudashim
