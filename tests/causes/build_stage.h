// Stages source builds, with the machine's real compiler, linker and build tools.
#pragma once

#include "tests/causes/stage.h"

namespace cudashim::test {

struct BuildStage : Stage {
  BuildStage() {
    environment["PATH"] = "/usr/bin:/bin";
    environment["HOME"] = root + "/home";
    write("empty.c", "int main() { return 0; }\n");
  }

  // Some machines have CUDA's files in /usr/local/lib and /usr/local/include.
  void without_local_cuda() {
    if (!expand_pattern("/usr/local", "*/*cu*.*").empty())
      and_then("mount -t tmpfs none /usr/local");
  }
  Run built(const Strings& command, const Environment& extra = {}) const {
    return under_run(on_machine(command), extra);
  }

  // A program that states its release, as NVIDIA's tools do, and ends with `status`.
  std::string tool(const std::string& path, const std::string& release, int status = 0) const {
    return program(path, cat("#include <stdio.h>\nint main(int count, char** words) {",
                             "if (count > 99) puts(\"Cuda compilation tools, release ", release,
                             ", V\"); puts(\"", release, "\"); return ", status, "; }"));
  }
  // Runs a script as the job, and prints "built" if it succeeds.
  static Strings job(const std::string& script) {
    return {"/bin/bash", "-c", "{ " + script + "; } && echo built"};
  }
  bool cures(const Record& record, const Strings& command, const Environment& extra = {}) const {
    std::string output = after_fix(record, command, extra);
    UNSCOPED_INFO(output);
    return output.ends_with("built\n");
  }
  // The names of what the summary has as problems.
  std::string problems(const Strings& command, const Environment& extra = {}) const {
    Records summaries = built(command, extra).all("summary");
    return summaries.empty() ? "" : summaries[0]["problems"];
  }
};

} // namespace cudashim::test
