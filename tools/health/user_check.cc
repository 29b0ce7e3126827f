// Checks one package that uses CUDA. A part of a known framework has been checked with that, and
// NVIDIA's own libraries are checked with whoever loads them.
#include "health/users.h"

#include "inventory/demands.h"

namespace cudashim {
namespace {

// The binaries of a known framework, without the builds that it would not choose.
std::set<std::string> chosen_by(const CudaUser& user, const Framework* framework) {
  std::set<std::string> chosen;
  for (const Binary& binary : user.binaries)
    if (!framework || framework->kind->follows.empty() || has(framework->binaries, binary.path))
      chosen.insert(binary.path);
  return chosen;
}

bool builds_on(const CudaUser& user, const CheckedFramework& it, Packages& packages) {
  const FrameworkKind& kind = *it.framework.kind;
  auto is_its = [&](const std::string& name) {
    int object = it.needs.map->find(name);
    return object != loader::nobody && !family_of(name) &&
           it.needs.map->file(object).path.starts_with(
               cat(it.framework.packages, '/', kind.package, '/'));
  };
  return it.needs.map &&
         (ranges::any_of(packages.requirements_of(user.package),
                         [&kind](const Requirement& one) {
                           return one.for_extra.empty() && !one.only_limits &&
                                  (one.name == kind.package || one.name == lower(kind.title));
                         }) ||
          ranges::any_of(user.binaries, [&](const Binary& binary) {
            return ranges::any_of(binary.needed, is_its);
          }));
}

void check_kernels(CudaUser& user, const CheckedFramework* leader, const PackageList& installed,
                   const Examiner& examiner, const Limits& limits) {
  std::vector<elf::GpuCodes> codes;
  for (const std::string& path : limits.capability ? user.code_files : Strings{})
    codes.push_back(gpu_code_of(examiner.context, path));
  Strings files = user.code_files;
  if (ranges::none_of(limits.gpus(), [&](int gpu) { return best_fit(codes, gpu, limits).fails(); }))
    std::erase_if(files, [&user](const auto& it) { return !is_main_part(it, user.package); });
  // NVIDIA's libraries that the framework has loaded were judged with it.
  for (const std::string& path : user.needs.used)
    if (!leader || !has(leader->needs.used, path))
      files.push_back(path);
  bool is_plug_in = !leader && user.package.is_conda() &&
                    !declares_cuda(user.package, *examiner.context.packages);
  if (files.empty() || !limits.capability || is_plug_in)
    return;
  Context with_gpu = examiner.context;
  with_gpu.limits = [&limits](const loader::LinkMap&) { return limits; };
  Findings found = diagnose(with_gpu, subject::GpuCode{leader && leader->needs.map
                                                           ? *leader->needs.map
                                                           : examiner.started(examiner.python.path),
                                                       files})
                       .findings;
  // A package such as vLLM requires back ends for all GPUs, and uses only those that fit.
  if (!found.empty() && !leader &&
      !demands_on(user.package.name, user.package.is_conda(), installed, *examiner.context.packages)
           .empty())
    for (Finding& finding : found)
      finding.level = std::max(finding.level, Level::info);
  add_new(user.needs.findings, found);
}

} // namespace

void check_user(CudaUser& user, const std::vector<CheckedFramework>& frameworks,
                const PackageList& installed, const Examiner& examiner, const Limits& limits) {
  auto known = ranges::find_if(frameworks, [&user](const CheckedFramework& it) {
    std::string folder = cat(it.framework.packages, '/', it.framework.kind->package, '/');
    return it.framework.package.record == user.package.record ||
           ranges::any_of(user.binaries, [&](const Binary& binary) {
             return binary.path.starts_with(folder) || has(it.framework.binaries, binary.path);
           });
  });
  const Framework* framework = known == frameworks.end() ? nullptr : &known->framework;
  auto base = ranges::find_if(frameworks, [&](const CheckedFramework& it) {
    return builds_on(user, it, *examiner.context.packages);
  });
  const CheckedFramework* leader = base == frameworks.end() ? nullptr : &*base;
  bool is_unknown = !framework && !user.is_cuda_itself && !is_cpu_build(user.package);
  if (framework) {
    user.framework = framework->title;
    user.cuda = framework->toolkits;
    user.needs = {known->needs.used, known->needs.missing, known->needs.findings};
  }

  std::set<std::string> chosen =
      is_unknown ? check_loads(user, leader, installed, examiner) : chosen_by(user, framework);
  Strings linked, named;
  for (const Binary& binary : user.binaries) {
    if (!chosen.contains(binary.path) || !binary.uses_cuda)
      continue;
    // A library of NVIDIA's that it bundles serves more GPUs than its own kernels do.
    if (binary.has_gpu_code &&
        (user.is_cuda_itself || !family_of(soname_as_shipped(binary.soname))))
      user.code_files.push_back(binary.path);
    append(linked, binary.needed).push_back(binary.soname);
    append(named, binary.named);
  }
  for (const Span& evidence :
       {cuda_of_sonames(linked), cuda_of(user.package, *examiner.context.packages),
        cuda_of_sonames(named)})
    user.cuda = user.cuda.narrowed(evidence);
  if (is_unknown)
    check_kernels(user, leader, installed, examiner, limits);
}

} // namespace cudashim
