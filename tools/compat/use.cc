#include "compat/use.h"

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
    use.toolkits = use.toolkits.narrowed(toolkits_of(name));
  if (!has(consumer.needed, use.wanted))
    return;
  elf::Symbols imports = elf::imports(consumer.path).value_or(elf::Symbols{});
  size_t before = use.symbols.size();
  std::copy_if(imports.begin(), imports.end(), std::back_inserter(use.symbols),
               [&use](const elf::Symbol& symbol) { return symbol.file == use.wanted; });
  if (use.symbols.size() == before)
    add_unversioned(map, std::move(imports), use);
  for (const elf::VersionNeed& need : consumer.version_needs)
    if (need.file == use.wanted)
      add_unique(use.versions, need.version);
}

} // namespace

Use find_use(const loader::LinkMap& map, const std::string& wanted, int opener) {
  Use use{wanted, family_of(wanted)};
  use.toolkits = toolkits_of(wanted);
  for (const loader::Object& object : map.objects())
    if (!object.present && has(object.file.needed, wanted))
      add_consumer(map, object.file, use);
  if (use.consumers.empty() && opener != loader::nobody)
    add_consumer(map, map.file(opener), use);

  auto key = [](const elf::Symbol& symbol) { return std::tie(symbol.name, symbol.version); };
  std::sort(
      use.symbols.begin(), use.symbols.end(), [&](const elf::Symbol& a, const elf::Symbol& b) {
        return std::tuple_cat(key(a), std::tie(a.weak)) < std::tuple_cat(key(b), std::tie(b.weak));
      });
  use.symbols.erase(std::unique(use.symbols.begin(), use.symbols.end(),
                                [&](const auto& a, const auto& b) { return key(a) == key(b); }),
                    use.symbols.end());
  use.source = use.symbols.empty() ? Use::Source::nothing : Use::Source::imports;
  bool is_toolkit = use.family && use.family->versioning == Versioning::toolkit;
  use.releases = is_toolkit && toolkits_of(wanted).known() ? use.toolkits : releases_of(wanted);
  return use;
}

void look_at_strings(Use& use) {
  if (use.source != Use::Source::nothing || !use.family)
    return;
  Strings names;
  for (const std::string& consumer : use.consumers)
    for (const std::string& word : elf::words_in_constants(consumer, use.family->function_prefixes))
      add_unique(names, word);
  for (const std::string& name : names) {
    bool has_capital =
        std::any_of(name.begin(), name.end(), [](char c) { return ascii_lower(c) != c; });
    if (family_of_function(name) == use.family && has_capital && !name.ends_with("_t") &&
        std::all_of(name.begin(), name.end(), is_identifier_char))
      use.symbols.push_back({.name = name, .is_function = true});
  }
  if (!use.symbols.empty())
    use.source = Use::Source::strings;
}

} // namespace cudashim
