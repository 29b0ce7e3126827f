// Tiny libraries under CUDA's names, consumers of them, and a program that opens those.
#pragma once

#include "tests/support/checks.h"
#include "tests/support/machine.h"
#include "tests/support/sandbox.h"

namespace cudashim::test {

// C code in which each of `functions` returns `value`.
inline std::string returning(int value, const Strings& functions) {
  std::string code;
  for (const std::string& function : functions)
    code += cat("int ", function, "(void) { return ", value, "; }\n");
  return code;
}

// C code that puts the headers of GPU code where nvcc would. `version` is that of PTX, or 0.
inline std::string gpu_code(const std::vector<std::pair<int, int>>& architectures_and_versions) {
  std::string words =
      cat("0xba55ed50, 16 << 16 | 1, ", 64 * architectures_and_versions.size(), ", 0");
  for (auto [architecture, version] : architectures_and_versions)
    words += cat(", ", version ? 1 : 2, ", 64, 0, 0, 0, 0, ", version / 10 << 16 | version % 10,
                 ", ", architecture, ", 0, 0, 0, 0, 0, 0, 0, 0");
  return cat("__attribute__((section(\".nv_fatbin\"), aligned(8))) const unsigned code[] = {",
             words, "};\n");
}

inline std::string not_found(const std::string& name) {
  return name + ": cannot open shared object file: No such file or directory\n";
}

inline Environment rule(const std::string& rules) {
  return {{"CUDASHIM_REDIRECT", rules}};
}

// The record's first fix of that kind. Its fields are empty if there is none.
inline Record fix_of_kind(const Record& record, const std::string& kind) {
  for (int index = 0; !record[cat("fixes.", index, ".kind")].empty(); ++index)
    if (std::string fix = cat("fixes.", index, '.'); record[fix + "kind"] == kind)
      return {
          {{"kind", kind}, {"text", record[fix + "text"]}, {"command", record[fix + "command"]}}};
  return {};
}

struct World : Sandbox {
  // Fakes cannot run a kernel, so the gate is off unless a test turns it on.
  World() {
    hide_loader_cache();
    environment["CUDASHIM_VERIFY"] = "off";
  }

  // A library in a root that is searched: the first folder of `path`.
  std::string install(const std::string& path, const std::string& code, const Strings& flags = {}) {
    search(*this / split(path, '/')[0]);
    return library(path, code, flags);
  }

  void search(const std::string& folder) {
    Strings roots = split(environment["CUDASHIM_SEARCH"], ':');
    add_unique(roots, folder);
    environment["CUDASHIM_SEARCH"] = join(roots, ":");
  }

  // A library to link against that is gone at run time.
  std::string absent(const std::string& soname, const Strings& functions) const {
    skip_if_installed(soname);
    return library("at-build-time/" + soname, returning(0, functions));
  }

  // Imports `functions` from `soname`. Its `answer` returns what the first of them does.
  std::string consumer(const std::string& path, const std::string& soname, const Strings& functions,
                       Strings flags = {}) const {
    std::string code;
    for (const std::string& function : functions)
      code += cat("int ", function, "(void);\nint call_", function, "(void) { return ", function,
                  "(); }\n");
    flags.push_back(absent(soname, functions));
    return library(path, cat(code, "int answer(void) { return ", functions[0], "(); }"), flags);
  }

  // Opens `soname` when `answer` is called, and looks up the first of `functions`.
  std::string late_consumer(const std::string& path, const std::string& soname,
                            const Strings& functions) const {
    skip_if_installed(soname);
    return library(path,
                   cat("#include <dlfcn.h>\nconst char* names[] = {\"", join(functions, "\", \""),
                       "\"};\n", "int answer(void) { void* library = dlopen(\"", soname,
                       "\", RTLD_NOW);\n",
                       "return library ? ((int (*)(void))dlsym(library, names[0]))() : -1; }"),
                   {"-ldl"});
  }

  // The steps are those of tests/fixtures/opener.c.
  Strings opening(Strings steps) const {
    std::string opener = *this / "bin/opener";
    steps.insert(steps.begin(), is_file(opener)
                                    ? opener
                                    : program("bin/opener", source("tests/fixtures/opener.c")));
    return steps;
  }
  Run open(const Strings& steps, const Environment& extra = {}) const {
    return observed(opening(steps), extra);
  }
};

} // namespace cudashim::test
