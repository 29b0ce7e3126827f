// A name without a version is a link that only a development package installs, so programs often
// try it first and a full name next. It must not get whichever version is installed: a job for CUDA
// 11 would get the structs of 13. So the version is taken from what the loader finds, from the
// names in the program, or from the CUDA that the process uses, in that order.

#include "base/files.h"
#include "inventory/builds.h"

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;

bool is_version_of(const std::string& stem, const std::string& name) {
  return name.starts_with(stem + ".so.") && is_digit(suffix_of(name)[0]);
}

// "libcudart.so.11" and "libcudart.so.11.8.89" both mean libcudart.so.11.0.
bool means(const std::string& name, const std::string& soname) {
  Span releases = releases_of(name);
  return is_same_version(name, soname) ||
         (toolkits_of(name).known() && releases.overlaps(releases_of(soname)));
}

bool any_means(const Strings& names, const std::string& soname) {
  return ranges::any_of(names, [&soname](const std::string& name) { return means(name, soname); });
}

bool have_one_major(const Strings& names) {
  Strings majors;
  for (const std::string& name : names)
    add_unique(majors, split(suffix_of(name), '.')[0]);
  return majors.size() == 1;
}

Strings named_by(const elf::File& requester, const std::string& stem) {
  Strings names = elf::words_in_constants(requester.path, {stem + ".so."});
  for (const std::string& name : requester.needed)
    add_unique(names, name);
  for (const elf::VersionNeed& need : requester.version_needs)
    add_unique(names, need.version);
  std::erase_if(names, [&stem](const std::string& name) { return !is_version_of(stem, name); });
  return names;
}

Strings reachable_versions(const LinkMap& map, int requester, const std::string& stem) {
  Strings names, sonames;
  for (const loader::Place& place : map.search(stem + ".so", requester).places)
    for (const std::string& name : list_folder(place.folder))
      if (is_version_of(stem, name))
        add_unique(names, name);
  const loader::System& system = map.system();
  for (const auto& [name, path] :
       loader::parse_cache(system.cache_bytes, stem + ".so.", system.subfolders))
    add_unique(names, name);
  for (const std::string& name : names)
    if (std::optional<elf::File> found = map.search(name, requester).found;
        found && is_version_of(stem, found->soname))
      add_unique(sonames, found->soname);
  return sonames;
}

} // namespace

bool BareName::allows(const Library& library) const {
  return sonames.empty() ? toolkits_of(library.soname).overlaps(toolkits)
                         : any_means(sonames, library.soname);
}

std::optional<BareName> read_bare_name(const LinkMap& map, const Missing& missing) {
  const elf::File& requester = map.file(missing.requester);
  const Family* family = family_of(missing.name);
  // The driver has one soname. A library's own parts are checked as a set.
  if (!missing.name.ends_with(".so") || (family && (family->versioning == Versioning::driver ||
                                                    family == family_of(requester.soname))))
    return std::nullopt;

  std::string stem = stem_of(missing.name);
  Strings named = named_by(requester, stem);
  Span built_for =
      family ? toolkits_in_path(missing.name).narrowed(own_toolkits(map, missing.requester))
             : Span{};
  Strings at_hand = reachable_versions(map, missing.requester, stem);
  for (const loader::Object& object : map.objects())
    if (is_version_of(stem, object.file.soname))
      add_unique(at_hand, object.file.soname);
  std::erase_if(at_hand, [&](const std::string& soname) {
    return !toolkits_of(soname).overlaps(built_for) ||
           (!named.empty() && !any_means(named, soname));
  });
  std::string where = phrase("the loader finds {}", join(at_hand, " and "));
  // The process's runtime may be another package's, so it is only a hint.
  Span likely =
      family ? built_for.narrowed(likely_toolkits(map, missing.requester).whole_majors()) : Span{};
  if (at_hand.size() == 1 && !toolkits_of(at_hand[0]).overlaps(likely))
    return BareName{
        {}, {}, false, phrase("{}, but the process uses CUDA {}", where, to_string(likely))};
  if (at_hand.size() == 1)
    return BareName{at_hand, {}, true, where};
  if (!named.empty())
    return BareName{named,
                    {},
                    have_one_major(named),
                    phrase("{} names {}", base_name(requester.path), join(named, " and "))};
  if (family && family->versioning == Versioning::toolkit && likely.known() &&
      (built_for.known() || at_hand.empty()))
    return BareName{{}, likely, true, phrase("the program uses CUDA {}", to_string(likely))};
  if (!at_hand.empty())
    return BareName{at_hand, {}, false, where};
  // Outside CUDA, only a root that the user has named is searched for a name that is opened.
  if (!family)
    return std::nullopt;
  return BareName{{}, {}, false, "nothing shows which version the program is built for"};
}

} // namespace cudashim
