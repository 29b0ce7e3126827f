// Three things can be wrong with libraries that have loaded: the driver cannot run them, the parts
// of one family come from two installs, or a package gets a worse copy than the one it came with.

#include "base/files.h"
#include "explain/explain.h"
#include "inventory/builds.h"
#include "inventory/machine.h"

namespace cudashim {
namespace {

using loader::LinkMap;

// Libraries that NVIDIA builds and ships as one, and that call each other's private functions.
bool belong_together(const elf::File& a, const elf::File& b) {
  const Family *first = family_of(a.soname), *second = family_of(b.soname);
  return first->versioning != Versioning::driver && first->wheel == second->wheel &&
         suffix_of(a.soname) == suffix_of(b.soname) && a.soname != b.soname;
}

// One of the two was missing beside the other, and a redirect has brought it from where it lay.
bool were_reunited(const elf::File& main, const elf::File& part, const LinkMap& map,
                   const Environment& environment) {
  auto lies_alone = [](const elf::File& file, const elf::File& other) {
    return !is_file(cat(dir_name(file.path), '/', other.soname));
  };
  auto is_off_the_path = [&map](const elf::File& file, const elf::File& other) {
    return !map.search(file.soname, other).found;
  };
  return (environment.contains("CUDASHIM_REDIRECT") || environment.contains("CUDASHIM_RULES") ||
          environment.contains("CUDASHIM_ENABLED")) &&
         lies_alone(main, part) && lies_alone(part, main) &&
         (is_off_the_path(part, main) || is_off_the_path(main, part));
}

bool from_one_install(const elf::File& main, const elf::File& part, const LinkMap& map,
                      Inventory& inventory) {
  // A healthy job has them in one folder, and then the inventory is not needed.
  std::string first = suffix_of(real_path(main.path)), second = suffix_of(real_path(part.path));
  if (is_same_version(first, second) &&
      (dir_name(real_path(main.path)) == dir_name(real_path(part.path)) ||
       same_file(cat(dir_name(main.path), '/', part.soname), part.path)))
    return true;
  Library a = inventory.library_at(main.path), b = inventory.library_at(part.path);
  return is_same_release(a, b) || ((full_version(a).empty() || full_version(b).empty()) &&
                                   were_reunited(main, part, map, inventory.environment()));
}

void check_mixture(const LinkMap& map, const std::vector<int>& cuda, Inventory& inventory,
                   Findings& findings) {
  Strings told;
  for (int object : cuda) {
    const elf::File& part = map.file(object);
    const Family& family = *family_of(part.soname);
    int leader = *ranges::find_if(
        cuda, [&](int other) { return other == object || belong_together(map.file(other), part); });
    const elf::File& main = map.file(leader);
    if (leader == object || has(told, family.wheel) || from_one_install(main, part, map, inventory))
      continue;
    told.push_back(family.wheel);
    std::string own = cat(dir_name(main.path), '/', part.soname);
    std::string title = family_of(main.soname)->title;
    Fix fix = is_file(own) && !same_file(own, part.path) ? way_to(own, part.path, map)
              : library_path_entry(part.path, map).empty()
                  ? phrase("keep one install of {}, with all its parts", title)
                  : leave_behind(part.path, map);
    auto version = [&inventory](const elf::File& file, const char* otherwise) {
      std::string known = inventory.library_at(file.path).full_version;
      return known.empty() ? otherwise : known;
    };
    findings.push_back(
        suspect(part.soname, phrase("{} is mixed from two installs", title),
                Cause(CauseId::mixed_install,
                      {"{main} is {main_version} but {} is {version}; they must match",
                       describe_origin(main.path, map).text, version(main, "from one install"),
                       describe_origin(part.path, map), version(part, "from another")},
                      {fix}),
                {Relation::loaded, map.chain(leader)}));
    findings.back().matters = "its parts share private calls, so some fail or crash later";
    findings.back().installed = {main.path, part.path};
  }
}

// A function that `requester` imports, `own` has and `held` lacks, or "".
std::string lost_function(const elf::File& requester, const elf::File& own, const elf::File& held) {
  elf::Exports offered(own.path);
  for (const std::string& name : elf::Exports(held.path).lacking(elf::imports(requester.path)))
    if (const elf::Symbol* symbol = offered.find(name); symbol && !symbol->weak)
      return name;
  return "";
}

// The copy that came with `requester`, if the process has another.
std::optional<elf::File> displaced_copy(const LinkMap& map, const elf::File& requester,
                                        const std::string& name, const elf::File& held) {
  for (const std::string& folder : map.run_path(requester))
    if (std::string path = cat(folder, '/', name); is_file(path))
      return same_file(path, held.path) ? std::nullopt : std::optional(elf::read(real_path(path)));
  return std::nullopt;
}

// A newer copy serves in place of an older one. An older one hurts if it lacks a function, or if it
// is of a family such as cuDNN, whose version frameworks check.
Message harm_of(const elf::File& requester, const elf::File& own, const elf::File& held,
                Inventory& inventory) {
  if (std::string function = lost_function(requester, own, held); !function.empty())
    return {"it lacks {symbol}", function};
  if (const Family* family = family_of(own.soname);
      !family || family->versioning != Versioning::own)
    return {};
  Span has = inventory.library_at(held.path).releases,
       wants = inventory.library_at(own.path).releases;
  return has.last < wants.first
             ? Message("it is {version}, older than {better_version}", has, wants)
             : "";
}

void check_displaced(const LinkMap& map, Inventory& inventory, Findings& findings) {
  for (int requester = 0; requester < std::ssize(map.objects()); ++requester) {
    const elf::File& file = map.file(requester);
    for (const std::string& name : file.needed) {
      const Family* family = family_of(name);
      int object = family ? map.find(name) : loader::nobody;
      if (object == loader::nobody || is_alias_or_guide(map.file(object)) ||
          ranges::any_of(findings,
                         [&](const Finding& told) { return family_of(told.name) == family; }))
        continue;
      const elf::File& held = map.file(object);
      std::optional<elf::File> own = displaced_copy(map, file, name, held);
      if (!own || !own->ok())
        continue;
      Message harm = harm_of(file, *own, held, inventory);
      if (harm.empty())
        continue;
      bool by_path = !library_path_entry(held.path, map).empty();
      Cause cause{CauseId::shadowed,
                  {"{}, and is in use instead of {better}; {}",
                   by_path ? found_first(held.path, map) : loaded_first(object, map), own->path,
                   harm},
                  {way_to(own->path, held.path, map)}};
      if (!by_path)
        cause.fixes.insert(cause.fixes.begin(), "load this package before the other");
      findings.push_back(suspect(name,
                                 phrase("{} does not get its own {}", base_name(file.path), name),
                                 cause, {Relation::needed, map.chain(requester)}));
      findings.back().installed = {held.path, own->path};
    }
  }
}

void check_runtime(const LinkMap& map, const std::vector<int>& cuda, Findings& findings) {
  for (int object : cuda) {
    const std::string& soname = map.file(object).soname;
    if (std::optional<Finding> finding = stem_of(soname) == "libcudart"
                                             ? check_driver_age(map, soname, toolkits_of(soname))
                                             : std::nullopt) {
      finding->asker = {Relation::loaded, map.chain(object)};
      findings.push_back(std::move(*finding));
    }
  }
}

std::vector<int> cuda_objects(const LinkMap& map) {
  std::vector<int> cuda;
  for (int object = 0; object < std::ssize(map.objects()); ++object)
    if (family_of(map.file(object).soname) && !is_alias_or_guide(map.file(object)))
      cuda.push_back(object);
  // The main library of each family comes before its parts.
  ranges::stable_sort(cuda, [&map](int a, int b) {
    return stem_of(map.file(a).soname).size() < stem_of(map.file(b).soname).size();
  });
  return cuda;
}

} // namespace

Findings find_suspects(const LinkMap& map, Inventory& inventory) {
  Findings findings;
  if (int driver = map.find(driver_soname); driver != loader::nobody) {
    if (std::optional<Finding> finding = check_driver(map, inventory)) {
      finding->asker = {Relation::loaded,
                        map.chain(std::max(map.objects()[driver].parent, LinkMap::program))};
      findings.push_back(std::move(*finding));
    } else {
      check_runtime(map, cuda_objects(map), findings);
    }
  }
  check_mixture(map, cuda_objects(map), inventory, findings);
  check_displaced(map, inventory, findings);
  check_majors(map, inventory, findings);
  return findings;
}

} // namespace cudashim
