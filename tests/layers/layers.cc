// The build keeps the folders of the source apart: see cmake/layers.cmake.
#include "tests/support/catch.h"
#include "tests/support/sandbox.h"

#include <filesystem>
#include <set>

using namespace cudashim;
using namespace cudashim::test;

namespace {

Strings lines_of(const std::string& path) {
  return split(trim(read_file(path, 16 << 20).value_or("")), '\n');
}

// By target. That of tools/FOLDER is FOLDER_layer.
std::map<std::string, Strings> include_paths() {
  std::map<std::string, Strings> paths;
  for (const std::string& line : lines_of(built("tests/include-paths.txt"))) {
    Strings words = split(line, ';');
    std::erase(words, "");
    paths[words.at(0)].assign(words.begin() + 1, words.end());
  }
  return paths;
}

// The folders of tools/ that hold code.
Strings folders() {
  Strings found = list_folder(source("tools"));
  std::erase_if(found, [](const std::string& name) {
    return expand_pattern(source("tools"), name + "/*.cc").empty();
  });
  return found;
}

// "compiles", "not found", or the compiler's errors if they are about another file.
std::string try_include(const std::string& target, const std::string& header) {
  Sandbox box;
  std::string file = box.write("one.cc", cat("#include \"", header, "\"\n"));
  Strings arguments{CUDASHIM_CXX_COMPILER, "-std=c++20", "-fsyntax-only", file};
  std::map<std::string, Strings> paths = include_paths();
  for (const std::string& path : paths.at(target))
    arguments.push_back("-I" + path);
  Outcome compiler = run_to_end({arguments, current_environment()});
  if (compiler.status == 0)
    return "compiles";
  return compiler.err.starts_with(file + ":1:") ? "not found" : compiler.err;
}

} // namespace

TEST_CASE("a folder can include a header below it, and none above it") {
  REQUIRE(is_file(source("tools/commands/commands.h")));
  for (const std::string& folder : folders()) {
    INFO(folder);
    CHECK(try_include(folder + "_layer", "base/arch.h") == "compiles");
    if (folder != "commands")
      CHECK(try_include(folder + "_layer", "commands/commands.h") == "not found");
  }
  CHECK(try_include("shim", "shim/shared/characters.h") == "compiles");
  CHECK(try_include("shim", "base/arch.h") == "not found");
}

TEST_CASE("no two folders can include each other, and none the inside of the shim") {
  std::map<std::string, Strings> paths = include_paths();
  auto sees = [&paths](const std::string& folder, const std::string& other) {
    return ranges::any_of(paths.at(folder + "_layer"), [&other](const std::string& path) {
      return is_folder(cat(path, '/', other));
    });
  };
  const Strings all = folders();
  REQUIRE(has(all, "base"));
  for (const std::string& one : all) {
    CAPTURE(one);
    CHECK_FALSE(sees(one, "shim/base"));
    for (const std::string& other : all) {
      CAPTURE(other);
      CHECK((sees(one, other) && sees(other, one)) == (one == other));
    }
  }
}

TEST_CASE("no include path means two files") {
  Strings roots;
  for (const auto& [target, paths] : include_paths())
    for (const std::string& path : paths)
      if (std::string real = real_path(path);
          real.starts_with(built("layers")) || real.starts_with(real_path(source("."))))
        add_unique(roots, path);

  size_t resolved = 0;
  for (const char* top : {"examples", "shim", "tests", "tools"})
    for (const auto& entry : std::filesystem::recursive_directory_iterator(source(top))) {
      if (!has({".c", ".cc", ".cu", ".def", ".h", ".S"}, entry.path().extension().string()))
        continue;
      // The compiler looks beside the including file first.
      Strings places = roots;
      places.push_back(entry.path().parent_path().string());
      for (const std::string& line : lines_of(entry.path().string())) {
        if (!line.starts_with("#include \""))
          continue;
        std::string header = split(line, '"').at(1);
        std::set<std::string> files;
        for (const std::string& place : places)
          files.insert(real_path(cat(place, '/', header)));
        files.erase("");
        CAPTURE(entry.path().string(), header, files);
        CHECK(files.size() <= 1);
        resolved += files.size();
      }
    }
  CHECK(resolved > 100);
}
