#include "compat/judge.h"

#include "base/files.h"
#include "base/own_files.h"

#include <algorithm>

namespace cudashim {
namespace {

using Exports = std::multimap<std::string, elf::Symbol, std::less<>>;

Exports exports_of(const Library& target) {
  Exports exports;
  for (const elf::Symbol& symbol : elf::exports(target.path()).value_or(elf::Symbols{}))
    exports.emplace(symbol.name, symbol);
  return exports;
}

// The definition of that version, or else the default one.
const elf::Symbol* definition(const Exports& exports, const std::string& name,
                              const std::string& version) {
  const elf::Symbol* found = nullptr;
  for (auto [entry, end] = exports.equal_range(name); entry != end; ++entry)
    if (entry->second.version == version || (!found && !entry->second.hidden))
      found = &entry->second;
  return found;
}

// The loader goes past an alias by itself to a symbol that has no version, or the one asked for.
bool needs_stub(const elf::Symbol& defined, const std::string& version) {
  return !defined.version.empty() && defined.version != version;
}

Strings find_lacking(const Use& use, const Exports& exports) {
  Strings lacking;
  for (const elf::Symbol& used : use.symbols) {
    const elf::Symbol* defined = definition(exports, used.name, used.version);
    // A string may be the name in the header, where the library exports that name with _v2.
    if (!defined && use.source == Use::Source::strings)
      defined = definition(exports, used.name + "_v2", "");
    bool unreachable = defined && !defined->is_function && !used.version.empty() &&
                       needs_stub(*defined, used.version);
    if ((!defined || unreachable) && !used.weak)
      add_unique(lacking, used.name);
  }
  return lacking;
}

std::string what_is_there(const Use& use, const Library& target) {
  if (use.source == Use::Source::nothing)
    return "which functions the program uses is not known";
  return cat(target.version(), " has ", use.symbols.size() == 1 ? "the " : "all ",
             counted(use.symbols.size(), "function"),
             use.source == Use::Source::imports ? " used" : " named in the program");
}

Judgement judge_same_library(const Use& use, const Library& target) {
  if (use.toolkits.known() && !use.toolkits.whole_majors().overlaps(target.toolkits))
    return {Verdict::unknown, cat("it has the same soname, but is built for CUDA ",
                                  to_string(target.toolkits.whole_majors()),
                                  " and the program for ", to_string(use.toolkits.whole_majors()))};
  for (const std::string& version : use.versions)
    if (!target.file.versions.empty() && !has(target.file.versions, version) &&
        target.soname == use.wanted)
      return {Verdict::unsafe, "it lacks the symbol version " + version};
  return {Verdict::exact, "it is the same library"};
}

Judgement judge_other_version(const Use& use, const Library& target) {
  const Span &wanted = use.releases, &offered = target.releases;
  bool newer_minor = wanted.known() && offered.known() &&
                     wanted.last.major == offered.first.major &&
                     wanted.first.major == offered.last.major && wanted.first < offered.first;
  if (newer_minor)
    return {Verdict::compatible,
            cat(what_is_there(use, target),
                "; a newer minor of the same major; only symbols were compared")};
  return {Verdict::unknown,
          cat(what_is_there(use, target), ", but ",
              use.family ? "it is not a newer minor of the same major" : "it is another soname",
              "; only symbols were compared")};
}

} // namespace

const char* to_string(Verdict verdict) {
  constexpr const char* names[] = {"exact", "compatible", "adapted", "unknown", "unsafe"};
  return names[static_cast<int>(verdict)];
}

bool is_same_library(const std::string& wanted, const Library& target) {
  std::string name = base_name(wanted);
  // A name without a version asks for whichever there is. A full one is the file's own.
  return name == target.soname || (name == stem_of(target.soname) + ".so") ||
         (name.starts_with(target.soname + ".") && name == base_name(real_path(target.path())));
}

Judgement judge(Use& use, const Library& target) {
  if (!target.file.ok())
    return {Verdict::unsafe, target.file.problem};
  bool same = is_same_library(use.wanted, target);
  if (use.family && target.family && stem_of(use.wanted) != stem_of(target.soname))
    return {Verdict::unsafe, cat("it is another library, ", target.soname)};
  if (!same && use.family && use.family->versioning == Versioning::driver)
    return {Verdict::unsafe, "no other version can stand in for the driver"};
  if (!same)
    look_at_strings(use);

  Strings lacking = use.symbols.empty() ? Strings{} : find_lacking(use, exports_of(target));
  if (!lacking.empty())
    return {Verdict::unsafe,
            cat(target.version(), " lacks ", join_some(lacking, 8), ", which the program uses"),
            lacking};
  return same ? judge_same_library(use, target) : judge_other_version(use, target);
}

Alias design_alias(const Use& use, const Library& target, const Judgement& judgement) {
  using Kind = AliasFunction::Kind;
  Alias alias{use.wanted, target.path(), own_file("libexec/libcudashim-alias.so"), use.versions};
  // A consumer that comes later will ask for the soname, as NVIDIA's libraries have it.
  std::string main_version = base_name(use.wanted);
  add_unique(alias.versions, main_version);
  if (use.family)
    alias.not_supported = use.family->not_supported;

  Exports exports = exports_of(target);
  auto add = [&](const std::string& name, const std::string& version) {
    const elf::Symbol* defined = definition(exports, name, version);
    bool is_default = version == main_version;
    if (has(judgement.lacking, name) && !defined)
      alias.functions.push_back({Kind::trap, name, version, is_default});
    else if (defined && defined->is_function && needs_stub(*defined, version))
      alias.functions.push_back({Kind::forward, name, version, is_default, name, defined->version});
  };
  for (const auto& [name, symbol] : exports)
    if (!symbol.hidden)
      add(name, main_version);
  for (const std::string& name : judgement.lacking)
    add(name, main_version);
  for (const elf::Symbol& used : use.symbols)
    if (!used.version.empty() && used.version != main_version)
      add(used.name, used.version);
  return alias;
}

} // namespace cudashim
