// Gathers what the causes need to know: the CUDA that the requester is built for, and which of the
// installed copies count. The first function of `missing_causes` that applies then gives the cause.
#include "explain/explain.h"

#include "base/files.h"
#include "catalog/frameworks.h"
#include "catalog/releases.h"
#include "explain/missing_causes.h"
#include "inventory/builds.h"

namespace cudashim {

const Library* missing::Case::first_usable() const {
  for (const Library& library : installed)
    if (library.excluded.empty())
      return &library;
  return nullptr;
}

const Library* missing::Case::same_soname() const {
  for (const Library& library : installed)
    if (library.excluded.empty() && library.soname == base_name(missing.name) &&
        library.toolkits.whole_majors().overlaps(toolkits))
      return &library;
  return nullptr;
}

Message missing::Case::passed_over() const {
  for (const Library& library : installed)
    if (!library.excluded.empty())
      return {"{excluded} does not count: {excluded_because}", library.path(), library.excluded};
  return {};
}

namespace {

using loader::LinkMap;
using loader::Missing;
using missing::Case;

// As libtorch_cuda.so is after libtorch.so.
bool is_named_after_sibling(const Case& it) {
  return ranges::any_of(it.map.file(it.missing.requester).needed, [&it](const std::string& name) {
    return name != it.missing.name &&
           first_word_of_name(name) == first_word_of_name(it.missing.name);
  });
}

// A package that was built for another release of a framework is often for another CUDA too.
std::optional<Cause> other_package(const Case& it) {
  bool is_cuda = it.family && it.family->versioning != Versioning::driver;
  // Outside CUDA, it explains only the other package's own libraries.
  if (!it.missing.is_needed || (!is_cuda && (it.same_soname() || !is_named_after_sibling(it))))
    return std::nullopt;
  std::optional<Cause> declared = for_other_package(it.chain.front(), it.map, it.inventory);
  if (!is_cuda || (declared && !it.same_soname()))
    return declared;
  // If the library can be had, only a missing function proves that it would not be enough.
  std::optional<Cause> proved = for_lost_function(it.chain.front(), it.map, it.inventory);
  return proved && declared ? declared : proved;
}

// The first that applies is the cause.
constexpr std::optional<Cause> (*missing_causes[])(const Case&) = {
    missing::bad_file,         other_package,
    missing::old_driver,       missing::off_the_path,
    missing::missing_dev_link, missing::removed_from_package,
    missing::no_driver,        missing::other_version,
    missing::not_installed};

// A copy in a folder that the loader searches anyway counts as installed, even if no redirect would
// take it. A part of cuDNN or TensorRT counts only if it has the release of the library that asks.
void decide_what_counts(Case& it) {
  const elf::File& requester = it.map.file(it.missing.requester);
  bool is_part = it.family && it.family->versioning == Versioning::own &&
                 it.family == family_of(requester.soname);
  Span release = is_part ? it.inventory.library_at(requester.path).releases : Span{};
  for (Library& library : it.installed) {
    if (library.excluded_for_place && it.missing.search.includes(dir_name(library.path())))
      library.excluded.clear();
    if (library.excluded.empty() && !library.releases.overlaps(release))
      library.excluded =
          phrase("it belongs to {}, and this is {}", library.version(), to_string(release));
  }
}

// An optional library, such as MPI, does not count if only another conda environment has it. It was
// installed for that environment, so this job is meant to do without it.
void pass_over_others_extras(Case& it) {
  for (Library& library : it.installed) {
    const Install* install = library.install;
    if (it.family || !install || install->kind != "conda" || install->named)
      continue;
    auto is_inside = [root = real_path(install->root) + "/"](const std::string& path) {
      return real_path(path).starts_with(root);
    };
    if (ranges::none_of(it.chain, is_inside) && !why_optional_library({it.missing}, it.map).empty())
      library.excluded = "it is another environment's";
  }
}

// A package that has asked for the library, a driver that could not run it, and another build of
// the package that would not need it.
void add_what_bears_on_install(const Case& it, Cause& cause) {
  if (Demands unmet = it.installer().unmet_demands(*it.family); !unmet.empty()) {
    const Package* other =
        installed_as(unmet[0].requirement.name, false, it.inventory.own_packages());
    cause.why.add(
        {"{} requires {requirement}, {}", unmet[0].by.title(), unmet[0].requirement.text(),
         other ? phrase("but {} is installed", other->version) : "which is not installed"});
  }
  bool driver_is_too_old = check_driver_age(it.map, "it", it.toolkits).has_value();
  if (driver_is_too_old && !cause.fixes.empty())
    cause.fixes[0].text +=
        cat(cause.fixes[0].text.empty() ? "" : "; ",
            phrase("that CUDA also needs driver {} or later", lowest_driver(it.toolkits.first)));
  for (const Package& asker : it.installer().askers()) {
    if (!cuda_of(asker, it.inventory.packages()).overlaps(it.toolkits))
      continue;
    // Another release may behave differently, so it leads only if the library could not run.
    if (std::optional<OtherBuild> other = other_build_of(asker, it.missing, it.map, it.inventory))
      cause.fixes.insert(other->is_same_release || driver_is_too_old ? cause.fixes.begin()
                                                                     : cause.fixes.end(),
                         other->fix);
  }
}

} // namespace

Span toolkits_for(const Missing& missing, const LinkMap& map, Inventory& inventory) {
  const elf::File& requester = map.file(missing.requester);
  Span toolkits = toolkits_of(missing.name);
  for (const std::string& name : requester.needed)
    toolkits = toolkits.narrowed(toolkits_of(name));
  if (depends_on_major(family_of(missing.name), toolkits) && !contains(missing.name, "/"))
    toolkits = toolkits.narrowed(packaged_toolkits(requester.path, inventory.packages()));
  return wanted_toolkits(map, missing.requester, missing.name, toolkits);
}

Finding explain_missing(const Missing& missing, const LinkMap& map, Inventory& inventory) {
  Case it{missing,
          map,
          inventory,
          family_of(missing.name),
          map.chain(missing.requester),
          toolkits_for(missing, map, inventory)};
  if (it.family || !contains(missing.name, "/"))
    it.installed = inventory.versions_of(missing.name);
  if (it.toolkits.known())
    for (Library& library : it.installed)
      library = with_toolkits(inventory, std::move(library));
  decide_what_counts(it);
  pass_over_others_extras(it);

  Finding finding{Event::load_failed,
                  missing.name,
                  missing.name +
                      (missing.search.rejected.empty() ? " not found" : " cannot be loaded"),
                  {},
                  {missing.is_needed ? Relation::needed : Relation::opened, it.chain}};
  for (auto cause : missing_causes) {
    if (std::optional<Cause> found = cause(it)) {
      finding.cause = *found;
      break;
    }
  }
  if (CauseId id = finding.cause.id;
      it.family && (id == CauseId::not_installed || id == CauseId::other_version))
    add_what_bears_on_install(it, finding.cause);
  if (it.family && map.objects()[LinkMap::program].present)
    finding.matters = what_is_lost(cat(missing.name, ' ', join(it.chain, " ")));
  Strings notes = inventory.packages().problems();
  if (std::string complaint = inventory.complaint(); !complaint.empty())
    notes.insert(notes.begin(), complaint);
  finding.note = join_some(notes, 2);
  for (const loader::Place& place : missing.search.places)
    finding.tried.push_back(cat(place.folder, " (", place.source, ")"));
  for (const Library& library : it.installed)
    finding.installed.push_back(library.path());
  return finding;
}

} // namespace cudashim
