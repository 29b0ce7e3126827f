#include "helper/run_state.h"

#include "base/files.h"
#include "catalog/families.h"
#include "catalog/frameworks.h"
#include "elf/file.h"
#include "finding/print.h"
#include "helper/trails.h"
#include "shim/shared/protocol.h"
#include "shim/shared/trail.h"

#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace cudashim {

RunState::RunState(const Environment& environment, long pid) : pid_(pid), time_(trail_time()) {
  std::string folder = value_of(environment, protocol::session_variable);
  if (folder.starts_with('/') && (mkdir((folder + "/state").c_str(), 0700) == 0 || errno == EEXIST))
    folder_ = folder + "/state";
}

std::string RunState::file_for(std::string_view kind, const std::string& subject) const {
  return cat(folder_, '/', kind, '-', digest(subject));
}

// A library's failure is made good only within its own process.
std::string RunState::file_for(Event failure, const std::string& name) const {
  // Many packages call their extension _C, and one is no cure for another.
  bool is_extension = failure == Event::load_failed && !base_name(name).starts_with("lib");
  return file_for("failure", cat(to_string(failure), ' ', failure == Event::load_failed ? pid_ : 0,
                                 ' ', is_extension ? name : base_name(name)));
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

// Each is a line of numbers, and then a record.
std::vector<RunState::Seen> RunState::read_findings(std::string_view kind) const {
  std::vector<Seen> all;
  for (const std::string& text : read(kind)) {
    size_t end = text.find('\n');
    Strings numbers = split(text.substr(0, end), ' ');
    auto number = [&numbers](size_t at) { return parse_number(numbers[at]).value_or(0); };
    if (std::optional<Record> record = read_record(text.substr(end + 1));
        record && record->finding.event != Event::other && numbers.size() == 4)
      all.push_back({record->finding, number(0), number(1), number(2) != 0, number(3)});
  }
  return all;
}

void RunState::note(const Finding& finding) {
  if (folder_.empty())
    return;
  auto keep = [&](const std::string& file) {
    write_file_atomically(
        file,
        phrase("{} {} {:d} {}\n{}", pid_, time_, is_fatal_, noted_++, to_json(finding).text()),
        0600);
  };
  if (finding.event == Event::redirect) {
    for (Event failure : {Event::load_failed, Event::launch_failed})
      unlink(file_for(failure, finding.name).c_str());
    write("redirect", finding.headline);
    if (finding.redirect && !finding.redirect->trapped.empty())
      write("trapped", join(finding.redirect->trapped, " "));
  } else if (finding.event == Event::probe && finding.cause.id != CauseId::none) {
    keep(file_for("probe", finding.name));
  } else if (finding.level == Level::warn && finding.cause.id != CauseId::none) {
    if (finding.event == Event::load_failed && family_of(finding.name))
      write("missed", cat(pid_, ' ', stem_of(finding.name)));
    // A program that has missed a bare name often tries a path next. The first has the better fix.
    std::string file = file_for(finding.event, finding.name);
    if (finding.cause.id != CauseId::not_on_path || !contains(finding.name, "/") || !is_file(file))
      keep(file);
  }
}

bool RunState::claim_cure(const Finding& finding) const {
  if (folder_.empty() || finding.event != Event::load_failed || !finding.is_problem() ||
      finding.repaired || is_fatal_ || finding.cause.fixes.empty())
    return true;
  // The same advice may mean something else for each name. The same command cannot.
  std::string command = finding.cause.fixes[0].command();
  std::string cure =
      cat(pid_, ' ', to_string(finding.cause.id), ' ', command.empty() ? finding.name : command);
  return mkdir(file_for("cure", cure).c_str(), 0700) == 0 || errno != EEXIST;
}

void RunState::note_opened(const std::string& name, const std::string& caller) const {
  // A job may have millions of healthy processes, and those must leave nothing.
  if (family_of(name) && is_file(file_for("missed", cat(pid_, ' ', stem_of(name)))))
    write("opened", cat(pid_, ' ', stem_of(name), ' ', caller));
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
    for (const std::string& name : {path, base_name(path)})
      unlink(file_for(Event::load_failed, name).c_str());
    if (!has_cuda || !framework_compiling_in(path))
      continue;
    // The job may have set these for itself, so the summary cannot take them from its own start.
    std::string text = path;
    for (const char* name :
         {"PATH", "CC", "XLA_FLAGS", "CUDA_ROOT", "CUDA_HOME", "TRITON_PTXAS_PATH",
          "TRITON_PTXAS_BLACKWELL_PATH", "TRITON_LIBDEVICE_PATH"})
      text += cat('\0', name, '=', value_of(environment, name));
    write_file_atomically(file_for("compiler", dir_name(path)), text, 0600);
  }
  // A program that has missed libcuda.so, and then opened libcuda.so.1, has what it wanted.
  for (const std::string& path : arrived)
    for (const std::string& name : {stem_of(path) + ".so", elf::read(path).soname})
      unlink(file_for(Event::load_failed, name).c_str());
}

void RunState::note_start(const std::string& program) {
  take_failures_as_fatal();
  write("started", base_name(program));
  if (tool_of(program))
    write("used", absolute_path(program));
}

bool RunState::is_summed_up() const {
  return !folder_.empty() && is_folder(folder_ + "/summed-up");
}

bool RunState::claim_summary() const {
  return !folder_.empty() && mkdir((folder_ + "/summed-up").c_str(), 0700) == 0;
}

std::vector<RunState::Seen> RunState::problems() const {
  Strings started = read("started"), opened = read("opened");
  std::vector<Seen> problems = read_findings("failure");
  // A program that was missed in one place may have been started from another.
  std::erase_if(problems, [&started](const Seen& it) {
    const Finding& finding = it.finding;
    constexpr CauseId of_started[] = {CauseId::old_tool, CauseId::other_version,
                                      CauseId::host_compiler, CauseId::unknown};
    return finding.event == Event::launch_failed &&
           ranges::count(of_started, finding.cause.id) == 0 &&
           has(started, base_name(finding.name));
  });
  for (Seen& it : problems) {
    const Asker& asker = it.finding.asker;
    // All of Python's packages ask through ctypes, so there one request tells nothing of another.
    it.has_alternative =
        asker.relation == Relation::opened && !base_name(asker.requester).starts_with("_ctypes.") &&
        has(opened, cat(it.pid, ' ', stem_of(it.finding.name), ' ', asker.requester));
  }
  return problems;
}

Strings RunState::trapped() const {
  Strings names;
  for (const std::string& name : split(join(read("trapped"), " "), ' '))
    if (!name.empty())
      add_unique(names, name);
  return names;
}

std::vector<std::pair<std::string, std::string>> RunState::called_traps() const {
  std::vector<std::pair<std::string, std::string>> calls;
  std::string session = dir_name(folder_);
  for (const std::string& name : folder_.empty() ? Strings{} : list_folder(session)) {
    std::error_code ignored;
    std::string text = name.starts_with(trail::trap_prefix)
                           ? std::filesystem::read_symlink(cat(session, '/', name), ignored)
                           : "";
    if (size_t blank = text.find(' '); blank != std::string::npos)
      calls.emplace_back(text.substr(0, blank), text.substr(blank + 1));
  }
  ranges::sort(calls);
  return calls;
}

std::vector<RunState::Compiler> RunState::compilers() const {
  std::vector<Compiler> compilers;
  for (const std::string& text : read("compiler"))
    if (Strings fields = split(text, '\0'); !fields.empty())
      compilers.push_back({fields[0], parse_environment({fields.begin() + 1, fields.end()})});
  return compilers;
}

} // namespace cudashim
