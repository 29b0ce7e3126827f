// `cudashim why`: the tree of a file's libraries, the search for each missing one in the loader's
// own order, and the findings that a run would log.
#include "health/health.h"

#include "base/files.h"
#include "explain/imports.h"
#include "health/checks.h"
#include "inventory/programs.h"

#include <unistd.h>

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;

// Programs that were built before the linker marked them look like libraries without a soname.
bool is_program(const elf::File& file) {
  return file.is_program || (!file.interpreter.empty() && file.soname.empty());
}

elf::File read_subject(const std::string& path) {
  if (real_path(path).empty() && !is_dangling_link(path))
    throw BadRequest(cat(path, ": ", error_text(access(path.c_str(), F_OK) == 0 ? ENOENT : errno)));
  elf::File file = elf::read(absolute_path(binary_behind(path)));
  if (file.state == elf::State::not_elf && (!contains(base_name(path), ".so") || is_folder(path)))
    throw BadRequest(phrase("{} is no library or program: {}", file.path, file.problem));
  if (contains(file.interpreter, "musl"))
    throw BadRequest(file.path + " uses musl, whose loader searches in another way");
  return is_program(file) ? elf::read(real_path(file.path)) : file;
}

std::string result_at(const loader::Place& place, const Missing& missing, const LinkMap& map) {
  bool is_cache = place.folder == map.system().cache_file;
  std::string cached = is_cache ? map.system().cached_path(missing.name) : "";
  for (const elf::File& file : missing.search.rejected)
    if (is_cache ? file.path == cached : same_file(dir_name(file.path), place.folder))
      return file.ok()                          ? "it is really " + file.soname
             : file.state == elf::State::absent ? "it is a link that leads nowhere"
                                                : file.problem;
  if (is_cache)
    return cached.empty()    ? "not listed"
           : is_file(cached) ? "barred by the requester's NODEFLIB flag"
                             : phrase("lists {}, which is gone", cached);
  return is_folder(place.folder) ? "not there" : "no such folder";
}

// What a user may expect to be searched, and is not.
Strings not_searched(const Missing& missing, const LinkMap& map) {
  Strings reasons;
  const elf::File& requester = map.file(missing.requester);
  if (map.library_path().empty())
    reasons.emplace_back("LD_LIBRARY_PATH: it is not set");
  for (int at = missing.requester; at != LinkMap::program;) {
    at = std::max(map.objects()[at].parent, LinkMap::program);
    std::string name = base_name(map.file(at).path);
    if (map.file(at).runpath)
      reasons.push_back(phrase("RUNPATH of {}: it serves only that file's own needs", name));
    else if (map.file(at).rpath && requester.runpath)
      reasons.push_back(phrase("RPATH of {}: {} has a RUNPATH", name, base_name(requester.path)));
  }
  if (requester.no_default_folders)
    reasons.push_back(
        phrase("the default folders: {} has the NODEFLIB flag", base_name(requester.path)));
  return reasons;
}

// Adds the search for each missing name, in the loader's order.
void show_searches(const loader::Loaded& load, Output& output) {
  std::vector<JsonObject> searches;
  std::map<std::string, Strings> names_by_text;
  Strings texts;
  for (const Missing& missing : load.missing) {
    if (contains(missing.name, "/"))
      continue;
    std::vector<JsonObject> places;
    std::string text, source;
    for (const loader::Place& place : missing.search.places) {
      std::string result = result_at(place, missing, load.map);
      places.push_back(
          JsonObject({{"place", place.folder}, {"source", place.source}, {"result", result}}));
      if (std::exchange(source, place.source) != place.source)
        text += cat("  ", printable(source), '\n');
      text += cat("    ", printable(place.folder), "  ",
                  paint(Colour::faint, cat('(', result, ')')), '\n');
    }
    Strings skipped = not_searched(missing, load.map);
    for (const std::string& reason : skipped)
      text += cat("  ", paint(Colour::faint, "not searched: " + reason), '\n');
    searches.push_back(
        JsonObject().add("name", missing.name).add("places", places).add("not_searched", skipped));
    add_unique(texts, text);
    names_by_text[text].push_back(missing.name);
  }
  for (const std::string& text : texts)
    output.text += cat(
        '\n', paint(Colour::bold, "The search for " + join(names_by_text[text], ", ")), '\n', text);
  output.json.add("searches", searches);
}

void flatten(const Branch& branch, long depth, std::vector<JsonObject>& rows) {
  rows.push_back(JsonObject({{"name", branch.name},
                             {"path", branch.path},
                             {"found_by", branch.found_by},
                             {"needed_by", branch.needed_by}})
                     .add("depth", depth));
  for (const Branch& next : branch.below)
    flatten(next, depth + 1, rows);
}

void show_tree(const Branch& tree, const std::string& opener, Output& output) {
  std::vector<JsonObject> rows;
  flatten(tree, 0, rows);
  output.json.add("opened_by", opener).add("libraries", rows);
  if (!opener.empty())
    output.text += paint(Colour::faint, "As opened by " + opener) + '\n';
  output.text += draw_tree(tree);
}

Output absent_program(const Examiner& examiner, const std::string& name) {
  std::string path = value_of(examiner.context.environment, "PATH");
  LinkMap map = examiner.started(examiner.python.path);
  int error = ranges::any_of(paths_tried(name, path), is_file) ? EACCES : ENOENT;
  Findings findings =
      examiner.findings(subject::Launch{map, {name, error, path, map.chain(LinkMap::program)}});
  findings[0].asker = {}; // Only `why` has asked.
  Output output;
  show_tree({name}, "", output);
  show_searches({map}, output);
  output.show(findings);
  return output;
}

} // namespace

Output why(const std::string& typed, const std::string& python, bool alone) {
  if (typed.empty())
    throw BadRequest("the file or name is empty");
  bool is_path = contains(typed, "/") || is_file(typed);
  std::string host =
      python.empty() && is_path && !alone ? python_owning(absolute_path(typed)) : python;
  Examiner examiner(host);
  examiner.require_sound_settings();
  examiner.progress.step("Following " + base_name(typed));

  elf::File file;
  if (is_path || !contains(typed, ".so")) {
    std::string path = is_path ? typed : find_on_path(typed, examiner.context.environment);
    if (path.empty())
      return absent_program(examiner, typed);
    file = read_subject(path);
  }
  // A library is opened by a program, unless it is to stand alone, as for ldd.
  std::string name = file.path.empty() ? typed : file.path, opener;
  if (!file.ok() || (!is_program(file) && !host.empty() && !alone))
    opener = alone || examiner.python.path.empty() ? "/bin/sh" : examiner.python.path;
  const Environment& environment = examiner.context.environment;
  loader::Load load =
      opener.empty() ? loader::Load{{file, value_of(environment, "LD_LIBRARY_PATH")},
                                    "",
                                    LinkMap::program,
                                    other_preloads(environment)}
                     : loader::Load{examiner.started(opener), name, LinkMap::program, {}, name};

  if (!opener.empty() && !alone)
    open_what_comes_first(load.before, name, *examiner.context.packages);

  // The tree shows all that can be found. The findings are about the load as it would really go.
  loader::Load patient = load;
  patient.before.search_again_for_missing();
  auto [map, missing] = patient.make();
  Output output;
  show_tree(load.at_start() ? grow_tree(map, missing, name, LinkMap::program, 0)
                            : grow_tree(map, missing, name, map.provider(name, LinkMap::program),
                                        std::ssize(load.before.objects())),
            opener, output);
  if (is_program(file) && file.interpreter.empty())
    output.text += "It is linked statically, and needs no library to start.\n";
  examiner.progress.step("Looking for causes");
  subject::Load foreseen = foresee(load);
  show_searches(foreseen.loaded, output);
  Findings findings = examiner.findings(foreseen);
  if (!findings.empty() && !opener.empty() && !alone && examiner.repair(foreseen, findings)) {
    output.text += "\nThe rules of this environment repair that at each start of its Python.\n";
    output.json.flag("repaired", true);
    output.show({});
    return output;
  }
  if (ranges::all_of(foreseen.errors, &LoadError::is_guess))
    add_new(findings, examiner.findings(subject::Loaded{foreseen.loaded.map}));
  output.show(findings);
  return output;
}

} // namespace cudashim
