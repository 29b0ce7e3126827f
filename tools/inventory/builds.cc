#include "inventory/builds.h"

#include "base/files.h"

namespace cudashim {
namespace {

// The major of each of the `names` that belongs to just one.
std::vector<int> majors_of(const Strings& names) {
  std::vector<int> majors;
  for (const std::string& name : names)
    if (Span span = toolkits_of(name); span.known() && span.first.major == span.last.major)
      majors.push_back(span.first.major);
  return majors;
}

Span agreed(const std::vector<int>& majors) {
  return !majors.empty() && ranges::count(majors, majors[0]) == std::ssize(majors)
             ? parse_span(cat(majors[0]))
             : Span{};
}

// The names that the process has asked for and got another major's library for. Such a name is an
// alias's own, or, in a plan, one that the target has been given.
Strings redirected_names(const loader::LinkMap& map) {
  Strings names;
  for (const loader::Object& object : map.objects()) {
    std::string behind = target_behind(object.file);
    Span served_by = toolkits_of(behind.empty() ? object.file.soname : behind).whole_majors();
    for (const std::string& name : object.names)
      if (!toolkits_of(name).overlaps(served_by))
        names.push_back(name);
  }
  return names;
}

// The releases of the loaded CUDA runtime. Unknown if there is none, or if a library of another
// major is loaded too. Once a major has been crossed, the loaded libraries are the targets and
// what those need. Then only the names that were asked for count.
Span runtime_of(const loader::LinkMap& map) {
  Strings names = redirected_names(map);
  if (!names.empty()) {
    for (const loader::Object& object : map.objects())
      if (!family_of(object.file.soname) && !elf::is_alias_or_guide(object.file))
        append(names, object.file.needed);
    return agreed(majors_of(names));
  }
  Span runtime;
  for (const loader::Object& object : map.objects()) {
    for (const std::string& name : object.names) {
      names.push_back(name);
      if (name.starts_with("libcudart.so."))
        runtime = runtime.narrowed(toolkits_of(name));
    }
  }
  return agreed(majors_of(names)).known() ? runtime : Span{};
}

} // namespace

std::string full_version(const Library& library) {
  return split(library.full_version, '.').size() >= 3 ? library.full_version : "";
}

bool is_same_version(const std::string& a, const std::string& b) {
  return (a + ".").starts_with(b + ".") || (b + ".").starts_with(a + ".");
}

bool is_same_release(const Library& a, const Library& b) {
  if (!full_version(a).empty() && !full_version(b).empty())
    return is_same_version(a.full_version, b.full_version);
  return a.releases.overlaps(b.releases) &&
         (same_file(dir_name(real_path(a.path())), dir_name(real_path(b.path()))) ||
          same_file(dir_name(a.path()), dir_name(b.path())) ||
          (a.releases.known() && a.releases.first == a.releases.last && a.releases == b.releases));
}

Library with_toolkits(Inventory& inventory, Library library) {
  if (!library.family || library.toolkits.known())
    return library;
  auto narrow = [&library](const Span& toolkits) {
    library.toolkits = library.toolkits.narrowed(toolkits.whole_majors());
  };
  if (library.family->is(trait::states_cuda))
    for (const std::string& word : elf::words_in_constants(library.path(), {"cuda"}))
      narrow(contains(word, ".") ? parse_span(word.substr(4)) : Span{});
  if (!library.family->is(trait::opens_blas))
    return library;
  // The cuBLAS that its parts link to or open shows the major. Of the parts that open it, only
  // libcudnn_adv is read, because it is the quickest to search.
  std::vector<Library> parts = inventory.parts_of(library);
  parts.push_back(library);
  for (const Library& part : parts) {
    if (!is_same_release(library, part))
      continue;
    narrow(part.toolkits);
    if (stem_of(part.soname) == "libcudnn_adv")
      for (const std::string& name : elf::words_in_constants(part.path(), {"libcublasLt.so."}))
        narrow(toolkits_of(name));
  }
  return library;
}

Span linked_toolkits(const elf::File& file) {
  Span majors;
  for (const std::string& name : file.needed)
    majors = majors.narrowed(toolkits_of(name).whole_majors());
  return majors;
}

Span toolkits_in_path(const std::string& path) {
  Span toolkits;
  for (const std::string& folder : split(path, '/'))
    if (Span span = folder.starts_with("cuda-") ? parse_span(folder.substr(5)) : Span{};
        span.known())
      toolkits = span.whole_majors();
  return toolkits;
}

Span own_toolkits(const loader::LinkMap& map, int requester) {
  // A bundled cuDNN names nothing, but the library that links to it does.
  for (int object = requester;; object = map.objects()[object].parent) {
    const elf::File& file = map.file(object);
    std::vector<int> majors = majors_of(file.needed);
    if (majors.empty())
      majors = majors_of(elf::words_in_constants(file.path, library_prefixes()));
    if (!majors.empty() || !map.objects()[object].is_needed)
      return agreed(majors);
  }
}

Span likely_toolkits(const loader::LinkMap& map, int requester) {
  return own_toolkits(map, requester).narrowed(runtime_of(map));
}

Span packaged_toolkits(const std::string& path, Packages& packages) {
  std::optional<OwnedFile> owner = packages.owner_of(path);
  return owner ? cuda_of(owner->package, packages).whole_majors() : Span{};
}

Span wanted_toolkits(const loader::LinkMap& map, int requester, const std::string& name, Span known,
                     Packages* packages) {
  auto is_open = [&] { return depends_on_major(family_of(name), known); };
  if (is_open())
    known = known.narrowed(toolkits_in_path(name));
  if (!is_open() || requester == loader::nobody)
    return known;
  known = known.narrowed(own_toolkits(map, requester));
  if (is_open() && packages)
    known = known.narrowed(packaged_toolkits(map.file(requester).path, *packages));
  return known.narrowed(runtime_of(map));
}

} // namespace cudashim
