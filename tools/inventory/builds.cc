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

// Unknown if there is none, or if a library of another major is loaded too.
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

bool is_same_release(const Library& a, const Library& b) {
  std::string version = full_version(a);
  if (!version.empty() && !full_version(b).empty())
    return version == full_version(b);
  return a.releases.overlaps(b.releases) &&
         (same_file(dir_name(real_path(a.path())), dir_name(real_path(b.path()))) ||
          same_file(dir_name(a.path()), dir_name(b.path())) ||
          (a.releases.known() && a.releases.first == a.releases.last && a.releases == b.releases));
}

Library with_toolkits(Inventory& inventory, Library library) {
  std::string id = library.family && !library.toolkits.known() ? library.family->id : "";
  auto narrow = [&library](const Span& toolkits) {
    library.toolkits = library.toolkits.narrowed(toolkits.whole_majors());
  };
  if (id == "nccl") // "NCCL version 2.28.9+cuda13.0"
    for (const std::string& word : elf::words_in_constants(library.path(), {"cuda1"}))
      narrow(contains(word, ".") ? parse_span(word.substr(4)) : Span{});
  if (id != "cudnn")
    return library;
  // Its parts link to cuBLAS or open it. Of those that open it, this one has the fewest constants.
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
      majors = majors_of(elf::words_in_constants(file.path, {"libcu", "libnv"}));
    if (!majors.empty() || !map.objects()[object].is_needed)
      return agreed(majors);
  }
}

// One that can open several majors goes by what it finds.
Span likely_toolkits(const loader::LinkMap& map, int requester) {
  return own_toolkits(map, requester).narrowed(runtime_of(map));
}

} // namespace cudashim
