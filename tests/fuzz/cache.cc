#include "loader/system.h"
#include "targets.h"

namespace cudashim::fuzz {

bool check_cache(std::string_view bytes) {
  const Strings subfolders{"glibc-hwcaps/x86-64-v3/", "glibc-hwcaps/x86-64-v2/", "tls/", ""};
  loader::Cache whole = loader::parse_cache(bytes, "", subfolders);
  size_t text = 0;
  for (const auto& [name, path] : whole) {
    PROPERTY(!name.empty() && path.starts_with('/'));
    PROPERTY(contains(bytes, name + '\0') && contains(bytes, path + '\0'));
    text += name.size() + path.size();
  }
  PROPERTY(text <= 4 * bytes.size());

  for (const auto& [name, path] : loader::parse_cache(bytes, "libcu", subfolders))
    PROPERTY(name.starts_with("libcu"));
  return !whole.empty();
}

} // namespace cudashim::fuzz
