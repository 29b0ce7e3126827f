// A link map as a tree: each library under the one that brought it in.
#pragma once

#include "loader/link_map.h"

namespace cudashim {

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
std::string draw_tree(const Branch& root);

} // namespace cudashim
