// Loading a library and calling the functions of api.def in it. Nothing is ever unloaded.
#pragma once

#include "base/strings.h"
#include "smoke/runner/api.h"

#include <functional>
#include <stdexcept>

namespace cudashim::smoke {

// A run that does not pass ends in one of these. what() is the reason that the user reads.

// The machine cannot run the test, which says nothing about the target.
struct Skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The compiler does not know the GPU. Another release may.
struct TooOld : Skipped {
  using Skipped::Skipped;
};

// The library's build, or the host, lacks what the test needs. Another GPU would not help.
struct NoKernel : Skipped {
  using Skipped::Skipped;
};

// The target is at fault.
struct Failed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A call returned an error. Unlike a wrong number, a full GPU can explain it.
struct CallFailed : Failed {
  using Failed::Failed;
};

// A call reported success and wrote nothing. A full GPU can explain this too: NPP and nvJPEG do not
// always report that a kernel could not start.
struct NoResult : Failed {
  explicit NoResult(std::string_view function)
      : Failed(phrase("{} reported success but wrote no result", function)) {}
};

class Library {
public:
  // Throws Failed.
  explicit Library(const std::string& path);

  // Null if this release lacks the function.
  template <typename Signature>
  Signature* find(Function<Signature> function) const {
    return reinterpret_cast<Signature*>(symbol(function.name));
  }

  // Throws Failed if this release lacks the function.
  template <typename Signature>
  Signature* get(Function<Signature> function) const {
    if (Signature* found = find(function))
      return found;
    throw Failed(phrase("{} has no function {}", path_, function.name));
  }

  // Also throws CallFailed, unless the function returns 0: success, in every NVIDIA library.
  template <typename... Parameters>
  void call(Function<int(Parameters...)> function,
            std::type_identity_t<Parameters>... arguments) const {
    if (int status = get(function)(arguments...))
      throw CallFailed(describe(function.name, status));
  }

  // "cublasCreate_v2 returned 1 (CUBLAS_STATUS_NOT_INITIALIZED)".
  std::string describe(std::string_view function, int status) const;

  // Optional, and may return null.
  std::function<const char*(int)> status_name;
  // Put around a function's name if the library does not export it plain.
  std::string name_prefix, name_suffix;

private:
  void* symbol(const char* name) const;

  std::string path_;
  void* handle_;
};

// The path of the first loaded library whose file name starts with `prefix`, or "".
std::string loaded_library(std::string_view prefix);
// The path of the loaded library that holds `address`, or "".
std::string library_at(uintptr_t address);

// What the command line asks to test.
struct Target {
  Strings dependencies;
  std::string path;

  Library load() const;
  // `status_name` is the function that names this library's error codes, where a release has it.
  Library load(Function<const char*(int)> status_name) const;
};

} // namespace cudashim::smoke
