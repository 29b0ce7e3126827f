// The report as one JSON document. Its lists are written item by item, to keep memory bounded.
#include "base/json.h"

#include "report/report.h"

namespace cudashim::report {
namespace {

void add_seen(JsonObject& object, const Fold& fold, const NumberSet& ranks,
              const NumberSet& hosts) {
  object.add("ranks", join(ranks.ranges(), ",")).add("rank_count", static_cast<long>(ranks.size()));
  object.add("hosts", host_names(fold, hosts));
}

JsonObject to_json(const Fold& fold, const Tally& tally) {
  const Record& record = tally.example;
  JsonObject object;
  object.add("event", record.event).add("name", record.finding.name);
  object.add("level", level_names[static_cast<int>(tally.level)]);
  object.add("state", tally.repaired ? "repaired" : tally.needs_attention() ? "open" : "noted");
  std::string rule = record.finding.redirect.value_or(Redirect{}).rule;
  const std::pair<const char*, const std::string&> optional[] = {
      {"cause", record.cause},
      {"fix", record.fix},
      {"requester", record.finding.asker.requester},
      {"target", record.finding.target},
      {"rule", rule},
      {"verdict", record.verdict},
      {"smoke", record.smoke},
      {"time", record.time}};
  for (const auto& [key, value] : optional)
    object.add_if_any(key, value);
  if (!record.finding.cause.fixes.empty())
    object.add("fixes", cudashim::to_json(record.finding.cause.fixes));
  if (!record.finding.asker.chain.empty())
    object.add("chain", record.finding.asker.chain);
  object.add("message", record.message).add("records", static_cast<long>(tally.records));
  object.add("processes", static_cast<long>(tally.seen.processes.size()));
  add_seen(object, fold, tally.seen.ranks, tally.seen.hosts);
  return object;
}

JsonObject to_json(const Fold& fold, const Difference& difference) {
  std::vector<JsonObject> groups;
  for (const Difference::Group& group : difference.groups) {
    Strings paths;
    std::vector<JsonObject> sizes;
    for (const UsedFile& file : group.files) {
      paths.push_back(file.path);
      if (file.size != absent)
        sizes.push_back(JsonObject().add("file", file.path).add("size", file.size));
    }
    add_seen(groups.emplace_back().add("files", paths).add("sizes", sizes), fold, group.ranks,
             group.hosts);
  }
  JsonObject object;
  object.add("library", difference.library);
  object.add("odd_ranks", join(difference.odd_ranks.ranges(), ","));
  return object.add("odd_hosts", host_names(fold, difference.odd_hosts)).add("groups", groups);
}

template <typename List>
void write_list(FILE* out, const char* key, const Fold& fold, const List& list) {
  put(out, cat(",\n\"", key, "\":["));
  for (const auto& item : list)
    put(out, (&item == &list.front() ? "\n" : ",\n") + to_json(fold, item).text());
  put(out, "]");
}

} // namespace

void write_json(const Report& report, FILE* out) {
  const Fold& fold = report.fold;
  JsonObject head;
  head.add("schema", record_schema);
  const std::pair<const char*, size_t> counts[] = {{"files", report.reading.files},
                                                   {"records", report.reading.records},
                                                   {"skipped_lines", report.reading.skipped_lines},
                                                   {"processes", fold.processes.size()},
                                                   {"rank_count", fold.ranks.size()},
                                                   {"host_count", fold.hosts.size()}};
  for (const auto& [key, count] : counts)
    head.add(key, static_cast<long>(count));
  std::string text = head.add("notes", notes(report)).text();
  text.pop_back();
  put(out, text);
  write_list(out, "differences", fold, report.differences);
  write_list(out, "findings", fold, fold.findings);
  put(out, "}\n");
}

} // namespace cudashim::report
