// Finds each framework of the catalog. Its CUDA is what the name of its binary and its package's
// records say, and failing those what the binary needs.
#include "health/checks.h"

#include "base/files.h"
#include "catalog/families.h"
#include "elf/file.h"
#include "explain/installer.h"

namespace cudashim {
namespace {

// With a newline before it, so that a key can ask for the start of a line.
std::string text_of(const Strings& paths) {
  return paths.empty() ? "" : '\n' + text_in(paths[0], 1 << 20);
}

// For a family with releases of its own. The major is in the build's facts, or in a requirement
// such as "nvidia-cudnn-cu12<10.0,>=9.3".
std::string required_soname(const Family& family, std::string_view facts,
                            const std::vector<Requirement>& requirements) {
  std::string version = number_after(facts, family.id + "_version");
  for (const Requirement& it : requirements)
    if (version.empty() && it.name.starts_with(family.wheel + "-cu"))
      version = number_after(it.versions, "=");
  return version.empty() ? "" : cat(family.stems[0], ".so.", split(version, '.')[0]);
}

// "cuda118" is 11.8, and "cuda12" any 12.
Span release_in_name(const std::string& path) {
  std::string digits = number_after(base_name(path), "cuda");
  bool has_minor = digits.size() == 3 || (digits.size() == 2 && digits[0] >= '8');
  return parse_span(has_minor ? digits.insert(digits.size() - 1, ".") : digits);
}

// The build for the nearest CUDA of the same major.
Strings nearest_build(const Strings& builds, const Span& leader) {
  auto distance = [&leader](const std::string& path) {
    Release release = release_in_name(path).first;
    int behind = leader.first.minor - release.minor;
    return release.major != leader.first.major ? 1000 : behind >= 0 ? behind : 100 - behind;
  };
  auto best = ranges::min_element(
      builds, [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
  return best == builds.end() || distance(*best) == 1000 ? Strings{} : Strings{*best};
}

// Leaves the one build that it would load beside a framework for `wanted`, or says why it has none.
void choose_build(Framework& it, const Span& wanted, Inventory& inventory) {
  const FrameworkKind& kind = *it.kind;
  const std::string& variable = kind.build_variable;
  Strings builds = std::exchange(it.binaries, {}), nearest = nearest_build(builds, wanted);
  if (!wanted.known())
    return;
  auto number_of = [](const std::string& path) { return number_after(base_name(path), "cuda"); };
  bool takes_nearest = it.version.empty() || !is_older(it.version, kind.nearest_from);
  bool fits = !nearest.empty() && (takes_nearest || release_in_name(nearest[0]).overlaps(wanted));
  action::Install upgrade = Installer({it.packages + "/"}, inventory).pip({it.title});
  upgrade.upgrade = true;
  Fixes fixes{{upgrade, "a newer release may have one"}};
  if (!nearest.empty())
    fixes.insert(fixes.begin(),
                 fits ? unset_variable(variable) : set_variable(variable, number_of(nearest[0])));

  // The releases that take only the exact build also take an empty value for none.
  std::string named = value_of(inventory.environment(), variable);
  if (!named.empty() || (takes_nearest && inventory.environment().contains(variable))) {
    if (auto build = ranges::find(builds, named, number_of);
        build != builds.end() && !named.empty())
      it.binaries = {*build};
    else
      it.lacks_build = {CauseId::bad_variable,
                        {"{variable}={value} names a build that {} {} does not have", variable,
                         named, it.title, it.version},
                        fixes};
  } else if (fits) {
    it.binaries = nearest;
  } else if (nearest.empty()) {
    it.lacks_build = {CauseId::other_version,
                      {"{} is built for CUDA {built_for}, and it has no build for that major",
                       kind.follows, wanted},
                      fixes};
  } else {
    it.lacks_build = {CauseId::other_version,
                      {"{} is built for CUDA {built_for}; {} {} has no build for exactly that, and "
                       "takes no other by itself",
                       kind.follows, wanted, it.title, it.version},
                      fixes};
  }
}

// One that is installed without records, as by a copy of its folder, still has its own files.
Package package_of(const FrameworkKind& kind, const std::string& folder, Packages& packages) {
  for (const std::string& pattern : kind.distributions)
    for (const Package& wheel : packages.wheels_in(folder))
      if (matches(wheel_name(pattern), wheel.name))
        return wheel;
  return {kind.package, "", folder, cat(folder, '/', kind.package)};
}

Span toolkits_used_by(const std::string& binary, const Strings& opens) {
  Span toolkits;
  for (const std::string& name : elf::read(binary).needed)
    toolkits = toolkits.narrowed(toolkits_of(name));
  if (!toolkits.known() && !opens.empty())
    for (const std::string& name : elf::words_in_constants(binary, {opens[0] + ".so."}))
      toolkits = toolkits.narrowed(toolkits_of(name));
  return toolkits;
}

Framework describe(const FrameworkKind& kind, const std::string& packages, const Framework* leader,
                   Inventory& inventory) {
  Package package = package_of(kind, packages, inventory.packages());
  Framework found{&kind, kind.title, package.version, packages, package};
  for (const std::string& pattern : kind.binaries)
    if (Strings paths = expand_pattern(packages, pattern); found.binaries.empty())
      found.binaries = paths;

  if (!kind.follows.empty() && !found.binaries.empty())
    choose_build(found, leader ? leader->toolkits : Span{}, inventory);
  if (found.binaries.empty() || is_cpu_build(package))
    return found;
  found.binaries.resize(1);

  std::string facts = kind.facts.empty() ? "" : text_of(expand_pattern(packages, kind.facts));
  found.toolkits =
      release_in_name(found.binaries[0]).narrowed(cuda_of(package, inventory.packages()));
  if (!found.toolkits.known())
    found.toolkits = toolkits_used_by(found.binaries[0], kind.opens);
  found.for_cuda = found.toolkits.known() || contains(base_name(found.binaries[0]), "cuda") ||
                   contains(facts, "'is_cuda_build', True");

  for (const std::string& stem : kind.opens) {
    const Family& family = *family_of(stem);
    found.opens.push_back(
        family.versioning == Versioning::own
            ? required_soname(family, facts, inventory.packages().requirements_of(package))
            : soname_in(stem, found.toolkits));
  }
  std::erase(found.opens, "");
  if (!kind.linked.empty() && toolkits_used_by(found.binaries[0], {}).known()) {
    found.opens.clear();
    if (Strings top = expand_pattern(packages, kind.linked); !top.empty())
      found.binaries = top;
  }
  if (leader)
    found.binaries.insert(found.binaries.begin(), leader->binaries.begin(), leader->binaries.end());
  found.loads_wheels = parse_span(found.version).first.major >= kind.loads_wheels_from;
  found.has_xla = kind.compiler == GpuCompiler::xla && !found.version.starts_with("1.");
  return found;
}

} // namespace

std::vector<Framework> find_frameworks(const Examiner& examiner, Inventory& inventory) {
  const Strings& packages = examiner.python.packages;
  std::vector<Framework> found;
  for (const FrameworkKind& kind : framework_kinds()) {
    auto leader = ranges::find(found, kind.follows, &Framework::title);
    auto folder = ranges::find_if(packages, [&kind](const std::string& path) {
      return !kind.mark.empty() && !expand_pattern(path, kind.mark).empty();
    });
    if (folder != packages.end())
      found.push_back(
          describe(kind, *folder, leader == found.end() ? nullptr : &*leader, inventory));
  }
  return found;
}

} // namespace cudashim
