// A symbol or a symbol version that no copy of a CUDA library would supply.
#include "base/files.h"
#include "explain/explain.h"
#include "explain/installer.h"
#include "explain/refusals.h"

#include <cstring>
#include <cxxabi.h>

namespace cudashim {
namespace {

// The function's own name, which a twin's mangled name must hold too.
std::string last_identifier(const std::string& name) {
  std::string head = name.substr(0, name.find_first_of("(<"));
  auto start = std::find_if_not(head.rbegin(), head.rend(), is_identifier_char);
  return {start.base(), head.end()};
}

std::string newest_like(const std::string& version, const Strings& versions) {
  std::string prefix = version.substr(0, version.find('_') + 1), newest;
  for (const std::string& one : versions)
    if (one.starts_with(prefix) && one.size() > prefix.size() && isdigit(one[prefix.size()]) &&
        strverscmp(one.c_str(), newest.c_str()) > 0)
      newest = one;
  return newest;
}

} // namespace

std::string plain_name(const std::string& symbol) {
  constexpr std::pair<std::string_view, std::string_view> spellings[] = {
      {"[abi:cxx11]", ""},
      {"__cxx11::", ""},
      {" >", ">"},
      {"std::basic_string<char, std::char_traits<char>, std::allocator<char>>", "std::string"}};
  std::unique_ptr<char, void (*)(void*)> plain(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      free);
  std::string text = plain ? plain.get() : symbol;
  for (const auto& [from, to] : spellings)
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;)
      text.replace(at, from.size(), to);
  return text;
}

std::optional<Cause> old_system_library(const RefusedLoad& it) {
  if (!it.error.symbol.empty() || !is_system_version(it.error.version))
    return std::nullopt;
  elf::File provider = elf::read(it.path());
  // The loader stops at the first version that it misses, which need not be the newest.
  Strings needs{it.error.version};
  for (const elf::VersionNeed& need : elf::read(it.error.requester).version_needs)
    needs.push_back(need.version);
  std::string needed = newest_like(it.error.version, needs);
  needed = needed.empty() ? it.error.version : needed;
  std::string provided = newest_like(needed, provider.versions);
  Message origin = describe_origin(it.path(), it.map);
  Cause cause{CauseId::old_system_library,
              provided.empty() ? Message("it needs {symbol}, which {} lacks", needed, origin)
                               : Message("it needs {symbol}, but {} has only up to {newest}",
                                         needed, origin, provided),
              {"rebuild it on this system", "use a newer system or container"}};
  if (needed.starts_with("GLIBC_")) {
    if (Fixes fixes = for_older_system(it.error.requester, it.inventory); !fixes.empty())
      cause.fixes = append(fixes, {cause.fixes.back()});
    return cause;
  }
  if (std::string prefix = real_path(dir_name(it.path()) + "/..");
      is_folder(prefix + "/conda-meta"))
    cause.fixes = {
        {conda_install(prefix, {"libstdcxx-ng", "libgcc-ng"}, it.inventory.environment())}};
  for (const Library& copy : it.inventory.versions_of(it.path())) {
    if (copy.excluded.empty() && has(copy.file.versions, needed)) {
      cause.why.add({"{better} has it", copy.path()});
      cause.fixes = {preload(copy.path())};
      break;
    }
  }
  return cause;
}

std::optional<Cause> other_string_abi(const RefusedLoad& it) {
  if (!it.error.symbol.starts_with("_Z"))
    return std::nullopt;
  const std::string& wanted = it.error.symbol;
  std::string name = plain_name(wanted), identifier = last_identifier(name);
  bool is_new = contains(wanted, "cxx11");
  for (const loader::Object& object : it.map.objects())
    for (const elf::Symbol& symbol : elf::exports(object.file.path))
      if (contains(symbol.name, "cxx11") != is_new && contains(symbol.name, identifier) &&
          plain_name(symbol.name) == name)
        return Cause(
            CauseId::cxx_abi,
            {"it needs {symbol}, which {file} has only for the other C++ string ABI; no CUDA path "
             "will help",
             name, object.file.path},
            {phrase("install a build of it with -D_GLIBCXX_USE_CXX11_ABI={}", is_new ? 0 : 1),
             "build it here"});
  return std::nullopt;
}

std::optional<Cause> undefined_symbol(const RefusedLoad& it) {
  if (it.error.kind != LoadError::Kind::lack)
    return std::nullopt;
  const LoadError& lack = it.error;
  std::string what = lack.symbol.empty() ? "version " + lack.version : plain_name(lack.symbol);
  std::string provider = lack.provider;
  const Family* family = family_of_function(lack.symbol);
  for (const elf::VersionNeed& need : elf::read(lack.requester).version_needs)
    if (provider.empty() && need.version == lack.version)
      provider = need.file;
  for (const std::string& name : elf::read(lack.requester).needed)
    if (provider.empty() && family && family_of(name) == family)
      provider = name;
  if (int object = provider.empty() ? loader::nobody : it.map.find(provider);
      object != loader::nobody)
    provider = it.map.file(object).path;
  if (std::optional<Cause> cause =
          !family_of(provider) ? for_other_build(lack.requester, lack.symbol, it.map, it.inventory)
                               : std::nullopt)
    return cause;
  int requester = it.map.find_file(absolute_path(lack.requester));
  if (std::optional<Cause> cause = from_wrong_release(
          provider, what,
          requester == loader::nobody ? Strings{lack.requester} : it.map.chain(requester),
          it.inventory))
    return cause;
  if (provider.empty())
    return Cause(CauseId::undefined_symbol,
                 Message("it needs {symbol}, which none of its libraries has", what)
                     .add(family ? "" : "no CUDA path will help"),
                 {"reinstall or rebuild it against the versions that are installed"});
  return Cause(CauseId::undefined_symbol,
               {"it needs {symbol}, which {} lacks; so does every other copy that was found", what,
                describe_origin(provider, it.map)},
               {phrase("install the release of {} that it was built for",
                       family_of(provider) ? family_of(provider)->title : base_name(provider))});
}

} // namespace cudashim
