#include "inventory/layouts.h"

#include "base/files.h"

#include <algorithm>
#include <set>

namespace cudashim {
namespace {

// Patterns below a root. A root has the first layout of which a mark exists.
struct Layout {
  const char* kind;
  Strings marks, libraries, tools;
};

// clang-format off
const Strings prefix_libraries{"lib64", "lib", "targets/x86_64-linux/lib", "lib/x86_64-linux-gnu",
                               "extras/CUPTI/lib64", "nvvm/lib64", "."};
const Layout layouts[] = {
    {"conda", {"conda-meta"}, prefix_libraries, {"bin", "nvvm/bin"}},
    {"wheels", {"nvidia/*/lib", "nvidia/*/bin", "torch/lib", "*.dist-info", "*.libs"},
     {"nvidia/*/lib", "nvidia/*/nvvm/lib64", "torch/lib", "*.libs", "tensorrt_libs", "."},
     {"nvidia/*/bin", "triton/backends/nvidia/bin"}},
    {"toolkit", {"bin/nvcc", "version.json", "version.txt", "lib64/libcudart.so*", "targets"},
     prefix_libraries, {"bin", "nvvm/bin", "."}},
    {"folder", {"."}, prefix_libraries, {"bin", "."}},
};

const Strings site_packages{"lib/python*/site-packages", "lib64/python*/site-packages",
                            "lib/python*/dist-packages"};
const Strings root_variables{"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "CUDA_HOME", "CUDA_PATH",
                             "CUDA_ROOT", "CUDA_TOOLKIT_PATH", "CUDNN_PATH", "CUDNN_INSTALL_PATH",
                             "NCCL_HOME"};
const Strings machine_roots{"usr/local/cuda", "usr/local/cuda-*", "opt/cuda", "opt/cuda-*",
                            "usr/lib/cuda", "opt/nvidia/hpc_sdk/Linux_x86_64/*/cuda/*.*",
                            "opt/nvidia/hpc_sdk/Linux_x86_64/*/math_libs/*.*"};
const Strings driver_folders{"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64", "/usr/lib64-nvidia",
                             "/.singularity.d/libs", "/run/opengl-driver/lib"};
// clang-format on

Strings expand_all(const std::string& root, const Strings& patterns) {
  Strings paths;
  for (const std::string& pattern : patterns)
    for (std::string& path : expand_pattern(root, pattern))
      paths.push_back(std::move(path));
  return paths;
}

class Collector {
public:
  void add_root(const std::string& path, bool named = false) {
    if (path.empty() || !is_folder(path) || !is_new("root", path) || real_path(path) == "/")
      return;
    std::string root = absolute_path(path);
    while (root.ends_with('/'))
      root.pop_back();
    const Layout& layout = *std::find_if(layouts, std::end(layouts) - 1, [&](const Layout& row) {
      return std::any_of(row.marks.begin(), row.marks.end(), [&](const std::string& mark) {
        return !expand_pattern(root, mark).empty();
      });
    });
    add({root, layout.kind, expand_all(root, layout.libraries), expand_all(root, layout.tools),
         named});
    for (const std::string& packages : expand_all(root, site_packages))
      add_root(packages, named);
  }

  void add_library_folder(const std::string& folder) { add({folder, "folder", {folder}, {}}); }
  void add_tool_folder(const std::string& folder) { add({folder, "folder", {}, {folder}}); }

  std::vector<Install> installs;

private:
  bool is_new(std::string_view role, const std::string& path) {
    return seen_.insert(cat(role, real_path(path))).second;
  }

  // A folder belongs to the first install that has it.
  void add(Install install) {
    auto keep_new = [this](std::string_view role, Strings& folders) {
      std::erase_if(folders, [&](const std::string& folder) {
        return !is_folder(folder) || !is_new(role, folder);
      });
    };
    keep_new("libraries", install.library_folders);
    keep_new("tools", install.tool_folders);
    if (!install.library_folders.empty() || !install.tool_folders.empty())
      installs.push_back(std::move(install));
  }

  std::set<std::string> seen_;
};

void add_own_environment(Collector& collector, const Surroundings& surroundings) {
  for (const std::string& library : surroundings.libraries)
    for (std::string_view folder : {"/site-packages/", "/dist-packages/"})
      if (size_t at = library.rfind(folder); at != std::string::npos)
        collector.add_root(library.substr(0, at + folder.size() - 1));
  // The system's own prefixes come last, through the loader's folders and PATH.
  for (const std::string& program : surroundings.programs)
    if (std::string prefix = dir_name(dir_name(program));
        base_name(dir_name(program)) == "bin" && prefix != "/usr" && prefix != "/usr/local")
      collector.add_root(prefix);
  for (const std::string& variable : root_variables)
    for (const std::string& root : split(value_of(surroundings.environment, variable), ':'))
      collector.add_root(root);
}

void add_machine(Collector& collector, const Surroundings& surroundings, const Strings& path) {
  std::string home = value_of(surroundings.environment, "HOME");
  for (const std::string& prefix :
       {home + "/.local", std::string("/usr/local"), std::string("/usr")})
    for (const std::string& packages : expand_all(prefix, site_packages))
      collector.add_root(packages);
  for (const std::string& folder : path)
    if (std::string nvcc = real_path(folder + "/nvcc"); !nvcc.empty() && nvcc != "/usr/bin/nvcc")
      collector.add_root(dir_name(dir_name(nvcc)));
  for (const std::string& root : expand_all("/", machine_roots))
    collector.add_root(root);
  for (const Strings& folders : {driver_folders, surroundings.system_folders})
    for (const std::string& folder : folders)
      collector.add_library_folder(folder);
}

} // namespace

std::vector<Install> find_installs(const Surroundings& surroundings) {
  Collector collector;
  Strings path = split(value_of(surroundings.environment, "PATH"), ':');
  for (const std::string& root : surroundings.named_roots)
    collector.add_root(root, true);
  if (surroundings.use_defaults)
    add_own_environment(collector, surroundings);
  for (const std::string& folder : surroundings.library_folders)
    if (folder.starts_with('/'))
      collector.add_library_folder(folder);
  if (surroundings.use_defaults)
    add_machine(collector, surroundings, path);
  for (const std::string& folder : path)
    if (folder.starts_with('/'))
      collector.add_tool_folder(folder);
  return collector.installs;
}

} // namespace cudashim
