#include "inventory/inventory.h"

#include "base/files.h"
#include "inventory/devices.h"
#include "inventory/machine.h"

#include <filesystem>

namespace cudashim {

std::string why_library_is_excluded(const elf::File& file, const Family* family) {
  if (!file.ok())
    return file.problem;
  if (file.is_program)
    return "it is a program";
  if (is_stub(file))
    return "it is a stub, meant for linking only";
  if (!family || family->versioning != Versioning::driver)
    return "";
  if (is_compat_driver(file.path))
    return "it is a forward-compatibility driver, which only some GPUs accept";
  if (file.soname != driver_soname && file.soname != "libnvidia-ml.so.1")
    return "";
  if (is_linux_driver_in_wsl(file))
    return "it is a Linux driver, which cannot reach the GPU under WSL2";
  std::string kernel = kernel_driver_version();
  std::string own = kernel.empty() || on_jetson() ? "" : driver_version(file);
  return own.empty() || own == kernel
             ? ""
             : phrase("it is driver {}, and the kernel module is {}", own, kernel);
}

std::string why_place_is_excluded(const std::string& path, const Install* install) {
  if (!install || install->named)
    return "";
  if (install->relative || (!install->searched && same_file(dir_name(path), ".")))
    return "it is found only through the current folder";
  Strings folders{real_path(dir_name(path))};
  if (std::error_code ignored; std::filesystem::is_symlink(path, ignored))
    add_unique(folders, dir_name(real_path(path)));
  for (const std::string& folder : folders)
    if (std::string open = open_folder_above(folder); !open.empty())
      return open == folder ? "anyone can write to its folder"
                            : phrase("anyone can write to {}", open);
  return "";
}

} // namespace cudashim
