// The bundle's one command. See docs/gpu-check.md.
#include "tests/bundle/run/rows.h"

#include <cstdio>

namespace cudashim::bundle {
namespace {

constexpr const char* usage =
    "usage: run [--log FILE] [ROOT...]\n"
    "Checks cudashim on this machine's GPU, with CUDA 13.\n"
    "  ROOT        A toolkit, conda prefix or site-packages. By default they are searched for.\n"
    "  --log FILE  Where each program's output goes. By default gpu-check.log.\n";

bool check_all(const std::string& log, const Strings& roots) {
  Launcher launcher(log);
  Machine machine = examine_machine(launcher, roots);
  Table table(launcher);
  for (const auto& [name, value] : machine.facts)
    table.print(padded(name, 11) + value);
  table.print(padded("log", 11) + log);
  table.print("");

  // The quick rows come first, and the slowest gets the time that is left.
  Check check{launcher, machine, table};
  add_smoke_rows(check);
  add_wrong_library_row(check);
  Strings built = split(last_line(read_file(launcher.file("releases.txt"), 64).value_or("")), ' ');
  for (int release : {12, 11}) {
    if (release == 11 && !has(built, "11")) {
      table.row("CUDA 11", [] {
        return Verdict{Result::skipped, "the bundle was built without it"};
      });
      continue;
    }
    add_network_rows(check, release);
    add_adapter_rows(check, release);
  }
  add_adapter_rows(check, 13);
  add_ctranslate2_row(check);
  return table.finish(machine.has_gpu);
}

int run(const Strings& words) {
  std::string log = "gpu-check.log";
  Strings roots;
  for (size_t at = 0; at < words.size(); ++at) {
    if (words[at] == "--help") {
      fputs(usage, stdout);
      return 0;
    }
    if (words[at] == "--log" && at + 1 < words.size())
      log = words[++at];
    else if (is_folder(words[at]))
      roots.push_back(absolute_path(words[at]));
    else
      throw std::runtime_error(
          cat(printable(words[at]), " is not an option or a folder\n", trim(usage)));
  }
  return check_all(absolute_path(log), roots) ? 0 : 1;
}

} // namespace
} // namespace cudashim::bundle

int main(int argc, char** argv) try {
  return cudashim::bundle::run({argv + 1, argv + argc});
} catch (const std::exception& problem) {
  fprintf(stderr, "run: %s\n", problem.what());
  return 2;
}
