// What the files of this folder share. Each kind of subject has an `examine`.
#pragma once

#include "diagnose/diagnose.h"

namespace cudashim {

inline Diagnosis begin(const Context& context, const loader::LinkMap& map) {
  return {std::make_unique<Inventory>(context.inventory_for(map))};
}

Diagnosis examine(const Context& context, const subject::GpuCode& it);
Diagnosis examine(const Context& context, const subject::FailedTool& it);

} // namespace cudashim
