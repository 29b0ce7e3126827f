#include "report/report.h"

namespace cudashim::report {
namespace {

constexpr size_t most_ranges = 24;
constexpr size_t most_hosts = 6;

std::string some_hosts(const Fold& fold, const NumberSet& hosts) {
  return join_some(host_names(fold, hosts), most_hosts);
}

std::string title_of(const Fold& fold, const Difference& difference) {
  if (difference.odd_ranks.empty() && difference.odd_hosts.empty())
    return phrase("the {} do not agree on {}", difference.has_ranks() ? "ranks" : "hosts",
                  difference.library);
  std::string who = some_hosts(fold, difference.odd_hosts);
  if (difference.has_ranks()) {
    bool hosts_explain_it = ranges::all_of(difference.odd_ranks.numbers(), [&](long rank) {
      return difference.odd_hosts.contains(fold.host_of_rank.at(rank));
    });
    who = cat(describe_ranks(difference.odd_ranks), hosts_explain_it ? " on " + who : "");
  }
  return phrase("{} used a different {} from the rest", who, difference.library);
}

// The ranks between the lowest and the highest that logged nothing.
NumberSet silent_ranks(const NumberSet& ranks) {
  NumberSet silent;
  std::vector<long> all = ranks.numbers();
  if (!all.empty() && static_cast<size_t>(all.back()) < 2 * all.size())
    for (long rank = 0; rank < all.back(); ++rank)
      if (!ranks.contains(rank))
        silent.insert(rank);
  return silent;
}

} // namespace

Report::Report(const Strings& logs) {
  reading = read_logs(logs, [this](const Record& record) { fold.add(record); });
  fold.finish();
  differences = find_differences(fold);
}

bool Report::needs_attention() const {
  return !differences.empty() || fold.left_out.contains("findings") ||
         (!fold.findings.empty() && fold.findings[0].needs_attention());
}

Strings host_names(const Fold& fold, const NumberSet& hosts) {
  Strings names;
  for (long host : hosts.numbers())
    if (!fold.hosts[host].empty())
      names.push_back(fold.hosts[host]);
  // node9 comes before node10.
  ranges::sort(names, [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  return names;
}

std::string describe_hosts(const Fold& fold, const NumberSet& hosts) {
  std::string names = some_hosts(fold, hosts);
  return names.empty() ? "" : " on " + names;
}

const char* compared(const Report& report) {
  if (ranges::all_of(report.differences, &Difference::has_ranks))
    return "ranks";
  return ranges::any_of(report.differences, &Difference::has_ranks) ? "ranks and hosts" : "hosts";
}

std::string describe_ranks(const NumberSet& ranks) {
  Strings ranges = ranks.ranges();
  if (ranges.size() <= most_ranges)
    return cat(ranks.size() == 1 ? "rank " : "ranks ", join(ranges, ", "));
  ranges.resize(most_ranges);
  return phrase("ranks {}, ... ({} in all)", join(ranges, ", "), ranks.size());
}

std::string overview(const Report& report) {
  const Fold& fold = report.fold;
  size_t open =
      ranges::count_if(fold.findings, [](const Tally& tally) { return tally.needs_attention(); });
  std::string ranks = fold.ranks.empty() ? "" : counted(fold.ranks.size(), "rank") + ", ";
  return phrase("{} from {}{} on {}: {}{}{}", counted(report.reading.records, "record"), ranks,
                counted(fold.processes.size(), "process"), counted(fold.hosts.size(), "host"),
                counted(fold.findings.size(), "finding"),
                fold.findings.empty() ? "" : phrase(" ({} to look into)", open),
                report.differences.empty()
                    ? ""
                    : phrase(", {} between {}", counted(report.differences.size(), "difference"),
                             compared(report)));
}

Section describe(const Report& report, const Tally& tally) {
  const Record& record = tally.example;
  Finding finding = record.finding;
  finding.repaired = tally.repaired;
  Section section = cudashim::describe(finding);
  if (section.title.empty())
    section.title = cat(record.event, ' ', finding.name);
  if (tally.repaired)
    section.title += " (repaired)";
  if (!tally.repaired && tally.repairs > 0)
    section.rows.emplace_back("repaired", phrase("in only {} of {}", tally.repairs,
                                                 counted(tally.seen.processes.size(), "process")));
  section.rows.emplace_back("kind", record.cause.empty() ? record.event
                                                         : cat(record.event, ", ", record.cause));
  const Seen& seen = tally.seen;
  std::string who =
      seen.ranks.empty() ? counted(seen.processes.size(), "process") : describe_ranks(seen.ranks);
  section.rows.emplace_back("seen by", cat(tally.seen_is_whole ? "" : "at least ", who,
                                           describe_hosts(report.fold, seen.hosts), " (",
                                           counted(tally.records, "record"), ")"));
  return section;
}

Section describe(const Report& report, const Difference& difference) {
  Section section{title_of(report.fold, difference)};
  bool has_ranks = difference.has_ranks();
  for (const Difference::Group& group : difference.groups) {
    Strings files;
    for (const UsedFile& file : group.files)
      files.push_back(file.size == absent ? file.path
                                          : phrase("{} ({} bytes)", file.path, file.size));
    section.rows.emplace_back(has_ranks ? counted(group.ranks.size(), "rank")
                                        : counted(group.hosts.size(), "host"),
                              join(files, " and "));
    section.rows.emplace_back("", has_ranks ? describe_ranks(group.ranks) +
                                                  describe_hosts(report.fold, group.hosts)
                                            : some_hosts(report.fold, group.hosts));
  }
  if (difference.groups_left_out > 0)
    section.rows.emplace_back("and", counted(difference.groups_left_out, "more group"));
  return section;
}

Strings notes(const Report& report) {
  const Fold& fold = report.fold;
  Strings list;
  if (report.reading.skipped_lines > 0)
    list.push_back(phrase("Skipped {}: torn, or not a record.",
                          counted(report.reading.skipped_lines, "line")));
  if (report.reading.unfinished_files > 0)
    list.push_back(phrase("Records may be missing: {} could not be read to the end.",
                          counted(report.reading.unfinished_files, "file")));
  if (report.reading.ray_left_out)
    list.push_back("Ray left out records that looked alike, so ranks and hosts may be missing. Set "
                   "RAY_DEDUP_LOGS=0, or use CUDASHIM_LOG_FILE.");
  for (const auto& [table, count] : fold.left_out)
    list.push_back(
        phrase("There are too many distinct {} to keep: {} left out of that part of the report.",
               table, counted(count, "record")));
  if (NumberSet silent = silent_ranks(fold.ranks); !silent.empty())
    list.push_back(phrase("No record came from {}.", describe_ranks(silent)));
  if (fold.ranks.size() > 1 && !fold.has_loads)
    list.push_back("Only redirects were compared between ranks. With CUDASHIM_LOG=trace, every "
                   "library that they open is.");
  else if (fold.hosts.size() > 1 && !fold.has_loads)
    list.push_back("Only redirects were compared between hosts. With CUDASHIM_LOG=trace, every "
                   "CUDA library that they open is.");
  return list;
}

} // namespace cudashim::report
