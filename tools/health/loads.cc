// The imagined loads of a package whose Python code helps the loader.
#include "base/files.h"
#include "health/checks.h"

namespace cudashim {

bool is_cuda_library(const std::string& name) {
  const Family* family = family_of(name);
  return family && family->versioning != Versioning::driver;
}

std::string wheel_copy(const std::string& soname, const Strings& packages) {
  for (const std::string& folder : packages)
    for (const std::string& path : expand_pattern(folder, "nvidia/*/lib/" + soname))
      if (elf::read(path).ok())
        return path;
  return "";
}

loader::Loaded make_with_help(const loader::Load& load, const Preloader& preloaded) {
  loader::LinkMap::Steering steering;
  loader::Loaded loaded = load.make();
  for (;;) {
    size_t known = steering.size();
    for (const loader::Missing& missing : loaded.missing)
      if (std::string copy = preloaded(missing.name); !copy.empty())
        steering[missing.name] = {copy};
    if (steering.size() == known)
      return loaded;
    loaded = load.make(steering);
  }
}

// A package may bundle only the main library of cuDNN, which opens its parts at its first call.
// Another package may have loaded them by then, so only a part that is installed nowhere counts.
Findings absent_parts(const Examiner& examiner, const std::string& binary, loader::LinkMap map) {
  // The run path that leads to the bundled libraries may be that of the package's extension.
  for (const std::string& name : elf::read(binary).needed)
    if (std::string path = cat(dir_name(binary), '/', name);
        map.find(name) == loader::nobody && is_file(path))
      map.open(path, std::max(map.find_file(binary), loader::LinkMap::program), true);
  for (int object = 0; object < std::ssize(map.objects()); ++object) {
    const elf::File& file = map.file(object);
    std::string soname = soname_as_shipped(file.soname);
    if (soname == file.soname || !family_of(soname)->is(trait::opens_parts))
      continue;
    for (const std::string& word : elf::words_in_constants(file.path, {stem_of(soname) + '_'})) {
      std::string part = cat(stem_of(word), ".so.", suffix_of(soname));
      loader::Load load{map, part, object, {}, part};
      loader::Loaded loaded = load.make();
      Findings found = diagnose_load(examiner, load, loaded);
      if (!found.empty() && (found[0].cause.id == CauseId::other_version ||
                             found[0].cause.id == CauseId::not_installed))
        return {found[0]};
    }
  }
  return {};
}

// To compare the symbols of large libraries is slow, and the result depends only on their files.
// So the cache remembers each set of files that had no fault.
Findings diagnose_load(const Examiner& examiner, const loader::Load& load, loader::Loaded& loaded) {
  using namespace std::chrono_literals;
  const Context& context = examiner.context;
  int first = load.at_start() ? 0 : static_cast<int>(load.before.objects().size());
  bool is_repaired = false;
  auto examine = [&] {
    subject::Load subject{load, loaded, foresee_errors(loaded.map, first)};
    Findings found = examiner.findings(subject);
    std::optional<loader::LinkMap> repaired =
        found.empty() ? std::nullopt : examiner.repair(subject, found);
    if (!repaired)
      return found;
    is_repaired = true;
    loaded = {std::move(*repaired), {}};
    return Findings{};
  };
  if (!context.cache || !loaded.missing.empty())
    return examine();
  std::string stamps;
  for (const loader::Object& object : loaded.map.objects())
    stamps += stamp_of(object.file.path);
  std::optional<Findings> found;
  std::string count = context.cache->result(
      cat("faults of a load ", first, ' ', digest(stamps)), 10s, context.while_waiting, [&] {
        found = examine();
        return Cache::Result{cat(found->size() + is_repaired), 24h * 30};
      });
  return found ? *found : count == "0" ? Findings{} : examine();
}

} // namespace cudashim
