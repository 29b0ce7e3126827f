#include "explain/refusals.h"

#include "base/files.h"
#include "explain/load.h"
#include "explain/origin.h"

#include <sys/statvfs.h>

namespace cudashim {
namespace {

std::optional<Cause> shadowed(const Refusal& it) {
  std::optional<Shadow> shadow = find_shadow(it.error, it.map, it.inventory);
  if (!shadow)
    return std::nullopt;
  const loader::Object& copy = it.map.objects()[shadow->object];
  return Cause{"shadowed",
               phrase("{}, but it lacks {}; {} has it",
                      copy.present ? who_loaded(shadow->object, it.map)
                                   : describe_origin(copy.file.path, it.map) + " is found first",
                      shadow->lacks, shadow->better),
               way_to(shadow->better, copy.file.path, it.map)};
}

std::optional<Cause> static_tls(const Refusal& it) {
  if (!contains(it.error, "static TLS"))
    return std::nullopt;
  return Cause{"static-tls",
               it.path + " needs thread-local memory of which a running program has too little "
                         "left; there is enough if it is loaded at start",
               export_preload(it.path)};
}

std::optional<Cause> executable_stack(const Refusal& it) {
  if (!contains(it.error, "cannot enable executable stack"))
    return std::nullopt;
  return Cause{"executable-stack",
               it.path + " asks for an executable stack, which glibc 2.41 and later, and some "
                         "security policies, refuse",
               "upgrade its package, or: patchelf --clear-execstack " + shell_quote(it.path)};
}

std::optional<Cause> cannot_be_mapped(const Refusal& it) {
  return contains(it.error, "failed to map segment") ? noexec_mount(it.path) : std::nullopt;
}

// The first that applies is the cause.
constexpr std::optional<Cause> (*refusal_causes[])(const Refusal&) = {
    old_system_library, shadowed,         other_string_abi, undefined_symbol,
    static_tls,         executable_stack, cannot_be_mapped};

} // namespace

std::optional<Cause> noexec_mount(const std::string& path) {
  struct statvfs mount;
  if (statvfs(path.c_str(), &mount) != 0 || !(mount.f_flag & ST_NOEXEC))
    return std::nullopt;
  return Cause{"noexec-mount", path + " is on a file system that is mounted noexec",
               "move it to another file system; if it was unpacked there, point TMPDIR at one"};
}

Finding explain_load_error(const std::string& name, const std::string& error,
                           const loader::LinkMap& map, int caller, Inventory& inventory) {
  std::string subject = error.substr(0, error.find(": "));
  int culprit = map.find(subject);
  if (culprit == loader::nobody && contains(subject, "/"))
    culprit = map.find_file(absolute_path(subject));
  Refusal it{error, culprit == loader::nobody ? subject : map.file(culprit).path, parse_lack(error),
             map, inventory};
  // An error about a version begins with the library that lacks it, which is not the one that
  // fails.
  if (it.lack)
    if (int requester = map.find_file(absolute_path(it.lack->requester));
        requester != loader::nobody)
      culprit = requester;

  bool is_dependency = culprit != loader::nobody && map.objects()[culprit].is_needed &&
                       !map.objects()[culprit].present;
  std::string at_fault = is_dependency ? base_name(map.file(culprit).path) : name;
  Finding finding{"load-failed",
                  at_fault,
                  at_fault + " cannot be loaded",
                  map.chain(is_dependency ? map.objects()[culprit].parent : caller),
                  is_dependency ? "needed by" : "opened by",
                  {"unknown", "the cause is not known; the loader says: " + error, ""}};
  if (name == map.file(loader::LinkMap::program).path && finding.chain.size() == 1 &&
      !is_dependency)
    finding.relation.clear(); // Nobody opens the program itself.
  for (auto cause : refusal_causes) {
    if (std::optional<Cause> found = cause(it)) {
      finding.cause = *found;
      return finding;
    }
  }
  finding.show_tried = true;
  for (const loader::Object& object : map.objects())
    if (!object.present)
      finding.tried.push_back(object.file.path);
  return finding;
}

} // namespace cudashim
