// Will a file's GPU code run here? A cubin serves its own architecture and the later ones of that
// major. PTX serves every later GPU, if the driver is new enough to compile it. A file whose code
// cannot be read gives no finding.
#include "base/files.h"
#include "catalog/releases.h"
#include "explain/explain.h"

namespace cudashim {
namespace {

// "sm_75 sm_80 compute_90".
std::string list_of(const std::set<elf::GpuCode>& codes) {
  Strings names;
  for (const elf::GpuCode& code : codes)
    add_unique(names, cat(code.is_ptx ? "compute_" : "sm_", code.architecture,
                          Strings{"", "f", "a"}[static_cast<int>(code.reach)]));
  return join(names, " ");
}

Fix other_build(const std::string& who, int capability, bool gpu_is_newer) {
  std::span<const CudaRelease> releases = cuda_releases();
  auto knows = [capability](const CudaRelease& it) {
    return it.oldest_capability <= capability && capability <= it.newest_capability;
  };
  auto first = ranges::find_if(releases, knows);
  auto last = std::find_if(releases.rbegin(), releases.rend(), knows);
  std::string which = first == releases.end() ? ""
                      : gpu_is_newer
                          ? phrase("; it is for CUDA {} or later", to_string(first->release))
                      : last == releases.rbegin()
                          ? ""
                          : phrase("; it is for CUDA {} or earlier", to_string(last->release));
  return phrase("install a build of {} that has sm_{}{}", who, capability, which);
}

} // namespace

std::optional<Finding> check_gpu_code(const std::string& who, const std::string& path,
                                      const std::set<elf::GpuCode>& codes, int capability,
                                      std::optional<Release> driver) {
  std::optional<Release> oldest_ptx;
  for (const elf::GpuCode& code : codes) {
    if (!code.runs_on(capability))
      continue;
    Release needed = cuda_of_ptx(code.ptx_version);
    if (!code.is_ptx || !driver || needed <= *driver)
      return std::nullopt;
    oldest_ptx = std::min(needed, oldest_ptx.value_or(needed));
  }
  if (codes.empty() || capability == 0)
    return std::nullopt;
  bool gpu_is_newer = ranges::all_of(
      codes, [capability](const elf::GpuCode& code) { return code.architecture <= capability; });
  Fix build = other_build(who, capability, gpu_is_newer);
  Finding finding = suspect(base_name(path), phrase("{} has no code that runs on this GPU", who),
                            {CauseId::no_gpu_code,
                             {"{file} has code for {architectures}, but the GPU is sm_{gpu}", path,
                              list_of(codes), capability},
                             {build}});
  finding.matters =
      "only once one of its kernels is run, which fails with \"no kernel image is available\"";
  if (oldest_ptx && driver) {
    finding.cause = {
        CauseId::old_driver,
        {"for sm_{gpu}, {file} has only PTX from CUDA {ptx_cuda}, but the driver compiles PTX only "
         "up to CUDA {driver_cuda}",
         capability, path, *oldest_ptx, *driver},
        {phrase("upgrade the driver to {} or later", cuda_release(*oldest_ptx).driver), build}};
    finding.matters = "only once one of its kernels is run, which fails with error 222, "
                      "\"unsupported PTX version\"";
  }
  return finding;
}

} // namespace cudashim
