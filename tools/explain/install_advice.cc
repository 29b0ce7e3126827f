#include "explain/install_advice.h"

#include "base/files.h"

namespace cudashim {
namespace {

constexpr int first_with_wheels = 11;
constexpr int first_split_in_conda = 12;
constexpr int first_without_wheel_suffix = 13;

bool runs_in_conda(const Strings& chain) {
  return is_folder(dir_name(dir_name(chain.back())) + "/conda-meta");
}

bool runs_python(const Strings& chain) {
  return base_name(chain.back()).starts_with("python");
}

std::string conda_command(const Family& family, const Span& releases, int cuda) {
  if (family.versioning == Versioning::own)
    return cat(family.conda_package, releases.known() ? cat('=', releases.first.major) : "");
  if (cuda >= first_split_in_conda)
    return cat(family.conda_package, " cuda-version=", cuda);
  return cat("cudatoolkit=", cuda,
             releases.last.minor == Release::any ? "" : cat('.', releases.last.minor));
}

std::string wheel_requirement(const Family& family, const std::string& soname, int cuda) {
  bool own = family.versioning == Versioning::own;
  bool has_suffix = own || cuda < first_without_wheel_suffix;
  std::string pin =
      own || !has_suffix ? cat("==", parse_span(suffix_of(soname)).first.major, ".*") : "";
  return shell_quote(cat(family.wheel, has_suffix ? cat("-cu", cuda) : "", pin));
}

} // namespace

std::string how_to_install_library(const std::string& soname, const Span& toolkits,
                                   const Strings& chain) {
  const Family* family = family_of(soname);
  if (!family)
    return cat("install the package that has ", base_name(soname),
               ", or add its folder to LD_LIBRARY_PATH");
  Span releases = releases_of(soname);
  if (!releases.known())
    return "install " + family->title;
  if (family->versioning == Versioning::toolkit)
    releases = releases.narrowed(toolkits);
  std::string advice = "install " + describe_release(*family, releases);
  // A soname that spans majors does not tell which package is meant.
  int cuda = toolkits.first.major == toolkits.last.major ? toolkits.first.major : 0;
  bool is_packaged =
      family->versioning == Versioning::toolkit || family->id == "cudnn" || family->id == "nccl";
  if (is_packaged && runs_in_conda(chain) && (cuda || family->versioning == Versioning::own))
    return cat(advice, " (conda install -c conda-forge ", conda_command(*family, releases, cuda),
               ")");
  if (is_packaged && runs_python(chain) && cuda >= first_with_wheels)
    return cat(advice, " (pip install ", wheel_requirement(*family, soname, cuda), ")");
  return advice;
}

std::string how_to_install_tool(const Tool& tool, const Strings& chain) {
  if (runs_in_conda(chain))
    return "conda install -c conda-forge " + tool.conda_package;
  return "install the CUDA Toolkit, and add its bin folder to PATH";
}

} // namespace cudashim
