#include "compat/objections.h"

#include "base/files.h"

namespace cudashim {

Message why_impossible(const loader::LinkMap& map, const RequiredSymbols& required,
                       const Library& target) {
  if (!target.file.ok())
    return {"{problem}", target.file.problem};
  if (target.file.is_program)
    return "it is a program";
  if (contains(target.path(), "$"))
    return "the loader would expand the $ in its path";
  if (required.family && required.family->versioning == Versioning::driver &&
      !is_same_library(required.wanted, target))
    return "no other version can stand in for the driver";
  int held = map.find(target.soname);
  if (held != loader::nobody && !same_file(map.file(held).path, target.path()))
    return {"this process takes {soname} from {conflicts_with}", target.soname,
            map.file(held).path};
  return {};
}

void drop_imports_from_others(const loader::LinkMap& before, Inventory& inventory,
                              const loader::Missing& missing, const Library& target,
                              RequiredSymbols& required) {
  if (required.family || !target.file.ok())
    return;
  Strings lacking = Exports(target.path()).lacking(required.symbols);
  if (lacking.empty())
    return;
  loader::LinkMap map = before;
  map.open(target.path(), missing.requester, missing.is_needed);
  Strings absent{required.wanted};
  for (int object = 0; object < std::ssize(map.objects()); ++object) {
    for (const std::string& name : Strings(map.file(object).needed)) {
      if (map.provider(name, object) != loader::nobody || has(absent, name))
        continue;
      absent.push_back(name);
      for (const Library& copy : inventory.versions_of(name))
        map.open(copy.path(), object, true);
    }
  }
  for (int object = std::ssize(before.objects()); object < std::ssize(map.objects()); ++object) {
    Exports exports(map.file(object).path);
    std::erase_if(required.symbols, [&](const elf::Symbol& symbol) {
      return symbol.version.empty() && exports.find(symbol.name) && has(lacking, symbol.name);
    });
  }
}

Judgement judge_bare_name(const std::string& wanted, const BareName& meant, const Library& target) {
  std::string name = base_name(wanted);
  if (target.soname == name || (meant.is_clear && meant.allows(target)))
    return {};
  std::string rule = cat(name, '=', target.soname);
  return {Verdict::unknown,
          {"{} has no version, and {grounds}; if {} is meant, use the rule {suggested_rule}", name,
           meant.grounds, target.soname, rule},
          phrase("the name has no version; if this one is meant, use the rule {}", rule)};
}

std::string capability_text(int capability) {
  return cat(capability / 10, '.', capability % 10);
}

} // namespace cudashim
