#include "helper/redirect.h"

namespace cudashim {

Record to_record(const Redirect& redirect) {
  bool refused = !redirect.refusal.empty();
  const Judgement& judgement = redirect.judgement;
  bool forced = redirect.rule.kind == Rule::Kind::force && judgement.verdict > Verdict::adapted;
  Record record{refused || forced ? Level::warn : Level::info,
                refused ? "redirect-refused" : "redirect", redirect.name,
                cat(redirect.name, refused ? " is not redirected to " : " -> ", redirect.target)};
  if (redirect.refusal != judgement.evidence.text)
    record.line("because", redirect.refusal);
  if (!judgement.evidence.text.empty())
    record.line("verdict", cat(to_string(judgement.verdict), ": ", judgement.evidence.text));
  if (forced && !refused)
    record.line("warning", "forced against the verdict; results may be wrong");
  if (!refused || redirect.smoke.result == Smoke::Result::failed ||
      contains(redirect.refusal, "smoke"))
    record.line("smoke", cat(to_string(redirect.smoke.result), ": ", redirect.smoke.reason.text));
  record.field("requester", redirect.requester).field("target", redirect.target);
  record.field("rule", redirect.rule.text).field("verdict", to_string(judgement.verdict));
  record.field("evidence", judgement.evidence.text)
      .field("smoke", to_string(redirect.smoke.result));
  return record.field("smoke_reason", redirect.smoke.reason.text);
}

Record waiting_record(const std::string& family, std::chrono::seconds limit) {
  Record record{Level::info, "waiting", family,
                phrase("the smoke run of {} waits for the driver to compile PTX", family)};
  record.line("because", "a library that is older than the GPU is compiled at its first use, which "
                         "can take minutes");
  return record.line("limit", cat(limit.count(), " s (CUDASHIM_SMOKE_TIMEOUT)"));
}

const Rules& automatic_rules() {
  static const Rules rules({{Rule::Kind::automatic, "", "", "auto"}}, {});
  return rules;
}

} // namespace cudashim
