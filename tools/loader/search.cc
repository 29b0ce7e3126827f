// The order of the search, as in ld.so(8): RPATH of the requester and of those that needed it,
// unless the requester has a RUNPATH; LD_LIBRARY_PATH; the requester's RUNPATH; the cache; the
// defaults.
#include "loader/link_map.h"

#include "base/files.h"

#include <filesystem>
#include <set>

namespace cudashim::loader {
namespace {

// A link or copy under another version's name is found, and then refused for its symbol versions.
bool is_impostor(const elf::File& file, const std::string& name, const elf::File& requester) {
  return !file.soname.empty() && file.soname != name && !file.versions.empty() &&
         ranges::any_of(requester.version_needs, [&](const elf::VersionNeed& need) {
           return need.file == name && !has(file.versions, need.version);
         });
}

// True if the search ends here. The loader passes over what it cannot open or what is for another
// machine, but gives up at a damaged file.
bool try_path(const std::string& path, const std::string& name, const elf::File& requester,
              Search& search) {
  elf::File file = elf::read(absolute_path(path));
  if (file.ok() && !is_impostor(file, name, requester)) {
    search.found = std::move(file);
    return true;
  }
  bool ends = file.ok() || file.state == elf::State::damaged || file.state == elf::State::not_elf;
  if (file.state == elf::State::absent ? is_dangling_link(file.path) : ends || is_file(file.path))
    search.rejected.push_back(std::move(file));
  return ends;
}

} // namespace

std::string LinkMap::expand(std::string text, const elf::File& holder) const {
  const std::pair<const char*, std::string> tokens[] = {{"ORIGIN", dir_name(holder.path)},
                                                        {"LIB", system_->lib_token},
                                                        {"PLATFORM", system_->platform_token}};
  for (size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at + 1)) {
    for (const auto& [token, value] : tokens) {
      std::string braced = cat("${", token, '}');
      std::string bare = cat('$', token);
      std::string_view rest = std::string_view(text).substr(at);
      size_t size = rest.starts_with(braced) ? braced.size()
                    : rest.starts_with(bare) && !is_identifier_char(text[at + bare.size()])
                        ? bare.size()
                        : 0;
      if (size > 0) {
        text.replace(at, size, value);
        at += value.size() - 1;
        break;
      }
    }
  }
  return text;
}

Strings LinkMap::run_path(const elf::File& holder) const {
  Strings folders;
  for (const std::string& entry : split(holder.runpath.value_or(holder.rpath.value_or("")), ':'))
    add_unique(folders, entry.empty() ? "." : expand(entry, holder));
  return folders;
}

const Strings& LinkMap::subfolders_in(const std::string& folder) const {
  auto [entry, is_new] = subfolders_.try_emplace(folder);
  if (is_new)
    for (const std::string& subfolder : system_->subfolders)
      if (subfolder.empty() || is_folder(cat(folder, '/', subfolder)))
        entry->second.push_back(subfolder);
  return entry->second;
}

bool Search::includes(const std::string& folder) const {
  return ranges::any_of(places, [&folder](const Place& place) {
    return same_file(place.folder, folder) ||
           std::filesystem::path(place.folder + "/").lexically_normal() == folder + "/";
  });
}

Search LinkMap::search(const std::string& name, int requester) const {
  const Object& object = objects_[requester];
  return search(name, object.file, object.is_needed ? object.parent : nobody);
}

Search LinkMap::search(const std::string& name, const elf::File& requester, int parent) const {
  Search result;
  if (contains(name, "/")) {
    try_path(expand(name, requester), name, requester, result);
    return result;
  }
  std::set<std::string> tried;
  auto try_folders = [&](const Strings& folders, const std::string& source) {
    for (const std::string& folder : folders) {
      if (!tried.insert(folder).second)
        continue;
      result.places.push_back({folder, source});
      if (!is_folder(folder))
        continue;
      std::string start = folder.substr(0, folder.find_last_not_of('/') + 1) + '/';
      for (const std::string& subfolder : subfolders_in(folder))
        if (try_path(cat(start, subfolder, name), name, requester, result))
          return true;
      // A loop of links ends this list of folders, though not the search.
      if (!result.rejected.empty() && result.rejected.back().path == absolute_path(start + name) &&
          result.rejected.back().problem == error_text(ELOOP))
        break;
    }
    return false;
  };
  auto try_rpath = [&](const elf::File& holder) {
    return holder.rpath && !holder.runpath &&
           try_folders(run_path(holder), "RPATH of " + base_name(holder.path));
  };

  if (!requester.runpath) {
    if (try_rpath(requester))
      return result;
    for (int at = parent; at != nobody; at = objects_[at].is_needed ? objects_[at].parent : nobody)
      if (try_rpath(file(at)))
        return result;
    if (try_rpath(file(program)))
      return result;
  }
  if (try_folders(library_path_, "LD_LIBRARY_PATH") ||
      (requester.runpath &&
       try_folders(run_path(requester), "RUNPATH of " + base_name(requester.path))))
    return result;

  result.places.push_back({system_->cache_file, "the loader's cache"});
  std::string cached = system_->cached_path(name);
  bool barred = requester.no_default_folders &&
                ranges::any_of(system_->default_folders, [&cached](const std::string& folder) {
                  return cached.starts_with(folder + '/');
                });
  if (!cached.empty() && !barred && try_path(cached, name, requester, result))
    return result;
  if (!requester.no_default_folders)
    try_folders(system_->default_folders, "default");
  return result;
}

} // namespace cudashim::loader
