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

// The releases of the loaded CUDA runtime. Unknown if there is none, or if a library of another
// major is loaded too.
Span runtime_of(const loader::LinkMap& map) {
  Strings names;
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

Span wanted_toolkits(const loader::LinkMap& map, int requester, const std::string& name,
                     Span known) {
  if (depends_on_major(family_of(name), known))
    known = known.narrowed(toolkits_in_path(name));
  if (depends_on_major(family_of(name), known) && requester != loader::nobody)
    known = known.narrowed(likely_toolkits(map, requester));
  return known;
}

} // namespace cudashim
