#include "health/why.h"

#include "base/files.h"
#include "explain/driver.h"
#include "explain/launch.h"
#include "explain/unobservable.h"
#include "health/tree.h"
#include "inventory/machine.h"

#include <unistd.h>

namespace cudashim {
namespace {

using loader::LinkMap;
using loader::Missing;

struct Load {
  LinkMap map;
  std::vector<Missing> missing;
  int root = LinkMap::program;
  int first = LinkMap::program; // The first object that the subject brought in.
};

struct Subject {
  std::string name; // A full path, or a library's bare name.
  elf::File file;
  std::string opener; // The program that opens it, or "" if it is the start of the process.
};

// Programs that were built before the linker marked them look like libraries without a soname.
bool is_program(const elf::File& file) {
  return file.is_program || (!file.interpreter.empty() && file.soname.empty());
}

elf::File read_subject(const std::string& path) {
  if (real_path(path).empty() && !is_dangling_link(path))
    throw Refusal(cat(path, ": ", error_text(access(path.c_str(), F_OK) == 0 ? ENOENT : errno)));
  elf::File file = elf::read(absolute_path(binary_behind(path)));
  if (file.state == elf::State::not_elf && (!contains(base_name(path), ".so") || is_folder(path)))
    throw Refusal(phrase("{} is no library or program: {}", file.path, file.problem));
  if (contains(file.interpreter, "musl"))
    throw Refusal(file.path + " uses musl, whose loader searches in another way");
  return is_program(file) ? elf::read(real_path(file.path)) : file;
}

Load load(const Examiner& examiner, const Subject& subject, bool search_again) {
  std::string library_path = value_of(examiner.environment(), "LD_LIBRARY_PATH");
  Load result{subject.opener.empty() ? LinkMap(subject.file, library_path)
                                     : LinkMap(subject.opener, library_path)};
  if (search_again)
    result.map.search_again_for_missing();
  examiner.start(result.map, result.missing);
  if (!subject.opener.empty()) {
    result.first = static_cast<int>(result.map.objects().size());
    result.missing = result.map.open(subject.name, LinkMap::program);
    result.root = result.map.provider(subject.name, LinkMap::program);
  }
  return result;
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
void show_searches(const Load& load, Output& output) {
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
      places.push_back(JsonObject()
                           .add("place", place.folder)
                           .add("source", place.source)
                           .add("result", result));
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
  rows.push_back(JsonObject()
                     .add("name", branch.name)
                     .add("path", branch.path)
                     .add("found_by", branch.found_by)
                     .add("needed_by", branch.needed_by)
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

void show_findings(const Records& findings, Output& output) {
  for (const Record& finding : findings)
    output.text += '\n' + as_text(finding);
  output.json.add("findings", as_json(findings));
  output.has_finding = count_problems(findings) > 0;
}

Output absent_program(Examiner& examiner, const std::string& name) {
  std::string path = value_of(examiner.environment(), "PATH");
  Strings tried = paths_tried(name, path);
  LinkMap map = examiner.python_map();
  Inventory inventory = examiner.inventory_for(map);
  int error = ranges::any_of(tried, is_file) ? EACCES : ENOENT;
  LaunchFinding finding =
      explain_launch({name, error, path, map.chain(LinkMap::program)}, inventory);
  finding.headline = name + " cannot be started";
  finding.show_tried = true;
  finding.chain.clear();
  Output output;
  show_tree({name}, "", output);
  show_searches({map}, output);
  show_findings({to_record(finding, Level::info)}, output);
  return output;
}

Records examine(Examiner& examiner, const Load& load) {
  Records findings = examiner.explain(load.map, load.missing);
  if (load.first < std::ssize(load.map.objects()))
    for (Record& record : examiner.explain_bad_links(load.map, load.first))
      findings.push_back(std::move(record));
  if (load.map.find(driver_soname) != loader::nobody) {
    Inventory inventory = examiner.inventory_for(load.map);
    if (std::optional<Finding> finding = check_driver(load.map, inventory))
      findings.push_back(to_record(*finding, Level::info));
  }
  return findings;
}

} // namespace

Output why(const std::string& typed, const std::string& python, bool alone) {
  if (typed.empty())
    throw Refusal("the file or name is empty");
  bool is_path = contains(typed, "/") || is_file(typed);
  std::string host =
      python.empty() && is_path && !alone ? python_owning(absolute_path(typed)) : python;
  Examiner examiner(host);
  examiner.require_sound_settings();
  examiner.progress.step("Following " + base_name(typed));

  Subject subject{typed};
  if (is_path || !contains(typed, ".so")) {
    std::string path = is_path ? typed : find_on_path(typed, examiner.environment());
    if (path.empty())
      return absent_program(examiner, typed);
    subject.file = read_subject(path);
    subject.name = subject.file.path;
  }
  if (!subject.file.ok() || (!is_program(subject.file) && !host.empty() && !alone))
    subject.opener = alone || examiner.python().path.empty() ? "/bin/sh" : examiner.python().path;

  Load whole = load(examiner, subject, true);
  Output output;
  show_tree(grow_tree(whole.map, whole.missing, subject.name, whole.root, whole.first),
            subject.opener, output);
  if (is_program(subject.file) && subject.file.interpreter.empty())
    output.text += "It is linked statically, and needs no library to start.\n";

  // The explanations are about the load as it would really go.
  Load failing = whole.missing.empty() ? std::move(whole) : load(examiner, subject, false);
  show_searches(failing, output);
  examiner.progress.step("Looking for causes");
  show_findings(examine(examiner, failing), output);
  return output;
}

} // namespace cudashim
