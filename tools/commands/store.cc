// `cudashim store`.
#include "fix/store.h"

#include "commands/commands.h"

#include <unistd.h>

namespace cudashim {
namespace {

void show_store(const fix::Store& store, const Strings& removed, bool as_json) {
  std::vector<JsonObject> objects;
  std::string text;
  long bytes = 0;
  for (const fix::Entry& entry : store.entries()) {
    Strings users = store.users_of(entry);
    bytes += entry.bytes;
    objects.push_back(JsonObject({{"root", entry.root}})
                          .add("packages", entry.packages)
                          .add("bytes", entry.bytes)
                          .add("used_by", users)
                          .add("problem", entry.problem));
    Section section{phrase("{}, {}", base_name(entry.root), fix::size_text(entry.bytes / 1000000)),
                    {{"packages", join(entry.packages, ", ")}}};
    for (const std::string& user : users.empty() ? Strings{"nothing"} : users)
      section.rows.emplace_back("used by", user);
    if (!entry.problem.empty())
      section.rows.emplace_back("problem", entry.problem);
    text += as_text(section, true);
  }
  write_all(STDOUT_FILENO,
            as_json ? JsonObject()
                              .add("schema", record_schema)
                              .add("folder", store.folder())
                              .add("entries", objects)
                              .add("removed", removed)
                              .text(2) +
                          '\n'
                    : cat(printable(phrase(
                              "{}: {}, {}{}", store.folder(), counted(objects.size(), "download"),
                              fix::size_text(bytes / 1000000),
                              removed.empty() ? "" : phrase("; removed {}", removed.size()))),
                          '\n', text));
}

int store_command(const Arguments& arguments) {
  Environment environment = current_environment();
  Settings settings = read_settings(environment, "");
  std::string action = arguments.words.empty() ? "list" : arguments.words[0];
  if (!settings.problem.empty() || (action != "list" && action != "prune"))
    return fail(settings.problem.empty() ? phrase("\"{}\" is neither list nor prune", action)
                                         : settings.problem);
  fix::Store store(settings, environment);
  if (std::string why = store.problem(); !why.empty())
    return fail(why, exit_finding);
  Strings removed;
  try {
    if (action == "prune" && is_folder(store.folder())) {
      store.open();
      std::vector<fix::Entry> unused = store.entries();
      std::erase_if(unused, [&store](const fix::Entry& it) {
        return it.is_of_later_release || !store.users_of(it).empty();
      });
      Strings names;
      for (const fix::Entry& entry : unused)
        names.push_back(base_name(entry.root));
      if (!unused.empty() &&
          !has_consent(arguments, printable(phrase("Remove {}?", join(names, ", ")))))
        return exit_finding;
      for (const fix::Entry& entry : unused) {
        store.remove(entry);
        removed.push_back(entry.root);
      }
    }
  } catch (const fix::Failure& failure) {
    return fail(failure.what(), exit_finding);
  }
  show_store(store, removed, arguments.has("--json"));
  return 0;
}

const CommandSpec store_spec(
    "store", "List or prune the libraries that fix has downloaded", "cudashim store prune",
    store_command, {yes_option, json_option},
    {"ACTION", "list (the default), or prune, which removes what no environment uses", 0, 1});

} // namespace
} // namespace cudashim
