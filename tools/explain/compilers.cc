#include "explain/explain.h"

#include "base/files.h"
#include "catalog/frameworks.h"
#include "catalog/layouts.h"
#include "explain/installer.h"
#include "inventory/programs.h"

#include <cstring>
#include <fcntl.h>
#include <unistd.h>

namespace cudashim {
namespace {

constexpr char libdevice[] = "libdevice.10.bc";
constexpr std::string_view data_flag = "--xla_gpu_cuda_data_dir=";

// Only recent releases do.
bool reads_cuda_home(const std::string& packages) {
  for (const FrameworkKind& kind : framework_kinds())
    for (const std::string& path :
         kind.reads_cuda_home.empty() ? Strings{} : expand_pattern(packages, kind.reads_cuda_home))
      if (has(elf::words_in_constants(path, {"CUDA_HOME"}), "CUDA_HOME"))
        return true;
  return false;
}

// conda-forge's has no ptxas of its own, and is patched to look on PATH.
bool triton_searches_path(const std::string& packages) {
  auto holds = [&packages](const char* file, const char* code) {
    return contains(text_in(cat(packages, "/triton/", file), 1 << 20), code);
  };
  return holds("knobs.py", "shutil.which(self.binary)") ||
         holds("backends/nvidia/compiler.py", "shutil.which(binary)");
}

Strings xla_roots(const std::string& packages, const Inventory& inventory) {
  Strings roots{xla_data_folder(inventory.environment()).value_or(""),
                value_of(inventory.environment(), "CUDA_ROOT"), "cuda_sdk_lib"};
  if (!packages.empty()) {
    for (const char* pattern : compiler_wheel_roots)
      append(roots, expand_pattern(packages, pattern));
    if (std::string home = value_of(inventory.environment(), "CUDA_HOME");
        !home.empty() && reads_cuda_home(packages))
      roots.push_back(home);
    // A conda environment's own prefix.
    roots.push_back(dir_name(dir_name(dir_name(packages))));
  }
  if (inventory.surroundings().use_defaults)
    append(roots, {"/usr/local/cuda", "/opt/cuda"});
  std::erase(roots, "");
  return roots;
}

bool any_root_has(const Strings& roots, const std::string& path, bool (*test)(const std::string&)) {
  return ranges::any_of(roots, [&](const std::string& root) { return test(cat(root, '/', path)); });
}

Fix add_data_flag(const std::string& root) {
  std::string value = contains(root, " ") ? cat('"', root, '"') : root;
  return {
      action::SetVariable{"XLA_FLAGS", cat(data_flag, value), action::SetVariable::How::last_word}};
}

Cause absent_libdevice(const Installer& installer, Inventory& inventory) {
  Strings copies = inventory.libdevices();
  std::string layout = cat("/nvvm/libdevice/", libdevice);
  for (const std::string& copy : copies)
    if (copy.ends_with(layout))
      return {CauseId::not_on_path,
              {"it is at {file}, where XLA does not look", copy},
              {add_data_flag(copy.substr(0, copy.size() - layout.size()))}};
  if (copies.empty())
    return {CauseId::not_installed, "no copy was found",
            installer.tool(*tool_of("ptxas"), nullptr, "cuda-nvvm-tools")};
  std::string root = folder_for_links(dir_name(copies[0]), "xla-data", inventory.environment());
  return {CauseId::not_on_path,
          {"it is at {file}, but XLA needs it as ROOT{layout}", copies[0], layout},
          {Fix(action::Link{copies[0], root + layout, true, true}).then(add_data_flag(root))}};
}

Cause absent_ptxas(const Installer& installer, Inventory& inventory, WayToUse use) {
  for (const Program& copy : inventory.copies_of("ptxas")) {
    if (!copy.executable)
      return not_executable(copy.path);
    if (copy.excluded.empty())
      return {CauseId::not_on_path,
              {"it is at {file}, where it is not looked for", copy.path},
              {use(copy.path)}};
  }
  return {CauseId::not_installed, "no copy was found", installer.tool(*tool_of("ptxas"), use)};
}

// Triton starts its own copy of a tool by its path, unless a variable names another. PATH plays no
// part.
Fix use_instead(const std::string& path, const std::string& better,
                const Environment& environment) {
  std::string variable = phrase("TRITON_{}_PATH", base_name(path));
  ranges::transform(variable, variable.begin(), [](char c) { return c == '-' ? '_' : toupper(c); });
  return contains(path, "/triton/") || same_file(value_of(environment, variable), path)
             ? set_variable(variable, better)
             : put_on_path(better);
}

Finding will_not_find(const std::string& who, const std::string& name, Cause cause) {
  Finding finding = suspect(name, phrase("{} will not find {}", who, name), std::move(cause));
  finding.matters = phrase("only if {} compiles for the GPU, which then fails", who);
  return finding;
}

Findings check_xla(const std::string& packages, Inventory& inventory) {
  Findings findings;
  Installer installer({packages + "/"}, inventory);
  Strings roots = xla_roots(packages, inventory);
  if (!any_root_has(roots, "bin/ptxas", is_executable) &&
      find_on_path("ptxas", inventory.environment()).empty())
    findings.push_back(
        will_not_find("XLA", "ptxas", absent_ptxas(installer, inventory, put_on_path)));
  if (!any_root_has(roots, cat("nvvm/libdevice/", libdevice), is_file) && !is_file(libdevice))
    findings.push_back(will_not_find("XLA", libdevice, absent_libdevice(installer, inventory)));
  for (Finding& finding : findings)
    finding.tried = roots;
  return findings;
}

Findings check_triton(const std::string& packages, Inventory& inventory) {
  Findings findings;
  Installer installer({packages + "/"}, inventory);
  const Environment& environment = inventory.environment();
  if (!is_executable(value_of(environment, "TRITON_PTXAS_PATH")) &&
      !any_root_has({packages + "/triton/backends/nvidia", packages + "/triton/third_party/cuda"},
                    "bin/ptxas", is_executable) &&
      !(!find_on_path("ptxas", environment).empty() && triton_searches_path(packages)))
    findings.push_back(will_not_find(
        "Triton", "ptxas", absent_ptxas(installer, inventory, [](const std::string& path) {
          return set_variable("TRITON_PTXAS_PATH", path);
        })));

  std::string chosen = value_of(environment, "CC");
  if (!chosen.empty() && find_on_path(chosen, environment).empty())
    findings.push_back(
        will_not_find("Triton", "a C compiler",
                      Cause(CauseId::bad_variable,
                            {"{variable}={value} names no program", "CC", shell_quote(chosen)},
                            {unset_variable("CC")})));
  if (chosen.empty() && find_on_path("gcc", environment).empty() &&
      find_on_path("clang", environment).empty())
    findings.push_back(
        will_not_find("Triton", "a C compiler",
                      Cause(CauseId::not_installed, "CC is unset, and PATH has no gcc or clang",
                            {installer.compiler()})));
  return findings;
}

} // namespace

std::optional<std::string> xla_data_folder(const Environment& environment) {
  std::string flags = value_of(environment, "XLA_FLAGS");
  size_t at = flags.rfind(data_flag);
  if (at == std::string::npos)
    return std::nullopt;
  std::string rest = flags.substr(at + data_flag.size());
  bool quoted = rest.starts_with('"') || rest.starts_with('\'');
  return quoted ? rest.substr(1, rest.find(rest[0], 1) - 1)
                : rest.substr(0, rest.find_first_of(" \t\r\n"));
}

Findings check_compiler(const FrameworkKind& kind, const std::string& packages,
                        Inventory& inventory) {
  return kind.compiler == GpuCompiler::xla ? check_xla(packages, inventory)
                                           : check_triton(packages, inventory);
}

Span release_of_tool(const std::string& path) {
  constexpr std::string_view mark = "Cuda compilation tools, release ";
  constexpr size_t overlap = 64, block = 1 << 20;
  Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string bytes(block + overlap, '\0');
  ssize_t got = 0;
  for (off_t offset = 0; (got = pread(file.get(), bytes.data(), bytes.size(), offset)) > 0;
       offset += block) {
    const char* end = bytes.data() + got;
    for (const char* at = bytes.data();
         (at = static_cast<const char*>(memmem(at, end - at, mark.data(), mark.size())));) {
      at += mark.size();
      const char* comma = std::find(at, std::min(at + 8, end), ',');
      if (Span release = parse_span({at, comma}); comma != end && release.known())
        return release;
    }
  }
  return {};
}

std::optional<Finding> explain_tool_exit(const std::string& path, long status, const Strings& chain,
                                         Inventory& inventory) {
  // Triton has a second ptxas, called ptxas-blackwell.
  std::string name = base_name(path);
  std::vector<Program> copies = inventory.copies_of(name.substr(0, name.find('-')));
  Span own = release_of_tool(path);
  for (Program& copy : copies) {
    copy.toolkits = release_of_tool(copy.path).narrowed(copy.toolkits);
    if (same_file(copy.path, path))
      own = copy.toolkits;
  }
  std::erase_if(copies, [&](const Program& copy) {
    return !copy.executable || !copy.excluded.empty() || same_file(copy.path, path);
  });
  ranges::stable_sort(copies, [](const Program& a, const Program& b) {
    return b.toolkits.first < a.toolkits.first;
  });
  if (!own.known() || copies.empty() || copies[0].toolkits.first <= own.last)
    return std::nullopt;

  Finding finding{Event::launch_failed,
                  base_name(path),
                  phrase("{} ended with status {}", base_name(path), status),
                  {},
                  {Relation::started, chain}};
  Strings others;
  for (const Program& copy : copies) {
    others.push_back(
        cat(copy.toolkits.known() ? to_string(copy.toolkits) : "another", " (", copy.path, ")"));
    finding.installed.push_back(copy.path);
  }
  finding.cause = {CauseId::old_tool,
                   {"{file} is from CUDA {release}; this machine also has {others}", path, own,
                    join_some(others, 4)},
                   {use_instead(path, copies[0].path, inventory.environment())}};
  finding.matters = "if its own error is about a PTX version or a GPU that it does not know";
  return finding;
}

} // namespace cudashim
