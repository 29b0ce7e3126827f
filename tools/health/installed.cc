#include "health/installed.h"

#include "base/files.h"
#include "explain/compilers.h"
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

Item item_for(const Library& library) {
  bool is_driver = library.soname == driver_soname && library.file.ok() && !is_stub(library.file);
  return {"library",
          library.soname,
          library.path(),
          is_driver ? driver_version(library.file) : library.full_version,
          library.toolkits,
          library.excluded,
          library.file.state == elf::State::damaged};
}

Item item_for(const Program& program) {
  Span stated = release_of_tool(program.path);
  return {"tool",
          base_name(program.path),
          program.path,
          "",
          stated.known() ? stated : program.toolkits,
          program.executable ? program.excluded : "it may not be executed"};
}

std::string span_text(const Span& span) {
  return span.known() ? to_string(span) : "";
}

std::string table_of(const Shelf& shelf) {
  std::string releases = shelf.releases();
  std::string text = cat(paint(Colour::bold, shelf.install->root), "  (", shelf.install->kind,
                         releases.empty() ? "" : ", ", releases, ")\n");
  std::vector<Strings> rows;
  size_t widths[3] = {};
  for (const Item& item : shelf.items) {
    std::string below = shelf.install->root + '/';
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
    const std::string& unusable = shelf.items[row].unusable;
    text += cat("  ", paint(Colour::faint, rows[row].back()),
                paint(Colour::yellow, unusable.empty() ? "" : cat("  (", unusable, ")")), '\n');
  }
  return text;
}

JsonObject json_of(const Shelf& shelf) {
  std::vector<JsonObject> items;
  items.reserve(shelf.items.size());
  for (const Item& item : shelf.items)
    items.push_back(JsonObject()
                        .add("kind", item.kind)
                        .add("name", item.name)
                        .add("path", item.path)
                        .add("version", item.version)
                        .add("cuda", span_text(item.toolkits))
                        .add("unusable", item.unusable));
  return describe_install(shelf).add("items", items);
}

} // namespace

std::string Shelf::releases() const {
  // Of "12.x" and "12.4", only the second is worth saying.
  Strings names;
  for (const Item& item : items)
    if (item.toolkits.known() && ranges::none_of(items, [&](const Item& other) {
          return other.toolkits.known() && other.toolkits != item.toolkits &&
                 item.toolkits.narrowed(other.toolkits) == other.toolkits;
        }))
      add_unique(names, to_string(item.toolkits));
  ranges::sort(names);
  return names.empty() ? "" : "CUDA " + join(names, ", ");
}

std::vector<Shelf> find_installed(Inventory& inventory) {
  std::map<const Install*, std::vector<Item>> items;
  for (const std::string& stem : cuda_stems(inventory))
    for (const Library& library : inventory.versions_of(stem))
      items[library.install].push_back(item_for(library));
  for (const Tool& tool : tools())
    for (const Program& program : inventory.copies_of(tool.name))
      items[program.install].push_back(item_for(program));
  std::vector<Shelf> shelves;
  for (const Install& install : inventory.installs()) {
    for (const std::string& path : install.libdevices)
      items[&install].push_back({"libdevice", base_name(path), path});
    if (!items[&install].empty())
      shelves.push_back({&install, std::move(items[&install])});
  }
  return shelves;
}

JsonObject describe_install(const Shelf& shelf) {
  std::string releases = shelf.releases();
  return JsonObject()
      .add("root", shelf.install->root)
      .add("kind", shelf.install->kind)
      .add("cuda", releases.substr(releases.find(' ') + 1));
}

Output list(Examiner& examiner, const Strings& words) {
  examiner.require_sound_settings();
  examiner.progress.step("Looking for CUDA installs");
  Inventory inventory = examiner.context.inventory_for(examiner.started(examiner.python.path));
  auto is_unwanted = [&words](const Item& item) {
    return !words.empty() && ranges::none_of(words, [&](const std::string& word) {
      return contains(lower(item.name), lower(word));
    });
  };

  Strings blocks;
  std::vector<JsonObject> installs;
  for (Shelf& shelf : find_installed(inventory)) {
    std::erase_if(shelf.items, is_unwanted);
    if (shelf.items.empty())
      continue;
    blocks.push_back(table_of(shelf));
    installs.push_back(json_of(shelf));
  }
  if (installs.empty())
    blocks.push_back(
        phrase("No {} was found. If it is installed, name its root in CUDASHIM_SEARCH.\n",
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
