// Advice to install NVIDIA's wheels, which must do no harm. pip looks only at what it is asked for:
// it replaces a version that another package has pinned, and writes over the files of a wheel for
// another CUDA major. So each wheel is checked for both first, and if it would do either, all go
// into a folder beside the environment.
#include "base/files.h"
#include "catalog/packages.h"
#include "catalog/releases.h"
#include "explain/installer.h"

#include <unistd.h>

namespace cudashim {
namespace {

bool is_nvidias(const Requirement& it) {
  return it.name == "cuda-toolkit" || it.name.starts_with("nvidia-") || family_of_wheel(it.name);
}

Strings texts_of(const std::vector<Requirement>& requirements) {
  Strings texts;
  for (const Requirement& it : requirements)
    add_unique(texts, it.extras.empty()
                          ? it.text()
                          : cat(it.name, '[', join(it.extras, ","), ']', it.versions));
  return texts;
}

// The folders below `root` that the wheels' libraries will be in.
Strings folders_of(const std::vector<Requirement>& wanted, const Family& family, int cuda,
                   const std::string& root) {
  Strings folders{cat(root, '/', wheel_folder(family, cuda))};
  for (const Requirement& it : wanted)
    if (const Family* other = family_of_wheel(it.name))
      add_unique(folders, cat(root, '/', wheel_folder(*other, cuda)));
  ranges::sort(folders);
  return folders;
}

} // namespace

Demands Installer::unmet_demands(const Family& family) const {
  const PackageList& installed = inventory_.own_packages();
  Packages& packages = inventory_.packages();
  Demands unmet;
  for (const Package& asker : askers()) {
    if (asker.is_conda() || origin_of(asker).installer == "conda")
      continue;
    for (const Demand& demand : demands_of(asker, installed, packages)) {
      const Package* other = installed_as(demand.requirement.name, false, installed);
      bool is_absent = !other && is_nvidias(demand.requirement);
      // Other versions of the other wheels do no harm to this load.
      if (is_absent ||
          (other && !demand.is_met_by(*other) && is_wheel_of(family, demand.requirement.name)))
        unmet.push_back(demand);
    }
  }
  auto has_it = [&family](const Demand& it) {
    return is_wheel_of(family, it.requirement.name) ||
           (it.requirement.name == "cuda-toolkit" && has(it.requirement.extras, lower(family.id)));
  };
  // It comes first, so that a message can name it.
  return ranges::stable_partition(unmet, has_it).begin() == unmet.begin() ? Demands{} : unmet;
}

// The package that would lose a library to `wheel`, or "".
std::string Installer::harmed_by(const Requirement& wheel, int cuda) const {
  const PackageList& installed = inventory_.own_packages();
  Packages& packages = inventory_.packages();
  const Family* family = family_of_wheel(wheel.name);
  if (!family)
    return "";
  bool own = family->versioning == Versioning::own;
  std::string soname = soname_of_last(family->stems[0], parse_span(cat(cuda)));
  for (const Package& package : installed) {
    if (package.is_conda() || !is_wheel_of(*family, package.name) ||
        (package.name == wheel.name && wheel.allows(package.version)))
      continue;
    if (package.name == wheel.name) {
      // Many packages use a library without saying so, and another major has another soname.
      if (!wheel.overlaps({"", cat("==", split(package.version + '.', '.')[0], ".*")}))
        return package.title();
      for (const Demand& demand : inventory_.demands_on(package))
        if (demand.is_met_by(package) && !demand.requirement.overlaps(wheel))
          return phrase("{} for {}", package.title(), demand.by.title());
      continue;
    }
    std::string folder = cat(package.root, '/', wheel_folder(*family, cuda));
    for (const std::string& path : packages.libraries_of(package))
      if (dir_name(path) == folder && (own || base_name(path) == soname))
        return package.title();
  }
  return "";
}

std::string Installer::side_folder(std::string name) const {
  std::string home = value_of(inventory_.environment(), "HOME");
  name = std::string(name, 0, name.find_first_of("<>!~,"));
  std::erase(name, '*');
  if (size_t sign = name.find('='); sign != std::string::npos)
    name.replace(sign, name.find_first_not_of('=', sign) - sign, "-");
  return cat(home.starts_with('/') ? home + "/.local/lib" : absolute_path("cuda-libraries"), '/',
             name.substr(0, name.find_last_not_of('.') + 1));
}

Fix Installer::wheels_beside(const std::vector<Requirement>& wanted, const Family& family, int cuda,
                             const std::string& why) const {
  action::Install install = plain_pip(texts_of(wanted));
  install.options.clear();
  install.target =
      side_folder(wanted.size() == 1 ? wanted[0].text()
                                     : cat(wanted[0].name, '-',
                                           digest(join(install.requirements, " ")).substr(0, 6)));
  return Fix(install, why)
      .then(put_first("LD_LIBRARY_PATH",
                      join(folders_of(wanted, family, cuda, install.target), ":")));
}

Fix Installer::wheels(const std::vector<Requirement>& wanted, const Family& family, int cuda,
                      const loader::Search* search) const {
  std::string site = site_packages();
  // Without root, the user cannot change a cluster's shared environment.
  if (!site.empty() && access(site.c_str(), W_OK) != 0)
    return wheels_beside(wanted, family, cuda, "goes beside the environment, which is read-only");
  std::vector<Requirement> limited = wanted;
  for (Requirement& wheel : limited) {
    if (std::string harmed = harmed_by(wheel, cuda); !harmed.empty())
      return wheels_beside(wanted, family, cuda,
                           phrase("goes beside the environment, to keep {}", harmed));
    wheel = inventory_.within_limits(wheel).value_or(wheel);
  }
  Fix fix(pip(texts_of(limited)));
  Strings folders = site.empty() || !search ? Strings{} : folders_of(wanted, family, cuda, site);
  std::erase_if(folders, [search](const std::string& folder) { return search->includes(folder); });
  // A requester that finds this wheel by itself finds the others too.
  return has(folders, cat(site, '/', wheel_folder(family, cuda)))
             ? fix.then(put_first("LD_LIBRARY_PATH", join(folders, ":")))
             : fix;
}

// A package that misses one library of its CUDA will miss the others next. A library that only some
// of its files are linked to may be for an add-on, but it does no harm.
std::vector<Requirement> Installer::other_wheels_needed(const Family& missed, int cuda) const {
  constexpr size_t most_files = 64;
  Span toolkit = parse_span(cat(cuda));
  Strings sonames;
  for (const Package& package : askers()) {
    const FrameworkKind* kind = framework_of(package);
    if (!cuda_of(package, inventory_.packages()).overlaps(toolkit))
      continue;
    // That cuDNN is missing tells nothing of the toolkit.
    bool lacks_toolkit = missed.versioning == Versioning::toolkit;
    for (const std::string& stem : lacks_toolkit&& kind != nullptr ? kind->opens : Strings{})
      if (family_of(stem)->versioning == Versioning::toolkit)
        add_unique(sonames, soname_of_last(stem, toolkit));
    Strings files = inventory_.packages().libraries_of(package);
    files.resize(std::min(files.size(), most_files));
    for (const std::string& path : files)
      for (const std::string& name : elf::read(path).needed)
        if (const Family* family = family_of(name);
            family && toolkits_of(name).overlaps(toolkit) &&
            (family->versioning == Versioning::toolkit || family->is(trait::opens_blas)))
          add_unique(sonames, name);
  }
  std::vector<Requirement> wanted;
  for (const std::string& name : sonames) {
    auto is_it = [&](const Library& it) {
      return it.soname == name && it.excluded.empty() && it.toolkits.overlaps(toolkit);
    };
    const Family* family = family_of(name);
    if (family && !suffix_of(name).empty() && ranges::none_of(inventory_.versions_of(name), is_it))
      if (std::optional<Requirement> wheel =
              parse_requirement(wheel_requirement(*family, name, cuda)))
        wanted.push_back(*wheel);
  }
  return wanted;
}

std::vector<Requirement> Installer::as_askers_want(std::vector<Requirement> wanted) const {
  for (const Package& asker : askers())
    for (const Requirement& it : inventory_.packages().requirements_of(asker))
      if (auto same = ranges::find(wanted, it.name, &Requirement::name);
          same != wanted.end() && !it.versions.empty() && it.overlaps(*same) &&
          (same->versions.empty() || it.versions.starts_with("==")))
        same->versions = it.versions;
  for (Requirement& it : wanted)
    if (std::string last = last_release_for_gpu(*family_of_wheel(it.name));
        !last.empty() && it.allows(last))
      it.versions += cat(",<=", last, ".99");
  return wanted;
}

// Best are the pins of the package that asks. Next come the versions in its extras, as in
// tensorflow[and-cuda], and last any wheel that has the soname.
std::optional<Fix> Installer::wheel_for(const loader::Missing& missing, const Family& family,
                                        int cuda) const {
  const loader::Search* search = contains(missing.name, "/") ? nullptr : &missing.search;
  std::optional<Requirement> wheel =
      parse_requirement(wheel_requirement(family, missing.name, cuda));
  std::vector<Requirement> wanted;
  for (const Demand& demand : unmet_demands(family))
    wanted.push_back(demand.requirement);
  bool is_that_library =
      !wanted.empty() && (!wheel || wanted[0].name == "cuda-toolkit" ||
                          (wanted[0].name == wheel->name && wanted[0].overlaps(*wheel)));
  if (is_that_library && cuda)
    return wheels(wanted, family, cuda, search);
  if (!wheel || !takes_wheels_)
    return std::nullopt;
  wanted = {*wheel};
  for (const Requirement& other : other_wheels_needed(family, cuda))
    if (ranges::count(wanted, other.name, &Requirement::name) == 0)
      wanted.push_back(other);
  wanted = as_askers_want(wanted);
  // Whichever library fails first, the command is the same, so that the failures count as one.
  ranges::sort(wanted, {}, &Requirement::name);
  return wheels(wanted, family, cuda, search);
}

} // namespace cudashim
