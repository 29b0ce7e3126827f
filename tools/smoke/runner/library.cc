#include "smoke/runner/library.h"

#include "base/files.h"

#include <dlfcn.h>
#include <link.h>
#include <span>

namespace cudashim::smoke {
namespace {

// Unlike dladdr, this does not wait for a constructor that another thread is running.
std::string first_library(const std::function<bool(const dl_phdr_info&)>& is_wanted) {
  std::string path;
  auto visit = [&](const dl_phdr_info& object) {
    if (is_wanted(object))
      path = object.dlpi_name;
    return !path.empty();
  };
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* visitor) -> int {
        return (*static_cast<decltype(visit)*>(visitor))(*object);
      },
      &visit);
  return path;
}

} // namespace

std::string loaded_library(std::string_view prefix) {
  return first_library([prefix](const dl_phdr_info& object) {
    return base_name(object.dlpi_name).starts_with(prefix);
  });
}

std::string library_at(uintptr_t address) {
  return first_library([address](const dl_phdr_info& object) {
    for (const auto& segment : std::span(object.dlpi_phdr, object.dlpi_phnum))
      if (segment.p_type == PT_LOAD &&
          address - (object.dlpi_addr + segment.p_vaddr) < segment.p_memsz)
        return true;
    return false;
  });
}

Library::Library(const std::string& path)
    : path_(path), handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_)
    return;
  std::string_view error = dlerror();
  if (error.starts_with(path + ": "))
    error.remove_prefix(path.size() + 2);
  throw Failed(phrase("cannot load {}: {}", path, error));
}

void* Library::symbol(const char* name) const {
  void* plain = dlsym(handle_, name);
  return plain ? plain : dlsym(handle_, cat(name_prefix, name, name_suffix).c_str());
}

std::string Library::describe(std::string_view function, int status) const {
  const char* name = status_name ? status_name(status) : nullptr;
  return phrase("{} returned {}{}", function, status, name ? cat(" (", name, ')') : "");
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
