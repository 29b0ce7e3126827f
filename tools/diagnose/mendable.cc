#include "diagnose/mendable.h"

#include "base/files.h"
#include "catalog/downloads.h"
#include "catalog/packages.h"
#include "inventory/programs.h"

#include <unistd.h>

namespace cudashim {
namespace {

template <typename Kind>
const Kind* first_action(const Fix& fix) {
  return fix.actions.empty() ? nullptr : std::get_if<Kind>(fix.actions.data());
}

// The finding's own fixes show whether a copy is installed, or can be had without root.
bool leads_to_a_copy(const Fix& fix, const Finding& finding) {
  if (const auto* rule = first_action<action::UseRule>(fix))
    return has({"exact", "auto"}, rule->rules[0]) && !contains(fix.text, "works once");
  const auto* install = first_action<action::Install>(fix);
  const Family* family = family_of(finding.name);
  const Tool* tool = tool_of(finding.name);
  if (!install || has({"apt", "dnf"}, install->manager) ||
      !download_megabytes(family ? family->wheel : tool->wheel, usual_cuda))
    return false;
  return ranges::any_of(install->requirements, [&](const std::string& text) {
    return text.starts_with(family ? family->wheel : tool->wheel) ||
           text.starts_with("cudatoolkit") || text.starts_with("cuda-toolkit") ||
           text.starts_with(family ? family->conda_package : tool->conda_package);
  });
}

// Nothing unless the job is a Python, in an environment that its files or its path tell.
Strings words_to_call_fix(const Finding& finding, const Inventory& inventory) {
  std::string python = python_of_job(finding.asker.requester, inventory.surroundings().programs);
  if (!python.starts_with('/'))
    return {};
  Strings words{own_command(inventory.environment()), "fix"};
  if (!same_file(dir_name(find_python("", inventory.environment()).path), dir_name(python)))
    append(words, {"--python", python});
  return words;
}

} // namespace

bool is_plain_cuda_name(const std::string& name) {
  const Family* family = family_of(name);
  return ranges::all_of(name,
                        [](char c) { return is_identifier_char(c) || c == '.' || c == '-'; }) &&
         (family ? family->versioning != Versioning::driver && contains(name, ".so")
                 : tool_of(name) != nullptr);
}

bool wants_a_copy(const Finding& finding) {
  using enum CauseId;
  CauseId cause = finding.cause.id;
  return finding.is_failure() && is_plain_cuda_name(base_name(finding.name)) &&
         (cause == not_installed || cause == other_version || cause == not_on_path ||
          cause == missing_dev_link || cause == shadowed || cause == removed_file);
}

bool is_about_packages(const Finding& finding) {
  CauseId cause = finding.cause.id;
  return cause == CauseId::other_package || cause == CauseId::cpu_build ||
         cause == CauseId::overwritten_files ||
         (!wants_a_copy(finding) && finding.cause.why.details.contains("other_package"));
}

const action::Install* plain_install(const Fix& fix) {
  const auto* it = fix.actions.size() == 1 ? first_action<action::Install>(fix) : nullptr;
  return it && it->verb == action::Install::Verb::install && !it->again && it->target.empty() &&
                 has({"pip", "uv", "conda", "mamba", "micromamba"}, it->manager)
             ? it
             : nullptr;
}

bool can_change_packages_for(const Finding& finding) {
  return is_about_packages(finding) && ranges::any_of(finding.cause.fixes, plain_install);
}

void offer_fix(Findings& findings, Inventory& inventory) {
  Strings names;
  for (const Finding& finding : findings)
    if (finding.is_problem() && wants_a_copy(finding))
      add_unique(names, base_name(finding.name));
  for (Finding& finding : findings) {
    Fixes& fixes = finding.cause.fixes;
    bool gets_copy =
        has(names, base_name(finding.name)) &&
        ranges::any_of(fixes, [&](const Fix& it) { return leads_to_a_copy(it, finding); });
    Strings words = gets_copy || (finding.is_problem() && can_change_packages_for(finding))
                        ? words_to_call_fix(finding, inventory)
                        : Strings{};
    if (words.empty())
      continue;
    if (!gets_copy) {
      fixes.emplace_back(action::Run{append(words, {"--packages"})},
                         "shows what would change, and can take it back");
      continue;
    }
    // By itself, the command sees what `doctor` sees, and that is sure only of the frameworks.
    std::optional<OwnedFile> owner = inventory.packages().owner_of(finding.asker.requester);
    if (!owner || !framework_of(owner->package) || finding.event == Event::launch_failed)
      append(words, names);
    // A folder beside the environment is the command's own way, without a variable to set. That
    // holds only if the environment can be enabled.
    const auto* install = first_action<action::Install>(fixes[0]);
    bool is_best = install &&
                   (!install->target.empty() || install->verb == action::Install::Verb::create) &&
                   access(packages_folder_of(finding.asker.requester).c_str(), W_OK) == 0;
    fixes.emplace(is_best ? fixes.begin() : fixes.end(), action::Run{words},
                  "plans a lasting repair that changes no package, and asks");
  }
}

} // namespace cudashim
