#include "base/files.h"
#include "inventory/layouts.h"
#include "inventory/programs.h"

namespace cudashim {
namespace {

constexpr size_t small_file = 64 << 10;

std::string first_word_of(const std::string& path) {
  std::string text(trim(text_in(path, small_file)));
  return text.substr(0, text.find_first_of(" \t\r\n"));
}

// pyenv puts scripts on PATH, which choose a version as this does.
std::string behind_pyenv(const std::string& script, const Environment& environment) {
  std::string root = dir_name(dir_name(script));
  std::string version = value_of(environment, "PYENV_VERSION");
  for (std::string folder = real_path("."); version.empty() && folder.size() > 1;
       folder = dir_name(folder))
    version = first_word_of(folder + "/.python-version");
  if (version.empty())
    version = first_word_of(root + "/version");
  return cat(root, "/versions/", version.substr(0, version.find(':')), "/bin/", base_name(script));
}

// "" unless `path` is, or leads to, an interpreter's own program.
std::string interpreter_at(std::string path, const Environment& environment) {
  if (base_name(dir_name(path)) == "shims")
    path = behind_pyenv(path, environment);
  return is_executable(path) && script_interpreter(path).empty() ? absolute_path(path) : "";
}

std::string first_interpreter(const std::string& folders, const Strings& names,
                              const Environment& environment) {
  for (const std::string& folder : split(folders, ':'))
    for (const std::string& name : names)
      if (std::string path = interpreter_at(find_on_path(name, {{"PATH", folder}}), environment);
          !path.empty())
        return path;
  return "";
}

// The environment that uv or pixi has made for the current folder, or for the project around it.
std::string project_environment(const Environment& environment) {
  std::string here = real_path("."), root = here;
  while (root.size() > 1 && !is_file(root + "/pyproject.toml") && !is_file(root + "/pixi.toml"))
    root = dir_name(root);
  std::string named = value_of(environment, "UV_PROJECT_ENVIRONMENT");
  for (const std::string& folder : {here, root.size() > 1 ? root : here})
    for (const std::string& name : Strings{named.empty() ? ".venv" : named, ".pixi/envs/default"})
      if (std::string prefix = absolute_path(name, folder);
          is_file(prefix + "/pyvenv.cfg") || is_folder(prefix + "/conda-meta"))
        return prefix;
  return "";
}

// conda's base environment is active in every shell, so it does not show what the user means.
bool is_made_by_user(const std::string& prefix) {
  return is_file(prefix + "/pyvenv.cfg") ||
         (is_folder(prefix + "/conda-meta") && !is_folder(prefix + "/condabin"));
}

// "" unless `prefix` is a conda environment without an interpreter.
std::string bare_conda(const std::string& prefix) {
  return !prefix.empty() && is_folder(prefix + "/conda-meta") && !is_file(prefix + "/bin/python")
             ? real_path(prefix)
             : "";
}

std::string choose(const std::string& named, const Environment& environment) {
  const Strings names{"python", "python3"};
  std::string folders = value_of(environment, "PATH");
  // A folder may have the name of a program, as "env" has.
  if (!named.empty() && !contains(named, "/") && !is_folder(named + "/bin"))
    if (std::string path = first_interpreter(folders, {named}, environment); !path.empty())
      return path;
  for (const char* below : {"/bin/", "/"})
    for (const std::string& name : is_folder(named) ? names : Strings{})
      if (std::string path = interpreter_at(real_path(named) + below + name, environment);
          !path.empty())
        return path;
  if (!named.empty())
    return interpreter_at(named, environment);
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    if (std::string prefix = value_of(environment, variable); !prefix.empty())
      folders += cat(folders.empty() ? "" : ":", prefix, "/bin");
  return first_interpreter(folders, names, environment);
}

// The lines of pyvenv.cfg.
Environment read_options(const std::string& path) {
  Environment options;
  for (std::string_view line : split(text_in(path, small_file), '\n'))
    if (size_t equals = line.find('='); equals != std::string_view::npos)
      options.emplace(trim(line.substr(0, equals)), trim(line.substr(equals + 1)));
  return options;
}

Strings packages_of(const std::string& python, const Environment& environment) {
  std::string prefix = dir_name(dir_name(python));
  std::string real = real_path(python);
  std::string version = base_name(real).starts_with("python3.")
                            ? base_name(real).substr(0, base_name(real).find_last_not_of("dm") + 1)
                            : "python*";
  Strings folders;
  auto add = [&folders](const std::string& folder) {
    if (is_folder(folder) && !has_file(folders, folder))
      folders.push_back(absolute_path(folder));
  };
  auto add_below = [&](const std::string& root) {
    // Debian's has dist-packages, and it and Fedora's let pip install below /usr/local.
    for (const std::string& start : root == "/usr" ? Strings{"/usr/local", root} : Strings{root})
      for (const std::string& pattern :
           {cat("lib*/", version, "/*-packages"), cat("lib/python3/dist-packages")})
        for (const std::string& folder : expand_pattern(start, pattern))
          add(folder);
  };

  for (const std::string& folder : split(value_of(environment, "PYTHONPATH"), ':'))
    add(folder);
  Environment options = read_options(prefix + "/pyvenv.cfg");
  if (!options.empty()) {
    add_below(prefix);
    if (lower(value_of(options, "include-system-site-packages")) != "true")
      return folders;
  }
  if (value_of(environment, "PYTHONNOUSERSITE").empty()) {
    std::string user = value_of(environment, "PYTHONUSERBASE");
    add_below(user.empty() ? value_of(environment, "HOME") + "/.local" : user);
  }
  add_below(dir_name(options.contains("home") ? options["home"] : dir_name(real)));
  return folders;
}

} // namespace

std::string python_of_job(const std::string& requester, const Strings& programs) {
  if (std::string owner = python_owning(requester); !owner.empty())
    return owner;
  for (const std::string& program : programs) {
    if (base_name(program).starts_with("python"))
      return program;
    if (is_file(dir_name(dir_name(program)) + "/pyvenv.cfg"))
      return dir_name(program) + "/python";
  }
  return "";
}

Python find_python(const std::string& named, const Environment& environment) {
  std::string path = choose(named, environment);
  std::string bare = bare_conda(named.empty() ? value_of(environment, "CONDA_PREFIX") : named);
  if (named.empty() && value_of(environment, "VIRTUAL_ENV").empty() && bare.empty() &&
      (path.empty() || !is_made_by_user(dir_name(dir_name(path))))) {
    if (std::string project = project_environment(environment); !project.empty()) {
      std::string own = choose(project, environment);
      path = own.empty() ? path : own;
      bare = bare_conda(project);
    }
  }
  return {path, path.empty() ? Strings{} : packages_of(path, environment), bare};
}

} // namespace cudashim
