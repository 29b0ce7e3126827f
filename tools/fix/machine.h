// Lends an Examiner the cache and a way to ask the driver about the GPU.
#pragma once

#include "health/health.h"
#include "inventory/machine.h"
#include "smoke/gate.h"

namespace cudashim::fix {

struct Machine {
  // A `capability` or a `driver` that is given stands in for this machine's.
  Machine(Examiner& examiner, int capability, const std::string& driver)
      : cache(examiner.context.settings.cache, examiner.context.environment),
        gate(examiner.context.settings, examiner.context.environment, &cache,
             examiner.context.while_waiting) {
    examiner.context.assumed_driver = driver;
    examiner.context.cache = &cache;
    examiner.for_another_machine = capability != 0 || !driver.empty();
    examiner.ask_for_gpu = [this, capability, driver](const loader::LinkMap& map) {
      Limits limits = capability ? Limits{newest_cuda(map), capability} : gate.limits(map);
      if (!driver.empty())
        limits.driver = newest_cuda(driver);
      return limits;
    };
  }
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  Cache cache;
  Gate gate;
};

} // namespace cudashim::fix
