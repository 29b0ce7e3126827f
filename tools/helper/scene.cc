#include "helper/scene.h"

#include "base/files.h"
#include "base/own_files.h"
#include "explain/launch.h"

#include <unistd.h>

namespace cudashim {
namespace {

bool is_read_at_start(std::string_view name) {
  return name.starts_with("CUDASHIM_") || name == "LD_LIBRARY_PATH";
}

Environment as_started(Environment now, const Question& question) {
  std::erase_if(now, [](const auto& entry) { return is_read_at_start(entry.first); });
  now.merge(parse_environment(question.all("setting")));
  if (auto childs = question.find("library-path"))
    now["LD_LIBRARY_PATH"] = *childs;
  return now;
}

Strings cached_cuda_folders(const loader::System& system) {
  Strings folders;
  for (const char* prefix : {"libcu", "libnv", "libnccl"})
    for (const auto& [name, path] :
         loader::parse_cache(system.cache_bytes, prefix, system.subfolders))
      if (family_of(name))
        add_unique(folders, dir_name(path));
  return folders;
}

} // namespace

Scene::Scene(const Question& asked, Environment now, std::function<void()> heartbeat)
    : question(asked), library_path_now(value_of(now, "LD_LIBRARY_PATH")),
      environment(as_started(std::move(now), asked)),
      settings(read_settings(environment, asked.get("start-folder"))),
      cache(settings.cache, environment), while_waiting(std::move(heartbeat)) {}

loader::LinkMap Scene::loaded_objects() const {
  loader::LinkMap map(question.get("program"), value_of(environment, "LD_LIBRARY_PATH"));
  // Another namespace has none of the process's objects.
  for (const std::string& path : question.number("isolated") ? Strings{""} : question.all("loaded"))
    map.add_present(path);
  return map;
}

Inventory Scene::inventory_for(const loader::LinkMap& map) const {
  Surroundings around{environment, settings.search, settings.search_defaults};
  // A virtual environment's python is a link, so only the path that it was started by leads there.
  around.programs = {
      absolute_path(question.get(question.get("kind") == "start" ? "name" : "invoked-as"),
                    question.get("start-folder")),
      map.file(loader::LinkMap::program).path};
  // For a script, that path is in its #! line.
  if (std::string interpreter = script_interpreter(around.programs[0]);
      interpreter.starts_with('/'))
    around.programs.insert(around.programs.begin(), interpreter);
  around.library_folders = map.library_path();
  for (const std::string& folder : split(library_path_now, ':'))
    add_unique(around.library_folders, folder);
  around.library_path_now = library_path_now;
  around.unfit = unfit;
  around.heartbeat = while_waiting;
  for (const loader::Object& object : map.objects()) {
    if (!object.present || object.file.path == question.get("caller") ||
        family_of(object.file.soname))
      around.neighbours.push_back(object.file.path);
    around.libraries.push_back(object.file.path);
    for (const std::string& folder : map.run_path(object.file))
      add_unique(around.library_folders, folder);
  }
  if (settings.search_defaults) {
    around.system_folders = cached_cuda_folders(map.system());
    for (const std::string& folder : map.system().default_folders)
      add_unique(around.system_folders, folder);
  }
  return Inventory(std::move(around));
}

void Scene::report(Record record) {
  if ((record.event.ends_with("-failed") || record.event == "suspect") &&
      (is_ignored(settings.ignore, record.name.c_str()) ||
       is_ignored(settings.ignore, question.get("name").c_str())))
    record.level = Level::debug;
  answer.records.push_back(std::move(record));
}

void Scene::demote_to_probe(const std::string& why) {
  for (Record& record : answer.records) {
    std::string cause = record.text_field("cause");
    // Outside CUDA, a program that misses one name of a library commonly goes on to the next.
    bool is_absent = cause == "not-installed" ||
                     (!family_of(record.name) && has({"missing-dev-link", "other-version"}, cause));
    if (!record.event.ends_with("-failed") || !is_absent ||
        has(settings.rules.names(), record.name))
      continue;
    record.level = Level::debug;
    record.event = "probe";
    std::erase_if(record.lines,
                  [](const auto& line) { return line.first == "matters" || line.first == "fix"; });
    record.line("harmless", why);
  }
}

Question own_question(const std::string& kind, const Environment& environment) {
  Question question;
  question.add("kind", kind).add("pid", cat(getpid())).add("start-folder", real_path("."));
  question.add("program", own_file("bin/cudashim"));
  for (const auto& [name, value] : environment)
    if (is_read_at_start(name))
      question.add("setting", cat(name, '=', value));
  return question;
}

} // namespace cudashim
