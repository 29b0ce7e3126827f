#include "inventory/machine.h"

#include "base/files.h"
#include "base/json.h"
#include "catalog/families.h"
#include "elf/notes.h"
#include "inventory/devices.h"

#include <sys/stat.h>
#include <unistd.h>

namespace cudashim {
namespace {

constexpr long largest_stub = 1 << 20;

} // namespace

long branch_of(std::string_view version) {
  Strings parts = split(version, '.');
  bool numeric = parts.size() >= 2 && ranges::all_of(parts, [](const auto& part) {
                   return parse_number(part).has_value();
                 });
  long branch = numeric ? parse_number(parts[0]).value_or(0) : 0;
  return branch >= 100 ? branch : 0;
}

std::string kernel_driver_version() {
  std::string text = text_in("/proc/driver/nvidia/version", 4096);
  for (const std::string& word : split(text.substr(0, text.find('\n')), ' '))
    if (branch_of(word))
      return word;
  return "";
}

Strings gpu_models() {
  Strings models;
  for (const std::string& path : expand_pattern("/proc/driver/nvidia/gpus", "*/information"))
    for (const std::string& line : split(text_in(path, 4096), '\n'))
      if (line.starts_with("Model:"))
        models.emplace_back(trim(std::string_view(line).substr(6)));
  return models;
}

// Goes by the driver's folder. The kernel's name would also match a container on WSL2, which has
// its driver in another place.
bool has_gpu() {
  return !kernel_driver_version().empty() || !expand_pattern("/dev", "dxg").empty();
}

bool has_gpu_before_turing() {
  constexpr long first_turing = 0x1e00;
  return ranges::any_of(list_folder("/proc/driver/nvidia/gpus"), [](const std::string& address) {
    long id =
        strtol(text_in(cat("/sys/bus/pci/devices/", address, "/device"), 16).c_str(), nullptr, 16);
    return id > 0 && id < first_turing;
  });
}

bool in_wsl() {
  return is_folder(wsl_driver_folder);
}

bool in_container() {
  return container_of(current_environment()) != Container::none;
}

bool is_windows_folder(const std::string& path) {
  return path.starts_with("/mnt/") && path.size() > 6 && path[6] == '/' && in_wsl();
}

bool is_stub(const elf::File& library) {
  if (base_name(dir_name(real_path(library.path))) == "stubs")
    return true;
  struct stat status;
  if (!library.ok() || !family_of(library.soname) ||
      (stat(library.path.c_str(), &status) == 0 && status.st_size > largest_stub))
    return false;
  // A working driver cannot do without the C library.
  if (library.soname == driver_soname && library.needed.empty())
    return true;
  std::string bytes = text_in(library.path, largest_stub);
  return contains(bytes, "using the stub version of") ||
         contains(bytes, "always run with libnvidia-ml.so that is installed");
}

bool is_compat_driver(const std::string& path) {
  std::string folder = dir_name(real_path(path));
  return folder.ends_with("compat") || dir_name(folder).ends_with("/compat");
}

// The note is JSON: {"format":1,"CUDA version":"13.2","driver":[535,570],"device":[1,2]}.
std::optional<ForwardCompatibility> forward_compatibility(const std::string& path) {
  for (const std::string& note : elf::notes_of(path, "NVIDIA Corporation")) {
    ForwardCompatibility facts;
    bool known_format = false;
    auto take = [&](std::string_view name, JsonType, std::string_view value) {
      if (name == "format")
        known_format = value == "1";
      else if (name == "CUDA version")
        facts.cuda = parse_span(value);
      else if (name == "driver")
        facts.branches.emplace_back(value);
    };
    if (read_json(note.substr(0, note.find('\0')), take) && known_format)
      return facts;
  }
  return std::nullopt;
}

// A container may have the driver of Windows mounted elsewhere, so the place alone does not tell.
// Docker gives it WSL2's device, but not WSL2's folder.
bool is_linux_driver_in_wsl(const elf::File& driver) {
  std::string path = real_path(driver.path);
  if (path.starts_with("/usr/lib/wsl/"))
    return false;
  return in_wsl() ? !driver_version(driver).empty()
                  : access(wsl_device, F_OK) == 0 && branch_of(suffix_of(path)) &&
                        kernel_driver_version().empty();
}

std::string driver_version(const elf::File& driver) {
  if (std::string suffix = suffix_of(real_path(driver.path)); branch_of(suffix))
    return suffix;
  // A copy has lost that name, but asks for the driver's other parts by their full version.
  Strings parts = driver.needed;
  append(parts, elf::words_in_constants(driver.path, {"libnvidia-"}));
  for (const std::string& part : parts)
    if (branch_of(suffix_of(part)))
      return suffix_of(part);
  return "";
}

std::optional<Release> newest_cuda(const std::string& driver_version) {
  return newest_cuda_of_branch(branch_of(driver_version));
}

// Jetson's versions do not follow the table: its driver 540 has CUDA 12.2 or 12.6.
Span cuda_of_driver(const elf::File& driver) {
  if (auto note = forward_compatibility(driver.path); note && note->cuda.known())
    return note->cuda;
  return on_jetson() ? Span{} : cuda_of_branch(branch_of(driver_version(driver)));
}

std::string driver_version(const loader::LinkMap& map) {
  std::optional<elf::File> driver = map.assumed_driver.empty() ? driver_in(map) : std::nullopt;
  return driver ? driver_version(*driver) : map.assumed_driver;
}

Span cuda_of_driver(const loader::LinkMap& map) {
  std::optional<elf::File> driver = map.assumed_driver.empty() ? driver_in(map) : std::nullopt;
  return driver ? cuda_of_driver(*driver) : cuda_of_branch(branch_of(map.assumed_driver));
}

std::optional<Release> newest_cuda(const loader::LinkMap& map) {
  Span cuda = cuda_of_driver(map);
  return cuda.first == cuda.last ? std::optional(cuda.last) : std::nullopt;
}

std::optional<elf::File> driver_in(const loader::LinkMap& map) {
  int held = map.find(driver_soname);
  return held != loader::nobody ? map.file(held)
                                : map.search(driver_soname, loader::LinkMap::program).found;
}

} // namespace cudashim
