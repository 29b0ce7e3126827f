// What is wrong among packages although no load has failed. Such a job goes on without the GPU, or
// fails in Python code, where the shim sees nothing.
#include "base/files.h"
#include "catalog/packages.h"
#include "explain/installer.h"
#include "explain/packages.h"

#include <set>

namespace cudashim {
namespace {

void check_bases(const Package& package, Inventory& inventory, Findings& findings) {
  Packages& packages = inventory.packages();
  const PackageList& installed = inventory.own_packages();
  auto links_to = [&](const Package& base) {
    Strings theirs = packages.libraries_of(base);
    return !theirs.empty() &&
           ranges::any_of(packages.libraries_of(package), [&theirs](const std::string& path) {
             return is_linked_to(elf::read(path), theirs);
           });
  };
  auto add = [&](const Package& base, const Cause& cause) {
    findings.push_back(
        suspect_package(package, phrase("{} does not match {}", package.title(), base.title()),
                        cause, "its compiled code may fail to load, or crash"));
  };
  for (const Violation& violation : violations_of(package, installed, packages))
    if (links_to(violation.installed))
      return add(violation.installed, mismatch(package, violation, inventory));
  // A version such as 0.20.1+cu118 or +cpu names the build of the framework that it is made for.
  Span cuda = cuda_of(package, packages).whole_majors();
  bool for_cpu = contains(package.version, "+cpu");
  if (!for_cpu && (!contains(package.version, "+") || !cuda.known()))
    return;
  for (const Package& base : installed) {
    Span theirs =
        framework_of(base) && base.name != package.name ? cuda_of(base, packages) : Span{};
    if (!theirs.known() || (!for_cpu && cuda.overlaps(theirs)) || !links_to(base))
      continue;
    return add(
        base,
        {for_cpu ? CauseId::cpu_build : CauseId::other_package,
         {"{} is built for {built_for}, but {other_package} for CUDA {}", package.name,
          for_cpu ? "the CPU" : "CUDA " + to_string(cuda), base.name, theirs},
         {phrase("install the build of {} {} for CUDA {}, from the index that {} came from",
                 package.name, public_version(package.version), to_string(theirs), base.name)}});
  }
}

// Wheels with the same files have names that begin alike: onnxruntime and onnxruntime-gpu. So only
// the records of those are read.
bool check_twins(const Package& package, Inventory& inventory, Findings& findings) {
  const Family* family = family_of_wheel(package.name);
  std::string start = family ? family->wheel : split(package.name + '-', '-')[0];
  // Two copies of one of the toolkit's libraries serve alike.
  if (package.is_conda() || (family ? family->versioning != Versioning::own : start == "nvidia"))
    return false;
  Packages& packages = inventory.packages();
  for (const Package& twin : packages.wheels_in(package.root)) {
    if (twin.name == package.name || !twin.name.starts_with(start))
      continue;
    Strings theirs = packages.libraries_of(twin);
    for (const std::string& path : packages.libraries_of(package)) {
      std::optional<Cause> cause = has(theirs, path) ? overwritten(path, inventory) : std::nullopt;
      if (!cause)
        continue;
      const Package& lost = cause->why.details["overwritten"] == twin.title() ? twin : package;
      Finding finding =
          suspect_package(lost, phrase("{} has been overwritten", lost.title()), *cause,
                          family ? "functions may be missing, or be for another CUDA"
                                 : "the job may be on the CPU");
      // Where both are required, one of their users has to lose, and it may be one that is not
      // used.
      if (cause->why.details.contains("also_needed_by"))
        finding.level = Level::info;
      add_new(findings, {finding});
      return true;
    }
  }
  return false;
}

// NumPy 2 refuses an extension that was compiled for NumPy 1. Such a one looks for NumPy's C
// interface only in numpy.core, and not in numpy._core.
void check_numpy(const Package& package, const std::string& path, Inventory& inventory,
                 Findings& findings) {
  const Package* numpy = installed_as("numpy", false, inventory.own_packages());
  if (!numpy || is_older(numpy->version, "2") || package.name == "numpy" ||
      ranges::count(elf::imports(path), "PyCapsule_GetPointer", &elf::Symbol::name) == 0)
    return;
  Strings words = elf::words_in_constants(path, {"numpy.core", "numpy._core", "_ARRAY_API"});
  auto names = [&words](const char* start) {
    return ranges::any_of(words,
                          [start](const std::string& word) { return word.starts_with(start); });
  };
  if (!has(words, "_ARRAY_API") || !names("numpy.core") || names("numpy._core"))
    return;
  Installer installer = Installer::of(package, inventory);
  action::Install upgrade = installer.pip({package.name, numpy->requirement()});
  upgrade.upgrade = true;
  Fixes fixes{{upgrade, "a newer release may be built for NumPy 2"}};
  if (std::optional<Requirement> older = inventory.within_limits({"numpy", "<2"}))
    fixes.insert(fixes.begin(), Fix(installer.change(*numpy, {older->text()})));
  add_new(findings,
          {suspect_package(
              package, phrase("{} does not match {}", package.title(), numpy->title()),
              {CauseId::other_package,
               {"{file} was built for {other_package} 1; this environment has {installed_version}",
                path, numpy->name, numpy->version},
               fixes},
              "its import fails, or it cannot take NumPy's arrays")});
}

} // namespace

Finding suspect_package(const Package& package, const std::string& headline, const Cause& cause,
                        const std::string& matters) {
  Finding finding = suspect(package.name, headline, cause);
  finding.asker.package = package.name;
  finding.asker.package_version = package.version;
  finding.matters = matters;
  return finding;
}

Findings check_packages(Inventory& inventory) {
  Findings findings;
  std::set<std::pair<std::string, bool>> seen;
  for (const Package& package : inventory.all_own_packages()) {
    // Python imports only the first of a name.
    if (!seen.emplace(package.name, package.is_conda()).second)
      continue;
    if (inventory.packages().files_of(package).empty() && !framework_of(package) &&
        !package.is_conda())
      continue;
    check_bases(package, inventory, findings);
    if (!check_twins(package, inventory, findings))
      check_cpu_build(package, inventory, findings);
  }
  return findings;
}

Findings check_packages_of(const Strings& files, bool failed, Inventory& inventory) {
  Findings findings;
  // A job that has not failed pays only for a look at the names of the packages.
  for (const Package& package : inventory.own_packages()) {
    if (has_loaded(package, files) && !check_twins(package, inventory, findings))
      check_cpu_build(package, inventory, findings);
  }
  std::erase_if(findings, [failed](const Finding& it) { return !failed && !it.is_problem(); });
  Strings seen;
  for (const std::string& path : failed ? files : Strings{}) {
    std::optional<OwnedFile> owner =
        packages_folder_of(path).empty() ? std::nullopt : inventory.packages().owner_of(path);
    if (!owner)
      continue;
    const Package& package = owner->package;
    if (!family_of(path))
      check_numpy(package, path, inventory, findings);
    if (has(seen, package.record))
      continue;
    seen.push_back(package.record);
    check_bases(package, inventory, findings);
    if (!check_twins(package, inventory, findings))
      check_cpu_build(package, inventory, findings);
  }
  return findings;
}

} // namespace cudashim
