// `cudashim kernel`. A notebook's kernel is running before its first cell, so the shim has to be in
// the command that Jupyter starts it with.
#include "base/files.h"
#include "base/json.h"
#include "commands/commands.h"
#include "config/settings.h"
#include "inventory/programs.h"
#include "shim/shared/protocol.h"

#include <cstdio>

namespace cudashim {
namespace {

std::string jupyter_folder(const Environment& environment) {
  if (std::string chosen = value_of(environment, "JUPYTER_DATA_DIR"); !chosen.empty())
    return absolute_path(chosen);
  if (std::string data = value_of(environment, "XDG_DATA_HOME"); !data.empty())
    return absolute_path(data + "/jupyter");
  std::string home = value_of(environment, "HOME");
  return home.empty() ? "" : home + "/.local/share/jupyter";
}

// The module is found but not imported, since imports may be what is broken.
Outcome look_for_module(const std::string& module, const std::string& python,
                        const Environment& environment) {
  return run_to_end(
      {{python, "-c",
        phrase("import importlib.util as u; raise SystemExit(not u.find_spec('{}'))", module)},
       environment});
}

std::string why_no_kernel(const std::string& python, const Environment& environment) {
  Outcome probe = look_for_module("ipykernel", python, environment);
  if (probe.start_error)
    return phrase("{} cannot be run: {}", python, error_text(probe.start_error));
  return probe.status == 0 ? ""
                           : phrase("{} has no ipykernel; run {} -m pip install ipykernel", python,
                                    shell_quote(python));
}

int kernel_command(const Arguments& arguments) {
  Environment environment = current_environment();
  std::string name = arguments.has("--name") ? lower(arguments.get("--name")) : "cudashim";
  if (name.empty() || name.starts_with('.') ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != std::string::npos)
    return fail("a kernel's name has only ASCII letters, digits and . _ -, and no . first");
  std::string folder = arguments.has("--prefix")
                           ? absolute_path(arguments.get("--prefix") + "/share/jupyter")
                           : jupyter_folder(environment);
  if (folder.empty())
    return fail("HOME is not set; name a place with --prefix");

  Environment chosen; // The kernel starts in its notebook's folder.
  if (std::string problem = read_run_options(arguments, chosen); !problem.empty())
    return fail(problem);

  // Unlike `doctor`, a kernel can also use a script that starts the interpreter.
  std::string given = arguments.has("--python") ? arguments.get("--python") : "python3";
  std::string python =
      contains(given, "/") ? absolute_path(given) : find_on_path(given, environment);
  if (python.empty())
    python = find_python(arguments.get("--python"), environment).path;
  if (python.empty())
    return fail(phrase("{} is not on PATH; give its path with --python", given));
  if (contains(python, "="))
    return fail(phrase("env would take {} for a variable; give a path without =", python));
  if (std::string why = why_no_kernel(python, environment); !why.empty())
    return fail(why);

  Strings command{own_file("bin/cudashim"), "run"};
  for (const OptionSpec& option : run_options)
    if (arguments.has(option.flag))
      append(command, {option.flag, chosen[option.variable]});
  // Out of the session, records go to the kernel's own stderr, which is the cell, and not to the
  // server's.
  command.insert(command.end(), {"--", "env", cat(protocol::session_variable, '='), python, "-m",
                                 "ipykernel_launcher", "-f", "{connection_file}"});
  std::string title = phrase("Python ({})", name);
  JsonObject spec;
  spec.add("argv", command).add("display_name", title).add("language", "python");
  // JupyterLab offers its debugger only to a kernel that says so. ipykernel's needs debugpy.
  Outcome debugpy = look_for_module("debugpy", python, environment);
  spec.object("metadata",
              JsonObject().flag("debugger", !debugpy.start_error && debugpy.status == 0));

  std::string path = cat(folder, "/kernels/", name, "/kernel.json");
  if (auto old = read_file(path, 1 << 20); old && !contains(*old, "/bin/cudashim\""))
    return fail(path + " is another kernel's; choose another --name");
  if (!make_folders(dir_name(path), 0755) ||
      !write_file_atomically(path, spec.text(2) + '\n', 0644))
    return fail(phrase("{} cannot be written: {}", path, error_text(errno)));
  printf("Wrote %s\nReload Jupyter's page, and change the notebook's kernel to \"%s\".\n",
         printable(path).c_str(), title.c_str());
  return 0;
}

const CommandSpec
    kernel_spec("kernel", "Register a Jupyter kernel that runs under the shim",
                "cudashim kernel --redirect auto", kernel_command,
                {{"--name", "NAME", "The kernel's name; by default cudashim"},
                 {"--python", "FILE", "Its Python; by default the first on PATH"},
                 {"--prefix", "FOLDER", "Register it in this environment, not for the user"},
                 run_options[0],
                 run_options[1],
                 run_options[2],
                 run_options[3],
                 run_options[4]});

} // namespace
} // namespace cudashim
