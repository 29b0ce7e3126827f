// Stubs are found through the file's symbols, and are of two kinds:
//
// - A compiled function that refers to its own name as a string. The compiler may have moved that
//   into a helper, which then counts as a part of the stub if nothing else reaches it. If it has
//   copied the stub into a caller, that caller refers to the string too.
// - A trampoline of Implib.so, whose name is in a table. It is assembly, and so is never copied.
//
// A stub is unused if only unused stubs refer to it, and nothing else refers to its name.
#include "elf/stubs.h"

#include "elf/references.h"

namespace cudashim::elf {
namespace {

struct Extent {
  uint64_t address = 0, size = 0;

  bool holds(uint64_t place) const { return place != from_data && place - address < size; }
};

struct NamedFunction : Extent {
  bool is_trampoline = false;
  bool is_ambiguous = false;  // Its name or its address is also another function's.
  std::set<uint64_t> strings; // The addresses of its name among the constants.
  std::vector<Extent> helpers;

  bool owns(uint64_t place) const {
    return holds(place) || ranges::any_of(helpers, [&](auto& it) { return it.holds(place); });
  }
};
using NamedFunctions = std::map<std::string, NamedFunction, std::less<>>;

void recognize_trampoline(Image& image, NamedFunction& function) {
  // cmpq $0, SLOT(%rip); je 1f; jmp *SLOT(%rip); 1: push $NUMBER; call RESOLVE; ...
  constexpr std::string_view landing_pad = "\xf3\x0f\x1e\xfa", compare = "\x48\x83\x3d",
                             jump("\0\x74\x06\xff\x25", 5);
  constexpr size_t jump_at = 7, push_at = 16, shortest = 25;
  char bytes[landing_pad.size() + push_at + 1];
  image.file.read(image.offset_of(function.address), bytes, sizeof bytes);
  std::string_view code(bytes, sizeof bytes);
  code.remove_prefix(code.starts_with(landing_pad) ? landing_pad.size() : 0);
  function.is_trampoline = code.starts_with(compare) && code.substr(jump_at).starts_with(jump) &&
                           (code[push_at] == '\x68' || code[push_at] == '\x6a');
  if (function.is_trampoline)
    function.size = code.data() - bytes + shortest;
}

// Calls `take` with each function of the table, and the offset of its name.
template <typename Take>
void for_each_function(Image& image, const Section& table, Take take) {
  std::vector<Section> sections = sections_of(image);
  if (table.link >= sections.size())
    throw Damaged{"its symbols have no names"};
  for_each_entry<Elf64_Sym>(image, table.offset, table.size, [&](const Elf64_Sym& symbol) {
    if (symbol.st_shndx < sections.size() && (sections[symbol.st_shndx].flags & SHF_EXECINSTR))
      take(symbol, sections[table.link].offset + symbol.st_name);
  });
}

// The functions that have one of the prefixes, and whose names are among the file's constants.
NamedFunctions named_functions(Image& image, const Strings& prefixes) {
  std::optional<Section> exported = section_of_type(image, SHT_DYNSYM);
  std::optional<Section> all = section_of_type(image, SHT_SYMTAB);
  if (!exported)
    return {};
  // Most names are long ones of C++, which are not worth copying.
  constexpr size_t start_size = 2;
  Strings starts, starts_found;
  for (const std::string& prefix : prefixes)
    add_unique(starts, prefix.substr(0, start_size));
  NamedFunctions functions;
  for_each_function(image, all.value_or(*exported), [&](const Elf64_Sym& symbol, uint64_t name_at) {
    std::string start(start_size, '\0');
    image.file.read(name_at, start.data(), start.size());
    if (!has(starts, start))
      return;
    std::string name = image.file.string_at(name_at);
    if (ranges::none_of(prefixes, [&](auto& prefix) { return name.starts_with(prefix); }))
      return;
    auto [entry, is_new] = functions.insert({name, {{symbol.st_value, symbol.st_size}}});
    entry->second.is_ambiguous = !is_new;
    add_unique(starts_found, start);
  });
  if (functions.empty())
    return {};

  for_each_word(image, starts_found, [&](uint64_t address, std::string_view word) {
    if (auto entry = functions.find(word); entry != functions.end())
      entry->second.strings.insert(address);
  });
  std::erase_if(functions, [](const auto& entry) { return entry.second.strings.empty(); });
  std::multimap<uint64_t, NamedFunctions::value_type*> by_address;
  for (auto& entry : functions) {
    recognize_trampoline(image, entry.second);
    by_address.emplace(entry.second.address, &entry);
  }
  // Another file could call it by its other name.
  for_each_function(image, *exported, [&](const Elf64_Sym& symbol, uint64_t name_at) {
    for (auto [same, end] = by_address.equal_range(symbol.st_value); same != end; ++same)
      same->second->second.is_ambiguous |= image.file.string_at(name_at) != same->second->first;
  });
  return functions;
}

// Gives each compiled function those that it calls, unless they are exported.
void find_helpers(Image& image, NamedFunctions& functions) {
  constexpr uint64_t largest_stub = 4096;
  std::multimap<uint64_t, NamedFunction*> callers;
  for (auto& [name, function] : functions) {
    if (function.is_trampoline || function.size > largest_stub)
      continue;
    std::string code(function.size, '\0');
    image.file.read(image.offset_of(function.address), code.data(), code.size());
    for (uint64_t target : targets_of(function.address, code))
      callers.emplace(target, &function);
  }
  std::optional<Section> exported = section_of_type(image, SHT_DYNSYM);
  std::optional<Section> all = section_of_type(image, SHT_SYMTAB);
  if (callers.empty() || !exported || !all)
    return;
  for_each_function(image, *exported,
                    [&](const Elf64_Sym& symbol, uint64_t) { callers.erase(symbol.st_value); });
  for_each_function(image, *all, [&](const Elf64_Sym& symbol, uint64_t) {
    // With several callers it would be no one's own.
    if (symbol.st_size > 0 && callers.count(symbol.st_value) == 1)
      callers.extract(symbol.st_value)
          .mapped()
          ->helpers.push_back({symbol.st_value, symbol.st_size});
  });
}

void drop_shared_helpers(NamedFunction& function, const References& references) {
  std::erase_if(function.helpers, [&](const Extent& helper) {
    return !ranges::all_of(references.at(helper.address),
                           [&](uint64_t place) { return function.holds(place); });
  });
}

bool is_stub(const NamedFunction& function, const References& references) {
  return function.is_trampoline || ranges::any_of(function.strings, [&](uint64_t string) {
           return ranges::any_of(references.at(string),
                                 [&](uint64_t place) { return function.owns(place); });
         });
}

// A copy of the name that nothing refers to may be one in an array of arrays, and so is not its
// own.
bool has_name_to_itself(const NamedFunction& stub, const References& references) {
  // A trampoline needs an entry in its table. So if there is only one reference, it is that.
  if (stub.is_trampoline)
    return stub.strings.size() == 1 &&
           references.at(*stub.strings.begin()) == std::vector{from_data};
  return ranges::all_of(stub.strings, [&](uint64_t string) {
    const std::vector<uint64_t>& places = references.at(string);
    return !places.empty() &&
           ranges::all_of(places, [&](uint64_t place) { return stub.owns(place); });
  });
}

Stubs sort_by_use(const NamedFunctions& stubs, const References& references) {
  std::map<uint64_t, const NamedFunction*> by_address;
  for (const auto& [name, stub] : stubs)
    by_address[stub.address] = &stub;
  std::multimap<const NamedFunction*, const NamedFunction*> calls;
  std::vector<const NamedFunction*> reached;
  for (const auto& [name, stub] : stubs) {
    if (stub.is_ambiguous || !has_name_to_itself(stub, references))
      reached.push_back(&stub);
    for (uint64_t place : references.at(stub.address)) {
      auto after = by_address.upper_bound(place);
      const NamedFunction* caller = after == by_address.begin() ? nullptr : prev(after)->second;
      if (!caller || !caller->holds(place))
        reached.push_back(&stub);
      else if (!caller->is_trampoline) // Its bytes only look like a call of another stub.
        calls.emplace(caller, &stub);
    }
  }
  std::set<uint64_t> used;
  while (!reached.empty()) {
    const NamedFunction* stub = reached.back();
    reached.pop_back();
    used.insert(stub->address);
    while (auto call = calls.extract(by_address[stub->address]))
      reached.push_back(call.mapped());
  }
  Stubs sorted;
  for (const auto& [name, stub] : stubs)
    (used.contains(stub.address) ? sorted.used : sorted.unused).push_back(name);
  return sorted;
}

} // namespace

Stubs stubs_in(const std::string& path, const Strings& prefixes,
               const std::function<void()>& while_reading) {
  try {
    Reader reader(path);
    Image image(reader);
    NamedFunctions functions =
        shows_references(image) ? named_functions(image, prefixes) : NamedFunctions{};
    if (functions.empty())
      return {};
    find_helpers(image, functions);
    std::set<uint64_t> addresses;
    for (const auto& [name, function] : functions) {
      addresses.insert(function.address);
      addresses.insert(function.strings.begin(), function.strings.end());
      for (const Extent& helper : function.helpers)
        addresses.insert(helper.address);
    }
    References references = references_to(image, addresses, while_reading);
    for (auto& [name, function] : functions)
      drop_shared_helpers(function, references);
    std::erase_if(functions, [&](const auto& entry) { return !is_stub(entry.second, references); });
    return sort_by_use(functions, references);
  } catch (const Damaged&) {
    return {};
  }
}

} // namespace cudashim::elf
