// A program with a missing library dies before any code of ours can run in it. So under `cudashim
// run` its start is examined beforehand: by the model, and if that objects, by the real loader.
#include "base/files.h"
#include "helper/helper.h"
#include "inventory/programs.h"
#include "shim/shared/protocol.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace cudashim {
namespace {

using loader::LinkMap;

// Only a start that would fail may be changed, so the model's word is checked with the real loader.
// As for `ldd -d`, it maps and binds the libraries as a start would, and runs no constructor.
Outcome trace_start(const Context& context, const Start& start, const elf::File& program) {
  Environment environment{{"LD_LIBRARY_PATH", value_of(context.environment, "LD_LIBRARY_PATH")},
                          {"LD_PRELOAD", start.preloads},
                          {"LD_TRACE_LOADED_OBJECTS", "1"},
                          {"LD_WARN", "1"}};
  return run_to_end({{program.interpreter, program.path},
                     environment,
                     std::chrono::seconds(10),
                     "",
                     context.while_waiting});
}

// The first symbol or version that the trace misses.
std::vector<LoadError> errors_in(const Outcome& trace, const elf::File& program) {
  for (const std::string& line : split(trace.err + trace.out, '\n')) {
    if (line.starts_with(program.path + ": ") && contains(line, ": version `"))
      return {parse_load_error(line.substr(program.path.size() + 2))};
    // "undefined symbol: NAME, version VERSION\t(REQUESTER)"
    if (size_t at = line.find("\t(");
        at != std::string::npos && line.ends_with(')') &&
        (line.starts_with("undefined symbol: ") || line.starts_with("symbol ")))
      return {parse_load_error(line.substr(0, at), line.substr(at + 2, line.size() - at - 3))};
  }
  return {};
}

// Why a preloaded library cannot get into `program`, or "".
std::string why_unobservable(const elf::File& program) {
  if (!program.ok())
    return program.problem;
  if (contains(program.interpreter, "musl") || base_name(program.path).starts_with("ld-musl"))
    return "it uses musl, not glibc";
  if (program.interpreter.empty())
    return "it is linked statically";
  struct stat status;
  if (stat(program.path.c_str(), &status) == 0 &&
      (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
       ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
       (getuid() != 0 && getxattr(program.path.c_str(), "security.capability", nullptr, 0) > 0)))
    return "it runs with raised privileges";
  return "";
}

void report_unobserved(Helper& helper, const Start& start, const elf::File& program,
                       const std::string& why) {
  if (!program.ok() && program.state != elf::State::wrong_architecture)
    return; // No program at all, which its launch will show.
  // Many healthy jobs start these: two that load nothing, and a configure script's test of static
  // linking. Only a child's start has a mark.
  std::string name = base_name(program.path);
  bool is_routine = name.starts_with("ldconfig") || name == "cudashim" || name == "conftest";
  helper.report({notice(is_routine   ? Level::debug
                        : start.mark ? Level::info
                                     : Level::warn,
                        Event::unobserved, program.path,
                        phrase("cudashim cannot see into {}: {}", program.path, why))});
}

// The shim does not ask about the program again while its libraries stay as they are. It lists all
// but the C library's own, since to look at each costs every launch a system call.
void leave_mark(const std::optional<std::string>& mark, const LinkMap& map) {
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

void check_start(Helper& helper, const Start& start) {
  helper.run.note_start(start.program);
  // The loader takes that file's entries after the variable's.
  std::string preloads = cat(start.preloads, ' ', text_in("/etc/ld.so.preload", 1 << 16));
  ranges::replace_if(preloads, isspace, ' ');
  loader::Load load{helper.context.map_of(binary_behind(start.program)), "", LinkMap::program,
                    split_preloads(preloads)};
  const elf::File& program = load.before.file(LinkMap::program);
  // The loader needs no library, and preloads the shim into the program that it is given. ldd also
  // tries the loaders of other architectures, of which only the name is known.
  if (program.soname.starts_with("ld-linux") || base_name(start.program).starts_with("ld-linux"))
    return leave_mark(start.mark, load.before);
  if (std::string why = why_unobservable(program); !why.empty()) {
    report_unobserved(helper, start, program, why);
    return leave_mark(start.mark, load.before);
  }
  subject::Load it = foresee(load);
  bool misses = !it.loaded.missing.empty();
  if (misses || !it.errors.empty()) {
    Outcome trace = trace_start(helper.context, start, program);
    it.errors = misses ? std::vector<LoadError>{} : errors_in(trace, program);
    if (misses ? trace.status > 0 || contains(trace.out + trace.err, "not found")
               : !it.errors.empty())
      return repair(helper, it);
  }
  leave_mark(start.mark, it.loaded.map);
}

} // namespace cudashim
