// The report for a terminal, and for a bug report.
#include "report/report.h"

#include "finding/markdown.h"

namespace cudashim::report {

void write_text(const Report& report, FILE* out) {
  put(out, overview(report) + '\n');
  for (const Difference& difference : report.differences)
    put(out, '\n' + as_text(describe(report, difference)));
  for (const Tally& tally : report.fold.findings)
    put(out, '\n' + as_text(describe(report, tally)));
  if (Strings list = notes(report); !list.empty())
    put(out, cat('\n', join(list, "\n"), '\n'));
}

void write_markdown(const Report& report, const std::string& home, const std::string& user,
                    FILE* out) {
  Mask mask(home, user);
  for (const Difference& difference : report.differences)
    mask.learn(as_text(describe(report, difference)));
  for (const Tally& tally : report.fold.findings)
    for (const std::string& text : {as_text(describe(report, tally)),
                                    tally.example.finding.asker.requester, tally.example.program})
      mask.learn(text);

  put(out, cat("## cudashim " CUDASHIM_VERSION " report\n\n", overview(report), ".\n"));
  if (!report.differences.empty())
    put(out, phrase("\n### Differences between {}\n", compared(report)));
  for (const Difference& difference : report.differences)
    put(out, fenced(mask.apply(as_text(describe(report, difference)))));
  if (!report.fold.findings.empty())
    put(out, "\n### Findings\n");
  for (const Tally& tally : report.fold.findings)
    put(out, fenced(mask.apply(as_text(describe(report, tally)))));
  for (const std::string& note : notes(report))
    put(out, cat('\n', note, '\n'));
  put(out, Mask::legend);
}

} // namespace cudashim::report
