// What the files of this folder share. Each kind of subject has an `examine`.
#pragma once

#include "diagnose/diagnose.h"
#include "explain/refusals.h"

namespace cudashim {

inline Diagnosis begin(const Context& context, const loader::LinkMap& map) {
  return {std::make_unique<Inventory>(context.inventory_for(map))};
}

Diagnosis examine(const Context& context, const subject::GpuCode& it);
Diagnosis examine(const Context& context, const subject::FailedTool& it);
Diagnosis examine(const Context& context, const subject::FailedLookup& it);
Diagnosis examine(const Context& context, const subject::Died& it);
Diagnosis examine(const Context& context, const subject::FailedJob& it);
Diagnosis examine(const Context& context, const subject::FinishedJob& it);
Diagnosis examine(const Context& context, const subject::Compiler& it);
Diagnosis examine(const Context& context, const subject::Toolchain& it);

// As explain_refusal. For a function of CUDA's, it also tells which releases have it.
Finding explain_with_releases(const RefusedLoad& it, const std::string& name, int caller);

} // namespace cudashim
