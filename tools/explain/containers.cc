#include "explain/containers.h"

#include "base/files.h"
#include "catalog/families.h"

namespace cudashim {
namespace {

// The container runtime mounts each part of the driver only for the capability that it serves.
// From nvc_info.c of libnvidia-container.
constexpr std::pair<const char*, const char*> capability_parts[] = {
    {"compute", "libcuda libcudadebugger libnvidia-opencl libnvidia-gpucomp "
                "libnvidia-ptxjitcompiler libnvidia-fatbinaryloader libnvidia-allocator "
                "libnvidia-compiler libnvidia-pkcs11 libnvidia-pkcs11-openssl3 libnvidia-nvvm "
                "libnvidia-tileiras"},
    {"utility", "nvidia-smi libnvidia-ml libnvidia-cfg libnvidia-nscq"},
    {"video", "libnvidia-encode libnvidia-opticalflow libnvcuvid"},
    {"graphics", "libnvidia-eglcore libnvidia-glcore libnvidia-tls libnvidia-glsi libnvidia-fbc "
                 "libnvidia-ifr libnvidia-rtcore libnvoptix libnvidia-glvkspirv libnvidia-cbl"},
    {"ngx", "libnvidia-ngx"}};

// "" for a part that is not in the table.
std::string capability_for(const std::string& name) {
  for (const auto& [capability, parts] : capability_parts)
    if (has(split(parts, ' '), stem_of(base_name(name))))
      return capability;
  return "";
}

Fix start_with_gpu(Container container) {
  switch (container) {
  case Container::apptainer:
    return "start the container with --nv, on a node that has a GPU";
  case Container::kubernetes:
    return "give the container the limit nvidia.com/gpu: 1, and the pod runtimeClassName: nvidia "
           "if the cluster needs it";
  case Container::enroot:
    return "start the container with NVIDIA_VISIBLE_DEVICES=all and "
           "NVIDIA_DRIVER_CAPABILITIES=compute,utility, on a node that has a GPU";
  case Container::podman:
    return "start the container with --device nvidia.com/gpu=all, on a host that has the driver";
  default:
    return on_jetson() ? "start the container with --runtime nvidia"
                       : "start the container with --gpus all, on a host that has the driver";
  }
}

Fix start_with_capabilities(Container container, const Strings& capabilities) {
  std::string value = join(capabilities, ",");
  if (container == Container::kubernetes)
    return phrase("set NVIDIA_DRIVER_CAPABILITIES to {} in the container's env", value);
  std::string setting = shell_quote("NVIDIA_DRIVER_CAPABILITIES=" + value);
  return container == Container::enroot
             ? phrase("start it with {} in its environment (enroot start -e)", setting)
             : phrase("start it with -e {}", setting);
}

} // namespace

Cause container_without_gpu(Message why, const Environment& environment) {
  Container container = container_of(environment);
  // The value "void" is also in working containers, so it counts only once the GPU is missing.
  std::string visible = value_of(environment, "NVIDIA_VISIBLE_DEVICES");
  if (container != Container::apptainer && (visible == "void" || visible == "none"))
    why.add({"NVIDIA_VISIBLE_DEVICES is {visible_devices}, which asks for no GPU", visible});
  return {CauseId::no_driver, why, {start_with_gpu(container)}};
}

Cause container_without_part(const std::string& name, const std::string& other,
                             const Environment& environment) {
  Container container = container_of(environment);
  Message lacks("the container has {other_part}, but was not given this part of the driver", other);
  // Apptainer's --nv goes by a list of files, and not by capabilities.
  if (container == Container::apptainer)
    return {CauseId::no_driver,
            lacks,
            {is_folder("/.singularity.d/libs") && !list_folder("/.singularity.d/libs").empty()
                 ? phrase("bind the host's {} into /.singularity.d/libs with --bind, or have it "
                          "added to the host's nvliblist.conf",
                          base_name(name))
                 : start_with_gpu(container)}};

  Strings capabilities = split(value_of(environment, "NVIDIA_DRIVER_CAPABILITIES"), ',');
  std::string capability = capability_for(name);
  Fix on_host = phrase("install the driver's package that has {} on the host", base_name(name));
  // Enroot refuses to start with the capability "ngx".
  if (capability.empty() || (capability == "ngx" && container == Container::enroot))
    return {CauseId::no_driver, lacks, {phrase("mount the host's {} into it", base_name(name))}};
  if (has(capabilities, "all") || has(capabilities, capability)) {
    lacks.add({"it has asked for the \"{capability}\" capability", capability});
    return gpu_devices().empty() ? container_without_gpu(lacks, environment)
                                 : Cause(CauseId::no_driver, lacks, {on_host});
  }
  for (const std::string& one : Strings{"compute", "utility", capability})
    add_unique(capabilities, one);
  Fixes fixes{start_with_capabilities(container, capabilities)};
  // With CDI, which Podman uses, the host's specification lists the files.
  if (container == Container::podman)
    fixes.emplace_back("if it is started with --device nvidia.com/gpu, install this part on the "
                       "host and run nvidia-ctk cdi generate there again");
  return {CauseId::no_driver,
          {"the container has {other_part}, but not the driver's \"{capability}\" capability",
           other, capability},
          fixes};
}

} // namespace cudashim
