// How the loader came to take a file, and how to make it stop.
#pragma once

#include "base/message.h"
#include "finding/fix.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"

namespace cudashim {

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
// `requester` would get to it, if no other file of that name came first.
bool is_on_loaders_path(const Library& library, const loader::LinkMap& map, int requester);
// What to do so that the process gets the library at `right` instead of that at `wrong`.
Fix way_to(const std::string& right, const std::string& wrong, const loader::LinkMap& map);

} // namespace cudashim
