#include "explain/shadow.h"

#include "base/files.h"
#include "explain/finding.h"

namespace cudashim {
namespace {

// The text after `mark`, up to the first of `ends`.
std::string word_after(const std::string& text, std::string_view mark, const char* ends) {
  size_t at = text.find(mark);
  if (at == std::string::npos)
    return "";
  at += mark.size();
  return text.substr(at, text.find_first_of(ends, at) - at);
}

bool supplies(const elf::File& file, const Lack& lack) {
  if (lack.symbol.empty())
    return has(file.versions, lack.version);
  elf::Symbols symbols = elf::exports(file.path).value_or(elf::Symbols{});
  return ranges::any_of(symbols, [&lack](const elf::Symbol& symbol) {
    return symbol.name == lack.symbol &&
           (lack.version.empty() || symbol.version.empty() || symbol.version == lack.version);
  });
}

} // namespace

std::optional<Lack> parse_lack(const std::string& error) {
  std::string subject = error.substr(0, error.find(": "));
  if (size_t by = error.find("' not found (required by "); by != std::string::npos) {
    std::string requester = error.substr(error.find("by ", by) + 3);
    return Lack{requester.substr(0, requester.rfind(')')), "", word_after(error, "version `", "'"),
                subject};
  }
  if (contains(error, ": undefined symbol: "))
    return Lack{subject, word_after(error, ": undefined symbol: ", ","),
                word_after(error, ", version ", " ")};
  // Before glibc 2.30.
  if (contains(error, " not defined in file "))
    return Lack{subject, word_after(error, ": symbol ", ", "),
                word_after(error.substr(subject.size()), " version ", " "),
                word_after(error, " not defined in file ", " ")};
  return std::nullopt;
}

bool is_system_version(const std::string& version) {
  for (const char* prefix : {"GLIBC_", "GLIBCXX_", "CXXABI_", "GCC_"})
    if (version.starts_with(prefix))
      return true;
  return false;
}

std::optional<Shadow> find_shadow(const std::string& error, const loader::LinkMap& map,
                                  Inventory& inventory) {
  std::optional<Lack> lack = parse_lack(error);
  int requester = lack ? map.find_file(absolute_path(lack->requester)) : loader::nobody;
  if (!lack || requester == loader::nobody || is_system_version(lack->version))
    return std::nullopt;
  for (const std::string& name : map.file(requester).needed) {
    int object = map.find(name);
    if (object == loader::nobody || contains(name, "/") ||
        (!lack->provider.empty() && base_name(lack->provider) != name))
      continue;
    Shadow shadow{name, object, requester, lack->symbol.empty() ? lack->version : lack->symbol};
    shadow.unfit.push_back(map.file(object).path);
    for (const Library& copy : inventory.versions_of(name)) {
      if (copy.soname != name || !copy.excluded.empty() || same_file(copy.path(), shadow.unfit[0]))
        continue;
      if (!supplies(copy.file, *lack))
        shadow.unfit.push_back(copy.path());
      else if (shadow.better.empty())
        shadow.better = copy.path();
    }
    if (!shadow.better.empty() && !supplies(map.file(object), *lack))
      return shadow;
  }
  return std::nullopt;
}

std::string who_loaded(int object, const loader::LinkMap& map) {
  const std::string& path = map.file(object).path;
  int parent = map.objects()[object].parent;
  return parent == loader::nobody
             ? phrase("{} was opened first", path)
             : phrase("{} was loaded first, for {}", path, map.file(parent).path);
}

} // namespace cudashim
