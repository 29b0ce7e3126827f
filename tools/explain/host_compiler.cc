// nvcc refuses a gcc or clang that is newer than its crt/host_config.h allows. The bound is read
// from that header, and the compiler's version from where it is installed. Nothing is run.
#include "explain/builds.h"

#include "base/files.h"
#include "explain/explain.h"
#include "explain/installer.h"
#include "inventory/programs.h"

namespace cudashim {
namespace {

long number_behind(const std::string& text, std::string_view mark, size_t from = 0) {
  size_t at = text.find(mark, from);
  return at == std::string::npos ? 0 : strtol(&text[at + mark.size()], nullptr, 10);
}

// 0 if it is not known.
long newest_host_major(const std::string& nvcc, bool is_clang) {
  std::string root = dir_name(dir_name(real_path(nvcc)));
  Strings headers = expand_pattern(root, "targets/*/include/crt/host_config.h");
  headers.push_back(root + "/include/crt/host_config.h");
  if (root == "/usr/lib/nvidia-cuda-toolkit")
    headers = {"/usr/include/crt/host_config.h"};
  std::string text = text_in(headers[0], 1 << 20);
  size_t error = text.find(is_clang ? "unsupported clang version" : "unsupported GNU version");
  size_t test = error == std::string::npos ? error : text.rfind("#if", error);
  if (test == std::string::npos)
    return 0;
  text = text.substr(test, error - test);
  return is_clang ? std::max(number_behind(text, "__clang_major__ >=") - 1, 0L)
                  : number_behind(text, "__GNUC__ >");
}

// From a name such as gcc-12, or else from the one folder of its own files. 0 if it is not known.
long host_major(const std::string& compiler) {
  std::string path = real_path(compiler), name = base_name(path);
  if (!elf::read(path).ok() || contains(name, "cache"))
    return 0;
  if (long major = number_behind(name, "-", name.rfind('-')); major > 0)
    return major;
  Strings own =
      expand_pattern(dir_name(dir_name(path)),
                     contains(name, "clang") ? "lib*/clang/*/include" : "libexec/gcc/*/*/cc1");
  return own.size() == 1 ? strtol(base_name(dir_name(own[0])).c_str(), nullptr, 10) : 0;
}

// The newest C++ compiler of that kind on PATH or in the system's usual places that nvcc takes.
std::string accepted_compiler(bool is_clang, long newest, const Environment& environment) {
  Strings folders = split(value_of(environment, "PATH"), ':');
  append(folders, expand_pattern("/opt/rh", "*toolset-*/root/usr/bin"));
  folders.emplace_back("/usr/bin");
  std::string best;
  long best_major = 0;
  for (const std::string& folder : folders)
    for (const std::string& path :
         expand_pattern(absolute_path(folder), is_clang ? "clang++*" : "g++*"))
      if (long major = host_major(path);
          major > best_major && major <= newest && is_executable(path)) {
        best = path;
        best_major = major;
      }
  return best;
}

// `chosen` is the value of -ccbin, or "".
Fix use_host_compiler(const std::string& better, const std::string& chosen, const Span& release,
                      const Environment& environment) {
  std::string name = base_name(better), folder = dir_name(better);
  std::string for_c =
      cat(folder, '/', name.starts_with("g++") ? "gcc" + name.substr(3) : "clang" + name.substr(7));
  auto names_it = [&](const char* variable) {
    return !chosen.empty() && same_file(find_on_path(value_of(environment, variable), environment),
                                        find_on_path(chosen, environment));
  };
  // PyTorch passes CC as -ccbin, and CMake passes CUDAHOSTCXX.
  if (names_it("CC"))
    return set_variable("CC", is_executable(for_c) ? for_c : better)
        .then(set_variable("CXX", better));
  for (const char* variable : {"CUDAHOSTCXX", "NVCC_CCBIN"})
    if (names_it(variable))
      return set_variable(variable, better);
  if (release.last >= Release{11, 5})
    return {action::SetVariable{"NVCC_APPEND_FLAGS", "-ccbin=" + better,
                                action::SetVariable::How::last_word}};
  if (!chosen.empty())
    return phrase("have the build pass -ccbin {} to nvcc", better);
  std::string links = absolute_path(folder_for_links("", name, environment) + "/bin");
  return Fix(action::Link{for_c, links + "/gcc", true, true})
      .then({action::Link{better, links + "/g++", true}})
      .then(put_first("PATH", links));
}

} // namespace

std::optional<Cause> refused_host_compiler(const std::string& nvcc, const Strings& arguments,
                                           Inventory& inventory) {
  const Environment& environment = inventory.environment();
  if (has(arguments, "-allow-unsupported-compiler") ||
      has(arguments, "--allow-unsupported-compiler"))
    return std::nullopt;
  Strings given = option_values(arguments, {"-ccbin", "--compiler-bindir"});
  std::string chosen = given.empty() ? value_of(environment, "NVCC_CCBIN") : given.back();
  // nvcc puts its own folder first on PATH.
  std::string beside = dir_name(real_path(nvcc)) + "/gcc";
  std::string compiler = find_on_path(is_folder(chosen)       ? chosen + "/gcc"
                                      : !chosen.empty()       ? chosen
                                      : is_executable(beside) ? beside
                                                              : "gcc",
                                      environment);
  bool is_clang = contains(base_name(real_path(compiler)), "clang");
  long major = host_major(compiler), newest = newest_host_major(nvcc, is_clang);
  if (newest <= 0 || major <= newest)
    return std::nullopt;
  const char* kind = is_clang ? "clang" : "gcc";
  Span release = release_of_tool(nvcc);
  Cause cause(CauseId::host_compiler,
              {"{compiler} is {} {compiler_version}, and {file} takes at most {newest}", compiler,
               kind, major, nvcc, newest});
  if (std::string better = accepted_compiler(is_clang, newest, environment); !better.empty())
    cause.fixes = {use_host_compiler(better, chosen, release, environment)};
  else
    cause.fixes = {phrase("install {} {} or older, and pass it to nvcc with -ccbin",
                          is_clang ? "clang++" : "g++", newest)};
  if (release.last >= Release{11, 5})
    cause.fixes.emplace_back(action::SetVariable{"NVCC_APPEND_FLAGS", "-allow-unsupported-compiler",
                                                 action::SetVariable::How::last_word},
                             "the build may then fail in another way");
  return cause;
}

} // namespace cudashim
