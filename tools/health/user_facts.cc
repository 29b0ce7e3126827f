// What the records of a package and the names of its files tell of how it uses CUDA.
#include "health/users.h"

#include "base/files.h"

namespace cudashim {

std::map<std::string, Builds> top_binaries(const CudaUser& user) {
  std::set<std::string> needed;
  for (const Binary& binary : user.binaries)
    needed.insert(binary.needed.begin(), binary.needed.end());
  std::map<std::string, Builds> tops;
  for (const Binary& binary : user.binaries) {
    if (needed.contains(binary.soname) || needed.contains(base_name(binary.path)) ||
        dir_name(binary.path).ends_with(".libs") || family_of(binary.soname))
      continue;
    std::string key = binary.path;
    std::erase_if(key, is_digit);
    tops[key].push_back(&binary);
  }
  return tops;
}

bool is_main_part(const std::string& path, const Package& package) {
  std::string name = lower(base_name(path));
  name = name.substr(0, name.find('.'));
  name.erase(0, name.starts_with("lib") ? 3 : name.find_first_not_of('_'));
  return name == "c" || name == "core" || wheel_name(name) == package.name;
}

Span cuda_of_sonames(const Strings& sonames) {
  Span cuda;
  for (const std::string& soname : sonames) {
    Span span = toolkits_of(soname_as_shipped(soname));
    if (!cuda.overlaps(span))
      return {};
    cuda = cuda.narrowed(span);
  }
  return cuda;
}

bool declares_cuda(const Package& package, Packages& packages) {
  return cuda_of(package, packages).known() || contains(package.name, "gpu") ||
         contains(package.name, "cuda") ||
         ranges::any_of(packages.requirements_of(package), [](const Requirement& it) {
           return it.for_extra.empty() && !it.only_limits &&
                  (it.name.starts_with("cuda") || it.name.starts_with("nvidia-cu"));
         });
}

bool is_only_an_extra(const Family& family, const std::vector<Requirement>& requirements) {
  auto brings = [&family](const Requirement& it) {
    return !family.wheel.empty() &&
           (it.name.starts_with(family.wheel) ||
            (it.name == "cuda-toolkit" && family.versioning == Versioning::toolkit));
  };
  return ranges::any_of(requirements, brings) && ranges::none_of(requirements, [&](const auto& it) {
           return brings(it) && it.for_extra.empty();
         });
}

} // namespace cudashim
