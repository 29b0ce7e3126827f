#include "tests/bundle/run/machine.h"

#include <algorithm>
#include <sstream>

namespace cudashim::bundle {
namespace {

std::vector<Family> read_families(const std::string& path) {
  std::vector<Family> families;
  for (const std::string& line : split(read_file(path, 1 << 16).value_or(""), '\n'))
    if (Family family; !line.starts_with('#') && std::istringstream(line) >> family.id) {
      std::istringstream(line) >> family.id >> family.name >> family.old_name;
      families.push_back(family);
    }
  if (families.empty())
    throw std::runtime_error(path + " is missing: copy the bundle's whole folder");
  return families;
}

// The python3 on PATH, and then its folders of packages.
Strings ask_python(const Launcher& launcher) {
  Run run = launcher.run({"/usr/bin/env", "python3", "-c",
                          "import sys; print(sys.executable, *(p for p in sys.path if "
                          "p.endswith('-packages')), sep='\\n')"});
  return run.status == 0 ? split(trim(run.out), '\n') : Strings{};
}

// An old CUDA on the library path would be loaded in place of a redirect. The driver must stay.
std::string without_cuda(const std::string& library_path) {
  Strings kept;
  for (const std::string& folder : split(library_path, ':'))
    if (is_file(folder + "/libcuda.so.1") || expand_pattern(folder, "libcu*.so.1?*").empty())
      kept.push_back(absolute_path(folder));
  return join(kept, ":");
}

struct Install {
  std::string root;
  std::map<std::string, std::string> paths; // By the family's name in CUDA 13.
  std::string runtime_12;
};

// From a text such as "13.0", "12.0 to 13.x" or "10.1 or later". It is empty where nothing is
// known.
bool may_be_for_13(const std::string& cuda) {
  return cuda.empty() || contains(cuda, "13.") || cuda.ends_with(" or later");
}

// Those with the most families come first.
std::vector<Install> read_installs(const Record& list, const std::vector<Family>& families) {
  std::vector<Install> installs;
  for (int at = 0; !list[cat("installs.", at, ".root")].empty(); ++at) {
    Install& install = installs.emplace_back(Install{list[cat("installs.", at, ".root")]});
    for (int item = 0;; ++item) {
      auto field = [&](const char* name) {
        return list[cat("installs.", at, ".items.", item, '.', name)];
      };
      if (field("name").empty())
        break;
      if (field("name") == "libcudart.so.12" && field("cuda") == "12.9")
        install.runtime_12 = field("path");
      bool suits = field("unusable").empty() && may_be_for_13(field("cuda"));
      for (const Family& family : families)
        if (suits && family.name == field("name"))
          install.paths.emplace(family.name, field("path"));
    }
  }
  std::stable_sort(installs.begin(), installs.end(), [](const Install& a, const Install& b) {
    return a.paths.size() > b.paths.size();
  });
  return installs;
}

// Returns the roots that it took something from.
Strings choose_libraries(const Launcher& launcher, Environment search, Machine& machine) {
  Run list = launcher.cudashim({"list", "--json"}, std::move(search));
  if (!list.out.starts_with('{'))
    throw std::runtime_error("cudashim list failed: " + ending_of(list));
  Strings roots;
  for (const Install& install : read_installs(test::parse_document(list.out), machine.families)) {
    // Beside a runtime 13, `auto` would never take it.
    if (!install.runtime_12.empty() && !install.paths.contains("libcudart.so.13")) {
      machine.runtime_12 = install.runtime_12;
      machine.runtime_12_root = install.root;
    }
    for (Family& family : machine.families)
      if (family.path.empty() && install.paths.contains(family.name)) {
        family.path = install.paths.at(family.name);
        add_unique(roots, install.root);
      }
  }
  return roots;
}

void describe_gpu(const Launcher& launcher, Machine& machine) {
  Run run = launcher.run({launcher.file("libexec/cudashim-smoke"), "driver"});
  std::string verdict = ending_of(run);
  size_t name = verdict.find(" gpu=");
  machine.has_gpu = verdict.starts_with("cudashim-smoke: passed ") && name != std::string::npos;
  if (!machine.has_gpu) {
    constexpr std::string_view skipped = "cudashim-smoke: skipped ";
    machine.facts.emplace_back(
        "GPU", "none: " + verdict.substr(verdict.starts_with(skipped) ? skipped.size() : 0));
    return;
  }
  Environment facts = parse_environment(split(verdict, ' '));
  long cuda = parse_number(facts["cuda"]).value_or(0);
  machine.facts.emplace_back("GPU",
                             cat(verdict.substr(name + 5), " (sm_", facts["capability"], ')'));
  Run smi = launcher.run(
      {"/usr/bin/env", "nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"}, {},
      std::chrono::seconds(15));
  machine.facts.emplace_back("driver", cat(smi.status == 0 ? last_line(smi.out) + ", " : "",
                                           "for CUDA ", cuda / 1000, '.', cuda % 1000 / 10));
}

std::string describe_copy(const Launcher& launcher, const Family& family) {
  if (family.path.empty())
    return family.name + " for CUDA 13 was not found";
  std::string version;
  if (family.old_name.empty()) { // A tool: "Cuda compilation tools, release 13.0, V13.0.88".
    std::string text = launcher.run({family.path, "--version"}).out;
    if (size_t at = text.find(", V"); at != std::string::npos)
      version = text.substr(at + 3, text.find('\n', at) - at - 3);
  } else {
    version = last_line(launcher
                            .run({launcher.file("programs/version"), family.id, family.path},
                                 finding(launcher, family.path))
                            .out);
  }
  version.resize(std::max<size_t>(version.size(), 9), ' ');
  return cat(version, ' ', family.path);
}

} // namespace

const Family& Machine::installed(std::string_view id) const {
  for (const Family& family : families)
    if (family.id == id && !family.path.empty())
      return family;
  throw std::runtime_error(
      cat(id, " for CUDA 13 was not found; give its toolkit or site-packages as an argument"));
}

Environment finding(const Launcher& launcher, const std::string& library) {
  std::string rest = value_of(launcher.environment, "LD_LIBRARY_PATH");
  return {{"LD_LIBRARY_PATH", cat(dir_name(library), rest.empty() ? "" : ":", rest)}};
}

Machine examine_machine(Launcher& launcher, const Strings& roots) {
  Machine machine{.families = read_families(launcher.file("families.txt"))};
  Strings python = ask_python(launcher);
  if (!python.empty()) {
    machine.python = python.front();
    python.erase(python.begin());
  }
  Environment search{{"CUDASHIM_SEARCH", join(roots.empty() ? python : roots, ":")}};
  if (!roots.empty())
    search.insert(
        {{"CUDASHIM_SEARCH_DEFAULTS", "0"}, {"PATH", launcher.scratch}, {"LD_LIBRARY_PATH", ""}});
  Environment& environment = launcher.environment;
  environment["CUDASHIM_SEARCH"] = join(choose_libraries(launcher, search, machine), ":");
  environment["CUDASHIM_SEARCH_DEFAULTS"] = "0";
  environment["LD_LIBRARY_PATH"] = without_cuda(value_of(environment, "LD_LIBRARY_PATH"));
  for (const char* name : {"CUDASHIM_SEARCH", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES"})
    launcher.log(cat("From here on, ", name, '=', value_of(environment, name), '\n'));

  describe_gpu(launcher, machine);
  machine.facts.emplace_back("bundle",
                             last_line(read_file(launcher.file("built.txt"), 4096).value_or("")));
  for (const Family& family : machine.families)
    machine.facts.emplace_back(family.id, describe_copy(launcher, family));
  return machine;
}

} // namespace cudashim::bundle
