// Chooses the packages that have the exact libraries of a load. Their names come from the catalog.
// Their versions come from the requirements of the package that asks, the driver and the GPU.
#include "catalog/downloads.h"
#include "catalog/gpu_builds.h"
#include "catalog/packages.h"
#include "catalog/releases.h"
#include "explain/installer.h"
#include "fix/plan.h"
#include "inventory/builds.h"

namespace cudashim::fix {
namespace {

using Item = Download::Item;

std::string why_machine_cannot_run(int cuda, const Span& toolkits, const Limits& limits) {
  Release oldest =
      toolkits.known() && toolkits.first.major == cuda ? toolkits.first : Release{cuda, 0};
  if (limits.driver && !driver_runs(*limits.driver, oldest))
    return phrase("the driver is too old for CUDA {}", cuda);
  for (int gpu : limits.gpus())
    if (gpu && gpu < cuda_release(oldest).oldest_capability)
      return phrase("the GPU is too old for CUDA {}", cuda);
  return "";
}

// The last release that works here, such as "12.2", or "" if the newest does. A driver cannot load
// the code of a compiler that is newer than itself. `family` is null for a tool.
std::string last_for_machine(const Family* family, int cuda, const Limits& limits) {
  if (family && !family->is(trait::makes_ptx))
    return limits.capability ? newest_for_gpu(*family, ranges::min(limits.gpus())) : "";
  bool is_behind = limits.driver && limits.driver->major == cuda && cuda >= usual_cuda &&
                   *limits.driver < cuda_release({cuda, Release::any}).release;
  return is_behind ? to_string(*limits.driver) : "";
}

void add_to(std::vector<Download>& downloads, const Download& more) {
  auto same = ranges::find_if(downloads, [&](const Download& it) {
    return it.cuda == more.cuda && it.manager.name == more.manager.name;
  });
  Download& all =
      same != downloads.end() ? *same : downloads.emplace_back(Download{more.manager, more.cuda});
  for (const Item& item : more.items) {
    auto known = ranges::find(all.items, item.package, &Item::package);
    if (known == all.items.end())
      all.items.push_back(item);
    else
      known->is_foreseen = known->is_foreseen && item.is_foreseen;
  }
  for (auto list : {&Download::libraries, &Download::askers, &Download::licences})
    for (const std::string& text : more.*list)
      add_unique(all.*list, text);
}

Item item_for(const std::string& requirement, int cuda, bool is_foreseen) {
  std::string package = package_in(requirement);
  return {package, requirement, download_megabytes(package, cuda), is_foreseen};
}

// Wheels come first, except for a job that has everything from conda. An empty list cannot be had.
std::string choose_source(Download download, const Strings& wheels, const Strings& sure_wheels,
                          const Strings& of_conda, const Installer& installer,
                          const Examiner& examiner, std::vector<Download>& downloads) {
  const Environment& environment = examiner.context.environment;
  Manager pip = wheels.empty() ? Manager{} : wheel_manager(examiner.python, environment);
  Manager conda = of_conda.empty() ? Manager{} : conda_manager(environment);
  bool takes_conda =
      !conda.name.empty() &&
      (pip.name.empty() || (!installer.takes_wheels() && !installer.conda_prefix().empty()));
  download.manager = takes_conda ? conda : pip;
  if (download.manager.name.empty())
    return !wheels.empty() ? "there is no pip or uv to download it with"
           : !of_conda.empty()
               ? "only conda-forge has it, but there is no conda, mamba or micromamba on PATH"
               : "no ready-made wheel or conda-forge package is known to have it";
  for (const std::string& requirement : takes_conda ? of_conda : wheels)
    download.items.push_back(
        item_for(requirement, download.cuda, !takes_conda && !has(sure_wheels, requirement)));
  add_to(downloads, download);
  return "";
}

class LibraryChoice {
public:
  LibraryChoice(const subject::Load& load, const Findings& failures, const Examiner& examiner)
      : examiner_(examiner), map_(load.loaded.map),
        inventory_(examiner.context.inventory_for(map_)),
        installer_(failures[0].asker.chain, inventory_), limits_(examiner.ask_for_gpu(map_)) {
    for (const loader::Missing& missing : load.loaded.missing)
      toolkits_ = toolkits_.narrowed(toolkits_for(missing, map_, inventory_));
    for (const Finding& failure : failures) {
      add_unique(names_, base_name(failure.name));
      toolkits_ = toolkits_.narrowed(toolkits_of(failure.name));
      is_shadowed_ = is_shadowed_ || failure.cause.id == CauseId::shadowed;
    }
    cuda_ = installer_.cuda_for(names_[0], toolkits_);
    // Where nothing tells, the newest build that the machine runs will do.
    for (int major = usual_cuda; !cuda_ && cuda_release({major, Release::any}).conda != Conda::none;
         --major)
      if (toolkits_.overlaps(parse_span(cat(major))) &&
          has_build_for(*family_of(names_[0]), names_[0], major) &&
          why_machine_cannot_run(major, {}, limits_).empty())
        cuda_ = major;
    toolkits_ = toolkits_.narrowed(parse_span(cat(cuda_)));
  }

  std::string add(const std::string& asker, std::vector<Download>& downloads) {
    if (!cuda_ || ranges::any_of(names_, [](const auto& name) { return suffix_of(name).empty(); }))
      return "nothing tells which version is meant";
    if (std::string why = why_machine_cannot_run(cuda_, toolkits_, limits_); !why.empty())
      return why;
    Span major = toolkits_.whole_majors();
    append(names_, found_for_other_majors(map_, inventory_, major, major));
    Download download{{}, cuda_, {}, {}, {asker}};
    // The list grows by what each library uses. For one that is not here yet, the catalog tells.
    Strings sure = names_;
    // NOLINTNEXTLINE(modernize-loop-convert)
    for (size_t at = 0; at < names_.size(); ++at) {
      std::string name = names_[at];
      std::optional<Library> copy = is_shadowed_ ? std::nullopt : installed(name);
      for (const std::string& stem :
           copy ? stems_named_by(*copy, inventory_) : stems_used_by(*family_of(name), cuda_)) {
        std::string used = soname_of_last(stem, toolkits_);
        if (!used.empty())
          add_unique(names_, used);
        if (copy && has(sure, name))
          sure.push_back(used);
      }
      if (copy)
        continue;
      if (std::string other = copy_of_other_package(name); !other.empty())
        return phrase("{} for CUDA {} would take the place of {}", name, cuda_, other);
      download.libraries.push_back(name);
      add_unique(download.licences, licence_of(family_of(name)));
    }
    std::erase_if(sure, [&](const std::string& name) { return !has(download.libraries, name); });
    if (sure.empty())
      return "the exact library is installed";
    return choose_source(download, wheels(download.libraries), wheels(sure),
                         conda_packages(download.libraries), installer_, examiner_, downloads);
  }

private:
  std::optional<Library> installed(const std::string& name) {
    for (const Library& it : inventory_.versions_of(name))
      if (it.soname == name && it.file.ok() && it.excluded.empty() &&
          with_toolkits(inventory_, it).toolkits.overlaps(toolkits_.whole_majors()))
        return it;
    return std::nullopt;
  }

  // A process has one library of each soname, and the environment's own must stay that one.
  std::string copy_of_other_package(const std::string& name) {
    Strings own_roots = examiner_.python.packages;
    own_roots.push_back(installer_.conda_prefix());
    for (const Library& it : inventory_.versions_of(name))
      if (it.soname == name && it.install && has_file(own_roots, it.install->root) &&
          !with_toolkits(inventory_, it).toolkits.overlaps(toolkits_.whole_majors()))
        return it.path();
    return "";
  }

  Strings wheels(const Strings& names) const {
    std::vector<Requirement> wanted;
    for (const std::string& name : names) {
      std::optional<Requirement> wheel =
          parse_requirement(wheel_requirement(*family_of(name), name, cuda_));
      // TensorRT's own wheel is a source package, which would run code as it is installed.
      if (!wheel || !download_megabytes(wheel->name, cuda_))
        return {};
      if (ranges::count(wanted, wheel->name, &Requirement::name) == 0)
        wanted.push_back(*wheel);
    }
    Strings texts;
    for (Requirement& it : wanted = installer_.as_askers_want(wanted)) {
      std::string last = last_for_machine(family_of_wheel(it.name), cuda_, limits_);
      // A version that the package has pinned counts more.
      if (!last.empty() && it.allows(last + ".0") && it.overlaps({"", cat(">", last, ".9999")}))
        it.versions += cat(it.versions.empty() ? "" : ",", "<=", last, ".9999");
      texts.push_back(it.text());
    }
    return texts;
  }

  Strings conda_packages(const Strings& names) const {
    Strings texts;
    for (const std::string& name : names) {
      const Family& family = *family_of(name);
      bool is_own = family.versioning == Versioning::own;
      Span releases = is_own ? releases_of(name) : releases_of(name).narrowed(toolkits_);
      // Before the toolkit was split, one package had all of it, NVTX and NVVM too.
      bool is_part = !has_package_for_soname(family) &&
                     cuda_release({cuda_, Release::any}).conda == Conda::cudatoolkit;
      Strings more = conda_requirements(is_part ? *family_named("cudart") : family,
                                        is_part ? toolkits_ : releases, cuda_);
      if (more.empty())
        return {};
      if (std::string last = last_for_machine(&family, cuda_, limits_);
          is_own && !last.empty() && releases.overlaps(parse_span(last)))
        more[0] = cat(family.conda_package, '=', last);
      append(texts, more);
    }
    // The longest is the most exact, as cudatoolkit=10.1 beside cudatoolkit=10.
    ranges::stable_sort(texts, ranges::greater{}, &std::string::size);
    return texts;
  }

  const Examiner& examiner_;
  const loader::LinkMap& map_;
  Inventory inventory_;
  Installer installer_;
  Limits limits_;
  Strings names_;
  Span toolkits_;
  int cuda_ = 0;
  bool is_shadowed_ = false; // Then the installed copies are too old.
};

} // namespace

Strings stems_named_by(const Library& library, Inventory& inventory) {
  std::vector<Library> files = inventory.parts_of(library);
  files.push_back(library);
  Strings stems = stems_used_by(*library.family, Release::any);
  std::erase_if(stems, [&files](const std::string& stem) {
    return ranges::none_of(files,
                           [&](const Library& it) {
                             return ranges::count(it.file.needed, stem, stem_of) > 0;
                           }) &&
           ranges::none_of(files, [&](const Library& it) {
             return elf::has_in_constants(it.path(), stem + ".so");
           });
  });
  return stems;
}

std::string choose_libraries(const subject::Load& load, const Findings& failures,
                             const Examiner& examiner, std::vector<Download>& downloads) {
  return LibraryChoice(load, failures, examiner).add(title_of(failures[0].asker), downloads);
}

std::string choose_tool(const subject::Launch& launch, const Examiner& examiner,
                        std::vector<Download>& downloads) {
  const Tool& tool = *tool_of(launch.launch.name);
  Inventory inventory = examiner.context.inventory_for(launch.map);
  Installer installer(launch.launch.chain, inventory);
  Limits limits = examiner.ask_for_gpu(launch.map);
  int cuda = toolkits_in_path(launch.launch.name).first.major;
  cuda = cuda ? cuda : installer.cuda_of_environment();
  cuda = cuda ? cuda : std::min(usual_cuda, limits.driver.value_or(Release{usual_cuda, 0}).major);
  // nvcc is of no use without the headers and the rest of its toolkit.
  if (tool.wheel.empty())
    return "it needs a whole CUDA Toolkit";
  std::string wheel = wheel_requirement(tool, cuda), last = last_for_machine(nullptr, cuda, limits);
  Strings wheels;
  if (!wheel.empty())
    wheels = {!last.empty()         ? cat(wheel, "<=", last, ".9999")
              : wheel != tool.wheel ? wheel
                                    : cat(wheel, "==", cuda, ".*")};
  Strings of_conda = conda_requirements(tool.conda_package, cuda);
  if (!of_conda.empty() && !last.empty())
    of_conda.back() = "cuda-version=" + last;
  return choose_source(
      {{}, cuda, {}, {tool.name}, {base_name(launch.launch.chain.front())}, {licence_of(nullptr)}},
      wheels, wheels, of_conda, installer, examiner, downloads);
}

} // namespace cudashim::fix
