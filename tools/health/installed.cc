#include "health/checks.h"

#include "base/files.h"
#include "explain/explain.h"
#include "inventory/machine.h"

#include <set>

namespace cudashim {
namespace {

std::set<std::string> cuda_stems(Inventory& inventory) {
  std::set<std::string> stems;
  // The first question reads all folders at once, within the time budget.
  inventory.versions_of(driver_soname);
  for (const Install& install : inventory.installs())
    for (const std::string& folder : install.library_folders)
      for (const std::string& name : inventory.listing(folder))
        if (contains(name, ".so") && family_of(name))
          stems.insert(stem_of(name));
  return stems;
}

InstalledFile item_for(const Library& library) {
  bool is_driver = library.soname == driver_soname && library.file.ok() && !is_stub(library.file);
  return {"library",
          library.soname,
          library.path(),
          is_driver ? driver_version(library.file) : library.full_version,
          library.toolkits,
          library.excluded,
          library.file.state == elf::State::damaged};
}

InstalledFile item_for(const Program& program, const Context& context) {
  using namespace std::chrono_literals;
  // The release is some 25 MB into the file.
  auto read = [&program] {
    return Cache::Result{to_string(release_of_tool(program.path)), 24h * 30};
  };
  Span stated = parse_span(
      context.cache ? context.cache->result("release of a tool " + file_identity(program.path), 10s,
                                            context.while_waiting, read)
                    : read().text);
  return {"tool",
          base_name(program.path),
          program.path,
          "",
          stated.known() ? stated : program.toolkits,
          program.executable ? program.excluded : "it may not be executed"};
}

std::string table_of(const InstallContents& contents) {
  std::string releases = contents.releases();
  std::string text = cat(paint(Colour::bold, contents.install->root), "  (", contents.install->kind,
                         releases.empty() ? "" : ", ", releases, ")\n");
  std::vector<Strings> rows;
  size_t widths[3] = {};
  for (const InstalledFile& item : contents.items) {
    std::string below = contents.install->root + '/';
    rows.push_back({item.name, item.version,
                    item.toolkits.known() ? "CUDA " + to_string(item.toolkits) : "",
                    item.path.substr(item.path.starts_with(below) ? below.size() : 0)});
    for (size_t column = 0; column < std::size(widths); ++column)
      widths[column] = std::max(widths[column], rows.back()[column].size());
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t column = 0; column < std::size(widths); ++column)
      if (widths[column] > 0)
        text += "  " + printable(padded(rows[row][column], widths[column]));
    const std::string& unusable = contents.items[row].unusable;
    text += cat("  ", paint(Colour::faint, rows[row].back()),
                paint(Colour::yellow, unusable.empty() ? "" : cat("  (", unusable, ")")), '\n');
  }
  return text;
}

JsonObject json_of(const InstallContents& contents) {
  std::vector<JsonObject> items;
  items.reserve(contents.items.size());
  for (const InstalledFile& item : contents.items)
    items.push_back(JsonObject({{"kind", item.kind},
                                {"name", item.name},
                                {"path", item.path},
                                {"version", item.version},
                                {"cuda", to_string(item.toolkits)},
                                {"unusable", item.unusable}}));
  return describe_install(*contents.install, contents.releases()).add("items", items);
}

std::vector<InstallContents> find_installed(Inventory& inventory, const Context& context) {
  std::map<const Install*, std::vector<InstalledFile>> items;
  for (const std::string& stem : cuda_stems(inventory))
    for (const Library& library : inventory.versions_of(stem))
      items[library.install].push_back(item_for(library));
  for (const Tool& tool : tools())
    for (const Program& program : inventory.copies_of(tool.name))
      items[program.install].push_back(item_for(program, context));
  std::vector<InstallContents> all;
  for (const Install& install : inventory.installs()) {
    for (const std::string& path : install.libdevices)
      items[&install].push_back({"libdevice", base_name(path), path});
    if (!items[&install].empty())
      all.push_back({&install, std::move(items[&install])});
  }
  return all;
}

// Changes whenever what find_installed says of them may.
std::string stamps_of_installs(Inventory& inventory) {
  inventory.versions_of(driver_soname); // As in cuda_stems.
  std::string stamps;
  for (const Install& install : inventory.installs()) {
    stamps += cat(install.kind, stamp_of(install.root), stamp_of(install.root + "/conda-meta"),
                  join(install.libdevices, " "));
    for (const std::string& folder : install.library_folders)
      for (const std::string& name : inventory.listing(folder))
        if (contains(name, ".so") && family_of(name))
          stamps += stamp_of(cat(folder, '/', name));
  }
  for (const Tool& tool : tools())
    for (const Program& program : inventory.copies_of(tool.name))
      stamps += stamp_of(program.path);
  return stamps;
}

} // namespace

std::string InstallContents::releases() const {
  // Of "12.x" and "12.4", only the second is worth saying.
  Strings names;
  for (const InstalledFile& item : items)
    if (item.toolkits.known() && ranges::none_of(items, [&](const InstalledFile& other) {
          return other.toolkits.known() && other.toolkits != item.toolkits &&
                 item.toolkits.narrowed(other.toolkits) == other.toolkits;
        }))
      add_unique(names, to_string(item.toolkits));
  ranges::sort(names);
  return names.empty() ? "" : "CUDA " + join(names, ", ");
}

// To read every library of every install takes a quarter of doctor's time. So while none is
// damaged, the cache has a line for each install: its place in the list, its number of files and
// its releases.
std::vector<InstallSummary> summarise_installs(Inventory& inventory, const Context& context) {
  using namespace std::chrono_literals;
  const std::vector<Install>& installs = inventory.installs();
  std::vector<InstallSummary> summaries;
  auto read = [&] {
    std::string text;
    for (InstallContents& it : find_installed(inventory, context)) {
      summaries.push_back({it.install, it.items.size(), it.releases()});
      ranges::copy_if(it.items, std::back_inserter(summaries.back().damaged),
                      &InstalledFile::damaged);
      text += cat(it.install - installs.data(), '\t', it.items.size(), '\t',
                  summaries.back().releases, '\n');
    }
    bool is_sound = inventory.complaint().empty() &&
                    ranges::all_of(summaries, [](const auto& it) { return it.damaged.empty(); });
    return Cache::Result{is_sound ? text : "", 24h};
  };
  std::string stored =
      context.cache ? context.cache->result("installs " + digest(stamps_of_installs(inventory)),
                                            10s, context.while_waiting, read)
                    : "";
  for (const std::string& line : summaries.empty() ? split(stored, '\n') : Strings{})
    if (Strings fields = split(line, '\t'); fields.size() == 3)
      if (size_t at = parse_number(fields[0]).value_or(-1); at < installs.size())
        summaries.push_back(
            {&installs[at], static_cast<size_t>(parse_number(fields[1]).value_or(0)), fields[2]});
  if (summaries.empty())
    read();
  return summaries;
}

JsonObject describe_install(const Install& install, const std::string& releases) {
  return JsonObject({{"root", install.root},
                     {"kind", install.kind},
                     {"cuda", releases.substr(releases.find(' ') + 1)}});
}

Output list(Examiner& examiner, const Strings& words) {
  examiner.require_sound_settings();
  examiner.progress.step("Looking for CUDA installs");
  Inventory inventory = examiner.context.inventory_for(examiner.started(examiner.python.path));
  auto is_unwanted = [&words](const InstalledFile& item) {
    return !words.empty() && ranges::none_of(words, [&](const std::string& word) {
      return contains(lower(item.name), lower(word));
    });
  };

  Strings blocks;
  std::vector<JsonObject> installs;
  for (InstallContents& contents : find_installed(inventory, examiner.context)) {
    std::erase_if(contents.items, is_unwanted);
    if (contents.items.empty())
      continue;
    blocks.push_back(table_of(contents));
    installs.push_back(json_of(contents));
  }
  if (installs.empty())
    blocks.push_back(
        phrase("No {} was found. If it is installed, name its folder in CUDASHIM_SEARCH.\n",
               words.empty() ? "CUDA library or tool" : printable(join(words, " or "))));
  std::string complaint = inventory.complaint();
  if (!complaint.empty())
    blocks.push_back(paint(Colour::yellow, complaint) + '\n');

  Output output{join(blocks, "\n")};
  output.json.add("installs", installs).add("incomplete", complaint);
  output.has_finding = installs.empty() || !complaint.empty();
  return output;
}

} // namespace cudashim
