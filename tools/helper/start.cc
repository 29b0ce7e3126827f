// A program that is about to be started under `cudashim run`: will it get as far as main?
#include "base/files.h"
#include "explain/reach.h"
#include "helper/answer.h"
#include "helper/redirect.h"

namespace cudashim {
namespace {

// Only a start that would fail may be changed, so the model's word is checked with the real loader.
// With --list it maps the libraries and runs none of their code.
bool loader_agrees(Scene& scene, const elf::File& program) {
  Environment environment{{"LD_LIBRARY_PATH", scene.question.get("library-path")},
                          {"LD_PRELOAD", scene.question.get("preloads")}};
  Outcome listing = run_to_end({{program.interpreter, "--list", program.path},
                                environment,
                                std::chrono::seconds(10),
                                "",
                                scene.while_waiting});
  return listing.status > 0 || contains(listing.out + listing.err, "not found");
}

void report_unobserved(Scene& scene, const elf::File& program, const std::string& why) {
  if (!program.ok() && program.state != elf::State::wrong_architecture)
    return; // No program at all, which its launch will show.
  // Only the shim asks with a mark. Many healthy jobs start these two, which load nothing.
  bool is_child = scene.question.find("mark").has_value();
  bool is_routine =
      base_name(program.path).starts_with("ldconfig") || base_name(program.path) == "cudashim";
  scene.report({is_routine ? Level::debug
                : is_child ? Level::info
                           : Level::warn,
                "unobserved", program.path,
                cat("cudashim cannot see into ", program.path, ": ", why)});
}

} // namespace

void answer_start(Scene& scene) {
  const Question& question = scene.question;
  std::string path = binary_behind(question.get("name"));
  loader::LinkMap map(path, question.get("library-path"));
  elf::File program = map.file(loader::LinkMap::program);

  std::vector<loader::Missing> missing;
  if (std::string why = why_out_of_reach(program); !why.empty())
    report_unobserved(scene, program, why);
  else
    missing = map.start(split_preloads(question.get("preloads")));
  if (!missing.empty() && loader_agrees(scene, program))
    repair(scene, map, missing, true);
  else if (auto mark = question.find("mark"))
    write_file_atomically(*mark, "", 0600);
}

} // namespace cudashim
