// The rows about whole programs, which compare their own results with the CPU's.
#include "tests/bundle/run/rows.h"
#include "tests/bundle/status.h"

namespace cudashim::bundle {
namespace {

const Environment::value_type no_tf32{"NVIDIA_TF32_OVERRIDE", "0"};

Verdict network(const Check& check, int release, const std::string& verify) {
  const Machine& machine = check.machine;
  // cuDNN keeps its soname across CUDA majors, so the loader can be given it.
  Environment settings = finding(check.launcher, machine.installed("cudnn").path);
  settings.insert({{"CUDASHIM_VERIFY", verify}, no_tf32});
  Run run =
      check.launcher.under_auto({check.launcher.file(cat("programs/network-", release))}, settings);
  return judge_program(machine, run,
                       {{old_runtime(release), machine.installed("cudart").name},
                        {cat("libcublas.so.", release), machine.installed("cublas").name},
                        {cat("libcublasLt.so.", release), machine.installed("cublasLt").name}});
}

Verdict ctranslate2(const Check& check) {
  const Machine& machine = check.machine;
  if (machine.python.empty())
    return {Result::skipped, "there is no python3 on PATH"};
  // For a GPU that it has no cubins for, the driver compiles its PTX first, which is slow.
  Run run = check.launcher.under_auto({machine.python, "-I", "-S", "-u",
                                       check.launcher.file("ctranslate2/score.py"),
                                       check.launcher.scratch + "/ctranslate2"},
                                      {{"OMP_NUM_THREADS", "2"}, no_tf32}, Launcher::total_limit);
  if (run.status == ::bundle::exit_unsuited)
    return {Result::skipped, ending_of(run)};
  return judge_program(machine, run, {{"libcublas.so.12", machine.installed("cublas").name}});
}

} // namespace

void add_network_rows(const Check& check, int release) {
  for (const char* verify : {"auto", "require"})
    check.table.row(cat("network ", release, ", verify=", verify),
                    [&] { return network(check, release, verify); });
}

void add_ctranslate2_row(const Check& check) {
  check.table.row("CTranslate2 on cuBLAS 13", [&] { return ctranslate2(check); });
}

} // namespace cudashim::bundle
