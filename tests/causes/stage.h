// Stages a failure, and checks its cause, its record and its repair.
#pragma once

#include "tests/redirect/world.h"
#include "tests/support/checks.h"

#include <stdexcept>

namespace cudashim::test {

inline const std::string packages = "venv/lib/python3.11/site-packages/";

struct Stage : World {
  // The commands that make up the machine, run in a private mount namespace before each program.
  std::string machine;

  // A machine that is no container, and has no driver and nothing in /usr/local or /opt.
  void bare_machine() {
    skip_if_installed("libcuda.so.1");
    machine = "mount -t tmpfs none /proc/driver; mount -t tmpfs none /run;"
              "mount -t tmpfs none /usr/local; mount -t tmpfs none /opt;"
              "! test -e /.dockerenv || mount --bind /dev/null /.dockerenv;"
              "! test -e /usr/lib/wsl || mount -t tmpfs none /usr/lib/wsl;";
    and_then("true");
  }
  void and_then(const std::string& commands) {
    machine += commands + ";";
    if (!is_file("/usr/bin/unshare") || run(on_machine({"/bin/true"})).status != 0)
      throw std::runtime_error("\nTEST SKIPPED: a private mount namespace refuses: " + commands);
  }
  void kernel_module(const std::string& version, const std::string& gpu = "NVIDIA H100") {
    write("proc/nvidia/version",
          cat("NVRM version: NVIDIA UNIX x86_64 Kernel Module  ", version, "  Tue Mar  5 2024\n"));
    write("proc/nvidia/gpus/0000:01:00.0/information", cat("Model: \t\t ", gpu, '\n'));
    and_then(cat("cp -r ", root, "/proc/nvidia /proc/driver"));
  }
  // What is in wsl/lib here appears as /usr/lib/wsl/lib, and is in the loader's cache.
  void wsl() {
    write("usr-lib/wsl/.keep", "");
    write("wsl/lib/.keep", "");
    write("ld.so.conf", "/usr/lib/wsl/lib\n");
    and_then(cat("mount -t overlay none -o lowerdir=", root, "/usr-lib:/usr/lib /usr/lib;",
                 "mount --bind wsl /usr/lib/wsl; mount -t tmpfs none /var/cache;",
                 "/sbin/ldconfig -X -f ld.so.conf -C ld.so.cache 2>/dev/null;",
                 "mount --bind ld.so.cache /etc/ld.so.cache"));
  }
  Strings on_machine(Strings arguments) const {
    if (!machine.empty())
      arguments.insert(arguments.begin(),
                       {"/usr/bin/unshare", "-rm", "/bin/sh", "-ec",
                        cat("old=$PATH; PATH=/usr/bin:/bin;", machine, "PATH=$old; exec \"$@\""),
                        "-"});
    return arguments;
  }

  Run load(const Strings& steps, const Environment& extra = {}) const {
    return observed(on_machine(opening(steps)), extra);
  }
  Run under_run(Strings command, const Environment& extra = {}) const {
    command.insert(command.begin(), {"run", "--"});
    return cudashim(command, extra);
  }
  // Runs the command of a record's first fix, then `command` without the shim. Returns what that
  // prints.
  std::string after_fix(const Record& record, const Strings& command,
                        const Environment& extra = {}) const {
    REQUIRE(!record["fixes.0.command"].empty());
    return after(record["fixes.0.command"], command, extra);
  }
  std::string after(const std::string& pasted, const Strings& command,
                    const Environment& extra = {}) const {
    Strings arguments{"/bin/sh", "-ec", pasted + "\nexec \"$@\"", "-"};
    arguments.insert(arguments.end(), command.begin(), command.end());
    Run result = run(on_machine(arguments), extra);
    return result.out + result.err;
  }

  // A program in a virtual environment that is not activated, with the default search.
  std::string python(const std::string& code = source("tests/fixtures/opener.c")) {
    environment.erase("CUDASHIM_SEARCH_DEFAULTS");
    write("venv/pyvenv.cfg", "");
    return link(program("base/bin/python3", code), "venv/bin/python");
  }
  // As the driver installs itself: a file named after its version, and a link.
  std::string driver(const std::string& folder, const std::string& version) const {
    library(cat(folder, "/libcuda.so.", version), returning(0, {"cuInit"}),
            {"-Wl,-soname,libcuda.so.1"});
    return link("libcuda.so." + version, folder + "/libcuda.so.1");
  }
  // A library whose file has the whole version, with a link for its soname.
  std::string release(const std::string& path, const std::string& rest, const std::string& code,
                      Strings flags = {}) const {
    flags.push_back("-Wl,-soname," + base_name(path));
    library(path + rest, code, flags);
    return link(base_name(path) + rest, path);
  }
  // A copy of `library` with `bytes` at `offset`.
  std::string altered(const std::string& library, const std::string& path, size_t offset,
                      const std::string& bytes) const {
    return write(path,
                 read_file(library, 1 << 20).value_or("").replace(offset, bytes.size(), bytes));
  }
};

inline Environment with(Environment environment, const std::string& name,
                        const std::string& value) {
  environment[name] = value;
  return environment;
}

inline std::string runpath(const std::string& folder) {
  return "-Wl,--enable-new-dtags,-rpath," + folder;
}

inline Environment library_path(const std::string& folders) {
  return {{"LD_LIBRARY_PATH", folders}};
}

inline Environment exact(const Environment& environment = {}) {
  return with(environment, "CUDASHIM_REDIRECT", "exact");
}

// The command that puts `folder` first in a list such as PATH.
inline std::string put_first(const std::string& list, const std::string& folder) {
  return cat("export ", list, '=', shell_quote(folder), "\"${", list, ":+:$", list, "}\"");
}

// One field of each fix that has it.
inline Strings of_fixes(const Record& record, const std::string& field) {
  Strings values;
  for (int at = 0; !record[cat("fixes.", at)].empty(); ++at)
    if (std::string value = record[cat("fixes.", at, '.', field)]; !value.empty())
      values.push_back(value);
  return values;
}

// The cause and the fixes in words, a line each.
inline std::string words_of(const Record& record) {
  return cat(record["why"], '\n', join(of_fixes(record, "text"), "\n"));
}

// Returns the one record of that event.
inline Record expect(const Run& run, const std::string& event, const std::string& cause,
                     std::map<std::string, std::string> fields = {}) {
  Record record = run.one(event);
  fields["cause"] = cause;
  CHECK_FIELDS(record, fields);
  return record;
}

} // namespace cudashim::test
