// A plan in words, and as data.
#include "finding/print.h"

#include "fix/plan.h"

#include <sys/stat.h>
#include <unistd.h>

namespace cudashim::fix {
namespace {

std::string block(const Section& section) {
  return '\n' + cudashim::as_text(section, true);
}

// The nearest folder on the way to `path` that other users cannot enter, or "".
std::string closed_folder_above(std::string path) {
  for (; path.size() > 1; path = dir_name(path))
    if (struct stat status; stat(path.c_str(), &status) == 0 && !(status.st_mode & S_IXOTH))
      return path;
  return "";
}

Section section_of(const PackageChange& change) {
  Section section{phrase("Change packages with {}", change.manager.name),
                  {{"because", change.reason}}};
  for (const PackageChange::Step& step : change.steps)
    section.rows.emplace_back(
        step.from.empty() ? "add" : "change",
        cat(step.name, ' ', step.from, step.from.empty() ? "" : " -> ", step.to));
  if (!change.install.project.empty())
    section.rows.emplace_back(
        "record", phrase("in uv.lock of {}, and in pyproject.toml if that does not allow it",
                         change.install.project));
  return section;
}

Section section_of(const Download& download, const Store& store) {
  Section section{
      phrase("Download about {} with {}", size_text(download.megabytes()), download.manager.name),
      {{"for", phrase("{}: {}", join_some(download.askers, 3), join_some(download.libraries, 4))}}};
  for (const Download::Item& item : download.items)
    section.rows.emplace_back(
        item.is_foreseen ? "if needed" : "package",
        item.megabytes ? phrase("{}, about {}", item.requirement, size_text(item.megabytes))
                       : item.requirement);
  section.rows.emplace_back("into", store.folder());
  for (const std::string& licence : download.licences)
    section.rows.emplace_back("licence", "NVIDIA's, which you accept by going on: " + licence);
  return section;
}

void add_pins(std::string& text, const std::vector<Pin>& pins, bool are_exact) {
  Section section{are_exact ? "Use the copies that are installed" : "Use another version"};
  for (const Pin& pin : pins) {
    if (pin.asker.empty() || (pin.verdict == Verdict::exact) != are_exact)
      continue;
    if (!are_exact &&
        ranges::count(section.rows, pin.why_not_exact, &Rows::value_type::second) == 0)
      section.rows.emplace_back("because", pin.why_not_exact);
    section.rows.emplace_back("redirect", phrase("{} -> {}", pin.name, pin.target));
    if (!are_exact)
      section.rows.emplace_back("verdict", phrase("{}: {}", to_string(pin.verdict), pin.evidence));
  }
  text += section.rows.empty() ? "" : block(section);
}

} // namespace

std::string line_to_use(const Home& home) {
  return Fix(action::Run{{own_command(current_environment()), "run", "--rules", home.rules_file,
                          "--", is_folder(home.program) ? "PROGRAM" : home.program}})
      .command();
}

std::string text_of_left(const Findings& left) {
  Output output;
  output.show(left);
  return left.empty()
             ? ""
             : cat('\n', paint(Colour::bold, "fix cannot repair these:"), '\n', output.text);
}

std::string as_text(const Repairs& repairs, const Home& home, const Store& store) {
  std::string text = paint(Colour::bold, "Plan for " + home.program) + '\n';
  for (const PackageChange& change : repairs.changes)
    text += block(section_of(change));
  for (const Download& download : repairs.downloads)
    text += block(section_of(download, store));
  for (bool are_exact : {true, false})
    add_pins(text, repairs.pins, are_exact);
  if (!repairs.downloads.empty() || !repairs.pins.empty() || repairs.enables_again)
    text += block(home.enabling ? Section{"Start this Python with these libraries from now on",
                                          {{"adds", home.enabling->start_file()},
                                           {"adds", home.enabling->folder()}}}
                                : Section{"Write a file of rules", {{"adds", home.rules_file}}});
  // An image is built as root, and often run as another user.
  if (std::string closed = geteuid() == 0 && home.enabling && !repairs.downloads.empty() &&
                                   closed_folder_above(home.enabling->site).empty()
                               ? closed_folder_above(store.folder())
                               : "";
      !closed.empty())
    text += cat('\n',
                printable(phrase("Only root can enter {}. If another user will run the job, name "
                                 "another folder in CUDASHIM_STORE.",
                                 closed)),
                '\n');
  if (!home.read_only.empty())
    text += cat('\n', printable(phrase("The environment is read-only: {}.", home.read_only)), '\n');
  return cat(text, '\n', repairs.changes.empty() ? "No package is changed. " : "",
             "`cudashim fix --undo` takes this back.\n");
}

JsonObject to_json(const Repairs& repairs, const Home& home, const Store& store) {
  std::vector<JsonObject> changes, downloads, pins;
  for (const PackageChange& change : repairs.changes)
    for (const PackageChange::Step& step : change.steps)
      changes.emplace_back(JsonObject({{"manager", change.manager.name},
                                       {"name", step.name},
                                       {"from", step.from},
                                       {"to", step.to}}));
  for (const Download& it : repairs.downloads)
    downloads.push_back(JsonObject({{"manager", it.manager.name}})
                            .add("requirements", it.requirements())
                            .add("megabytes", it.megabytes())
                            .add("libraries", it.libraries)
                            .add("for", it.askers)
                            .add("licences", it.licences));
  for (const Pin& pin : repairs.pins)
    pins.emplace_back(JsonObject({{"name", pin.name},
                                  {"target", pin.target},
                                  {"verdict", to_string(pin.verdict)},
                                  {"for", pin.asker}}));
  JsonObject plan;
  plan.add("schema", record_schema).add("program", home.program).add("store", store.folder());
  plan.add("rules_file", home.rules_file).flag("enables", home.enabling.has_value());
  plan.add("command", home.enabling ? "" : line_to_use(home));
  return plan.add("changes", changes).add("downloads", downloads).add("redirects", pins);
}

} // namespace cudashim::fix
