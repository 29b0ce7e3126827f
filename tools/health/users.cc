// Finds the packages that use CUDA. One does if a binary of it needs or names a CUDA library, has
// GPU code, or is linked to such a library of another package, as extensions of PyTorch are. To
// find a name takes a search through the file's constants, so what a package's files say is cached.
#include "health/users.h"

#include "base/files.h"

namespace cudashim {
namespace {

bool is_cudas(const std::string& soname) {
  return soname.starts_with("lib") && family_of(soname_as_shipped(soname));
}

// A line for each file, with tabs between its flags, its soname, what it needs and what it names.
// It is empty for a file that cannot be loaded, or that is a second name of an earlier one.
std::string read_binaries(const Strings& paths, const Context& context) {
  std::string text;
  std::set<std::pair<uint64_t, uint64_t>> seen;
  for (const std::string& path : paths) {
    context.while_waiting();
    if (elf::File file = elf::read(path);
        file.ok() && seen.emplace(file.device, file.inode).second) {
      bool is_linked = is_cudas(file.soname) || ranges::any_of(file.needed, is_cudas);
      Strings named = is_linked ? Strings{} : elf::words_in_constants(path, library_prefixes());
      std::erase_if(named,
                    [](const auto& word) { return !contains(word, ".so") || !family_of(word); });
      bool has_code = elf::has_gpu_code(path);
      text += cat(has_code ? "g" : "", contains(base_name(path), ".so") ? "" : "p",
                  has_code || is_linked || !named.empty() ? "c" : "", '\t', printable(file.soname),
                  '\t', printable(join(file.needed, " ")), '\t', join(named, " "));
    }
    text += '\n';
  }
  return text;
}

std::vector<Binary> binaries_at(const Strings& paths, const Context& context) {
  using namespace std::chrono_literals;
  std::string stamps;
  for (const std::string& path : paths)
    stamps += stamp_of(path);
  auto read = [&] { return Cache::Result{read_binaries(paths, context), 24h * 30}; };
  Strings lines = split(context.cache ? context.cache->result("binaries 1 " + digest(stamps), 10s,
                                                              context.while_waiting, read)
                                      : read().text,
                        '\n');
  std::vector<Binary> binaries;
  for (size_t at = 0; at < std::min(paths.size(), lines.size()); ++at)
    if (Strings fields = split(lines[at], '\t'); fields.size() == 4)
      binaries.push_back({paths[at], fields[1], split(fields[2], ' '), split(fields[3], ' '),
                          contains(fields[0], "g"), contains(fields[0], "p"),
                          contains(fields[0], "c")});
  return binaries;
}

// A wheel's programs are its tools, but a conda package's may be all that it has.
Strings paths_of(const Package& package, Packages& packages) {
  Strings paths = packages.libraries_of(package);
  if (package.is_conda())
    for (const Listed::File& file : packages.files_of(package))
      if (file.path.starts_with("bin/") && !contains(file.path, ".so"))
        paths.push_back(cat(package.root, '/', file.path));
  return paths;
}

bool is_cuda_itself(const CudaUser& user) {
  const std::string& name = user.package.name;
  auto is_named_after = [&name](const Binary& binary) {
    const Family* family = family_of(binary.soname);
    return family &&
           ranges::any_of(Strings{family->wheel, family->conda_package, "cuda-", "cudatoolkit"},
                          [&name](const std::string& start) {
                            return !start.empty() && name.starts_with(start);
                          });
  };
  return ranges::any_of(user.binaries, is_named_after) ||
         ranges::all_of(user.binaries, family_of, &Binary::soname);
}

// `names` are those of the other packages' libraries that count as CUDA.
void spread_use(std::vector<Binary>& binaries, const std::set<std::string>& names) {
  std::set<std::string> own;
  auto counts = [&](const std::string& name) { return names.contains(name) || own.contains(name); };
  for (size_t known = SIZE_MAX; std::exchange(known, own.size()) != own.size();) {
    for (Binary& binary : binaries) {
      binary.uses_cuda = binary.uses_cuda || ranges::any_of(binary.needed, counts);
      if (binary.uses_cuda)
        own.insert({base_name(binary.path), binary.soname});
    }
  }
}

} // namespace

std::vector<CudaUser> find_cuda_users(const PackageList& installed, const Context& context) {
  PackageList ordered = installed;
  ranges::stable_partition(ordered, &Package::is_conda);
  std::vector<CudaUser> users;
  std::set<std::string> taken, shared;
  std::set<std::pair<std::string, bool>> seen; // A later wheel of one name is never imported.
  for (const Package& package : ordered) {
    Strings paths = paths_of(package, *context.packages);
    std::erase_if(paths, [&taken](const std::string& path) { return taken.contains(path); });
    if (!seen.emplace(package.name, package.is_conda()).second || paths.empty())
      continue;
    if (package.is_conda())
      taken.insert(paths.begin(), paths.end());
    users.push_back({package, binaries_at(paths, context)});
    // A library that merely can use CUDA, as MPI and FFmpeg can, does not pass that on.
    for (const Binary& binary : users.back().binaries)
      if (binary.has_gpu_code || (binary.uses_cuda && contains(binary.soname, "cuda")))
        shared.insert(binary.soname.empty() ? base_name(binary.path) : binary.soname);
  }
  for (CudaUser& user : users)
    spread_use(user.binaries, shared);
  std::erase_if(
      users, [](const CudaUser& it) { return ranges::none_of(it.binaries, &Binary::uses_cuda); });
  for (CudaUser& user : users)
    user.is_cuda_itself = is_cuda_itself(user);
  return users;
}

} // namespace cudashim
