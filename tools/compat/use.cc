#include "compat/use.h"

#include "base/files.h"
#include "inventory/builds.h"

#include <algorithm>
#include <set>

namespace cudashim {
namespace {

// A consumer without symbol versions does not say which library an import is from. A family's are
// known by their prefix. Of another library's, those count that nothing else in the map defines.
void add_unversioned(const loader::LinkMap& map, elf::Symbols imports, Use& use) {
  std::erase_if(imports, [&use](const elf::Symbol& symbol) {
    return !symbol.version.empty() || (use.family && family_of_function(symbol.name) != use.family);
  });
  for (const loader::Object& object : map.objects()) {
    if (use.family || imports.empty())
      break;
    std::set<std::string> defined;
    for (elf::Symbol& symbol : elf::exports(object.file.path).value_or(elf::Symbols{}))
      defined.insert(std::move(symbol.name));
    std::erase_if(imports,
                  [&](const elf::Symbol& symbol) { return defined.contains(symbol.name); });
  }
  use.symbols.insert(use.symbols.end(), imports.begin(), imports.end());
}

void add_consumer(const loader::LinkMap& map, const elf::File& consumer, Use& use) {
  use.consumers.push_back(consumer.path);
  for (const std::string& name : consumer.needed)
    use.toolkits = use.toolkits.narrowed(toolkits_of(name).whole_majors());
  if (!has(consumer.needed, use.wanted))
    return;
  elf::Symbols imports = imports_from(consumer.path, use.wanted);
  use.symbols.insert(use.symbols.end(), imports.begin(), imports.end());
  if (imports.empty())
    add_unversioned(map, elf::imports(consumer.path).value_or(elf::Symbols{}), use);
  for (const elf::VersionNeed& need : consumer.version_needs)
    if (need.file == use.wanted)
      add_unique(use.versions, need.version);
}

// PyTorch first loads a library that is linked to all of CUDA's and imports nothing. What is really
// used shows in the libraries beside it.
void add_neighbours(const loader::LinkMap& map, Use& use) {
  std::string folder = dir_name(use.consumers.front());
  for (const std::string& name : list_folder(folder)) {
    std::string path = cat(folder, '/', name);
    if (!contains(name, ".so") || has(use.consumers, path))
      continue;
    if (elf::File file = elf::read(path); has(file.needed, use.wanted))
      add_consumer(map, file, use);
  }
}

} // namespace

Use find_use(const loader::LinkMap& map, const std::string& wanted, int opener) {
  Use use{wanted, family_of(wanted)};
  use.toolkits = toolkits_of(wanted);
  for (const loader::Object& object : map.objects())
    if (has(object.file.needed, wanted))
      add_consumer(map, object.file, use);
  if (!use.consumers.empty() && use.symbols.empty())
    add_neighbours(map, use);
  if (use.consumers.empty() && opener != loader::nobody)
    add_consumer(map, map.file(opener), use);

  auto key = [](const elf::Symbol& symbol) { return std::tie(symbol.name, symbol.version); };
  ranges::sort(use.symbols, [&](const elf::Symbol& a, const elf::Symbol& b) {
    return std::tuple_cat(key(a), std::tie(a.weak)) < std::tuple_cat(key(b), std::tie(b.weak));
  });
  use.symbols.erase(std::unique(use.symbols.begin(), use.symbols.end(),
                                [&](const auto& a, const auto& b) { return key(a) == key(b); }),
                    use.symbols.end());
  use.source = use.symbols.empty() ? Use::Source::unexamined : Use::Source::imports;
  bool is_toolkit = use.family && use.family->versioning == Versioning::toolkit;
  use.releases = is_toolkit && toolkits_of(wanted).known() ? use.toolkits : releases_of(wanted);
  // These are only hints to a consumer's major, so they narrow no comparison across sonames.
  if (depends_on_major(use.family, use.toolkits))
    use.toolkits = use.toolkits.narrowed(toolkits_in_path(wanted));
  if (depends_on_major(use.family, use.toolkits) && !use.consumers.empty())
    use.toolkits =
        use.toolkits.narrowed(likely_toolkits(map, std::max(map.find_file(use.consumers.front()),
                                                            loader::LinkMap::program))
                                  .whole_majors());
  return use;
}

elf::Symbols imports_from(const std::string& path, const std::string& library) {
  elf::Symbols imports = elf::imports(path).value_or(elf::Symbols{});
  std::erase_if(imports, [&library](const elf::Symbol& symbol) { return symbol.file != library; });
  return imports;
}

} // namespace cudashim
