#include "health/doctor.h"

#include "base/files.h"
#include "explain/compilers.h"
#include "explain/driver.h"
#include "explain/install_advice.h"
#include "health/installed.h"
#include "health/needs.h"
#include "health/variables.h"
#include "inventory/machine.h"

namespace cudashim {
namespace {

using loader::LinkMap;

class Doctor {
public:
  explicit Doctor(Examiner& examiner)
      : examiner_(examiner), map_(examiner.python_map()), inventory_(examiner.inventory_for(map_)) {
  }

  void driver() {
    begin("Driver");
    LinkMap map = map_;
    Records found = examiner_.explain(map, map.open(driver_soname, LinkMap::program));
    for (Record& record : found)
      std::erase_if(record.lines, [](const auto& line) { return line.first == "opened by"; });
    if (std::optional<Finding> finding = check_driver(map, inventory_))
      found.push_back(to_record(*finding, Level::info));
    std::optional<elf::File> file = driver_in(map);
    std::string version = file ? driver_version(*file) : "";
    std::optional<Release> newest = newest_cuda(map);
    std::string cuda = newest ? to_string(*newest) : "";
    std::string kernel = kernel_driver_version();
    row(found.empty(), driver_soname,
        !file ? "missing"
              : cat(file->path, version.empty() ? "" : ", version " + version,
                    cuda.empty() ? "" : ", for CUDA up to " + cuda));
    // WSL2 has no module of NVIDIA's, and some sandboxes hide it, so its absence proves nothing.
    // Nor does /dev/nvidiactl: the driver's library makes it when root calls cuInit.
    bool reachable = !kernel.empty() || in_wsl() || !expand_pattern("/dev", "nvidia?").empty();
    if (!in_wsl())
      row(std::nullopt, "kernel module", kernel.empty() ? "none seen" : kernel);
    if (found.empty() && !reachable)
      found.push_back(to_record(
          suspect(
              "nvidia.ko", "the driver's library is there, but no GPU is to be seen",
              {"no-driver", "there is no NVIDIA kernel module and no device such as /dev/nvidia0",
               in_container() ? "start the container with --gpus all, on a host that has the driver"
                              : "run on a machine with a GPU; on one, try sudo modprobe nvidia"}),
          Level::info));
    for (const std::string& model : gpu_models())
      row(std::nullopt, "GPU", model);
    output_.json.object("driver", JsonObject()
                                      .add("path", file ? file->path : "")
                                      .add("version", version)
                                      .add("cuda", cuda)
                                      .add("kernel_module", kernel)
                                      .add("gpus", gpu_models()));
    report(found);
  }

  void installs() {
    begin("Installs");
    std::vector<JsonObject> rows;
    for (const Shelf& shelf : find_installed(inventory_)) {
      Records found;
      for (const Item& item : shelf.items)
        if (item.damaged)
          found.push_back(to_record(suspect(item.name, item.name + " is damaged",
                                            {"damaged-file", cat(item.path, ": ", item.unusable),
                                             "reinstall the package that owns it, or remove it"}),
                                    Level::info));
      std::string releases = shelf.releases();
      row(found.empty(), shelf.install->kind,
          cat(shelf.install->root, ": ", counted(shelf.items.size(), "file"),
              releases.empty() ? "" : ", ", releases));
      rows.push_back(describe_install(shelf));
      report(found);
    }
    if (rows.empty())
      row(std::nullopt, "none found", "");
    output_.json.add("installs", rows);
  }

  void frameworks() {
    const Python& python = examiner_.python();
    begin(python.path.empty() ? "Frameworks" : "Frameworks of " + python.path);
    std::vector<JsonObject> rows;
    for (const Framework& framework : find_frameworks(python.packages))
      rows.push_back(check(framework));
    if (rows.empty())
      row(std::nullopt, python.path.empty() ? "no python" : "none found",
          "name another interpreter with --python");
    for (const std::string& packages : python.packages) {
      if (!is_folder(packages + "/triton"))
        continue;
      Records found;
      for (const Finding& finding : check_triton(packages, inventory_))
        found.push_back(to_record(finding, Level::info));
      row(found.empty(), "Triton", found.empty() ? "has ptxas and a C compiler" : "cannot compile");
      report(found);
      break;
    }
    output_.json.add("python", python.path).add("frameworks", rows);
  }

  void variables() {
    begin("Variables");
    Records found = check_variables(examiner_);
    JsonObject values;
    for (const std::string& name : checked_variables()) {
      if (!examiner_.environment().contains(name))
        continue;
      std::string value = value_of(examiner_.environment(), name);
      values.add(name, value);
      row(ranges::none_of(
              found,
              [&name](const Record& record) { return record.name == name && is_problem(record); }),
          name,
          value.size() > 100 && contains(value, ":") ? counted(split(value, ':').size(), "folder")
                                                     : value);
    }
    output_.json.object("variables", values);
    report(found);
  }

  Output finish() {
    std::string complaint = inventory_.complaint();
    if (!complaint.empty())
      output_.text += cat('\n', paint(Colour::yellow, complaint), '\n');
    ranges::stable_partition(findings_, is_problem);
    for (const Record& finding : findings_)
      output_.text += '\n' + as_text(finding);
    size_t problems = count_problems(findings_);
    output_.text += phrase("\n{} Nothing was loaded or run; `cudashim smoke` runs kernels.\n",
                           problems ? paint(Colour::red, counted(problems, "problem") + " found.")
                                    : paint(Colour::green, "No problem found."));
    output_.json.add("findings", as_json(findings_)).add("incomplete", complaint);
    output_.has_finding = problems > 0 || !complaint.empty();
    return output_;
  }

private:
  JsonObject check(const Framework& framework) {
    examiner_.progress.step("Checking " + framework.title);
    Needs needs = framework.for_cuda ? check_needs(framework, examiner_, inventory_) : Needs{};
    if (framework.lacks_build_for.known())
      needs.findings.push_back(to_record(
          suspect(framework.title, framework.title + " cannot use the GPU",
                  {"other-version",
                   phrase("PyTorch is built for CUDA {}, and it has no build for that major",
                          to_string(framework.lacks_build_for)),
                   phrase("install a release of it that has one: {} -U {}",
                          pip_install({framework.packages + "/"}, inventory_), framework.title)}),
          Level::info));
    bool satisfied = count_problems(needs.findings) == 0;
    std::string cuda = framework.toolkits.known() ? to_string(framework.toolkits) : "";
    std::string label = cat(framework.title, ' ', framework.version);
    if (!framework.for_cuda)
      row(satisfied ? std::nullopt : std::optional(false), label, "has no CUDA build to use");
    else if (cuda.empty() && needs.used.empty() && satisfied)
      row(std::nullopt, label, "built for CUDA, but does not say which");
    else
      row(satisfied, label,
          phrase("built for CUDA{}{}; {}", cuda.empty() ? "" : " ", cuda,
                 !needs.missing.empty() ? "misses " + join_some(needs.missing, 3)
                 : satisfied            ? "its libraries are found"
                                        : "see below"));
    report(needs.findings);
    return JsonObject()
        .add("name", framework.title)
        .add("version", framework.version)
        .add("packages", framework.packages)
        .flag("for_cuda", framework.for_cuda)
        .add("cuda", cuda)
        .flag("satisfied", satisfied)
        .add("uses", needs.used)
        .add("missing", needs.missing);
  }

  void begin(const std::string& title) {
    examiner_.progress.step("Checking: " + title);
    output_.text += cat(output_.text.empty() ? "" : "\n", paint(Colour::bold, title), '\n');
  }

  // Without a verdict, a row only informs.
  void row(std::optional<bool> sound, const std::string& label, const std::string& text) {
    std::string mark = !sound   ? "    "
                       : *sound ? paint(Colour::green, "ok  ")
                                : paint(Colour::red, "BAD ");
    output_.text +=
        cat("  ", mark, printable(text.empty() ? label : cat(padded(label, 20), "  ", text)), '\n');
  }

  // Two frameworks may miss the same thing for the same reason.
  void report(const Records& records) {
    for (const Record& record : records)
      if (ranges::none_of(findings_, [&record](const Record& earlier) {
            return earlier.headline == record.headline && earlier.lines == record.lines;
          }))
        findings_.push_back(record);
  }

  Examiner& examiner_;
  LinkMap map_;
  Inventory inventory_;
  Records findings_;
  Output output_;
};

} // namespace

Output doctor(Examiner& examiner) {
  Doctor visit(examiner);
  visit.driver();
  visit.installs();
  visit.frameworks();
  visit.variables();
  return visit.finish();
}

} // namespace cudashim
