// `cudashim cache`.
#include "cache/cache.h"

#include "base/files.h"
#include "base/json.h"
#include "commands/commands.h"
#include "config/settings.h"

#include <cstdio>

namespace cudashim {
namespace {

int cache_command(const Arguments& arguments) {
  Environment environment = current_environment();
  Settings settings = read_settings(environment, "");
  std::string action = arguments.words.empty() ? "show" : arguments.words[0];
  if (!settings.problem.empty() || (action != "show" && action != "clear"))
    return fail(settings.problem.empty() ? phrase("\"{}\" is neither show nor clear", action)
                                         : settings.problem);
  Cache cache(settings.cache, environment);
  Cache::Contents before = cache.contents();
  std::string problem = cache.complaint();
  if ((action == "clear" || arguments.has("--clear")) && !cache.clear())
    problem = phrase("not all of {} could be removed: {}", cache.folder(), error_text(errno));
  Cache::Contents now = cache.contents();
  long removed = static_cast<long>(before.aliases.size() + before.results) -
                 static_cast<long>(now.aliases.size() + now.results);

  if (arguments.has("--json")) {
    JsonObject result;
    result.add("schema", record_schema).add("folder", cache.folder()).add("aliases", now.aliases);
    result.add("results", now.results).add("bytes", now.bytes).add("removed", removed);
    puts(result.add("problem", problem).text(2).c_str());
  } else {
    puts(printable(phrase("{}: {}, {}, {} KiB{}", cache.folder(),
                          counted(now.aliases.size(), "alias"), counted(now.results, "result"),
                          (now.bytes + 1023) / 1024,
                          removed > 0 ? phrase("; removed {}", counted(removed, "file")) : ""))
             .c_str());
    for (const std::string& alias : now.aliases)
      puts(printable("  " + base_name(alias)).c_str());
    if (!problem.empty())
      print_error(problem);
  }
  return problem.empty() ? 0 : exit_finding;
}

const CommandSpec cache_spec("cache", "Show or clear the cache of aliases and smoke results",
                             "cudashim cache clear", cache_command,
                             {{"--clear", "", "The same as the action clear"}, json_option},
                             {"ACTION", "show (the default) or clear", 0, 1});

} // namespace
} // namespace cudashim
