// Why a library could not be loaded.
#pragma once

#include "explain/finding.h"
#include "loader/link_map.h"

namespace cudashim {

Finding explain_missing(const loader::Missing& missing, const loader::LinkMap& map,
                        Inventory& inventory);

// For a load that found every file. `error` is the loader's text.
Finding explain_load_error(const std::string& name, const std::string& error,
                           const loader::LinkMap& map, int caller, Inventory& inventory);

// The loader's error decides between the model and the facts: returns the model's `missing` if the
// error is about one of them, else the name that the error gives, if that is what it is about.
std::vector<loader::Missing> confirm_missing(std::vector<loader::Missing> missing,
                                             const std::string& opened, const std::string& error,
                                             const loader::LinkMap& map, int caller);

} // namespace cudashim
