// Imports that nothing in a process defines, and the libraries that come before an extension.
#pragma once

#include "explain/load_error.h"
#include "inventory/packages.h"

namespace cudashim {

// For the objects from `first` on. One error for each requester and library at fault. Versioned
// imports from CUDA and from the system's C and C++ libraries are not looked at.
std::vector<LoadError> undefined_imports(const loader::LinkMap& map, int first);

// "3c10" for a function of c10::Error, and "" for one that is in no namespace, or in the C++
// library's.
std::string namespace_in(const std::string& symbol);

// Whether, by its name, the function belongs in the CUDA library at `path`.
bool serves_function(const std::string& path, const std::string& function);
// The first such library of the process, or nobody.
int cuda_library_for(const std::string& function, const loader::LinkMap& map);

// A package imports what it builds on before it opens its own extension. Opens those libraries in
// `map`, for the extension at `path`.
void open_what_comes_first(loader::LinkMap& map, const std::string& path, Packages& installed);

} // namespace cudashim
