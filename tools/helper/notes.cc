#include "helper/notes.h"

#include "base/files.h"
#include "shim/shared/protocol.h"

#include <sys/stat.h>
#include <unistd.h>

namespace cudashim {
namespace {

// A library that holds one of the compilers that never launch a missing tool.
constexpr std::pair<const char*, const char*> compilers[] = {
    {"xla_cuda_plugin.so", "XLA"},
    {"libtensorflow_cc.so", "XLA"},
    {"_pywrap_tensorflow_internal.so", "XLA"},
    {"libtriton.so", "Triton"}};

// "" outside a run, and once its folder is gone.
std::string notes_folder(const Scene& scene) {
  std::string session = value_of(scene.environment, protocol::session_variable);
  std::string folder = session + "/notes";
  return session.starts_with('/') && (mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST) ? folder
                                                                                           : "";
}

struct Notebook {
  std::string folder, pid;

  std::string page(std::string_view kind, const std::string& subject) const {
    return cat(folder, '/', kind, '-', digest(subject));
  }
  // A library's failure is made good only within its own process.
  std::string failure_page(const std::string& event, const std::string& name) const {
    return page("failure",
                cat(event, ' ', event == "load-failed" ? pid : "", ' ', base_name(name)));
  }
  static void write(const std::string& page, const Note& note) {
    write_file_atomically(page, join(environment_entries(note), cat('\0')), 0600);
  }
  void use(const std::string& path) const {
    if (std::string file = page("used", path); !is_file(file))
      write(file, {{"path", path}});
  }
};

void note_records(const Notebook& book, const Scene& scene) {
  for (const Record& record : scene.answer.records) {
    if (record.event == "redirect") {
      unlink(book.failure_page("load-failed", record.name).c_str());
      unlink(book.failure_page("launch-failed", record.name).c_str());
      Notebook::write(book.page("redirect", record.headline), {{"text", record.headline}});
    } else if (record.level == Level::warn && !record.text_field("cause").empty()) {
      Notebook::write(book.failure_page(record.event, record.name),
                      {{"event", record.event},
                       {"name", record.name},
                       {"headline", record.headline},
                       {"cause", record.text_field("cause")},
                       {"fix", record.text_field("fix")}});
    }
  }
}

void note_libraries(const Notebook& book, const Scene& scene) {
  Strings loaded = scene.question.all("loaded");
  bool has_cuda = false;
  for (const std::string& path : loaded) {
    // An alias's file has a digest before its name, and so is of no family.
    if (family_of(path)) {
      book.use(absolute_path(path));
      has_cuda = true;
    }
    unlink(book.failure_page("load-failed", path).c_str());
  }
  // A program that has missed libcuda.so, and then opened libcuda.so.1, has what it wanted.
  for (const std::string& path : scene.question.all("new"))
    for (const std::string& name : {stem_of(path) + ".so", elf::read(path).soname})
      unlink(book.failure_page("load-failed", name).c_str());

  for (const std::string& path : has_cuda ? loaded : Strings{}) {
    for (const auto& [library, compiler] : compilers) {
      if (!base_name(path).starts_with(library))
        continue;
      // The job may have set these for itself, so the summary cannot take them from its own start.
      Note note{{"compiler", compiler}, {"library", path}};
      for (const char* name :
           {"PATH", "CC", "XLA_FLAGS", "CUDA_ROOT", "CUDA_HOME", "TRITON_PTXAS_PATH"})
        note[name] = value_of(scene.environment, name);
      Notebook::write(book.page("compiler", cat(compiler, packages_folder_of(path))), note);
    }
  }
}

} // namespace

void keep_notes(const Scene& scene) {
  Notebook book{notes_folder(scene), scene.question.get("pid")};
  if (book.folder.empty())
    return;
  note_libraries(book, scene);
  note_records(book, scene);
  std::string program = scene.question.get("kind") == "start" ? scene.question.get("name") : "";
  if (!program.empty())
    Notebook::write(book.page("started", base_name(program)), {{"name", base_name(program)}});
  if (tool_of(program))
    book.use(absolute_path(program));
}

bool claim_summary(const Scene& scene) {
  std::string folder = notes_folder(scene);
  return !folder.empty() && mkdir((folder + "/summed-up").c_str(), 0700) == 0;
}

std::vector<Note> read_notes(const Scene& scene, std::string_view kind) {
  std::string folder = notes_folder(scene);
  std::vector<Note> notes;
  for (const std::string& name : folder.empty() ? Strings{} : list_folder(folder))
    if (name.starts_with(kind) && !contains(name, "."))
      notes.push_back(
          parse_environment(split(read_file(cat(folder, '/', name), 1 << 20).value_or(""), '\0')));
  return notes;
}

} // namespace cudashim
