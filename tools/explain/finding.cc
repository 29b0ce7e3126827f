#include "explain/finding.h"

#include "base/files.h"

namespace cudashim {

Record to_record(const Finding& finding, Level log_level) {
  const Prospect& prospect = finding.prospect;
  std::string fix = finding.cause.fix;
  if (!prospect.rule.empty())
    fix += cat(fix.empty() ? "" : ", or ", "set CUDASHIM_REDIRECT=", prospect.rule,
               prospect.evidence.empty() ? "" : cat(" (", prospect.evidence, ")"));

  Record record{Level::warn, finding.event, finding.name, finding.headline};
  record.line(finding.relation, describe_chain(finding.chain));
  if (finding.show_tried || log_level >= Level::debug)
    record.line("tried", join_some(finding.tried, log_level >= Level::debug ? 200 : 12));
  record.line("cause", finding.cause.why);
  if (!prospect.repaired)
    record.line("matters", finding.matters).line("fix", fix);
  record.field("requester", finding.chain.front()).field("chain", finding.chain);
  record.field("cause", finding.cause.id).field("fix", fix);
  return record.field("tried", finding.tried).field("installed", finding.installed);
}

std::string describe_chain(const Strings& chain) {
  Strings names;
  for (const std::string& path : chain)
    names.push_back(base_name(path));
  return join(names, " <- ");
}

std::string export_first(const std::string& variable, const std::string& folder) {
  return cat("export ", variable, '=', shell_quote(folder), "\"${", variable, ":+:$", variable,
             "}\"");
}

} // namespace cudashim
