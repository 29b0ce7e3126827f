#include "compat/store.h"

#include "compat/alias_design.h"

namespace cudashim {

bool store_aliases(Plan& plan, Cache& cache) {
  for (Step& step : plan.steps) {
    if (step.alias_name.empty())
      continue;
    const Decision* decision = step.decision >= 0 ? &plan.decisions[step.decision] : nullptr;
    Alias alias = decision ? design_alias(decision->use, step.library, decision->judgement.verdict)
                           : plain_alias(step.alias_name, step.library);
    step.alias_path = cache.store_alias(step.alias_name, write_alias(alias));
    if (step.alias_path.empty())
      return false;
  }
  return true;
}

} // namespace cudashim
