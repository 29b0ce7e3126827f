// What is known about each Python framework. A new one is a new row in frameworks.cc.
#pragma once

#include "base/release.h"

namespace cudashim {

// A compiler inside a framework. It looks for its tools itself, and never launches a missing one.
enum class GpuCompiler { none, xla, triton };

// Paths are patterns below site-packages.
struct FrameworkKind {
  std::string title;
  std::string package; // The start of its folder's name.
  std::string mark;    // Shows that it is installed. Without one, `doctor` does not list it.
  Strings distributions;
  Strings binaries;            // The first that exists calls CUDA.
  std::string facts, cuda_key; // A Python file with the build's versions, and the key for CUDA's.
  Strings opens;               // Stems of libraries that it opens and is not linked to.
  std::string linked; // In builds that are linked to CUDA and open nothing, the topmost binary.
  int loads_wheels_from = Release::any; // From this major it finds NVIDIA's wheels by itself.
  std::string remedy;                   // Before that, how users can make it find them.
  std::string remedy_from;              // The first version that has the remedy.
  std::string follows;            // The title of the framework whose CUDA picks one of `binaries`.
  std::string nearest_from;       // Before this version, only the build for exactly that CUDA does.
  std::string build_variable;     // Names the build to take instead, as "124" does for CUDA 12.4.
  bool builds_extensions = false; // With the nvcc of CUDA_HOME or PATH, of its own major only.
  Strings add_ons;       // Stems that it tries at every import, and asks for when it needs them.
  Strings early_add_ons; // The families that it tries before any library of its own is loaded.
  std::string plug_in, matters; // Part of a library's name, and what a job loses without it.
  GpuCompiler compiler = GpuCompiler::none;
  Strings compiler_libraries;  // The starts of the names of the files that hold the compiler.
  std::string compiler_folder; // The top folder that they lie below.
  std::string reads_cuda_home; // The file that has "CUDA_HOME" in it if the compiler reads that.
};

// One that follows another comes after it.
const std::vector<FrameworkKind>& framework_kinds();
// The framework whose compiler is in this library, or null.
const FrameworkKind* framework_compiling_in(std::string_view library);
// What a job loses when a CUDA library is missing. `involved` names it and those that need it.
std::string what_is_lost(std::string_view involved);

} // namespace cudashim
