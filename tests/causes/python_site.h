// A real Python environment with a folder of tiny wheels as its only index, so that a printed
// command can be run as it stands.
#pragma once

#include "tests/causes/stage.h"

namespace cudashim::test {

struct PythonSite : Stage {
  PythonSite() {
    skip_unless(!base.empty(), "no python3");
    environment["PIP_NO_INDEX"] = environment["PIP_DISABLE_PIP_VERSION_CHECK"] = "1";
    environment["PIP_FIND_LINKS"] = dir_name(write("index/.keep", ""));
    environment["PIP_CONFIG_FILE"] = "/dev/null";
    environment["PIP_NO_COMPILE"] = "0"; // pip reads this as the value of --compile.
    environment["PYTHONDONTWRITEBYTECODE"] = "1";
  }

  // An active virtual environment. It borrows the machine's pip, which is quicker than its own.
  void make_venv() {
    Run pip = run({base, "-c", "import pip; print(pip.__path__[0], end='')"});
    skip_unless(pip.status == 0 && run({base, "-m", "venv", "--without-pip", "venv"}).status == 0,
                "no pip or venv");
    use(*this / "venv");
    link(pip.out, site.substr(root.size() + 1) + "/pip");
    write("venv/bin/pip", cat("#!/bin/sh\nexec ", interpreter, " -m pip \"$@\"\n"), 0755);
    environment["PATH"] = *this / "venv/bin:/usr/bin:/bin";
  }
  void use(const std::string& prefix) {
    interpreter = prefix + "/bin/python";
    site = run({interpreter, "-c", "import site; print(site.getsitepackages()[0], end='')"}).out;
    search(site);
  }

  // Debian's own sitecustomize would hide one of ours.
  void at_each_start(const std::string& code) {
    write(site.substr(root.size() + 1) + "/at_start.py", code);
    write(site.substr(root.size() + 1) + "/at_start.pth", "import at_start\n");
  }

  // A library for the wheel that is published next.
  std::string part(const std::string& path, const std::string& code, const Strings& flags = {}) {
    return library(cat("wheel", published, '/', path), code, flags);
  }
  // The same, and `import PACKAGE` prints what its function `answer` returns.
  std::string extension(const std::string& package, const std::string& code,
                        const Strings& flags = {}) {
    write(cat("wheel", published, '/', package, "/__init__.py"),
          "import ctypes\nprint(ctypes.CDLL(__path__[0] + '/lib" + package + ".so').answer())\n");
    return part(cat(package, "/lib", package, ".so"), code, flags);
  }
  void publish(const std::string& name, const std::string& version,
               const Strings& requirements = {}, const std::string& tag = "py3-none-any") {
    std::string folder = cat("wheel", published++), id = cat(name, '-', version);
    std::replace(id.begin(), id.begin() + std::ssize(name), '-', '_');
    std::string info = cat(folder, '/', id, ".dist-info/");
    std::string metadata = cat("Metadata-Version: 2.1\nName: ", name, "\nVersion: ", version, '\n');
    for (const std::string& requirement : requirements)
      metadata += cat("Requires-Dist: ", requirement, '\n');
    write(info + "METADATA", metadata);
    write(info + "WHEEL", cat("Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: ", tag, '\n'));
    REQUIRE(run({base, "-c", pack, folder, id, cat(root, "/index/", id, '-', tag, ".whl")})
                .err.empty());
  }

  std::string shell(const std::string& command) const {
    Run result = run(on_machine({"/bin/sh", "-ec", command}));
    INFO(command << '\n' << result.out << result.err);
    REQUIRE(result.status == 0);
    return result.out;
  }
  Strings importing(const std::string& packages_in_order) const {
    return {interpreter, "-c", "import " + packages_in_order};
  }
  // Runs the first fix, and returns what the imports then print.
  std::string cured(const Record& record, const std::string& packages_in_order) const {
    REQUIRE(!record["fixes.0.command"].empty());
    std::string consent =
        record["fixes.0.command"].starts_with(built("bin/cudashim")) ? " --yes" : "";
    return shell(cat("{ ", record["fixes.0.command"], consent, "; } >&2\n",
                     shell_quote(interpreter), " -c 'import ", packages_in_order, '\''));
  }

  std::string base = find_program("python3"), interpreter, site;
  int published = 0;

private:
  static constexpr const char* pack = R"(import base64, hashlib, pathlib, sys, zipfile
folder, record = pathlib.Path(sys.argv[1]), sys.argv[2] + ".dist-info/RECORD"
with zipfile.ZipFile(sys.argv[3], "w") as wheel:
    lines = record + ",,\n"
    for file in filter(pathlib.Path.is_file, folder.rglob("*")):
        name, data = file.relative_to(folder), file.read_bytes()
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        lines += f"{name},sha256={digest},{len(data)}\n"
        wheel.write(file, name)
    wheel.writestr(record, lines))";
};

// C code whose `answer` returns what `function` does. It is bound when it is loaded.
inline std::string calling(const std::string& function) {
  return cat("int ", function, "(void); int (*bound)(void) = ", function,
             "; int answer(void) { return bound(); }");
}

// The run path from one package's folder to another folder of site-packages.
inline std::string beside(const std::string& folder) {
  return runpath("$ORIGIN/../" + folder);
}

} // namespace cudashim::test
