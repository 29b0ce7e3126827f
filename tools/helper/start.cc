// A program that is about to be started under `cudashim run`: will it get as far as main?
#include "base/files.h"
#include "explain/reach.h"
#include "helper/answer.h"
#include "helper/redirect.h"

namespace cudashim {
namespace {

using loader::LinkMap;

// Only a start that would fail may be changed, so the model's word is checked with the real loader.
// As for `ldd -d`, it maps and binds the libraries as a start would, and runs no constructor.
Outcome trace_start(Scene& scene, const elf::File& program) {
  Environment environment{{"LD_LIBRARY_PATH", scene.question.get("library-path")},
                          {"LD_PRELOAD", scene.question.get("preloads")},
                          {"LD_TRACE_LOADED_OBJECTS", "1"},
                          {"LD_WARN", "1"}};
  return run_to_end({{program.interpreter, program.path},
                     environment,
                     std::chrono::seconds(10),
                     "",
                     scene.while_waiting});
}

bool loader_misses(Scene& scene, const elf::File& program) {
  Outcome trace = trace_start(scene, program);
  return trace.status > 0 || contains(trace.out + trace.err, "not found");
}

// Whether a library lacks a version that another needs, or one of CUDA's lacks a function.
bool seems_to_lack(const LinkMap& map) {
  for (const loader::Object& object : map.objects()) {
    for (const elf::VersionNeed& need : object.file.version_needs) {
      int provider = map.find(need.file);
      if (provider == loader::nobody)
        continue;
      const elf::File& file = map.file(provider);
      if (!has(file.versions, need.version) ||
          (family_of(need.file) &&
           !Exports(file.path).lacking(imports_from(object.file.path, need.file)).empty()))
        return true;
    }
  }
  return false;
}

// What would stop the program, in the words of dlerror(), or "".
std::string loader_refusal(Scene& scene, const elf::File& program) {
  Outcome trace = trace_start(scene, program);
  std::string start = program.path + ": ";
  for (const std::string& line : split(trace.err + trace.out, '\n')) {
    if (line.starts_with(start) && contains(line, ": version `"))
      return line.substr(start.size());
    if (size_t at = line.find("\t(");
        at != std::string::npos && line.ends_with(')') &&
        (line.starts_with("undefined symbol: ") || line.starts_with("symbol ")))
      return cat(line.substr(at + 2, line.size() - at - 3), ": ", line.substr(0, at));
  }
  return "";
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
  LinkMap held(path, question.get("library-path"));
  LinkMap map = held;
  elf::File program = map.file(LinkMap::program);
  Strings preloads = split_preloads(question.get("preloads"));

  if (std::string why = why_out_of_reach(program); !why.empty()) {
    report_unobserved(scene, program, why);
  } else if (std::vector<loader::Missing> missing = map.start(preloads); !missing.empty()) {
    if (loader_misses(scene, program))
      return repair(scene, map, missing, true);
  } else if (std::string error = seems_to_lack(map) ? loader_refusal(scene, program) : "";
             !error.empty()) {
    for (const std::string& name : preloads)
      if (int object = map.find(name); object != loader::nobody)
        held.add_present(map.file(object).path);
    return repair_refusal(scene, held, map, {program.path, error, LinkMap::program}, true);
  }
  if (auto mark = question.find("mark"))
    write_file_atomically(*mark, "", 0600);
}

} // namespace cudashim
