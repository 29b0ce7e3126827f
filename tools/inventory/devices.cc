#include "inventory/devices.h"

#include "base/files.h"

namespace cudashim {
namespace {

// The first is in JetPack 4 and 5, and the second in 5 and later.
constexpr const char* jetson_devices[] = {"nvhost-ctrl-gpu", "nvgpu/igpu0/ctrl"};

} // namespace

// A pod may have Docker's or Podman's mark too, and an image that was made from a container keeps
// that container's mark. So those two come last.
Container container_of(const Environment& environment) {
  if (is_folder("/.singularity.d"))
    return Container::apptainer;
  if (is_file("/.lock") && is_file("/etc/rc"))
    return Container::enroot;
  if (is_folder("/run/secrets/kubernetes.io") || environment.contains("KUBERNETES_SERVICE_HOST"))
    return Container::kubernetes;
  if (is_file("/run/.containerenv"))
    return Container::podman;
  return is_file("/.dockerenv") ? Container::docker : Container::none;
}

// A container that was given no GPU sees only the kernel module.
bool on_jetson() {
  return is_file("/etc/nv_tegra_release") || is_folder("/sys/module/nvgpu") ||
         ranges::any_of(jetson_devices,
                        [](const char* name) { return !expand_pattern("/dev", name).empty(); });
}

Strings numbered_devices() {
  Strings devices;
  for (const std::string& name : list_folder("/dev"))
    if (name.starts_with("nvidia") && name.size() > 6 && is_digit(name[6]))
      devices.push_back("/dev/" + name);
  return devices;
}

Strings gpu_devices() {
  Strings devices = numbered_devices();
  for (const char* name : jetson_devices)
    append(devices, expand_pattern("/dev", name));
  return append(devices, expand_pattern("/dev", base_name(wsl_device)));
}

Strings drivers_of_cards() {
  Strings drivers;
  for (const std::string& card : expand_pattern("/sys/bus/pci/devices", "*"))
    if (text_in(card + "/vendor", 16).starts_with("0x10de") &&
        text_in(card + "/class", 16).starts_with("0x03")) // A display controller.
      drivers.push_back(base_name(real_path(card + "/driver")));
  return drivers;
}

std::string bound_from(const std::string& path) {
  std::string source;
  for (const std::string& line : split(text_in("/proc/self/mountinfo", 4 << 20), '\n'))
    if (Strings fields = split(line, ' '); fields.size() > 4 && fields[4] == path)
      source = fields[3];
  return source;
}

} // namespace cudashim
