#include "inventory/layouts.h"

#include "base/files.h"
#include "catalog/layouts.h"

namespace cudashim {
namespace {

Strings expand_all(const std::string& root, const Strings& patterns, const char* below = "") {
  Strings paths;
  for (const std::string& pattern : patterns)
    append(paths, expand_pattern(root, pattern + below));
  return paths;
}

Install install_at(const std::string& root) {
  const Layout& layout =
      *std::find_if(layouts().begin(), layouts().end() - 1, [&](const auto& row) {
        return ranges::any_of(row.marks, [&](const std::string& mark) {
          return !expand_pattern(root, mark).empty();
        });
      });
  return {.root = root,
          .kind = layout.kind,
          .library_folders = expand_all(root, layout.libraries),
          .tool_folders = expand_all(root, layout.tools),
          .libdevices = expand_all(root, layout.libdevices, "/libdevice.10.bc")};
}

} // namespace

std::vector<Install> installs_at(const std::string& root) {
  if (!is_folder(root) || real_path(root) == "/")
    return {};
  std::vector<Install> installs{install_at(root)};
  for (const std::string& packages : packages_folders_below(root))
    installs.push_back(install_at(packages));
  return installs;
}

std::string packages_folder_of(const std::string& path) {
  for (std::string_view folder : {"/site-packages/", "/dist-packages/"})
    if (size_t at = path.rfind(folder); at != std::string::npos)
      return path.substr(0, at + folder.size() - 1);
  return "";
}

std::string prefix_of_packages(const std::string& folder) {
  return dir_name(dir_name(dir_name(folder)));
}

Strings packages_folders_below(const std::string& prefix) {
  Strings folders, seen;
  Strings pythons = expand_all(prefix, {"lib/python*", "lib64/python*"});
  // conda has a link python3.1 to python3.11, and users know the second.
  ranges::stable_partition(pythons, [](const std::string& path) {
    return base_name(real_path(path)) == base_name(path);
  });
  for (const std::string& python : pythons) {
    for (const std::string& folder : expand_all(python, {"site-packages", "dist-packages"})) {
      if (!has(seen, real_path(folder)))
        folders.push_back(folder);
      seen.push_back(real_path(folder));
    }
  }
  return folders;
}

std::string python_owning(const std::string& file) {
  std::string packages = packages_folder_of(file);
  std::string prefix = prefix_of_packages(packages);
  for (const std::string& name : {base_name(dir_name(packages)), std::string("python")})
    if (std::string path = cat(prefix, "/bin/", name); !packages.empty() && is_executable(path))
      return path;
  return "";
}

} // namespace cudashim
