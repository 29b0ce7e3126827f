// The toolkit that a Python extension is built with. PyTorch takes CUDA_HOME, CUDA_PATH, the nvcc
// on PATH or /usr/local/cuda, in that order, and most other build scripts do the same. It raises
// its errors in Python, so no launch fails.
#include "explain/builds.h"

#include "base/files.h"
#include "catalog/frameworks.h"
#include "explain/explain.h"
#include "explain/installer.h"
#include "inventory/programs.h"
#include "shim/shared/build_steps.h"

namespace cudashim {
namespace {

struct ChosenToolkit {
  std::string variable; // "" if none has chosen it.
  std::string nvcc;     // "" if there is no toolkit. It may not exist.
};

ChosenToolkit chosen_toolkit(const Inventory& inventory) {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    if (std::string root = value_of(inventory.environment(), variable); !root.empty())
      return {variable, root + "/bin/nvcc"};
  std::string nvcc = find_on_path("nvcc", inventory.environment());
  if (nvcc.empty() && inventory.surroundings().use_defaults && is_folder("/usr/local/cuda"))
    nvcc = "/usr/local/cuda/bin/nvcc";
  return {"", nvcc};
}

// The root of the newest toolkit of that major, or "".
std::string toolkit_for(const Span& built_for, Inventory& inventory) {
  for (const Program& copy : usable_copies("nvcc", inventory))
    if (copy.path.ends_with("/bin/nvcc") && copy.toolkits.known() &&
        copy.toolkits.overlaps(built_for.whole_majors()))
      return dir_name(dir_name(copy.path));
  return "";
}

Fixes get_toolkit(const std::string& root, const Span& built_for, Inventory& inventory) {
  if (!root.empty())
    return {set_variable("CUDA_HOME", root)};
  std::string prefix = value_of(inventory.environment(), "CONDA_PREFIX");
  if (!prefix.empty() && built_for.first.major >= 12)
    return {Fix(conda_install(prefix,
                              {"cuda-nvcc", "cuda-libraries-dev",
                               cat("cuda-version=", built_for.first.major)},
                              inventory.environment()))
                .then(set_variable("CUDA_HOME", prefix))};
  return {built_for.known()
              ? phrase("install a CUDA {} toolkit, and set CUDA_HOME to it", to_string(built_for))
              : "install the CUDA Toolkit, and set CUDA_HOME to it"};
}

std::optional<Cause> toolkit_without_nvcc(const Span& built_for, Inventory& inventory) {
  auto [variable, nvcc] = chosen_toolkit(inventory);
  if (is_executable(nvcc))
    return std::nullopt;
  std::string root = toolkit_for(built_for, inventory);
  Fixes fixes = get_toolkit(root, built_for, inventory);
  if (variable.empty())
    return Cause(root.empty() ? CauseId::not_installed : CauseId::not_on_path,
                 "CUDA_HOME is unset, and there is no nvcc on PATH or in /usr/local/cuda", fixes);
  if (std::optional<Finding> slip = check_folder_variable(variable, inventory.environment(), root))
    return slip->cause;
  return Cause(CauseId::bad_variable,
               {"{variable}={value} has no bin/nvcc", variable,
                shell_quote(value_of(inventory.environment(), variable))},
               fixes);
}

std::optional<Cause> toolkit_of_other_major(const std::string& framework, const Span& built_for,
                                            Inventory& inventory) {
  auto [variable, nvcc] = chosen_toolkit(inventory);
  Span release = built_for.known() ? release_of_tool(nvcc) : Span{};
  if (!release.known() || built_for.whole_majors().overlaps(release))
    return std::nullopt;
  return Cause(CauseId::other_version,
               {"{file}{} is CUDA {release}, but {} is built for {built_for}", nvcc,
                variable.empty() ? "" : Message(" (from {variable})", variable), release, framework,
                built_for},
               get_toolkit(toolkit_for(built_for, inventory), built_for, inventory));
}

// The framework among `loaded` that builds extensions, and its CUDA. With pip's build isolation,
// that is another copy than the one that is installed.
std::pair<std::string, Span> extension_builder(const Strings& loaded) {
  for (const FrameworkKind& kind : framework_kinds())
    for (const std::string& path : kind.builds_extensions ? loaded : Strings{})
      for (const std::string& binary : kind.binaries)
        if (path.ends_with('/' + binary)) {
          std::string facts =
              text_in(path.substr(0, path.size() - binary.size()) + kind.facts, 1 << 16);
          return {kind.title, parse_span(number_after(facts, kind.cuda_key))};
        }
  return {};
}

} // namespace

std::optional<Finding> explain_extension(const FailedStep& step, const Strings& loaded,
                                         const Strings& started, Inventory& inventory) {
  std::string arguments = join(step.arguments, " "), script = step.file("setup.py");
  for (const std::string& argument : step.arguments)
    script = base_name(argument) == "setup.py" ? step.file(argument) : script;
  bool is_script =
      ranges::any_of(split(build_script_words, ' '),
                     [&arguments](const std::string& word) { return contains(arguments, word); });
  std::string text = is_script && is_file(script) ? text_in(script, 1 << 20) : "";
  bool wants_cuda = contains(text, "CUDAExtension") || contains(text, "CUDA_HOME") ||
                    contains(text, "nvcc") ||
                    (!text.empty() && !contains(text, "CppExtension") && has(started, "nvcc"));
  Strings files;
  for (const std::string& path : loaded)
    files.push_back(real_path(path));
  auto [framework, built_for] = extension_builder(files);
  // A build at run time shows only in that the framework has started ninja.
  if (!wants_cuda && (framework.empty() || !has(started, "ninja")))
    return std::nullopt;
  std::optional<Cause> cause = toolkit_without_nvcc(built_for, inventory);
  // PyTorch compares the majors only in a build script.
  if (!cause && wants_cuda)
    cause = toolkit_of_other_major(framework, built_for, inventory);
  if (!cause)
    return std::nullopt;
  Finding finding = suspect(
      "nvcc", phrase("{} cannot build CUDA extensions", framework.empty() ? "setup.py" : framework),
      *cause);
  finding.matters = "if the build's own error is about CUDA_HOME, nvcc or the CUDA version";
  return finding;
}

Findings foresee_builds(const std::string& framework, const Span& built_for, Inventory& inventory) {
  Findings notes;
  auto note = [&notes](const std::string& name, const std::string& headline,
                       const std::optional<Cause>& cause) {
    if (cause) {
      notes.push_back(suspect(name, headline, *cause));
      notes.back().level = Level::info;
    }
  };
  const Environment& environment = inventory.environment();
  note("nvcc", phrase("{} cannot build CUDA extensions", framework),
       toolkit_of_other_major(framework, built_for, inventory));
  note("CUDACXX", "CMake will not find nvcc", bad_cudacxx(inventory));
  std::string nvcc = chosen_toolkit(inventory).nvcc, root = dir_name(dir_name(nvcc));
  if (!is_executable(nvcc))
    return notes;
  Strings flags = split(cat(value_of(environment, "NVCC_PREPEND_FLAGS"), ' ',
                            value_of(environment, "NVCC_APPEND_FLAGS")),
                        ' ');
  if (std::string compiler = value_of(environment, "CC"); !framework.empty() && !compiler.empty())
    flags.insert(flags.begin(), {"-ccbin", compiler});
  note("gcc", "nvcc will refuse the host compiler", refused_host_compiler(nvcc, flags, inventory));
  // NVIDIA's wheels have no names without a version.
  Strings searched = split(value_of(environment, "LIBRARY_PATH"), ':');
  searched.push_back(root + "/lib64");
  if (!expand_pattern(root, "lib*/libcudart.so.*").empty() &&
      expand_pattern(root, "lib*/libcudart.so").empty() &&
      ranges::none_of(searched,
                      [](const std::string& folder) { return is_file(folder + "/libcudart.so"); }))
    note("libcudart.so", "a build with this toolkit will not find -lcudart",
         absent_for_link({"libcudart.so"}, searched, "LIBRARY_PATH", {nvcc}, inventory));
  return notes;
}

} // namespace cudashim
