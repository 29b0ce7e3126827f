// A function that is missed after every load has worked: by dlsym, or by the loader at the first
// call. For a CUDA library, the ABI facts tell whether it is too old or too new to have it.
#include "abi/facts.h"
#include "base/files.h"
#include "diagnose/examine.h"
#include "explain/imports.h"
#include "inventory/machine.h"

namespace cudashim {
namespace {

constexpr size_t most_deaths = 3;

// A driver keeps every function that an older one had.
Cause driver_lacks(const std::string& function, const std::string& path,
                   const loader::LinkMap& map) {
  std::string version = driver_version(elf::read(path));
  std::optional<Release> cuda = newest_cuda(version);
  Message origin = describe_origin(path, map);
  Cause cause{CauseId::old_driver,
              cuda ? Message("{} is driver {driver} (CUDA {driver_cuda}), which lacks {symbol}",
                             origin, version, *cuda, function)
                   : Message("{} lacks {symbol}", origin, function),
              {in_wsl()         ? "upgrade the driver on Windows"
               : in_container() ? "upgrade the driver on the host"
                                : "upgrade the driver",
               cuda ? phrase("use a build for CUDA {} or older", to_string(*cuda))
                    : "use a build for an older CUDA"}};
  cause.why.add("the program was probably built for a newer driver");
  return cause;
}

// Adds which releases have the function, if the facts know that and the library is none of them.
void add_releases(Cause& cause, const std::string& function, const Library& library) {
  const abi::FactTexts* texts = abi::find_facts(library.family->id);
  if (!texts || !library.releases.known())
    return;
  abi::Facts facts(texts->generated);
  abi::Releases having = facts.declaring(function, facts.with_headers);
  auto name = [&library](Release it) { return describe_release(*library.family, {it, it}); };
  if (!having.empty() && having.back() < library.releases.first) {
    cause.why.add({"it was removed after {last_release}", name(having.back())});
    cause.fixes = {phrase("use a build of the program for {}", library.version()),
                   phrase("use {} from {}", stem_of(library.soname), name(having.back()))};
  } else if (!having.empty() && library.releases.first < having.front()) {
    cause.why.add({"the library is too old, and {first_release} has it", name(having.front())});
    // An upgrade within the major helps only if that major has the function.
    if (cause.fixes.empty() || cause.fixes[0].actions.empty() ||
        having.front().major != library.releases.first.major)
      cause.fixes = {
          phrase("use {} from {} or later", stem_of(library.soname), name(having.front()))};
  }
}

// `cause` says only that the library at `path` lacks the function.
void say_why_absent(Cause& cause, const std::string& function, const std::string& path,
                    const loader::LinkMap& map, Inventory& inventory) {
  Library library = inventory.library_at(path);
  if (!library.family)
    return;
  if (library.family->versioning != Versioning::driver)
    add_releases(cause, function, library);
  else if (serves_function(path, function) && !is_stub(library.file))
    cause = driver_lacks(function, path, map);
}

// Another copy under the same soname that has the function, or "".
std::string copy_with(const std::string& function, const std::string& path, Inventory& inventory) {
  std::string soname = elf::read(path).soname, kernel = kernel_driver_version();
  for (const Library& copy : inventory.versions_of(soname.empty() ? path : soname)) {
    // A part of the driver works only with the kernel module of its own version.
    bool fits = !copy.family || copy.family->versioning != Versioning::driver ||
                (!kernel.empty() && driver_version(copy.file) == kernel);
    if (fits && copy.soname == soname && copy.excluded.empty() && !same_file(copy.path(), path) &&
        elf::Exports(copy.path()).defines(function))
      return copy.path();
  }
  return "";
}

} // namespace

Finding explain_with_releases(const RefusedLoad& it, const std::string& name, int caller) {
  Finding finding = explain_refusal(it, name, caller);
  const std::string& function = it.error.symbol;
  if (int library = cuda_library_for(function, it.map);
      finding.cause.id == CauseId::undefined_symbol && library != loader::nobody &&
      !elf::Exports(it.map.file(library).path).defines(function))
    say_why_absent(finding.cause, function, it.map.file(library).path, it.map, it.inventory);
  // A C++ name can fill several lines, so those are only counted.
  if (const Strings& more = it.error.more; !more.empty())
    finding.cause.why.add(
        {"also missing: {more_symbols}",
         more[0].starts_with("_Z") ? counted(more.size(), "other symbol") : join_some(more, 3)});
  return finding;
}

Diagnosis examine(const Context& context, const subject::FailedLookup& it) {
  Diagnosis result = begin(context, it.map);
  const std::string &path = it.error.file, &function = it.error.symbol;
  Message origin = describe_origin(path, it.map);
  Cause cause{CauseId::undefined_symbol,
              it.error.version.empty()
                  ? Message("{} lacks {symbol}", origin, function)
                  : Message("{} lacks {symbol} of version {}", origin, function, it.error.version),
              {phrase("install the release of {} that the program was built for", stem_of(path))}};
  Strings chain = it.map.chain(std::max(it.map.find_file(it.caller), loader::LinkMap::program));
  if (std::string better =
          it.error.version.empty() ? copy_with(function, path, *result.inventory) : "";
      !better.empty())
    cause = {CauseId::shadowed,
             {"{} is in use, but it lacks {symbol}; {better} has it", origin, function, better},
             {way_to(better, path, it.map)}};
  else if (it.error.version.empty())
    cause = from_wrong_release(path, function, chain, *result.inventory).value_or(cause);
  if (cause.id == CauseId::undefined_symbol && it.error.version.empty())
    say_why_absent(cause, function, path, it.map, *result.inventory);
  Finding finding = suspect(function, phrase("{} was not found in {}", function, base_name(path)),
                            cause, {Relation::needed, chain});
  finding.matters = "it is the last function that was missed before the job failed; some programs "
                    "only check whether one is there";
  result.findings = {finding};
  return result;
}

Diagnosis examine(const Context& context, const subject::Died& it) {
  Diagnosis result = begin(context, it.map);
  std::string program = base_name(it.map.file(loader::LinkMap::program).path);
  std::vector<LoadError> errors = foresee_errors(it.map, 0);
  std::erase_if(errors, [](const LoadError& error) { return error.symbol.empty(); });
  // Lazy binding lets a healthy library lack what it never calls. So where there is a reason to
  // blame some of the imports, the others are left out.
  auto is_idle = [&](const LoadError& error) {
    return error.is_guess && error.provider.empty() &&
           !find_shadow({error, it.map, *result.inventory});
  };
  if (!it.is_certain || !ranges::all_of(errors, is_idle))
    std::erase_if(errors, is_idle);
  errors.resize(std::min(errors.size(), most_deaths));
  for (const LoadError& error : errors) {
    int requester = std::max(it.map.find_file(error.requester), loader::LinkMap::program);
    Finding finding = explain_with_releases({error, it.map, *result.inventory},
                                            base_name(error.requester), requester);
    finding.asker = {Relation::needed, it.map.chain(requester)};
    finding.headline = it.is_certain ? phrase("{} died of a symbol lookup error", program)
                                     : phrase("{} may have died of a symbol lookup error", program);
    // The program's parent may set the library path anew, and then only this helps.
    if (auto stale = finding.cause.why.details.find("file");
        finding.cause.id == CauseId::shadowed && stale != finding.cause.why.details.end() &&
        !context.packages->owner_of(stale->second) &&
        !library_path_entry(stale->second, it.map).empty())
      finding.cause.fixes.emplace_back(
          phrase("remove {}, if an older install has left it behind", stale->second));
    add_new(result.findings, {finding});
  }
  return result;
}

} // namespace cudashim
