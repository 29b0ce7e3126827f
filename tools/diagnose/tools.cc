#include "diagnose/examine.h"

#include "base/files.h"

namespace cudashim {

Diagnosis examine(const Context& context, const subject::FailedTool& it) {
  Diagnosis result = begin(context, it.map);
  FailedStep step = it.step;
  step.chain = it.map.chain(loader::LinkMap::program);
  result.findings = {
      explain_step(step, it.loaded, it.started, *result.inventory)
          .value_or(notice(Level::debug, Event::probe, base_name(step.path),
                           phrase("{} ended with status {}, and cudashim knows no cause", step.path,
                                  step.status)))};
  if (it.tells_itself)
    result.findings[0].asker = step.path;
  return result;
}

Diagnosis examine(const Context& context, const subject::Compiler& it) {
  Diagnosis result = begin(context, it.map);
  result.findings = check_compiler(*it.kind, it.packages, *result.inventory);
  return result;
}

Diagnosis examine(const Context& context, const subject::Toolchain& it) {
  Diagnosis result = begin(context, it.map);
  result.findings = foresee_builds(it.framework, it.built_for, *result.inventory);
  return result;
}

} // namespace cudashim
