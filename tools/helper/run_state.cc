#include "helper/run_state.h"

#include "base/files.h"
#include "catalog/families.h"
#include "catalog/frameworks.h"
#include "elf/file.h"
#include "finding/print.h"
#include "shim/shared/protocol.h"

#include <sys/stat.h>
#include <unistd.h>

namespace cudashim {

RunState::RunState(const Environment& environment, long pid) : pid_(pid) {
  std::string folder = value_of(environment, protocol::session_variable);
  if (folder.starts_with('/') && (mkdir((folder + "/state").c_str(), 0700) == 0 || errno == EEXIST))
    folder_ = folder + "/state";
}

std::string RunState::file_for(std::string_view kind, const std::string& subject) const {
  return cat(folder_, '/', kind, '-', digest(subject));
}

// A library's failure is made good only within its own process.
std::string RunState::file_for(Event failure, const std::string& name) const {
  return file_for("failure", cat(to_string(failure), ' ', failure == Event::load_failed ? pid_ : 0,
                                 ' ', base_name(name)));
}

void RunState::write(std::string_view kind, const std::string& text) const {
  if (std::string file = file_for(kind, text); !folder_.empty() && !is_file(file))
    write_file_atomically(file, text, 0600);
}

Strings RunState::read(std::string_view kind) const {
  Strings texts;
  for (const std::string& name : folder_.empty() ? Strings{} : list_folder(folder_))
    if (name.starts_with(kind) && !contains(name, "."))
      texts.push_back(text_in(cat(folder_, '/', name), 4 << 20));
  ranges::sort(texts);
  return texts;
}

void RunState::note(const Finding& finding) const {
  if (folder_.empty())
    return;
  if (finding.event == Event::redirect) {
    for (Event failure : {Event::load_failed, Event::launch_failed})
      unlink(file_for(failure, finding.name).c_str());
    write("redirect", finding.headline);
  } else if (finding.event == Event::probe && finding.cause.id != CauseId::none) {
    write("probe", finding.name);
  } else if (finding.level == Level::warn && finding.cause.id != CauseId::none) {
    write_file_atomically(file_for(finding.event, finding.name), to_json(finding).text(), 0600);
  }
}

void RunState::note_libraries(const Strings& loaded, const Strings& arrived,
                              const Environment& environment) const {
  if (folder_.empty())
    return;
  // An alias's file has a digest before its name, and so is of no family.
  bool has_cuda = ranges::any_of(loaded, family_of);
  for (const std::string& path : loaded) {
    if (family_of(path))
      write("used", absolute_path(path));
    unlink(file_for(Event::load_failed, path).c_str());
    if (!has_cuda || !framework_compiling_in(path))
      continue;
    // The job may have set these for itself, so the summary cannot take them from its own start.
    std::string text = path;
    for (const char* name :
         {"PATH", "CC", "XLA_FLAGS", "CUDA_ROOT", "CUDA_HOME", "TRITON_PTXAS_PATH"})
      text += cat('\0', name, '=', value_of(environment, name));
    write_file_atomically(file_for("compiler", dir_name(path)), text, 0600);
  }
  // A program that has missed libcuda.so, and then opened libcuda.so.1, has what it wanted.
  for (const std::string& path : arrived)
    for (const std::string& name : {stem_of(path) + ".so", elf::read(path).soname})
      unlink(file_for(Event::load_failed, name).c_str());
}

void RunState::note_start(const std::string& program) const {
  write("started", base_name(program));
  if (tool_of(program))
    write("used", absolute_path(program));
}

bool RunState::claim_summary() const {
  return !folder_.empty() && mkdir((folder_ + "/summed-up").c_str(), 0700) == 0;
}

Findings RunState::problems() const {
  Strings started = read("started");
  Findings problems;
  for (const std::string& json : read("failure")) {
    Finding finding = read_record(json).value_or(Record{}).finding;
    // A program that was missed in one place may have been started from another.
    bool was_found = finding.event == Event::launch_failed &&
                     finding.cause.id != CauseId::old_tool &&
                     finding.cause.id != CauseId::unknown && has(started, base_name(finding.name));
    if (!was_found && finding.event != Event::other)
      problems.push_back(std::move(finding));
  }
  return problems;
}

std::vector<RunState::Compiler> RunState::compilers() const {
  std::vector<Compiler> compilers;
  for (const std::string& text : read("compiler"))
    if (Strings fields = split(text, '\0'); !fields.empty())
      compilers.push_back({fields[0], parse_environment({fields.begin() + 1, fields.end()})});
  return compilers;
}

} // namespace cudashim
