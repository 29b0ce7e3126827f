#include "explain/probes.h"

#include "inventory/families.h"

namespace cudashim {

std::string name_behind_ladder(const std::string& name, const elf::File& requester) {
  const Family* family = family_of(name);
  if (!family || family != family_of(requester.soname) || family->versioning != Versioning::own ||
      contains(name, "/"))
    return name;
  std::string plain = cat(stem_of(name), ".so.", suffix_of(requester.soname));
  return name.starts_with(plain + ".") || name.ends_with(".so") ? plain : name;
}

std::string why_harmless(const std::string& name, const loader::LinkMap& map, int caller) {
  std::string plain = name_behind_ladder(name, map.file(caller));
  if (plain != name && (map.find(plain) != loader::nobody || map.search(plain, caller).found))
    return cat("it goes on to ", plain, ", which is there");
  return "";
}

} // namespace cudashim
