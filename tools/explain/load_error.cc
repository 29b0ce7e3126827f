#include "explain/load_error.h"

#include "base/files.h"
#include "catalog/families.h"
#include "explain/imports.h"

#include <set>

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

} // namespace

LoadError parse_load_error(const std::string& text, std::string file) {
  using enum LoadError::Kind;
  file = file.empty() ? text.substr(0, text.find(": ")) : file;
  std::string rest = text.substr(text.starts_with(file) ? file.size() : 0);
  constexpr std::string_view absent = ": cannot open shared object file: No such file or directory";
  if (text.ends_with(absent))
    return {.kind = not_found, .file = text.substr(0, text.size() - absent.size()), .text = text};
  if (size_t by = text.find("' not found (required by "); by != std::string::npos) {
    std::string requester = text.substr(text.find("by ", by) + 3);
    return {lack,
            file,
            requester.substr(0, requester.rfind(')')),
            "",
            word_after(text, "version `", "'"),
            file,
            text};
  }
  if (contains(rest, "undefined symbol: "))
    return {lack,
            file,
            file,
            word_after(rest, "undefined symbol: ", ","),
            word_after(text, ", version ", " "),
            "",
            text};
  // Before glibc 2.30.
  if (contains(text, " not defined in file "))
    return {lack,
            file,
            file,
            word_after(rest, "symbol ", ", "),
            word_after(rest, " version ", " "),
            word_after(text, " not defined in file ", " "),
            text};
  return {.kind = contains(text, "static TLS")                       ? static_tls
                  : contains(text, "cannot enable executable stack") ? executable_stack
                  : contains(text, "failed to map segment")          ? cannot_map
                                                                     : other,
          .file = file,
          .text = text};
}

std::vector<LoadError> foresee_errors(const loader::LinkMap& map, int first) {
  std::vector<LoadError> errors;
  std::set<int> at_fault;
  std::map<int, elf::Exports> exports;
  for (int object = first; object < std::ssize(map.objects()); ++object) {
    const elf::File& file = map.file(object);
    bool uses_cuda = false;
    for (const elf::VersionNeed& need : file.version_needs) {
      int provider = map.provider(need.file, object);
      if (provider == loader::nobody)
        continue;
      uses_cuda = uses_cuda || family_of(need.file);
      // The loader lets a library without any versions pass.
      const elf::File& library = map.file(provider);
      if (!library.versions.empty() && !has(library.versions, need.version) &&
          at_fault.insert(provider).second)
        errors.push_back(
            {LoadError::Kind::lack, library.path, file.path, "", need.version, library.path});
    }
    for (const elf::Symbol& symbol : uses_cuda ? elf::imports(file.path) : elf::Symbols{}) {
      int provider = family_of(symbol.file) ? map.provider(symbol.file, object) : loader::nobody;
      if (provider != loader::nobody && !symbol.weak &&
          !exports.try_emplace(provider, map.file(provider).path)
               .first->second.find(symbol.name, symbol.version) &&
          at_fault.insert(provider).second)
        errors.push_back(
            {LoadError::Kind::lack, file.path, file.path, symbol.name, symbol.version});
    }
  }
  for (const LoadError& error : undefined_imports(map, first))
    if (error.provider.empty() || at_fault.insert(map.find(error.provider)).second)
      errors.push_back(error);
  return errors;
}

std::vector<loader::Missing> confirm_missing(std::vector<loader::Missing> missing,
                                             const std::string& opened, const LoadError& error,
                                             const loader::LinkMap& map, int caller) {
  const std::string& name = error.file;
  if (ranges::any_of(missing, [&name](const loader::Missing& one) {
        return base_name(one.name) == base_name(name);
      }))
    return missing;
  // The loader remembers folders that did not exist, so it can miss a file that is there by now.
  if (error.kind != LoadError::Kind::not_found)
    return {};
  int found = map.find(name);
  bool has_parent = found != loader::nobody && map.objects()[found].is_needed;
  int requester = has_parent ? map.objects()[found].parent : caller;
  // A stand-in for any name but the one opened must not become the program's handle.
  bool is_needed = has_parent || base_name(name) != base_name(opened);
  return {{name, requester, is_needed, {map.search(name, requester).places}}};
}

bool is_system_version(const std::string& version) {
  return has({"GLIBC_", "GLIBCXX_", "CXXABI_", "GCC_"}, version.substr(0, version.find('_') + 1));
}

} // namespace cudashim
