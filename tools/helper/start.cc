// A program that is about to be started under `cudashim run`: will it get as far as main?
#include "base/files.h"
#include "explain/unobservable.h"
#include "helper/answer.h"
#include "helper/redirect.h"
#include "shim/shared/protocol.h"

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
                phrase("cudashim cannot see into {}: {}", program.path, why)});
}

// The shim does not ask about the program again while its libraries stay as they are. It lists all
// but the C library's own, since to look at each costs every launch a system call.
void leave_mark(const Question& question, const LinkMap& map) {
  std::optional<std::string> mark = question.find("mark");
  if (!mark)
    return;
  // What a relative folder holds depends on where the program is started.
  for (const std::string& folder : map.library_path())
    for (const loader::Object& object : map.objects())
      if (!folder.starts_with('/') && object.is_needed &&
          object.file.path.starts_with(absolute_path(folder) + '/'))
        return;
  std::string libraries;
  for (const loader::Object& object : map.objects())
    if (struct stat status; object.is_needed && !loader::is_part_of_glibc(object.file.soname) &&
                            base_name(object.file.path) != "libcudashim.so" &&
                            stat(object.file.path.c_str(), &status) == 0)
      libraries += cat(protocol::file_stamp(status), ' ', object.file.path, '\0');
  write_file_atomically(
      *mark, libraries.substr(0, libraries.rfind('\0', protocol::mark_limit - 1) + 1), 0600);
}

} // namespace

void answer_start(Scene& scene) {
  const Question& question = scene.question;
  std::string path = binary_behind(question.get("name"));
  // The loader takes that file's entries after the variable's.
  std::string preloads =
      cat(question.get("preloads"), ' ', read_file("/etc/ld.so.preload", 1 << 16).value_or(""));
  ranges::replace_if(preloads, isspace, ' ');
  loader::Load load{LinkMap(path, question.get("library-path")), "", LinkMap::program,
                    split_preloads(preloads)};
  const elf::File& program = load.before.file(LinkMap::program);
  if (std::string why = why_out_of_reach(program); !why.empty()) {
    report_unobserved(scene, program, why);
    return leave_mark(question, load.before);
  }
  loader::Loaded loaded = load.make();
  if (!loaded.missing.empty()) {
    if (loader_misses(scene, program))
      return repair(scene, load, loaded);
  } else if (std::string error = seems_to_lack(loaded.map) ? loader_refusal(scene, program) : "";
             !error.empty()) {
    return repair_refusal(scene, load, loaded.map, error);
  }
  leave_mark(question, loaded.map);
}

} // namespace cudashim
