#include "explain/refusals.h"

#include "base/files.h"
#include "explain/explain.h"

namespace cudashim {
namespace {

bool supplies(const elf::File& file, const LoadError& lack) {
  if (lack.symbol.empty())
    return has(file.versions, lack.version);
  elf::Exports exports(file.path);
  const elf::Symbol* found = exports.find(lack.symbol, lack.version);
  return found &&
         (lack.version.empty() || found->version.empty() || found->version == lack.version);
}

// A part of a family such as cuDNN comes from another install than the parts that are loaded
// already. Returns the part of that name which belongs with those, or "".
std::string displaced_part(const RefusedLoad& it) {
  int requester = it.error.symbol.empty() ? loader::nobody
                                          : it.map.find_file(absolute_path(it.error.requester));
  const Family* family =
      requester == loader::nobody ? nullptr : family_of(it.map.file(requester).soname);
  for (const std::string& name : family ? it.map.file(requester).needed : Strings{}) {
    int object = it.map.find(name);
    if (object == loader::nobody || object > requester || family_of(name) != family)
      continue;
    std::string own = cat(dir_name(it.map.file(object).path), '/', it.map.file(requester).soname);
    if (elf::read(own).ok() && !same_file(own, it.error.requester))
      return own;
  }
  return "";
}

std::optional<Cause> part_of_other_install(const RefusedLoad& it) {
  std::string own = displaced_part(it);
  if (own.empty())
    return std::nullopt;
  return Cause(
      CauseId::mixed_install,
      {"{}, but the parts of {} that are loaded already belong with {better}; they must match",
       found_first(it.error.requester, it.map), family_of(own)->title, own},
      {way_to(own, it.error.requester, it.map)});
}

std::optional<Cause> shadowed(const RefusedLoad& it) {
  std::optional<Shadow> shadow = find_shadow(it);
  if (!shadow)
    return std::nullopt;
  const loader::Object& copy = it.map.objects()[shadow->object];
  return Cause(CauseId::shadowed,
               {"{}, but it lacks {symbol}; {better} has it",
                copy.present && copy.parent != shadow->requester
                    ? loaded_first(shadow->object, it.map)
                    : found_first(copy.file.path, it.map),
                shadow->lacks, shadow->better},
               {way_to(shadow->better, copy.file.path, it.map)});
}

std::optional<Cause> cannot_be_set_up(const RefusedLoad& it) {
  if (it.error.kind == LoadError::Kind::static_tls)
    return Cause(CauseId::static_tls,
                 {"{file} needs more thread-local memory than a running program has left; there is "
                  "enough if it is loaded at start",
                  it.path()},
                 {preload(it.path())});
  if (it.error.kind == LoadError::Kind::executable_stack)
    return Cause(
        CauseId::executable_stack,
        {"{file} asks for an executable stack; glibc 2.41 and later refuse that, and so do some "
         "security policies",
         it.path()},
        {"upgrade its package", {action::Run{{"patchelf", "--clear-execstack", it.path()}}}});
  return it.error.kind == LoadError::Kind::cannot_map ? noexec_mount(it.path()) : std::nullopt;
}

std::optional<Cause> of_other_package(const RefusedLoad& it) {
  std::optional<Cause> cause = it.error.symbol.empty()
                                   ? std::nullopt
                                   : for_other_package(it.error.requester, it.map, it.inventory);
  if (cause)
    cause->why.add({"it lacks {symbol}", plain_name(it.error.symbol)});
  return cause;
}

// The first that applies is the cause.
constexpr std::optional<Cause> (*refusal_causes[])(const RefusedLoad&) = {
    old_system_library, part_of_other_install, shadowed,        of_other_package,
    other_string_abi,   undefined_symbol,      cannot_be_set_up};

} // namespace

int RefusedLoad::object() const {
  int found = map.find(error.file);
  return found == loader::nobody && contains(error.file, "/")
             ? map.find_file(absolute_path(error.file))
             : found;
}

std::optional<Shadow> find_shadow(const RefusedLoad& it) {
  const auto& [lack, map, inventory] = it;
  int requester =
      lack.requester.empty() ? loader::nobody : map.find_file(absolute_path(lack.requester));
  if (requester == loader::nobody || is_system_version(lack.version) || !displaced_part(it).empty())
    return std::nullopt;
  for (const std::string& name : map.file(requester).needed) {
    int object = map.find(name);
    if (object == loader::nobody || contains(name, "/") ||
        (!lack.provider.empty() && base_name(lack.provider) != name))
      continue;
    Shadow shadow{name, object, requester, lack.symbol.empty() ? lack.version : lack.symbol};
    shadow.unfit.push_back(map.file(object).path);
    for (const Library& copy : inventory.versions_of(name)) {
      if (!has_name(copy, name) || !copy.excluded.empty() ||
          same_file(copy.path(), shadow.unfit[0]))
        continue;
      if (!supplies(copy.file, lack))
        shadow.unfit.push_back(copy.path());
      else if (shadow.better.empty())
        shadow.better = copy.path();
    }
    if (!shadow.better.empty() && !supplies(map.file(object), lack))
      return shadow;
  }
  return std::nullopt;
}

Finding explain_refusal(const RefusedLoad& it, const std::string& name, int caller) {
  const loader::LinkMap& map = it.map;
  // An error about a version is about the library that lacks it, but the requester is what fails.
  int failing = it.error.requester.empty() ? loader::nobody
                                           : map.find_file(absolute_path(it.error.requester));
  failing = failing == loader::nobody ? it.object() : failing;
  Finding finding{
      .event = Event::load_failed, .name = name, .asker = {Relation::opened, map.chain(caller)}};
  if (failing != loader::nobody && map.objects()[failing].is_needed &&
      !map.objects()[failing].present) {
    finding.name = base_name(map.file(failing).path);
    finding.asker = {Relation::needed, map.chain(map.objects()[failing].parent)};
  } else if (name == finding.asker.requester && caller == loader::LinkMap::program) {
    finding.asker.relation = Relation::none; // Nobody opens the program itself.
  }
  finding.headline = finding.name + " cannot be loaded";
  for (auto cause : refusal_causes) {
    if (std::optional<Cause> found = cause(it)) {
      finding.cause = *found;
      return finding;
    }
  }
  finding.cause = {CauseId::unknown,
                   {"the cause is not known; the loader says: {error}", it.error.text}};
  for (const loader::Object& object : map.objects())
    if (!object.present)
      finding.tried.push_back(object.file.path);
  return finding;
}

} // namespace cudashim
