#include "explain/load.h"

#include "base/files.h"
#include "explain/install_advice.h"

#include <algorithm>

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;

struct Case {
  const Missing& missing;
  const Family* family;
  Strings chain;
  Span toolkits;                  // What the requester is built for.
  std::vector<Library> installed; // Every version of it.

  bool is_driver() const { return family && family->versioning == Versioning::driver; }

  template <typename Test>
  const Library* usable(Test test) const {
    auto found = std::find_if(installed.begin(), installed.end(), [&](const Library& library) {
      return library.barred.empty() && test(library);
    });
    return found == installed.end() ? nullptr : &*found;
  }
  const Library* same_soname() const {
    return usable(
        [this](const Library& library) { return library.soname == base_name(missing.name); });
  }
  std::string how_to_install() const {
    return how_to_install_library(missing.name, toolkits, chain);
  }
};

// A file of that name lies where the loader looks, and is of no use.
std::optional<Cause> bad_file(const Case& it) {
  if (it.missing.search.rejected.empty())
    return std::nullopt;
  const elf::File& file = it.missing.search.rejected.back();
  std::string reinstall = "reinstall the package that owns it";
  switch (file.state) {
  case elf::State::damaged:
  case elf::State::not_elf:
    return Cause{"damaged-file", cat(file.path, " ends the search, but ", file.problem),
                 it.same_soname() ? cat("remove it; ", it.same_soname()->path(), " is sound")
                                  : reinstall};
  case elf::State::ok:
    return Cause{"other-version",
                 cat(file.path, " is really ", file.soname,
                     ", and a link or copy cannot change the "
                     "version of its symbols"),
                 cat("remove it and ", it.how_to_install())};
  default:
    break;
  }
  if (it.same_soname())
    return std::nullopt; // The loader passed over it, and would have taken a good one.
  if (file.state == elf::State::wrong_architecture)
    return Cause{"wrong-architecture", cat(file.path, " is there, but ", file.problem),
                 "install its x86-64 build"};
  if (file.state == elf::State::unreadable)
    return Cause{"unreadable", cat(file.path, " cannot be read: ", file.problem),
                 "chmod a+r " + shell_quote(file.path)};
  return Cause{"dangling-link", file.path + " is a link to a file that is gone", reinstall};
}

std::optional<Cause> off_the_path(const Case& it) {
  const Library* library = it.same_soname();
  if (!library)
    return std::nullopt;
  std::string link = cat(dir_name(library->path()), '/', library->soname);
  if (contains(it.missing.name, "/"))
    return Cause{"not-on-path", "it is not at that path, but at " + library->path(),
                 "correct the setting that gives the program this path"};
  if (!same_file(link, library->path()))
    return Cause{"not-on-path",
                 cat(library->path(), " is that library, but no file there has its name"),
                 cat("ln -s ", shell_quote(base_name(library->path())), ' ', shell_quote(link))};
  return Cause{"not-on-path", cat("it is at ", library->path(), ", where the loader does not look"),
               export_first("LD_LIBRARY_PATH", dir_name(library->path()))};
}

std::optional<Cause> missing_dev_link(const Case& it) {
  const Library* library = it.usable([](const Library&) { return true; });
  if (!library || !it.missing.name.ends_with(".so"))
    return std::nullopt;
  std::string link = cat(dir_name(library->path()), '/', base_name(it.missing.name));
  if (is_file(link))
    return Cause{"not-on-path", cat("it is at ", link, ", where the loader does not look"),
                 export_first("LD_LIBRARY_PATH", dir_name(link))};
  return Cause{"missing-dev-link",
               cat(library->path(),
                   " is installed, but not the link without a version that the program asks for"),
               cat("ln -s ", shell_quote(base_name(library->path())), ' ', shell_quote(link))};
}

std::string passed_over(const Case& it) {
  for (const Library& library : it.installed)
    if (!library.barred.empty())
      return cat(" (", library.path(), " does not count: ", library.barred, ")");
  return "";
}

std::optional<Cause> no_driver(const Case& it) {
  if (!it.is_driver())
    return std::nullopt;
  return Cause{
      "no-driver", "it is part of the NVIDIA driver, which is not installed here" + passed_over(it),
      "install the NVIDIA driver (for WSL2, on Windows), or start the container with --gpus all"};
}

std::string describe_need(const Case& it) {
  Span releases = releases_of(it.missing.name);
  if (!releases.known())
    return "";
  bool is_toolkit = it.family->versioning == Versioning::toolkit;
  return cat("built for ",
             describe_release(*it.family, is_toolkit ? releases.narrowed(it.toolkits) : releases),
             "; ");
}

std::optional<Cause> other_version(const Case& it) {
  Strings others;
  for (const Library& library : it.installed)
    if (library.barred.empty())
      others.push_back(cat(library.version(), " (", library.path(), ")"));
  if (others.empty() || (!it.family && contains(it.missing.name, "/")))
    return std::nullopt;
  return Cause{"other-version", cat(describe_need(it), "this machine has ", join_some(others, 4)),
               it.how_to_install()};
}

std::optional<Cause> not_installed(const Case& it) {
  if (!it.family && contains(it.missing.name, "/"))
    return Cause{"not-installed", "there is no such file",
                 "correct the path, or reinstall the package that owns it"};
  return Cause{"not-installed",
               cat(describe_need(it), "no version of it was found", passed_over(it)),
               it.how_to_install() + "; if it is installed, name its root in CUDASHIM_SEARCH"};
}

// The first that applies is the cause.
constexpr std::optional<Cause> (*causes[])(const Case&) = {
    bad_file, off_the_path, missing_dev_link, no_driver, other_version, not_installed};

bool error_is_about(const std::string& error, const std::string& name) {
  return base_name(error.substr(0, error.find(": "))) == base_name(name);
}

} // namespace

Finding explain_missing(const Missing& missing, const LinkMap& map, Inventory& inventory) {
  Case it{missing, family_of(missing.name), map.chain(missing.requester), toolkits_of(missing.name),
          inventory.versions_of(missing.name)};
  for (const std::string& name : map.file(missing.requester).needed)
    it.toolkits = it.toolkits.narrowed(toolkits_of(name));
  if (!it.family && contains(missing.name, "/"))
    it.installed.clear();

  Finding finding{"load-failed", missing.name,
                  missing.name +
                      (missing.search.rejected.empty() ? " not found" : " cannot be loaded"),
                  it.chain, missing.is_needed ? "needed by" : "opened by"};
  for (auto cause : causes) {
    if (std::optional<Cause> found = cause(it)) {
      finding.cause = *found;
      break;
    }
  }
  for (const loader::Place& place : missing.search.places)
    finding.tried.push_back(cat(place.folder, " (", place.source, ")"));
  for (const Library& library : it.installed)
    finding.installed.push_back(library.path());
  return finding;
}

Finding explain_load_error(const std::string& name, const std::string& error, const LinkMap& map,
                           int caller) {
  int culprit = map.find(error.substr(0, error.find(": ")));
  bool is_dependency = culprit != loader::nobody && map.objects()[culprit].is_needed &&
                       !map.objects()[culprit].present;
  std::string at_fault = is_dependency ? base_name(map.file(culprit).path) : name;
  return {"load-failed",
          at_fault,
          at_fault + " cannot be loaded",
          map.chain(is_dependency ? map.objects()[culprit].parent : caller),
          is_dependency ? "needed by" : "opened by",
          {"unknown", "the loader says: " + error, ""}};
}

std::vector<Missing> confirm_missing(std::vector<Missing> missing, const std::string& error,
                                     const LinkMap& map, int caller) {
  if (std::any_of(missing.begin(), missing.end(),
                  [&error](const Missing& one) { return error_is_about(error, one.name); }))
    return missing;
  // The loader remembers folders that did not exist, so it can miss a file that is there by now.
  constexpr std::string_view not_found =
      ": cannot open shared object file: No such file or directory";
  if (!error.ends_with(not_found))
    return {};
  std::string name = error.substr(0, error.size() - not_found.size());
  int found = map.find(name);
  bool is_needed = found != loader::nobody && map.objects()[found].is_needed;
  int requester = is_needed ? map.objects()[found].parent : caller;
  return {{name, requester, is_needed, {map.search(name, requester).places}}};
}

} // namespace cudashim
