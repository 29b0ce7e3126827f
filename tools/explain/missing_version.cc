// The library that is asked for is not installed, though another version of it may be.
#include "elf/file.h"
#include "explain/explain.h"
#include "explain/missing_causes.h"

namespace cudashim::missing {
namespace {

// The number of a family such as cuDNN does not tell two builds of one soname apart.
std::string for_cuda(const Case& it, const Span& toolkits) {
  bool is_ambiguous = it.family && it.family->versioning == Versioning::own &&
                      ranges::any_of(it.installed, [&](const Library& one) {
                        return !one.toolkits.whole_majors().overlaps(it.toolkits);
                      });
  return is_ambiguous && toolkits.known() ? " for CUDA " + to_string(toolkits.whole_majors()) : "";
}

Message describe_need(const Case& it) {
  Span releases = releases_of(it.missing.name);
  if (!releases.known())
    return {};
  bool is_toolkit = it.family->versioning == Versioning::toolkit;
  return {"built for {built_for}",
          describe_release(*it.family, is_toolkit ? releases.narrowed(it.toolkits) : releases) +
              for_cuda(it, it.toolkits)};
}

} // namespace

std::optional<Cause> no_driver(const Case& it) {
  if (!it.family || it.family->versioning != Versioning::driver)
    return std::nullopt;
  Cause cause = absent_driver(it.missing.name, it.map, it.inventory);
  cause.why.add(it.passed_over());
  return cause;
}

// With the library in place, the requester's own GPU code would still not run.
std::optional<Cause> old_driver(const Case& it) {
  const std::string& requester = it.map.file(it.missing.requester).path;
  std::optional<Finding> finding = it.family && it.family->versioning != Versioning::driver
                                       ? check_driver_age(it.map, requester, it.toolkits)
                                       : std::nullopt;
  if (!finding || elf::gpu_code_in(requester).codes.empty())
    return std::nullopt;
  return finding->cause;
}

std::optional<Cause> other_version(const Case& it) {
  std::vector<const Library*> usable;
  for (const Library& library : it.installed)
    if (library.excluded.empty())
      usable.push_back(&library);
  if (std::string renamed = other_stem_of(it.missing.name); !renamed.empty())
    for (const Library& library : it.inventory.versions_of(renamed))
      if (library.excluded.empty())
        usable.push_back(&library);
  // The parts of a family can have other names in each major, as cuDNN's have.
  if (usable.empty() && it.family && it.family->versioning == Versioning::own &&
      releases_of(it.missing.name).known())
    for (const Library& library : it.inventory.versions_of(it.family->stems[0]))
      if (library.excluded.empty() &&
          !library.releases.whole_majors().overlaps(releases_of(it.missing.name)))
        usable.push_back(&library);
  // Only a few are shown, so the nearest come first: the newer ones, then the older.
  Release wanted = releases_of(it.missing.name).first;
  ranges::stable_sort(usable, [wanted](const Library* a, const Library* b) {
    Release first = a->releases.first, second = b->releases.first;
    return first >= wanted && second >= wanted ? first < second : second < first;
  });
  Strings others;
  for (const Library* library : usable)
    others.push_back(
        cat(library->version(), for_cuda(it, library->toolkits), " (", library->path(), ")"));
  if (others.empty())
    return std::nullopt;
  return Cause(CauseId::other_version,
               describe_need(it).add({"this machine has {others}", join_some(others, 3)}),
               it.how_to_install());
}

std::optional<Cause> not_installed(const Case& it) {
  if (!it.family && contains(it.missing.name, "/"))
    return Cause(CauseId::not_installed, "there is no such file",
                 {"correct the path, or reinstall the package that owns it"});
  Cause cause{CauseId::not_installed, describe_need(it), it.how_to_install()};
  cause.why
      .add(it.installed.empty() ? "no version of it was found"
                                : "no usable version of it was found")
      .add(it.passed_over());
  if (it.installed.empty())
    cause.fixes.emplace_back("if it is installed, name its folder in CUDASHIM_SEARCH");
  else if (it.installed[0].excluded_for_place)
    cause.fixes.emplace_back("name that folder in CUDASHIM_SEARCH");
  return cause;
}

} // namespace cudashim::missing
