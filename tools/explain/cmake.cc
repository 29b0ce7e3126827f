// CMake writes NAME-NOTFOUND for what it has looked for in vain. A healthy cache has dozens of
// those, so only the few without which no CUDA project builds are read.
#include "explain/builds.h"

#include "base/files.h"
#include "explain/explain.h"
#include "explain/installer.h"
#include "inventory/programs.h"

namespace cudashim {
namespace {

const Strings& cmake_names_for_nvcc() {
  static const Strings names{"CMAKE_CUDA_COMPILER", "CUDAToolkit_NVCC_EXECUTABLE",
                             "CUDA_NVCC_EXECUTABLE", "CUDA_TOOLKIT_ROOT_DIR"};
  return names;
}

// The starts of the names that CMake's modules and the usual FindCUDNN and FindNCCL use.
constexpr std::pair<const char*, const char*> cmake_names_for_files[] = {
    {"CUDA_CUDART", "libcudart.so"},
    {"CUDNN_LIBRAR", "libcudnn.so"},
    {"CUDNN_INCLUDE", "cudnn.h"},
    {"NCCL_LIBRAR", "libnccl.so"},
    {"NCCL_INCLUDE", "nccl.h"}};

// The cache that the step has configured, or "".
std::string cmake_cache_of(const FailedStep& step) {
  for (const char* other_mode : {"-E", "-P", "--build", "--install"})
    if (has(step.arguments, other_mode))
      return "";
  Strings folders = option_values(step.arguments, {"-B"});
  if (folders.empty() && !step.arguments.empty() &&
      is_file(step.file(step.arguments.back()) + "/CMakeCache.txt"))
    folders = {step.arguments.back()};
  return step.file(folders.empty() ? "CMakeCache.txt" : folders.back() + "/CMakeCache.txt");
}

Environment cmake_entries(const std::string& path) {
  Environment entries;
  for (const std::string& line : split(is_file(path) ? text_in(path, 8 << 20) : "", '\n'))
    if (size_t sign = line.find('='); sign != std::string::npos && line.find(':') < sign)
      entries[line.substr(0, line.find(':'))] = line.substr(sign + 1);
  return entries;
}

// `cache` is the file that has the entry, or "" if that is not known.
Cause nvcc_for_cmake(const std::string& entry, const std::string& cache, const Strings& chain,
                     Inventory& inventory) {
  std::vector<Program> copies = usable_copies("nvcc", inventory);
  if (copies.empty())
    return {CauseId::not_installed,
            {"CMake has not found {entry}, and no copy of nvcc was found", entry},
            Installer(chain, inventory).tool(*tool_of("nvcc"), put_on_path)};
  std::string home = value_of(inventory.environment(), "CUDA_HOME") + "/bin/nvcc";
  auto named =
      ranges::find_if(copies, [&home](const Program& it) { return same_file(it.path, home); });
  const std::string& nvcc = (named == copies.end() ? copies[0] : *named).path;
  Fix fix = set_variable("CUDACXX", nvcc).then(put_on_path(nvcc));
  // A cache that has once had no compiler keeps an empty list of architectures, and fails on that.
  fix = cache.empty() ? fix : fix.then({action::Remove{cache}});
  fix.text = cache.empty() ? "then run cmake again, in an empty build folder"
                           : "then run cmake again, with all its options";
  return {CauseId::not_on_path,
          {"CMake has not found {entry}; nvcc is at {file}{}", entry, nvcc,
           find_on_path("nvcc", inventory.environment()).empty() ? ", which is not on PATH" : ""},
          {fix}};
}

} // namespace

std::optional<Cause> bad_cudacxx(Inventory& inventory) {
  const Environment& environment = inventory.environment();
  std::string value = value_of(environment, "CUDACXX");
  // Options may follow the program. CMake itself sets it to NOTFOUND after a vain search.
  if (value.empty() || value.ends_with("-NOTFOUND") || !find_on_path(value, environment).empty() ||
      !find_on_path(value.substr(0, value.find(' ')), environment).empty())
    return std::nullopt;
  std::vector<Program> copies = usable_copies("nvcc", inventory);
  std::string better = is_executable(value + "/bin/nvcc") ? value + "/bin/nvcc"
                       : copies.empty()                   ? ""
                                                          : copies[0].path;
  return Cause(CauseId::bad_variable,
               {"{variable}={value} names no program", "CUDACXX", shell_quote(value)},
               {better.empty() ? unset_variable("CUDACXX") : set_variable("CUDACXX", better)});
}

std::optional<Cause> not_found_by_cmake(const std::string& program, const Strings& chain,
                                        Inventory& inventory) {
  size_t end = program.find("-NOTFOUND");
  if (end == std::string::npos)
    return std::nullopt;
  std::string entry = base_name(program.substr(0, end));
  if (has(cmake_names_for_nvcc(), entry))
    return nvcc_for_cmake(entry, "", chain, inventory);
  return Cause(CauseId::not_installed,
               {"CMake has not found {entry}, and has written this name in its place", entry},
               {phrase("install that program, or run cmake again with -D{}=PATH", entry)});
}

std::optional<Finding> explain_configure(const FailedStep& step, Inventory& inventory) {
  std::string path = cmake_cache_of(step);
  Environment cache = cmake_entries(path);
  if (cache.empty())
    return std::nullopt;
  auto tell = [&step](const std::string& name, const Cause& cause) {
    Finding finding = step_finding(step, name, phrase("CMake cannot find {}", name), cause);
    finding.event = Event::suspect;
    finding.matters = "if CMake's own error is about it; a project may also do without it";
    return finding;
  };
  if (!is_executable(value_of(cache, "CMAKE_CUDA_COMPILER"))) {
    if (std::optional<Cause> cause = bad_cudacxx(inventory))
      return tell("nvcc", *cause);
    for (const std::string& entry : cmake_names_for_nvcc())
      if (value_of(cache, entry).ends_with("NOTFOUND"))
        return tell("nvcc", nvcc_for_cmake(entry, path, step.chain, inventory));
  }
  Strings names;
  std::vector<Cause> causes;
  for (const auto& [start, file] : cmake_names_for_files) {
    auto entry = cache.lower_bound(start);
    if (entry == cache.end() || !entry->first.starts_with(start) ||
        !entry->second.ends_with("NOTFOUND"))
      continue;
    names.emplace_back(file);
    causes.push_back(
        names.back().ends_with(".h")
            ? absent_header(file, {}, "CMAKE_INCLUDE_PATH", step.chain, inventory)
            : absent_for_link({file}, {}, "CMAKE_LIBRARY_PATH", step.chain, inventory));
  }
  if (names.empty())
    return std::nullopt;
  Finding finding = tell(join_some(names, 4), all_of_these(causes));
  finding.name = names[0];
  return finding;
}

} // namespace cudashim
