// The packages that use CUDA, be they known frameworks or not.
#pragma once

#include "diagnose/gpu_code.h"
#include "health/checks.h"

namespace cudashim {

// A library or a program of a package.
struct Binary {
  std::string path, soname;
  Strings needed;
  Strings named; // CUDA libraries whose names are written into it. Only if it is linked to none.
  bool has_gpu_code = false, is_program = false;
  bool uses_cuda = false; // By itself, or through another binary of its package.
};

struct CudaUser {
  Package package;
  std::vector<Binary> binaries;
  bool is_cuda_itself = false; // Such as cuBLAS. It is checked with the packages that load it.

  // What the check has found.
  Span cuda;
  Strings code_files;    // Those with GPU code, without the builds that it would not choose.
  std::string framework; // The title of the known framework that it is a part of.
  Needs needs;
};

// users.cc. Conda packages come first, and a file counts for one package only.
std::vector<CudaUser> find_cuda_users(const PackageList& installed, const Context& context);

// user_facts.cc
using Builds = std::vector<const Binary*>;
// The binaries that no other one needs, by their paths without digits.
std::map<std::string, Builds> top_binaries(const CudaUser& user);
// It is called _C or core, or after its package.
bool is_main_part(const std::string& path, const Package& package);
// The one CUDA that the sonames go with, or unknown if they name several.
Span cuda_of_sonames(const Strings& sonames);
bool declares_cuda(const Package& package, Packages& packages);
// An extra is the only way in which a package asks for the library, so it also works without.
bool is_only_an_extra(const Family& family, const std::vector<Requirement>& requirements);

// user_loads.cc
struct CheckedFramework {
  Framework framework;
  Needs needs;
};
// Fills in `user.needs`. Returns the binaries that it would load, in any build that it may choose.
// `leader` is the framework that it builds on, or null.
std::set<std::string> check_loads(CudaUser& user, const CheckedFramework* leader,
                                  const PackageList& installed, const Examiner& examiner);

// user_check.cc
void check_user(CudaUser& user, const std::vector<CheckedFramework>& frameworks,
                const PackageList& installed, const Examiner& examiner, const Limits& limits);

// grid.cc
struct Grid {
  std::string text; // "" if there is too little for a table.
  std::vector<JsonObject> packages;
  JsonObject columns;
};
Grid make_grid(const std::vector<CudaUser>& users, const Context& context, const Limits& limits);
// The best that any of the files can do, since many hold kernels for one architecture alone.
GpuFit best_fit(const std::vector<elf::GpuCodes>& files, int capability, const Limits& limits);

} // namespace cudashim
