#include "helper/helper.h"

#include "base/files.h"

#include <sys/stat.h>

namespace cudashim {

Helper::Helper(Context about, long process)
    : context(std::move(about)), pid(process), cache(context.settings.cache, context.environment),
      run(context.environment, process) {}

LogStyle Helper::log_style() const {
  return {context.settings.level, context.settings.json, pid, rank_in(context.environment)};
}

Gate Helper::gate() {
  return {context.settings, context.environment, &cache, context.while_waiting,
          [this](const std::string& family) {
            log_now(render(waiting_for_driver(family, context.settings), log_style()));
          }};
}

void Helper::report(const Findings& findings) {
  const std::string& ignore = context.settings.ignore;
  for (Finding finding : findings) {
    if ((finding.is_failure() || finding.event == Event::suspect) &&
        (is_ignored(ignore, finding.name.c_str()) || is_ignored(ignore, asked_for.c_str())))
      finding.level = Level::debug;
    if (struct stat status{};
        family_of(base_name(finding.target)) && stat(finding.target.c_str(), &status) == 0)
      finding.target_size = status.st_size;
    run.note(finding);
    answer.findings.push_back(std::move(finding));
  }
}

void Helper::finish() {
  if (std::string complaint = cache.complaint(); !complaint.empty())
    report({notice(Level::error, Event::error, "CUDASHIM_CACHE",
                   cache.folder().empty() ? complaint
                                          : phrase("{}; using {}", complaint, cache.folder()))});
  if (!context.settings.json && context.settings.level < Level::debug) {
    answer.findings = one_for_each_root(answer.findings);
    // The summary counts those that are left out here.
    for (Finding& finding : answer.findings)
      if (!run.claim_cure(finding))
        finding.level = Level::debug;
  }
  share_among_ranks(*this);
}

Finding waiting_for_driver(const std::string& family, const Settings& settings) {
  Finding finding =
      notice(Level::info, Event::waiting, family,
             phrase("the smoke run of {} waits for the driver to compile PTX", family));
  finding.rows = {
      {"because",
       "a library that is older than the GPU is compiled at its first use, which can take minutes"},
      {"limit", phrase("{} s (CUDASHIM_SMOKE_TIMEOUT)", settings.smoke_timeout.count())}};
  return finding;
}

} // namespace cudashim
