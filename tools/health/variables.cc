// Finds the slips that people make in variables: quotes, a ~ or a carriage return in a value, a
// toolkit's root where its lib64 belongs, and two variables that name different toolkits.
#include "health/checks.h"

#include "base/files.h"
#include "explain/explain.h"
#include "explain/gpu_access.h"
#include "inventory/machine.h"
#include "inventory/programs.h"
#include "shim/shared/variables.h"

namespace cudashim {
namespace {

struct List {
  const char* name;
  char separator;
  const char* inner; // The folder of a toolkit that belongs in it.
};
constexpr List lists[] = {
    {"LD_LIBRARY_PATH", ':', "lib64"}, {"PATH", ':', "bin"}, {"TF_CUDA_PATHS", ',', ""}};

bool is_toolkit(const std::string& folder) {
  return is_file(folder + "/bin/nvcc") || !expand_pattern(folder, "lib64/libcudart.so*").empty();
}

std::optional<Slip> fault_in(const std::string& entry, const List& list, const std::string& home) {
  bool is_path = list.name == std::string_view("PATH");
  if (is_path && (entry.empty() || is_windows_folder(entry)))
    return std::nullopt;
  if (entry.empty())
    return *list.inner ? std::optional<Slip>({"stands for the current folder", "", Level::info})
                       : std::nullopt;
  if (is_folder(entry)) {
    std::string inner = cat(entry, entry.ends_with('/') ? "" : "/", list.inner);
    if (*list.inner && is_toolkit(entry) && is_folder(inner))
      return Slip{phrase("is a toolkit's root, not its {} folder", list.inner), inner};
    return std::nullopt;
  }
  if (std::optional<Slip> slip = slip_in_typing(entry, home))
    return slip;
  if (is_file(entry))
    return Slip{"is a file, not a folder", dir_name(entry)};
  if (list.separator == ',' && contains(entry, ":"))
    return Slip{"has colons, but this list takes commas", join(split(entry, ':'), ",")};
  // The loader has a few variables of its own, and also splits at semicolons.
  bool for_loader = !is_path && list.separator == ':';
  if (for_loader && (contains(entry, ";") || contains(entry, "ORIGIN") || contains(entry, "$LIB") ||
                     contains(entry, "PLATFORM") || contains(entry, "${LIB}")))
    return std::nullopt;
  if (contains(entry, "$"))
    return Slip{"holds a variable that no shell expanded"};
  // NVIDIA's images name these for hosts that mount the driver there.
  if ((is_path && !contains(lower(entry), "cuda")) || entry.starts_with("/usr/local/nvidia/"))
    return std::nullopt;
  return Slip{"does not exist", "", *list.inner ? Level::info : Level::warn};
}

class Checks {
public:
  explicit Checks(const Examiner& examiner) : examiner_(examiner) {}

  void own_settings() {
    const Settings& settings = examiner_.context.settings;
    if (!settings.problem.empty())
      add(settings.bad_variable, settings.problem, "correct it; until then nothing is redirected");
    for (const Settings::Misspelt& misspelt : settings.misspelt)
      add(misspelt.variable, misspelt.message, unset_variable(misspelt.variable));
    for (const std::string& root : settings.search)
      if (!is_folder(root))
        add("CUDASHIM_SEARCH", root + " is not a folder", "correct it, or take it out");
  }

  void folders() {
    for (const std::string& name : folder_variables())
      if (auto finding = check_folder_variable(name, examiner_.context.environment))
        findings.push_back(*finding);
    for (const char* name : {"CUDA_HOME", "CUDA_TOOLKIT_PATH"})
      if (is_unblamed_folder(name) && !is_file(value(name) + "/bin/nvcc"))
        add(name, value(name) + " has no bin/nvcc, so it serves no source build",
            "to build CUDA source, set it to a toolkit that `cudashim list` shows with nvcc",
            Level::info);
    for (const char* name : {"CUDA_PATH", "CUDA_TOOLKIT_PATH"})
      if (is_unblamed_folder(name) && is_unblamed_folder("CUDA_HOME") &&
          !same_file(value(name), value("CUDA_HOME")) &&
          !same_file(dir_name(value(name)), value("CUDA_HOME") + "/targets"))
        add(name,
            phrase("it is {} and CUDA_HOME is {}, so programs will differ in their toolkit",
                   value(name), value("CUDA_HOME")),
            set_variable(name, value("CUDA_HOME")));
    if (is_unblamed_folder("CUDNN_INSTALL_PATH") && !holds_cudnn(value("CUDNN_INSTALL_PATH")))
      add("CUDNN_INSTALL_PATH", value("CUDNN_INSTALL_PATH") + " holds no libcudnn",
          "set it to a root that `cudashim list cudnn` shows");
  }

  void compiler() {
    std::string first = find_on_path("nvcc", examiner_.context.environment);
    std::string own = value("CUDA_HOME") + "/bin/nvcc";
    if (first.empty() || value("CUDA_HOME").empty() || !is_file(own) || same_file(first, own))
      return;
    Span first_release = release_of_tool(first), own_release = release_of_tool(own);
    if (first_release.known() && own_release.known() && first_release != own_release)
      add("PATH",
          phrase(
              "its nvcc is {} (CUDA {}), and CUDA_HOME has CUDA {}, so a source build may mix them",
              first, to_string(first_release), to_string(own_release)),
          put_first("PATH", dir_name(own)));
  }

  void list(const List& list) {
    Strings mended, problems, notes;
    for (const std::string& entry : split(value(list.name), list.separator)) {
      std::optional<Slip> fault = fault_in(entry, list, value("HOME"));
      if (fault)
        add_unique(fault->level == Level::warn ? problems : notes,
                   cat(entry.empty() ? "an empty entry" : shell_quote(entry), ' ', fault->what));
      if (!fault || !fault->meant.empty())
        add_unique(mended, fault ? fault->meant : entry);
    }
    Level level = problems.empty() ? Level::info : Level::warn;
    append(problems, notes);
    if (!problems.empty())
      add(list.name, join(problems, "; "),
          mended.empty() ? unset_variable(list.name)
                         : set_variable(list.name, join(mended, {&list.separator, 1})),
          level);
  }

  void xla_flags() {
    // XLA takes a value that does not begin with two dashes for the name of a file of flags.
    std::string flags(trim(value("XLA_FLAGS")));
    if (!flags.empty() && !flags.starts_with("--") && !is_file(flags))
      return add("XLA_FLAGS",
                 shell_quote(flags) + " is neither flags that begin with -- nor a file",
                 plain_value(flags).starts_with("--")
                     ? set_variable("XLA_FLAGS", std::string(plain_value(flags)))
                     : "write each flag as --name=value");
    std::optional<std::string> flagged = xla_data_folder(examiner_.context.environment);
    if (!flagged)
      return;
    const std::string& root = *flagged;
    if (!is_folder(root + "/nvvm/libdevice"))
      add("XLA_FLAGS",
          phrase("its data folder {}{}", shell_quote(root),
                 is_folder(root) ? " has no nvvm/libdevice" : " does not exist"),
          "name a root that `cudashim list libdevice` shows with nvvm/libdevice");
  }

  // TensorFlow's configure script reads these.
  void python_for_builds() {
    std::string program = value("PYTHON_BIN_PATH"), packages = value("PYTHON_LIB_PATH");
    Python python = examiner_.python;
    if (!program.empty() && !is_executable(program))
      add("PYTHON_BIN_PATH",
          shell_quote(program) +
              (is_folder(program) ? " is a folder, not the interpreter itself" : " is no program"),
          python.path.empty() ? unset_variable("PYTHON_BIN_PATH")
                              : set_variable("PYTHON_BIN_PATH", python.path));
    else if (!program.empty())
      python = find_python(absolute_path(program), examiner_.context.environment);
    bool belongs = has_file(python.packages, packages);
    if (!packages.empty() && !belongs && (!is_folder(packages) || !python.path.empty()))
      add("PYTHON_LIB_PATH",
          shell_quote(packages) + (is_folder(packages)
                                       ? " is not where " + python.path + " has its packages"
                                       : " is no folder"),
          python.packages.empty() ? unset_variable("PYTHON_LIB_PATH")
                                  : set_variable("PYTHON_LIB_PATH", python.packages.back()));
  }

  void visible_devices() {
    if (std::optional<Finding> finding = check_visible_devices(examiner_.context.environment))
      findings.push_back(*finding);
  }

  Findings findings;

private:
  std::string value(const char* name) const {
    return value_of(examiner_.context.environment, name);
  }

  bool is_unblamed_folder(const char* name) const {
    return is_folder(value(name)) && !check_folder_variable(name, examiner_.context.environment);
  }

  static bool holds_cudnn(const std::string& root) {
    const Strings patterns{"libcudnn.so*", "lib*/libcudnn.so*", "lib/*-linux-gnu/libcudnn.so*"};
    return ranges::any_of(patterns, [&root](const std::string& pattern) {
      return !expand_pattern(root, pattern).empty();
    });
  }

  void add(const std::string& name, const std::string& why, const Fix& fix,
           Level level = Level::warn) {
    findings.push_back(
        suspect(name, name + (level == Level::warn ? " has a mistake" : " may not be as meant"),
                Cause(CauseId::bad_variable, why, {fix})));
    findings.back().level = level;
  }

  const Examiner& examiner_;
};

} // namespace

Strings checked_variables() {
  Strings names = folder_variables();
  for (const List& list : lists)
    names.emplace_back(list.name);
  append(names,
         {"CUDACXX", "XLA_FLAGS", "PYTHON_BIN_PATH", "PYTHON_LIB_PATH", "CUDA_VISIBLE_DEVICES"});
  for (const char* name : variable_names)
    names.push_back(cat(variable_prefix, name));
  return names;
}

Findings check_variables(const Examiner& examiner) {
  Checks checks(examiner);
  checks.own_settings();
  checks.folders();
  checks.compiler();
  for (const List& list : lists)
    checks.list(list);
  checks.xla_flags();
  checks.python_for_builds();
  checks.visible_devices();
  return checks.findings;
}

} // namespace cudashim
