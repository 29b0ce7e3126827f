#include "diagnose/examine.h"

#include "base/files.h"

namespace cudashim {

Diagnosis examine(const Context& context, const subject::FailedTool& it) {
  Diagnosis result = begin(context, it.map);
  result.findings = {
      explain_tool_exit(it.path, it.status, it.map.chain(loader::LinkMap::program),
                        *result.inventory)
          .value_or(notice(Level::debug, Event::probe, base_name(it.path),
                           phrase("{} ended with status {}, and no newer one is installed", it.path,
                                  it.status)))};
  return result;
}

} // namespace cudashim
