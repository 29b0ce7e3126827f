// Will a file's GPU code run here? Each file is judged by itself, and each package gets one
// finding.
//
// A file that cannot run is not always a problem. Packages load libraries for the newest GPUs on
// every machine, and never call them on the others. Such a file gets a note.
#include "explain/gpu.h"

#include "base/files.h"
#include "catalog/gpu_builds.h"
#include "catalog/releases.h"
#include "inventory/requirements.h"

namespace cudashim {
namespace {

struct GpuMisfit {
  const GpuFile* file;
  int gpu;
  GpuFit fit;
  Strings followers; // NVIDIA's libraries that fail too, and that go when this package does.
};

size_t count_architectures(const GpuFile& file) {
  std::set<int> architectures;
  for (const elf::GpuCode& code : file.code.codes)
    architectures.insert(code.architecture);
  return architectures.size();
}

// Such as vLLM's kernels for Hopper: its package serves the GPU with a file that is built for as
// many architectures, or more.
bool is_specialised(const GpuMisfit& it, const std::vector<GpuFile>& files,
                    const GpuMachine& machine) {
  if (it.file->family)
    return is_for_some_gpus(it.file->path);
  return ranges::any_of(files, [&](const GpuFile& other) {
    return other.package && !other.family && other.title() == it.file->title() &&
           count_architectures(other) >= count_architectures(*it.file) &&
           fit_of(other.code, it.gpu, machine.driver).kind <= GpuFit::Kind::ptx;
  });
}

// A library that has an earlier release for the GPU is mended by itself, unless `leader` pins it.
bool goes_with(const GpuMisfit& it, const GpuMisfit& leader, Packages& packages) {
  const std::optional<Package>&package = it.file->package, &leading = leader.file->package;
  return it.file->family && it.gpu == leader.gpu && it.fit.kind == leader.fit.kind &&
         (it.file->family == leader.file->family || earlier_release_for(*it.file, it.gpu).empty() ||
          (package && leading &&
           ranges::count(packages.requirements_of(*leading), package->name, &Requirement::name) >
               0));
}

// On a machine with several kinds of GPU, the job can do without those that the file does not
// serve.
std::optional<Fix> hide_other_gpus(const GpuFile& file, const GpuMachine& machine,
                                   const Environment& environment) {
  Strings visible = split(value_of(environment, "CUDA_VISIBLE_DEVICES"), ','), served;
  for (size_t at = 0; at < machine.gpus.size(); ++at)
    if (machine.gpus[at] != 0 && !fit_of(file.code, machine.gpus[at], machine.driver).fails())
      served.push_back(at < visible.size() ? visible[at] : cat(at));
  if (served.empty())
    return std::nullopt;
  Fix fix = set_variable("CUDA_VISIBLE_DEVICES", join(served, ","));
  fix.text = "uses only the GPUs that it serves";
  return fix;
}

Finding finding_on(const GpuFile& file, const std::string& headline, Cause cause, Level level) {
  Finding finding = suspect(base_name(file.path), headline, std::move(cause));
  finding.level = level;
  if (file.package) {
    finding.asker.package = file.package->name;
    finding.asker.package_version = file.package->version;
  }
  return finding;
}

Finding explain_misfit(const GpuMisfit& it, const GpuMachine& machine, Inventory& inventory) {
  const GpuFile& file = *it.file;
  Cause cause{CauseId::no_gpu_code,
              {"{file} has code for {architectures}, but the GPU is sm_{gpu}", file.path,
               architectures_in(file.code), it.gpu},
              {build_that_fits(file, it.gpu, machine, inventory)}};
  std::string error = "\"no kernel image is available\"";
  if (it.fit.kind == GpuFit::Kind::ptx_too_new) {
    cause.id = CauseId::old_driver;
    cause.why = {"for sm_{gpu}, {file} has only PTX from CUDA {ptx_cuda}, but the driver compiles "
                 "PTX only up to CUDA {driver_cuda}",
                 it.gpu, file.path, it.fit.ptx_cuda, machine.driver.value_or(Release{})};
    cause.fixes.insert(cause.fixes.begin(), driver_for_ptx(it.fit.ptx_cuda));
    error = "error 222, \"unsupported PTX version\"";
  }
  if (!it.followers.empty())
    cause.why.add({"{libraries} cannot run there either", join(it.followers, ", ")});
  std::optional<Fix> hide = hide_other_gpus(file, machine, inventory.environment());
  if (hide)
    cause.fixes.insert(cause.fixes.begin(), *hide);
  std::string headline =
      hide ? phrase("{} has no code that runs on GPU {}, of sm_{}", file.title(),
                    ranges::find(machine.gpus, it.gpu) - machine.gpus.begin(), it.gpu)
           : phrase("{} has no code that runs on this GPU", file.title());
  Finding finding = finding_on(file, headline, cause, Level::warn);
  finding.matters = "only once one of its kernels is run, which fails with " + error;
  return finding;
}

Finding note_specialised(const GpuMisfit& it, const GpuMachine& machine, Inventory& inventory) {
  Finding note = explain_misfit(it, machine, inventory);
  note.level = Level::info;
  note.headline = phrase("{} has no code that runs on sm_{}", note.name, it.gpu);
  note.matters = "only if the program calls it; such a library is often loaded and never used";
  return note;
}

// For a file that is not known to fail. One that shows no code at all, as cuFFT, gets no note.
std::optional<Finding> note_doubt(const GpuFile& file, int gpu, GpuFit fit) {
  if (fit.kind == GpuFit::Kind::cubin || file.code.codes.empty() || is_for_some_gpus(file.path))
    return std::nullopt;
  Message why{"{file} has code for {architectures}, and the GPU is sm_{gpu}", file.path,
              architectures_in(file.code), gpu};
  bool is_ptx = fit.kind == GpuFit::Kind::ptx;
  Finding note = finding_on(
      file,
      is_ptx ? phrase("{} runs on sm_{} only through PTX", file.title(), gpu)
             : phrase("it is unknown whether {} runs on sm_{}", file.title(), gpu),
      {CauseId::none, why.add(is_ptx ? "" : "its headers do not tell the rest")}, Level::info);
  note.matters = is_ptx ? "the driver compiles it at its first use, which can take minutes" : "";
  return note;
}

void add_by_headline(Findings& findings, const Finding& finding) {
  if (ranges::count(findings, finding.headline, &Finding::headline) == 0)
    findings.push_back(finding);
}

} // namespace

Fix driver_for_ptx(Release cuda) {
  const CudaRelease& row = cuda_release(cuda);
  return row.release == cuda
             ? phrase("upgrade the driver to {} or later", row.driver)
             : phrase("upgrade the driver to one for CUDA {} or later", to_string(cuda));
}

// Such a program hands its PTX to the driver, so the driver must know that very version.
std::optional<Finding> check_ptx_text(const std::string& path, Release driver) {
  std::optional<Release> version = elf::newest_ptx_text_in(path);
  Release cuda = version ? cuda_of_ptx(*version) : Release{};
  if (cuda <= driver)
    return std::nullopt;
  Finding finding =
      suspect(base_name(path), phrase("{} has PTX that is too new for the driver", base_name(path)),
              {CauseId::old_driver,
               {"{file} has PTX from CUDA {ptx_cuda}, but the driver compiles PTX only up to CUDA "
                "{driver_cuda}",
                path, cuda, driver},
               {driver_for_ptx(cuda),
                phrase("build it again with CUDA {} or earlier", to_string(driver))}});
  finding.matters =
      "only once it loads that PTX, which fails with error 222, \"unsupported PTX version\"";
  return finding;
}

std::string GpuFile::title() const {
  return package ? package->title() : base_name(path);
}

Findings check_gpu_code(std::vector<GpuFile> files, const GpuMachine& machine,
                        Inventory& inventory) {
  // The package that the user has chosen comes before NVIDIA's, and its main file before the rest.
  ranges::stable_sort(files, ranges::greater{}, [](const GpuFile& it) {
    return std::pair(!it.family, count_architectures(it));
  });
  std::set<int> gpus(machine.gpus.begin(), machine.gpus.end());
  gpus.erase(0);
  std::vector<GpuMisfit> misfits;
  Findings problems, notes;
  for (const GpuFile& file : files) {
    if (!file.code.problem.empty())
      notes.push_back(
          finding_on(file, phrase("it is unknown which GPUs {} runs on", base_name(file.path)),
                     {CauseId::damaged_file, {"{file}: {problem}", file.path, file.code.problem}},
                     Level::info));
    for (int gpu : gpus) {
      GpuMisfit it{&file, gpu, fit_of(file.code, gpu, machine.driver)};
      if (!it.fit.fails()) {
        if (std::optional<Finding> note = note_doubt(file, gpu, it.fit))
          add_by_headline(notes, *note);
        continue;
      }
      auto leader = ranges::find_if(misfits, [&](const GpuMisfit& other) {
        return goes_with(it, other, inventory.packages());
      });
      if (leader != misfits.end()) {
        if (leader->file->family != file.family)
          add_unique(leader->followers, file.family->title);
      } else if (is_specialised(it, files, machine)) {
        add_by_headline(notes, note_specialised(it, machine, inventory));
      } else {
        misfits.push_back(it);
      }
    }
  }
  for (const GpuMisfit& it : misfits)
    add_by_headline(problems, explain_misfit(it, machine, inventory));
  return append(problems, notes);
}

} // namespace cudashim
