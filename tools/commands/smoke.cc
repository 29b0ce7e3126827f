// `cudashim smoke`.
#include "base/files.h"
#include "base/json.h"
#include "commands/commands.h"
#include "compat/guides.h"
#include "helper/helper.h"
#include "inventory/builds.h"
#include "smoke/gate.h"

#include <cstdio>
#include <unistd.h>

namespace cudashim {
namespace {

struct Row {
  std::string name, path;
  Smoke smoke;
};

class SmokeRun {
public:
  explicit SmokeRun(const Context& context)
      : map_(context.map_of("/bin/sh")), inventory_(context.inventory_for(map_)),
        cache_(context.settings.cache, context.environment),
        gate_(context.settings, context.environment, nullptr, {},
              [&context](const std::string& family) {
                write_all(STDERR_FILENO, render(waiting_for_driver(family, context.settings),
                                                {Level::info, false, getpid(), ""}));
              }) {}

  bool refuses_any() const {
    return ranges::any_of(rows,
                          [this](const Row& row) { return !gate_.refusal(row.smoke).empty(); });
  }

  // False if there is no smoke run for such a thing.
  bool add(const std::string& name) {
    const Tool* tool = tool_of(name);
    if (tool && tool->has_smoke) {
      if (contains(name, "/"))
        add_program(*tool, absolute_path(name));
      for (const Program& copy :
           contains(name, "/") ? std::vector<Program>{} : inventory_.copies_of(name))
        add_program(*tool, copy.path);
      return true;
    }
    if (contains(name, "/")) {
      Library library = inventory_.library_at(absolute_path(name));
      if (library.file.ok() && !(library.family && library.family->has_smoke))
        return false;
      add_library(library);
      return true;
    }
    for (const Family& family : families()) {
      bool whole_family = lower(name) == lower(family.id) || name == family.stems[0];
      if (!family.has_smoke || (!whole_family && family_of(name) != &family))
        continue;
      for (const Library& library : inventory_.versions_of(whole_family ? family.stems[0] : name))
        if (library.excluded.empty() && (whole_family || is_same_library(name, library)))
          add_library(library);
      return true;
    }
    return false;
  }

  std::vector<Row> rows;

private:
  void add_program(const Tool& tool, const std::string& path) {
    rows.push_back({tool.name, path, gate_.run(smoke_job(map_, tool.name, path))});
  }

  void add_library(const Library& library) {
    Row row{library.soname, library.path(), {Smoke::Result::failed, library.file.problem}};
    Plan plan = library.file.ok()
                    ? plan_to_load(map_, inventory_, with_toolkits(inventory_, library))
                    : Plan{map_};
    if (!store_aliases(plan, cache_))
      plan.unserved.emplace_back("a cache folder");
    if (!plan.unserved.empty())
      row.smoke.reason = phrase("it needs {}, which is missing", join_some(plan.unserved, 4));
    else if (library.file.ok())
      row.smoke = gate_.run(smoke_job(plan, inventory_, plan.steps.back()));
    rows.push_back(row);
  }

  loader::LinkMap map_;
  Inventory inventory_;
  Cache cache_;
  Gate gate_;
};

Strings known_names() {
  Strings names;
  for (const Family& family : families())
    if (family.has_smoke)
      names.push_back(family.id);
  for (const Tool& tool : tools())
    if (tool.has_smoke)
      names.push_back(tool.name);
  return names;
}

void print(const std::vector<Row>& rows, bool json) {
  std::vector<JsonObject> results;
  for (const Row& row : rows) {
    const char* result = to_string(row.smoke.result);
    if (json)
      results.push_back(JsonObject({{"name", row.name},
                                    {"target", row.path},
                                    {"smoke", result},
                                    {"smoke_reason", row.smoke.reason.text}}));
    else
      printf("%-7s  %s\n         %s\n", result,
             printable(row.path.empty() ? row.name : row.path).c_str(),
             printable(row.smoke.reason.text).c_str());
  }
  if (json)
    puts(JsonObject().add("schema", record_schema).add("results", results).text(2).c_str());
}

int smoke_command(const Arguments& arguments) {
  const Strings& libraries = arguments.words;
  Context context(current_environment());
  if (!context.settings.problem.empty())
    return fail(context.settings.problem);
  SmokeRun run(context);
  const Smoke absent{Smoke::Result::failed, "it was not found; name its folder in CUDASHIM_SEARCH"};
  for (const std::string& name : libraries.empty() ? known_names() : libraries) {
    size_t before = run.rows.size();
    if (!run.add(name))
      return fail(
          phrase("there is no smoke run for {}; there is for {}", name, join(known_names(), ", ")));
    if (run.rows.size() == before && !libraries.empty())
      run.rows.push_back({name, "", absent});
  }
  if (run.rows.empty())
    run.rows.push_back({"CUDA", "", absent});
  print(run.rows, arguments.has("--json"));
  return run.refuses_any() ? exit_finding : 0;
}

const CommandSpec smoke_spec("smoke", "Run the smoke kernels on installed libraries",
                             "cudashim smoke cublas libcudnn.so.9", smoke_command, {json_option},
                             {"LIBRARY",
                              "A family, soname or path; by default, all that are installed", 0,
                              Words::many});

} // namespace
} // namespace cudashim
