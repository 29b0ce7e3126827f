#include "health/links.h"

#include "catalog/families.h"

#include <set>

namespace cudashim {
namespace {

using loader::LinkMap;

class LinkCheck {
public:
  explicit LinkCheck(const LinkMap& map) : map_(map) {}

  void check(int object) {
    const elf::File& file = map_.file(object);
    bool uses_cuda = false;
    for (const elf::VersionNeed& need : file.version_needs) {
      int provider = map_.provider(need.file, object);
      if (provider == loader::nobody)
        continue;
      uses_cuda = uses_cuda || family_of(need.file);
      // The loader lets a library without any versions pass.
      const elf::File& library = map_.file(provider);
      if (!library.versions.empty() && !has(library.versions, need.version))
        blame(provider, phrase("{}: version `{}' not found (required by {})", library.path,
                               need.version, file.path));
    }
    if (!uses_cuda)
      return;
    for (const elf::Symbol& symbol : elf::imports(file.path).value_or(elf::Symbols{})) {
      int provider = family_of(symbol.file) ? map_.provider(symbol.file, object) : loader::nobody;
      if (provider != loader::nobody && !symbol.weak && !exports(provider, symbol.name))
        blame(provider, phrase("{}: undefined symbol: {}, version {}", file.path, symbol.name,
                               symbol.version));
    }
  }

  Strings errors;

private:
  void blame(int provider, const std::string& error) {
    if (blamed_.insert(provider).second)
      errors.push_back(error);
  }

  bool exports(int provider, const std::string& name) {
    auto [entry, is_new] = exports_.try_emplace(provider);
    if (is_new)
      for (elf::Symbol& symbol : elf::exports(map_.file(provider).path).value_or(elf::Symbols{}))
        entry->second.insert(std::move(symbol.name));
    return entry->second.contains(name);
  }

  const LinkMap& map_;
  std::set<int> blamed_;
  std::map<int, std::set<std::string>> exports_;
};

} // namespace

Strings link_errors(const LinkMap& map, int first) {
  LinkCheck check(map);
  for (int object = first; object < std::ssize(map.objects()); ++object)
    check.check(object);
  return check.errors;
}

} // namespace cudashim
