// What earlier releases offered is still there. The test describes today's program in the lines of
// surface.txt, and every stored line must be among them:
//
//   doctor.driver.cuda: str                        a JSON member of a command or an event
//   doctor.findings[]                              a list
//   redirect libcublas.so.9.0 verdict=compatible   a value in the job's log
//   doctor exits 1                                 an exit status
//   doctor --json                                  a command and its flag
//   CUDASHIM_LOG                                   a variable
#include "tests/released/release.h"

#include <nlohmann/json.hpp>
#include <set>

using namespace cudashim;
using namespace cudashim::test;
using Json = nlohmann::json;

namespace {

// Splits at all but letters, digits, - and _.
Strings words_of(std::string text) {
  for (char& c : text)
    if (!isalnum(static_cast<unsigned char>(c)) && c != '-' && c != '_')
      c = ' ';
  return split(text, ' ');
}

struct Surface : Job {
  Run command(Strings words, const Environment& extra = {}) const {
    words.insert(words.begin(), built("bin/cudashim"));
    return run(words, extra);
  }

  void add_members(const Json& value, const std::string& name) {
    if (value.is_object()) {
      for (const auto& member : value.items())
        add_members(member.value(), cat(name, '.', member.key()));
    } else if (value.is_array()) {
      lines.insert(name + "[]");
      for (const Json& item : value)
        add_members(item, name + "[]");
    } else {
      lines.insert(cat(name, ": ",
                       value.is_string()           ? "str"
                       : value.is_number_integer() ? "int"
                                                   : value.type_name()));
    }
  }

  void add_runs() {
    for (int rank : {0, 1, 2}) {
      std::string rule = rank < 2 ? "auto" : "off";
      Run done = command({"run", "--redirect", rule, "--log", "trace", "--log-format", "json",
                          "--log-file", log, "--", path},
                         {{"RANK", cat(rank)}});
      lines.insert(cat("run ", rule, " exits ", done.status));
    }
    lines.insert(cat("run ('--redirect', 'exakt', 'true') exits ",
                     command({"run", "--redirect", "exakt", "true"}).status));
    lines.insert(cat("run ('no-such-tool',) exits ", command({"run", "no-such-tool"}).status));
  }

  void add_records() {
    for (const std::string& line : split(trim(stored(log)), '\n')) {
      Record record = parse_document(line);
      add_members(Json::parse(line), record["event"]);
      for (const char* key : {"cause", "verdict", "smoke"})
        lines.insert(
            cat(record["event"], ' ', base_name(record["name"]), ' ', key, '=', record[key]));
    }
  }

  void add_documents() {
    for (Strings words : {Strings{"list"}, Strings{"why", extension, "--alone"}, Strings{"doctor"},
                          Strings{"check", "libcublas.so.9.0", "--for", framework},
                          Strings{"smoke", "cublas"}, Strings{"cache"}, Strings{"report", log}}) {
      words.emplace_back("--json");
      Run done = command(words);
      INFO(join(words, " ") << '\n' << done.err);
      add_members(Json::parse(done.out), words[0]);
      lines.insert(cat(words[0], " exits ", done.status));
    }
  }

  void add_flags_and_variables() {
    // The help lists each command as "  NAME  what it does".
    for (const std::string& line : split(command({"--help"}).out, '\n')) {
      size_t end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 2);
      if (!line.starts_with("  ") || end == 2 || line.find("  ", 2) != end)
        continue;
      std::string name = line.substr(2, end - 2), help = command({name, "--help"}).out;
      for (const std::string& word : words_of(help.substr(0, help.find("Example"))))
        if (word.starts_with("--"))
          lines.insert(cat(name, ' ', word));
    }
    for (const std::string& word : words_of(command({"manual"}).out))
      if (size_t at = word.find("CUDASHIM_"); at != std::string::npos)
        lines.insert(word.substr(at));
  }

  std::string log = *this / "job.jsonl";
  std::set<std::string> lines;
};

} // namespace

TEST_CASE("released commands, flags, variables, exit codes and JSON members are still there") {
  Surface today;
  // The lines were taken on a machine with no driver and no cuDNN 7.
  skip_if_installed("libcuda.so.1");
  skip_if_installed("libcudnn.so.7");
  today.add_runs();
  today.add_records();
  today.add_documents();
  today.add_flags_and_variables();
  for (const std::string& release : releases())
    for (const std::string& line : split(trim(stored(release + "/surface.txt")), '\n')) {
      INFO(release << " promised: " << line);
      CHECK(today.lines.contains(line));
    }
}
