// A machine with a root folder of its own, so that a test decides which devices, cards and marks of
// a container it has.
#pragma once

#include "tests/causes/stage.h"

namespace cudashim::test {

struct Host : Stage {
  Host() {
    bare_machine();
    and_then("here=$PWD; mkdir -p top; mount -t tmpfs none top; mkdir top/dev top/sys top/.old;"
             "for one in /*; do"
             "  if test -L $one; then cp -P $one top;"
             "  elif test -d $one && ! test -e top$one; then"
             "    mkdir top$one; mount --rbind $one top$one; fi;"
             "done;"
             "touch top/dev/null; mount --bind /dev/null top/dev/null;"
             "cd top; /sbin/pivot_root . .old; cd \"$here\"");
  }

  // The files in `folder` of the sandbox appear in the system's folder `place`.
  void lay_over(const std::string& folder, const std::string& place) {
    and_then(cat("mount -t overlay none -o lowerdir=", *this / folder, ':', place, ' ', place));
  }
  void container(const std::string& kind) {
    and_then(std::map<std::string, std::string>{
        {"docker", "touch /.dockerenv"},
        {"podman", "touch /run/.containerenv"},
        {"apptainer", "mkdir -p /.singularity.d/libs"},
        {"kubernetes", "touch /run/.containerenv; mkdir -p /run/secrets/kubernetes.io"},
        {"enroot", "mount -t tmpfs none /etc; touch /.lock /etc/rc /.dockerenv"}}
                 .at(kind));
  }
  // A working GPU, with the driver's library on LD_LIBRARY_PATH.
  void gpu(const std::string& version = "550.54.15", const std::string& model = "NVIDIA H100") {
    environment["LD_LIBRARY_PATH"] = dir_name(driver("driver", version));
    kernel_module(version, model);
    and_then("touch /dev/nvidia0 /dev/nvidiactl /dev/nvidia-uvm");
  }
  // This must be the last step. The user still owns the files, but has no privileges.
  void drop_root() { and_then("set -- /usr/bin/unshare -U \"$@\""); }

  Strings doctor_command() const { return {built("bin/cudashim"), "doctor", "--json"}; }
  Record doctor(const Environment& extra = {}) const {
    return parse_document(run(on_machine(doctor_command()), extra).out);
  }
  // The one finding of `doctor`.
  Record problem(const Environment& extra = {}) const {
    Record all = doctor(extra), only;
    CAPTURE(all["findings"]);
    REQUIRE((!all["findings.0"].empty() && all["findings.1"].empty()));
    const std::string first = "findings.0.";
    for (const auto& [name, value] : all.fields)
      if (name.starts_with(first))
        only.fields[name.substr(first.size())] = value;
    return only;
  }
  // What `doctor` finds after the record's first fix.
  std::string findings_after_fix(const Record& record, const Environment& extra = {}) const {
    return parse_document(after_fix(record, doctor_command(), extra))["findings"];
  }
};

} // namespace cudashim::test
