#include "explain/probes.h"

#include "catalog/families.h"

namespace cudashim {

std::string name_behind_ladder(const std::string& name, const elf::File& requester) {
  const Family* family = family_of(name);
  if (!family || family != family_of(requester.soname) || family->versioning != Versioning::own ||
      contains(name, "/"))
    return name;
  std::string plain = cat(stem_of(name), ".so.", suffix_of(requester.soname));
  return name.starts_with(plain + ".") || name.ends_with(".so") ? plain : name;
}

std::string why_harmless(const std::string& name, const loader::LinkMap& map, int caller,
                         const Strings& opened) {
  std::string plain = name_behind_ladder(name, map.file(caller));
  if (plain != name && name.ends_with(".so"))
    return phrase("it has tried {} before", plain);
  if (plain != name && (map.find(plain) != loader::nobody || map.search(plain, caller).found))
    return phrase("it goes on to {}, which is there", plain);

  // Some programs try the sonames of two CUDA majors, and need exactly one of them to open.
  if (!family_of(name) || contains(name, "/") || !releases_of(name).known() || plain != name)
    return "";
  std::string versions = stem_of(name) + ".so.";
  for (const loader::Object& object : map.objects())
    if (const std::string& other = object.file.soname;
        other.starts_with(versions) && other != name && has(opened, digest(other)))
      return phrase("it has opened {} instead", other);
  for (const std::string& other : elf::words_in_constants(map.file(caller).path, {versions}))
    if (other != name && (map.find(other) != loader::nobody || map.search(other, caller).found))
      return phrase("it also knows {}, which is there", other);
  return "";
}

} // namespace cudashim
