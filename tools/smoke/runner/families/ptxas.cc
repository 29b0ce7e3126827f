#include "base/files.h"
#include "base/process.h"
#include "smoke/runner/families.h"
#include "smoke/runner/kernel.h"
#include "smoke/runner/signals.h"

#include <cstdlib>

namespace cudashim::smoke {
namespace {

// A private folder that holds the kernel's PTX.
struct Workspace {
  Workspace() {
    for (const std::string& parent : temporary_folders(current_environment())) {
      folder = parent + "/cudashim-smoke-XXXXXX";
      if (!mkdtemp(folder.data()))
        continue;
      if (write_file_atomically(input(), Kernel::ptx, 0600))
        return;
      remove_tree(folder);
    }
    throw Skipped("no temporary folder can be written");
  }
  ~Workspace() { remove_tree(folder); }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  std::string input() const { return folder + "/smoke.ptx"; }
  std::string output() const { return folder + "/smoke.cubin"; }

  std::string folder;
};

std::string assemble(const std::string& ptxas, Architecture architecture) {
  Workspace workspace;
  SignalsAsAtStart signals;
  Outcome run = run_to_end(
      {{ptxas, "-arch=" + architecture.name(), workspace.input(), "-o", workspace.output()},
       current_environment()});
  if (run.start_error)
    throw Failed(phrase("cannot run {}: {}", ptxas, error_text(run.start_error)));
  if (run.timed_out)
    throw Failed(phrase("{} did not finish", ptxas));
  if (run.signal && !is_crash(run.signal))
    throw Skipped(phrase("{} was ended from outside, by signal {}", ptxas, run.signal));
  if (run.signal)
    throw Failed(phrase("{} died of signal {}", ptxas, run.signal));
  if (run.status != 0)
    throw refusal(phrase("{} exited with status {}", ptxas, run.status), run.err + run.out);
  return text_in(workspace.output(), size_t{16} << 20);
}

} // namespace

Compiler open_ptxas(const Target& target) {
  return {.compile = std::bind_front(assemble, target.path)};
}

} // namespace cudashim::smoke
