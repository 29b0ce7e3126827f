#include "smoke/runner/library.h"

#include <dlfcn.h>

namespace cudashim::smoke {

Library::Library(const std::string& path)
    : path_(path), handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_)
    return;
  std::string_view error = dlerror();
  if (error.starts_with(path + ": "))
    error.remove_prefix(path.size() + 2);
  throw Failed(cat("cannot load ", path, ": ", error));
}

void* Library::symbol(const char* name) const {
  void* plain = dlsym(handle_, name);
  return plain ? plain : dlsym(handle_, cat(name_prefix, name, name_suffix).c_str());
}

std::string Library::describe(std::string_view function, int status) const {
  const char* name = status_name ? status_name(status) : nullptr;
  return cat(function, " returned ", status, name ? cat(" (", name, ')') : "");
}

Library Target::load() const {
  for (const std::string& dependency : dependencies)
    Library{dependency};
  return Library(path);
}

Library Target::load(Function<const char*(int)> status_name) const {
  Library library = load();
  library.status_name = library.find(status_name);
  return library;
}

} // namespace cudashim::smoke
