#include "compat/required_symbols.h"

#include "base/files.h"
#include "inventory/builds.h"

namespace cudashim {
namespace {

// An import without a version does not say which library it is from. For a CUDA library it counts
// if it has the family's prefix. For any other it counts if nothing else in the map defines it.
void add_unversioned(const loader::LinkMap& map, elf::Symbols imports, RequiredSymbols& required) {
  std::erase_if(imports, [&required](const elf::Symbol& symbol) {
    return !symbol.version.empty() ||
           (required.family && family_of_function(symbol.name) != required.family);
  });
  for (const loader::Object& object : map.objects()) {
    if (required.family || imports.empty())
      break;
    Exports exports(object.file.path);
    std::erase_if(imports, [&](const elf::Symbol& symbol) { return exports.defines(symbol.name); });
  }
  append(required.symbols, imports);
}

void add_consumer(const loader::LinkMap& map, const elf::File& consumer,
                  RequiredSymbols& required) {
  required.consumers.push_back(consumer.path);
  for (const std::string& name : consumer.needed)
    required.toolkits = required.toolkits.narrowed(toolkits_of(name).whole_majors());
  if (!has(consumer.needed, required.wanted))
    return;
  elf::Symbols imports = imports_from(consumer.path, required.wanted);
  append(required.symbols, imports);
  if (imports.empty())
    add_unversioned(map, elf::imports(consumer.path), required);
  for (const elf::VersionNeed& need : consumer.version_needs)
    if (need.file == required.wanted)
      add_unique(required.versions, need.version);
}

// PyTorch first loads a library that is linked to all of CUDA's and imports nothing. What is really
// used shows in the libraries beside it.
void add_neighbours(const loader::LinkMap& map, RequiredSymbols& required) {
  std::string folder = dir_name(required.consumers.front());
  for (const std::string& name : list_folder(folder)) {
    std::string path = cat(folder, '/', name);
    if (!contains(name, ".so") || has(required.consumers, path))
      continue;
    if (elf::File file = elf::read(path);
        has(file.needed, required.wanted) && !has_other_cuda(file, required))
      add_consumer(map, file, required);
  }
}

// A target may need the same name, as cuSOLVER 13 needs libcusparse.so.12. It was built for its own
// install's copy, so it does not count beside a program for another major.
void add_linked(const loader::LinkMap& map, RequiredSymbols& required) {
  for (bool is_cuda : {false, true})
    for (const loader::Object& object : map.objects())
      if (const elf::File& file = object.file;
          has(file.needed, required.wanted) && (family_of(file.soname) != nullptr) == is_cuda &&
          !(is_cuda && !required.consumers.empty() && has_other_cuda(file, required)))
        add_consumer(map, file, required);
}

} // namespace

bool has_other_cuda(const elf::File& file, const RequiredSymbols& required) {
  Span own = linked_toolkits(file).narrowed(toolkits_of(file.soname).whole_majors());
  return required.family && own.known() && required.toolkits.known() &&
         !own.overlaps(required.toolkits.whole_majors());
}

RequiredSymbols find_required(const loader::LinkMap& map, const std::string& wanted, int opener,
                              const Surroundings* around) {
  RequiredSymbols required{wanted, family_of(wanted)};
  required.around = around;
  required.toolkits = toolkits_of(wanted);
  add_linked(map, required);
  required.is_linked = !required.consumers.empty();
  if (required.symbols.empty()) {
    auto paths = std::make_shared<Strings>();
    for (const loader::Object& object : map.objects())
      paths->push_back(object.file.path);
    required.process_files = paths;
  }
  if (required.is_linked && required.symbols.empty())
    add_neighbours(map, required);
  if (required.consumers.empty() && opener != loader::nobody)
    add_consumer(map, map.file(opener), required);

  // Of equal symbols one is kept. A strong one sorts first, so that it is the one.
  elf::Symbols& symbols = required.symbols;
  ranges::sort(symbols, {}, [](auto& one) { return std::tie(one.name, one.version, one.weak); });
  auto is_same = [](auto& a, auto& b) { return a.name == b.name && a.version == b.version; };
  symbols.erase(std::unique(symbols.begin(), symbols.end(), is_same), symbols.end());
  if (!symbols.empty())
    required.source = RequiredSymbols::Source::imports;
  bool is_toolkit = required.family && required.family->versioning == Versioning::toolkit;
  required.releases =
      is_toolkit && toolkits_of(wanted).known() ? required.toolkits : releases_of(wanted);
  // A path and a file's strings only hint at the CUDA major, so they leave `releases` as it is.
  int consumer = required.consumers.empty() ? loader::nobody
                                            : std::max(map.find_file(required.consumers.front()),
                                                       loader::LinkMap::program);
  required.toolkits =
      required.toolkits.narrowed(wanted_toolkits(map, consumer, wanted, required.toolkits,
                                                 around ? around->packages.get() : nullptr)
                                     .whole_majors());
  return required;
}

elf::Symbols imports_from(const std::string& path, const std::string& library) {
  elf::Symbols imports = elf::imports(path);
  std::erase_if(imports, [&library](const elf::Symbol& symbol) { return symbol.file != library; });
  return imports;
}

} // namespace cudashim
