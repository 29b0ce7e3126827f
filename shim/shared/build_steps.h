// Which programs are steps of a source build. The shim and the tool must agree on that.
#pragma once

#include <string_view>

namespace cudashim {

enum class BuildStep { none, linker, compiler, cuda_compiler, cmake, python };

// One of these is in the arguments of a Python that pip, uv or a user has started to build a
// package.
inline constexpr std::string_view build_script_words =
    "setup.py _in_process.py build_wheel build_editable";

// `name` has no folder. It may have a target and a version, as x86_64-linux-gnu-g++-12 has.
constexpr BuildStep build_step_of(std::string_view name) {
  if (name == "collect2")
    return BuildStep::linker;
  if (name.starts_with("ptxas"))
    return BuildStep::cuda_compiler;
  while (!name.empty() &&
         ((name.back() >= '0' && name.back() <= '9') || name.back() == '.' || name.back() == '-'))
    name.remove_suffix(1);
  name.remove_prefix(name.rfind('-') + 1);
  if (name == "ld" || name == "ld.bfd" || name == "ld.gold" || name == "gold")
    return BuildStep::linker;
  if (name == "cc" || name == "c++" || name == "gcc" || name == "g++" || name == "clang" ||
      name == "clang++")
    return BuildStep::compiler;
  return name == "nvcc"     ? BuildStep::cuda_compiler
         : name == "cmake"  ? BuildStep::cmake
         : name == "python" ? BuildStep::python
                            : BuildStep::none;
}

constexpr bool is_source_name(std::string_view name) {
  return name.ends_with(".c") || name.ends_with(".cc") || name.ends_with(".cpp") ||
         name.ends_with(".cxx") || name.ends_with(".cu");
}

} // namespace cudashim
