#include "health/checks.h"

namespace cudashim {

Findings check_source_builds(const Examiner& examiner, const std::vector<Framework>& frameworks) {
  subject::Toolchain it{examiner.started(examiner.python.path)};
  for (const Framework& framework : frameworks) {
    if (framework.kind->builds_extensions && framework.for_cuda) {
      it.framework = framework.title;
      it.built_for = framework.toolkits;
    }
  }
  return examiner.findings(it);
}

} // namespace cudashim
