// Whether a CUDA compiler has failed because of its release. It has, if its arguments ask for an
// architecture, a PTX version or a C++ standard that this release does not have.
#include "explain/builds.h"

#include "base/files.h"
#include "catalog/releases.h"
#include "explain/explain.h"
#include "explain/installer.h"
#include "inventory/programs.h"

namespace cudashim {
namespace {

// Something that a compilation asks for, and the releases that have it.
struct ToolDemand {
  std::string what;
  Span releases;
  int capability = 0;
};

// Those that came later, or went earlier, than the range in the table of releases says.
constexpr std::pair<int, Span> odd_architectures[] = {{87, {{11, 4}}},
                                                      {88, {{13, 0}}},
                                                      {101, {{12, 8}, {12, Release::any}}},
                                                      {103, {{12, 9}}},
                                                      {110, {{13, 0}}}};

Span releases_compiling(int capability, char suffix) {
  Release last_known = cuda_releases().back().release;
  Span releases{{last_known.major, last_known.minor + 1}};
  for (const CudaRelease& row : cuda_releases()) {
    // The table has no capabilities for CUDA 8, whose newest is 6.2.
    if (std::max(row.newest_capability, 62) >= capability)
      releases.first = std::min(releases.first, row.release);
    if (row.oldest_capability > capability)
      releases.last = std::min(releases.last, Release{row.release.major - 1, Release::any});
  }
  for (const auto& [odd, span] : odd_architectures)
    releases = odd == capability ? span : releases;
  releases.first = std::max(releases.first, suffix == 'f'   ? Release{12, 9}
                                            : suffix == 'a' ? Release{12, 0}
                                                            : Release{});
  return releases;
}

void add_architectures(const std::string& text, std::vector<ToolDemand>& demands) {
  for (std::string_view prefix : {"sm_", "compute_"}) {
    for (size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;) {
      at += prefix.size();
      size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
      char suffix = text[end] == 'a' || text[end] == 'f' ? text[end] : '\0';
      if (long number = parse_number(text.substr(at, end - at)).value_or(0);
          number >= 10 && number < 1000)
        demands.push_back({cat("sm_", text.substr(at, end - at + (suffix ? 1 : 0))),
                           releases_compiling(static_cast<int>(number), suffix),
                           static_cast<int>(number)});
    }
  }
}

// False if no argument is a PTX file that can be read.
bool add_ptx_demands(const FailedStep& step, std::vector<ToolDemand>& demands) {
  bool found = false;
  for (const std::string& argument : step.arguments) {
    std::string head = is_file(step.file(argument)) ? text_in(step.file(argument), 4096) : "";
    for (const std::string& line : split(head, '\n')) {
      std::string text(trim(line));
      if (text.starts_with(".target"))
        add_architectures(text, demands);
      Span ptx = text.starts_with(".version") ? parse_span(trim(std::string_view(text).substr(8)))
                                              : Span{};
      if (ptx.known() && ptx.first > cuda_releases()[0].ptx)
        demands.push_back({"PTX " + to_string(ptx), {cuda_of_ptx(ptx.first)}});
      found = found || ptx.known();
    }
  }
  return found;
}

std::vector<ToolDemand> demands_in_options(const Strings& arguments) {
  std::vector<ToolDemand> demands;
  for (const std::string& value :
       option_values(arguments, {"-arch", "--gpu-architecture", "--gpu-name", "-gencode",
                                 "--generate-code", "-code", "--gpu-code"}))
    add_architectures(value, demands);
  for (const std::string& standard : option_values(arguments, {"-std", "--std"}))
    if (standard == "c++17" || standard == "c++20")
      demands.push_back({"-std=" + standard, {{standard == "c++17" ? 11 : 12, 0}}});
  return demands;
}

// PyTorch and CMake take a build's architectures from these lists: "7.0;8.6+PTX", "70-real;86".
std::optional<Fix> without_dropped(const std::vector<ToolDemand>& demands, const Span& own,
                                   const Environment& environment) {
  for (const char* variable : {"TORCH_CUDA_ARCH_LIST", "CUDAARCHS"}) {
    std::string list = value_of(environment, variable);
    ranges::replace(list, ' ', ';');
    Strings entries = split(list, ';');
    std::erase(entries, "");
    size_t dropped = std::erase_if(entries, [&](std::string entry) {
      std::erase(entry, '.');
      return ranges::any_of(demands, [&](const ToolDemand& demand) {
        return demand.releases.last < own.first &&
               demand.capability == strtol(entry.c_str(), nullptr, 10);
      });
    });
    if (dropped && !entries.empty())
      return Fix(action::SetVariable{variable, join(entries, ";")}, "if your GPU is one of these");
  }
  return std::nullopt;
}

Message other_releases(const std::vector<Program>& copies) {
  Strings others;
  for (const Program& copy : copies)
    others.push_back(cat(to_string(copy.toolkits), " (", copy.path, ")"));
  return others.empty() ? Message()
                        : Message("this machine also has {others}", join_some(others, 4));
}

} // namespace

std::vector<Program> usable_copies(const std::string& name, Inventory& inventory) {
  std::vector<Program> copies = inventory.copies_of(name);
  std::erase_if(copies,
                [](const Program& copy) { return !copy.executable || !copy.excluded.empty(); });
  for (Program& copy : copies)
    copy.toolkits = release_of_tool(copy.path).narrowed(copy.toolkits);
  ranges::stable_sort(copies, [](const Program& a, const Program& b) {
    return b.toolkits.first < a.toolkits.first;
  });
  return copies;
}

Fix use_instead(const std::string& path, const std::string& better,
                const Environment& environment) {
  std::optional<Fix> fix;
  auto also = [&fix](const Fix& more) { fix = fix ? fix->then(more) : more; };
  for (const char* variable :
       {"TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH", "CUDACXX", "PYTORCH_NVCC"})
    if (same_file(value_of(environment, variable), path))
      also(set_variable(variable, better));
  // Triton starts its own copy by its path, unless the variable for that copy names another.
  if (!fix && contains(path, "/triton/"))
    return set_variable(triton_variable(base_name(path)), better);
  std::string inner = "/bin/" + base_name(path), root = dir_name(dir_name(better));
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"})
    if (std::string value = value_of(environment, variable);
        !value.empty() && same_file(value + inner, path))
      also(set_variable(variable, root));
  if (std::optional<std::string> folder = xla_data_folder(environment);
      folder && same_file(*folder + inner, path))
    also(add_data_flag(root));
  if (same_file(find_on_path(base_name(path), environment), path))
    also(put_on_path(better));
  // Another package that bundles a tool starts it by its path. nvcc cannot be reached by a link.
  std::string packages = packages_folder_of(path);
  if (!fix && !packages.empty() && !path.starts_with(packages + "/nvidia/") &&
      base_name(path) != "nvcc")
    return {action::Link{better, path, true}, "replaces the copy that the package came with"};
  return fix.value_or(put_on_path(better));
}

std::optional<Finding> explain_release(const FailedStep& step, Inventory& inventory) {
  // Triton has a second ptxas, called ptxas-blackwell.
  std::string name = base_name(step.path), tool = name.substr(0, name.find('-'));
  std::vector<ToolDemand> demands = demands_in_options(step.arguments);
  // PTX is written by programs, so a ptxas whose input is not known is suspected all the same.
  bool is_guess = tool == "ptxas" && !add_ptx_demands(step, demands);
  Span own = release_of_tool(step.path);
  auto unmet = [&] {
    return ranges::find_if(demands,
                           [&own](const ToolDemand& it) { return !it.releases.overlaps(own); });
  };
  if (!is_guess && own.known() && unmet() == demands.end())
    return std::nullopt;
  std::vector<Program> copies = usable_copies(tool, inventory);
  for (const Program& copy : copies)
    own = same_file(copy.path, step.path) ? copy.toolkits : own;
  is_guess = is_guess && unmet() == demands.end();
  if (!own.known() || (!is_guess && unmet() == demands.end()))
    return std::nullopt;
  std::erase_if(copies, [&](const Program& copy) {
    return !copy.toolkits.known() || (is_guess && copy.toolkits.first <= own.last) ||
           ranges::any_of(demands, [&copy](const ToolDemand& it) {
             return !it.releases.overlaps(copy.toolkits);
           });
  });
  if (is_guess && copies.empty())
    return std::nullopt;

  Cause cause(CauseId::old_tool, {"{file} is from CUDA {release}", step.path, own});
  if (!copies.empty())
    cause.fixes = {use_instead(step.path, copies[0].path, inventory.environment())};
  if (!is_guess && own.last < unmet()->releases.first) {
    cause.why = {"{file} is from CUDA {release}, and {wanted} needs {needs} or later", step.path,
                 own, unmet()->what, unmet()->releases.first};
    if (copies.empty())
      cause.fixes = {
          phrase("install the {} of CUDA {} or later", tool, to_string(unmet()->releases.first))};
  } else if (!is_guess) {
    cause.id = CauseId::other_version;
    cause.why = {
        "{file} is from CUDA {release}, which is too new: {wanted} was dropped after {needs}",
        step.path, own, unmet()->what, unmet()->releases.last};
    std::optional<Fix> shorter = without_dropped(demands, own, inventory.environment());
    cause.fixes.insert(
        shorter ? cause.fixes.begin() : cause.fixes.end(),
        shorter.value_or(phrase(
            "take {} out of the build's architectures, unless your GPU needs it", unmet()->what)));
    if (copies.empty())
      cause.fixes.emplace_back(
          phrase("install the {} of CUDA {}", tool, to_string(unmet()->releases.last)));
  }
  cause.why.add(other_releases(copies));
  Finding finding =
      step_finding(step, name, phrase("{} ended with status {}", name, step.status), cause);
  for (const Program& copy : copies)
    finding.installed.push_back(copy.path);
  if (is_guess)
    finding.matters = "if its own error is about a PTX version or a GPU that it does not know";
  return finding;
}

} // namespace cudashim
