// A library is there but lacks a function. Its package often tells why: another wheel has written
// over it, it is not the version that was asked for, or it is older or newer than its user.
#include "base/files.h"
#include "catalog/packages.h"
#include "explain/installer.h"
#include "explain/packages.h"

namespace cudashim {
namespace {

// "12.4" for __nvJitLinkCreate_12_4, and otherwise "".
std::string release_in_symbol(const std::string& symbol) {
  Strings parts = split(symbol, '_');
  return parts.size() > 2 && parse_number(parts.end()[-2]) && parse_number(parts.back())
             ? cat(parts.end()[-2], '.', parts.back())
             : "";
}

std::optional<Cause> dropped_function(const std::string& symbol, Inventory& inventory) {
  for (const DroppedFunctions& row : dropped_functions) {
    for (const Package& package : inventory.own_packages()) {
      if (!symbol.starts_with(row.prefix) || package.name != row.package ||
          is_older(package.version, row.since))
        continue;
      std::optional<Requirement> older =
          inventory.within_limits({package.name, cat('<', row.since)}, package.is_conda());
      return Cause(CauseId::other_package,
                   {"it needs {symbol}, which {other_package} has dropped since {}; this "
                    "environment has {installed_version}",
                    symbol, package.name, row.since, package.version},
                   {older ? Fix(Installer::of(package, inventory).change(package, {older->text()}))
                          : Fix("upgrade the package that needs it, since another one forbids an "
                                "earlier release")});
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<Cause> overwritten(const std::string& path, Inventory& inventory) {
  Packages& packages = inventory.packages();
  std::vector<OwnedFile> owners = packages.wheels_with(path);
  if (owners.size() < 2 || !is_as_recorded(owners[0]))
    return std::nullopt;
  const Package& winner = owners[0].package;
  for (const OwnedFile& lost : owners) {
    const Package& loser = lost.package;
    if (loser.name == winner.name || lost.size == owners[0].size || !is_for_gpu(loser, packages))
      continue;
    // Of two builds for CUDA, the lost one matters only if a package asks for it.
    Demands for_loser = inventory.demands_on(loser), for_winner = inventory.demands_on(winner);
    bool both_for_gpu = is_for_gpu(winner, packages);
    if (both_for_gpu && for_loser.empty())
      continue;
    Cause cause{
        CauseId::overwritten_files,
        {"{overwriter} and {overwritten} have the same files, and {file} is now the first one's",
         winner.title(), loser.title(), lost.path},
        {reinstall(loser, inventory)}};
    if (!for_loser.empty())
      cause.why.add({"{} needs the second", for_loser[0].by.title()});
    // To uninstall one of them deletes the files of both, and the download may then fail. So that
    // comes second, although it lasts longer.
    if (for_winner.empty())
      cause.fixes.push_back(
          Installer::of(winner, inventory).uninstall(winner).then(cause.fixes[0]));
    if (!for_winner.empty() && both_for_gpu) {
      cause.why.add({"{also_needed_by} needs the first", for_winner[0].by.title()});
      cause.fixes[0].text = phrase("this may break {}", for_winner[0].by.name);
      cause.fixes.insert(
          cause.fixes.begin(),
          phrase("keep {} and {} in separate environments, or take their builds for one CUDA",
                 for_loser[0].by.name, for_winner[0].by.name));
    }
    return cause;
  }
  return std::nullopt;
}

std::optional<Cause> from_wrong_release(const std::string& provider, const std::string& symbol,
                                        const Strings& chain, Inventory& inventory) {
  if (provider.empty())
    return dropped_function(symbol, inventory);
  if (std::optional<Cause> cause = overwritten(provider, inventory)) {
    cause->why.add({"it lacks {symbol}", symbol});
    return cause;
  }
  const Family* family = family_of(provider);
  if (!family || family->versioning == Versioning::driver)
    return std::nullopt;
  Installer installer(chain, inventory);
  std::optional<OwnedFile> owner = inventory.packages().owner_of(provider);
  Message lack("{} lacks {symbol}",
               owner ? Message("{file} of {}", base_name(provider), owner->package.title())
                     : Message("{file}", provider),
               symbol);
  lack.details["file"] = provider;
  // The wheel that was asked for is absent, or has another version.
  if (Demands unmet = installer.unmet_demands(*family); !unmet.empty()) {
    std::vector<Requirement> wanted;
    for (const Demand& demand : unmet)
      wanted.push_back(demand.requirement);
    const loader::Search nowhere;
    bool is_wheels = owner && !owner->package.is_conda();
    return Cause(
        CauseId::other_package,
        lack.add({"{} needs {other_package}{required}", unmet[0].by.title(), wanted[0].name,
                  wanted[0].versions}),
        {installer.wheels(wanted, *family, cuda_of(unmet[0].by, inventory.packages()).first.major,
                          is_wheels ? nullptr : &nowhere)});
  }
  if (owner && owner->size >= 0 && !is_as_recorded(*owner))
    return Cause(CauseId::overwritten_files,
                 lack.add("it is not the file that this wheel installed"),
                 {reinstall(owner->package, inventory)});
  Fixes fixes = installer.newer_library(provider, release_in_symbol(symbol));
  if (fixes.empty())
    return std::nullopt;
  if (fixes[0].text.empty())
    fixes[0].text = "a later release probably has it";
  return Cause(CauseId::undefined_symbol, lack, fixes);
}

} // namespace cudashim
