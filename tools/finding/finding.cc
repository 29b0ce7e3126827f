#include "finding/finding.h"

namespace cudashim {

static_assert(std::size(event_names) == static_cast<size_t>(Event::fork) + 1);
static_assert(std::size(cause_names) == static_cast<size_t>(CauseId::cpu_build) + 1);

Finding suspect(const std::string& name, const std::string& headline, Cause cause, Asker asker) {
  return {Event::suspect, name, headline, std::move(cause), std::move(asker)};
}

Finding notice(Level level, Event event, const std::string& name, const std::string& headline) {
  return {.event = event, .name = name, .headline = headline, .level = level};
}

std::string key_of(const Finding& finding) {
  std::string key = cat(to_string(finding.event), '\0', finding.name, '\0', finding.asker.requester,
                        '\0', to_string(finding.cause.id), '\0', finding.target, '\0');
  if (const std::optional<Redirect>& redirect = finding.redirect)
    return cat(key, to_string(redirect->verdict),
               to_string(redirect->smoke.value_or(Smoke{}).result));
  // A headline may name things that differ between hosts, so it counts only where nothing else can.
  bool is_told_apart = finding.is_failure() ||
                       (!finding.asker.requester.empty() && finding.cause.id != CauseId::none);
  return is_told_apart ? key : key + finding.headline;
}

void add_new(Findings& findings, const Findings& more) {
  for (const Finding& finding : more)
    if (ranges::find(findings, key_of(finding), key_of) == findings.end())
      findings.push_back(finding);
}

} // namespace cudashim
