#include "explain/explain.h"

#include "base/files.h"
#include "catalog/frameworks.h"
#include "catalog/layouts.h"
#include "explain/builds.h"
#include "explain/installer.h"
#include "inventory/programs.h"

#include <cstring>
#include <fcntl.h>
#include <unistd.h>

namespace cudashim {
namespace {

constexpr char libdevice[] = "libdevice.10.bc";
constexpr std::string_view data_flag = "--xla_gpu_cuda_data_dir=";

// Those of `prefixes` that XLA's library has among its constants. They differ between releases.
Strings words_of_xla(const FrameworkKind& kind, const std::string& packages,
                     const Strings& prefixes) {
  Strings words;
  for (const std::string& path : expand_pattern(packages, kind.reads_cuda_home))
    append(words, elf::words_in_constants(path, prefixes));
  return words;
}

// JAX's Python code takes the wheel of either CUDA major. TensorFlow takes only the one that its
// library names, and none before 2.13.
Strings xla_wheel_roots(const FrameworkKind& kind, const std::string& packages,
                        const Inventory& inventory) {
  Strings roots;
  for (const char* pattern : compiler_wheel_roots)
    append(roots, expand_pattern(packages, pattern));
  if (kind.package != "tensorflow")
    return roots;
  for (const Package& wheel : inventory.packages().wheels_in(packages))
    if (Span version = parse_span(wheel.version);
        has({"tensorflow", "tensorflow-gpu"}, wheel.name) && version.last < Release{2, 13})
      return {};
  if (expand_pattern(packages, "nvidia/cu1*/bin").empty())
    return roots;
  Strings named = words_of_xla(kind, packages, {"cu1"});
  auto is_named = [&named](const std::string& root) { return has(named, base_name(root)); };
  bool is_for_13 = ranges::any_of(roots, is_named);
  std::erase_if(roots, [&](const std::string& root) {
    return is_for_13 ? !is_named(root) : base_name(root) != "cuda_nvcc";
  });
  return roots;
}

// conda-forge's has no ptxas of its own, and is patched to look on PATH.
bool triton_searches_path(const std::string& packages) {
  auto holds = [&packages](const char* file, const char* code) {
    return contains(text_in(cat(packages, "/triton/", file), 1 << 20), code);
  };
  return holds("knobs.py", "shutil.which(self.binary)") ||
         holds("backends/nvidia/compiler.py", "shutil.which(binary)");
}

// As XLA's CandidateCudaRoots() has them. CUDA_ROOT is read by JAX's Python code, not by XLA.
Strings xla_roots(const FrameworkKind& kind, const std::string& packages,
                  const Inventory& inventory) {
  Strings roots{xla_data_folder(inventory.environment()).value_or(""),
                kind.package == "tensorflow" ? "" : value_of(inventory.environment(), "CUDA_ROOT"),
                "cuda_sdk_lib"};
  if (!packages.empty()) {
    append(roots, xla_wheel_roots(kind, packages, inventory));
    // The folder "cuda" beside the library.
    append(roots, expand_pattern(packages, dir_name(kind.reads_cuda_home) + "/cuda"));
    if (std::string home = value_of(inventory.environment(), "CUDA_HOME");
        !home.empty() && has(words_of_xla(kind, packages, {"CUDA_HOME"}), "CUDA_HOME"))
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

Finding will_not_find(const std::string& who, const std::string& name, Cause cause) {
  Finding finding = suspect(name, phrase("{} will not find {}", who, name), std::move(cause));
  finding.matters = phrase("only if {} compiles for the GPU, which then fails", who);
  return finding;
}

Findings check_xla(const FrameworkKind& kind, const std::string& packages, Inventory& inventory) {
  Findings findings;
  Installer installer({packages + "/"}, inventory);
  Strings roots = xla_roots(kind, packages, inventory);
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
  auto has_tool = [&](const std::string& tool) {
    return is_executable(value_of(environment, triton_variable(tool))) ||
           any_root_has(
               {packages + "/triton/backends/nvidia", packages + "/triton/third_party/cuda"},
               "bin/" + tool, is_executable) ||
           (!find_on_path("ptxas", environment).empty() && triton_searches_path(packages));
  };
  // Releases that have ptxas-blackwell take it for newer GPUs, and do not fall back to ptxas.
  bool has_two = contains(text_in(packages + "/triton/knobs.py", 1 << 20), "\"ptxas-blackwell\"");
  bool lacks_second = has_two && !has_tool("ptxas-blackwell");
  WayToUse as_first = [](const std::string& path) {
    return set_variable("TRITON_PTXAS_PATH", path);
  };
  WayToUse as_second = [](const std::string& path) {
    return set_variable("TRITON_PTXAS_BLACKWELL_PATH", path);
  };
  WayToUse as_both = [](const std::string& path) {
    return set_variable("TRITON_PTXAS_PATH", path)
        .then(set_variable("TRITON_PTXAS_BLACKWELL_PATH", path));
  };
  if (!has_tool("ptxas")) {
    findings.push_back(will_not_find(
        "Triton", "ptxas", absent_ptxas(installer, inventory, lacks_second ? as_both : as_first)));
  } else if (lacks_second) {
    Cause cause = absent_ptxas(installer, inventory, as_second);
    // It must know the newest GPUs, which Triton's other copy may not.
    if (std::vector<Program> copies = usable_copies("ptxas", inventory); !copies.empty())
      cause = {CauseId::not_on_path,
               {"its wheel has no such file, and {file} can serve in its place", copies[0].path},
               {as_second(copies[0].path)}};
    findings.push_back(will_not_find("Triton", "ptxas-blackwell", cause));
    findings.back().matters = "only if Triton compiles for an H100 or a newer GPU";
  }
  if (std::string path = value_of(environment, "TRITON_LIBDEVICE_PATH");
      !path.empty() && !is_file(path))
    findings.push_back(will_not_find(
        "Triton", libdevice,
        Cause(CauseId::bad_variable,
              {"{variable}={value} names no file", "TRITON_LIBDEVICE_PATH", shell_quote(path)},
              {unset_variable("TRITON_LIBDEVICE_PATH")})));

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
  return kind.compiler == GpuCompiler::xla ? check_xla(kind, packages, inventory)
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

std::string triton_variable(const std::string& tool) {
  std::string variable = phrase("TRITON_{}_PATH", tool);
  ranges::transform(variable, variable.begin(), [](char c) { return c == '-' ? '_' : toupper(c); });
  return variable;
}

Fix add_data_flag(const std::string& root) {
  std::string value = contains(root, " ") ? cat('"', root, '"') : root;
  return {
      action::SetVariable{"XLA_FLAGS", cat(data_flag, value), action::SetVariable::How::last_word}};
}

} // namespace cudashim
