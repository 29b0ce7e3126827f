#include "fix/managers.h"

#include "explain/installer.h"

#include <filesystem>

namespace cudashim::fix {
namespace {

bool has_pip(const Python& python) {
  return ranges::any_of(python.packages,
                        [](const std::string& folder) { return is_folder(folder + "/pip"); });
}

// Only ready-made wheels are taken, since a source package would run code of its own.
Strings arguments_for(const Manager& manager, const std::string& root) {
  if (manager.is_conda())
    return {"create", "--yes", "--copy", "--prefix", root, "-c", "conda-forge"};
  Strings words{"install", "--target", root, "--no-deps", "--only-binary", ":all:"};
  return manager.name == "uv" ? append(words, {"--python", manager.python, "--link-mode", "copy"})
                              : append(words, {"--no-compile", "--no-user"});
}

// mamba lists each folder that it makes among the user's environments, and cannot be told not to.
void forget_environment(const std::string& root, const Environment& environment) {
  std::string list = real_path(value_of(environment, "HOME") + "/.conda/environments.txt");
  if (Strings lines = split(text_in(list, 16 << 20), '\n'); std::erase(lines, root) > 0)
    write_file_atomically(list, join(lines, "\n"), 0644);
}

} // namespace

Outcome Manager::run(const Strings& arguments, Environment environment, bool is_asked) const {
  Command command{words, std::move(environment), std::chrono::hours(48), folder};
  append(command.arguments, arguments);
  command.environment["CUDASHIM_ENABLED"] = "off";
  command.is_shown = !is_asked;
  command.stop = [] { return interruption() != 0; };
  Outcome outcome = run_to_end(command);
  stop_if_interrupted();
  if (outcome.start_error)
    throw Failure(phrase("{} cannot be started: {}", words[0], error_text(outcome.start_error)));
  return outcome;
}

Manager manager_named(const std::string& name, const Python& python,
                      const Environment& environment) {
  if (name == "pip")
    return has_pip(python) ? Manager{name, {python.path, "-m", "pip"}} : Manager{};
  std::string path = find_on_path(name, environment);
  // In a shell, these are functions, and a variable has the program.
  for (const char* variable : {"CONDA_EXE", "MAMBA_EXE", "UV"})
    if (std::string named = value_of(environment, variable);
        path.empty() && base_name(named) == name && is_executable(named))
      path = named;
  if (path.empty() || (name == "uv" && python.path.empty()))
    return {};
  if (name != "uv")
    return {name, {absolute_path(path)}};
  std::string above = dir_name(dir_name(dir_name(python.path)));
  return {
      name, {absolute_path(path), "pip"}, python.path, is_file(above + "/uv.lock") ? above : ""};
}

Manager wheel_manager(const Python& python, const Environment& environment) {
  bool is_uvs = contains(text_in(dir_name(dir_name(python.path)) + "/pyvenv.cfg", 4096), "\nuv =");
  for (const Python& one : {python, find_python("python3", environment), find_python("/usr", {})})
    for (const char* name : {is_uvs ? "uv" : "pip", is_uvs ? "pip" : "uv"})
      if (Manager manager = manager_named(name, one, environment); !manager.name.empty())
        return manager;
  return {};
}

Manager conda_manager(const Environment& environment) {
  return manager_named(conda_install("", {}, environment).manager, {}, environment);
}

long Download::megabytes() const {
  long sum = 0;
  for (const Item& item : items)
    sum += item.megabytes;
  return sum;
}

Strings Download::requirements(bool with_foreseen) const {
  Strings texts;
  for (const Item& item : items)
    if (with_foreseen || !item.is_foreseen)
      texts.push_back(item.requirement);
  ranges::sort(texts);
  return texts;
}

void fetch(const Download& download, Store& store, const Environment& environment) {
  Manager manager = download.manager;
  // uv takes a project's limits along with its index. Without an index, it is left out of it.
  if (std::string project = manager.folder.empty()
                                ? ""
                                : text_in(manager.folder + "/pyproject.toml", 1 << 20) +
                                      text_in(manager.folder + "/uv.toml", 1 << 20);
      (contains(project, "constraint-dependencies") ||
       contains(project, "override-dependencies")) &&
      !contains(project, "index") && !contains(project, "find-links"))
    manager.folder = "/";
  Strings requirements = download.requirements(false);
  std::string name = cat("cuda", download.cuda, manager.is_conda() ? "-conda-" : "-wheels-",
                         digest(join(requirements, " ")).substr(0, 8));
  store.add(name, [&](const std::string& root, const std::string& scratch) {
    // What holds the environment's packages does not hold for a folder beside it.
    Environment own{{"TMPDIR", scratch},
                    {"PIP_CONSTRAINT", "/dev/null"},
                    {"PIP_REQUIRE_VIRTUALENV", "0"},
                    {"PIP_REQUIRE_HASHES", "0"},
                    {"CONDA_REGISTER_ENVS", "false"}};
    own.insert(environment.begin(), environment.end());
    for (const char* variable :
         {"PIP_PREFIX", "PIP_ROOT", "UV_CONSTRAINT", "UV_OVERRIDE", "UV_REQUIRE_HASHES"})
      own.erase(variable);
    Strings arguments = arguments_for(manager, root);
    int status = manager.run(append(arguments, requirements), own).status;
    forget_environment(root, environment);
    if (status == 0)
      return;
    // A package takes about three times its size while it is unpacked.
    std::error_code error;
    auto free = static_cast<long>(std::filesystem::space(scratch, error).available / 1000000);
    throw Failure(phrase(
        "{} could not get {}; its own message is above{}", manager.name, join(requirements, " "),
        !error && free <= 3 * download.megabytes()
            ? phrase("; the disk of {} has only {} free, and CUDASHIM_STORE can name another",
                     store.folder(), size_text(free))
            : ""));
  });
}

} // namespace cudashim::fix
