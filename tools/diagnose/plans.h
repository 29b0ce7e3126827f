// Plans for one load: under the user's rules, and under others, to tell which rule would help.
#pragma once

#include "diagnose/diagnose.h"

namespace cudashim {

// Sets `rules`, and keeps those of the user's variable that they do not replace.
Fix use_rules(const Context& context, const std::vector<Rule>& rules,
              const std::string& comment = "");

class Plans {
public:
  // The load must miss something.
  Plans(const Context& context, const subject::Load& load, Inventory& inventory);

  Plan under(const Rules& rules);
  // Whichever of `exact`, `auto` and `try` would serve `name`, and is not in force already.
  Fixes rules_to_repair(const std::string& name);
  // The narrowest rules that would take a target that `plan` refuses, and what they risk.
  std::optional<Fix> rules_to_go_further(const Plan& plan);

private:
  Planning planning(const Rules& rules);

  const Context& context_;
  const subject::Load& load_;
  Inventory& inventory_;
  std::optional<OtherPackages> others_;
  std::shared_ptr<Judged> judged_ = std::make_shared<Judged>();
  // Under `try`, which takes the weakest rule that will do: this load, and the package's next ones.
  std::optional<Plan> trial_;
  std::vector<Decision> later_;
};

} // namespace cudashim
