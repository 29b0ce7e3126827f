// The report as one JSON document. Its lists are written item by item, to keep memory bounded.
#include "base/json.h"

#include "report/report.h"

namespace cudashim::report {
namespace {

void add_reach(JsonObject& object, const Fold& fold, const NumberSet& ranks,
               const NumberSet& hosts) {
  object.add("ranks", join(ranks.ranges(), ",")).add("rank_count", static_cast<long>(ranks.size()));
  object.add("hosts", host_names(fold, hosts));
}

JsonObject to_json(const Fold& fold, const Finding& finding) {
  const Entry& entry = finding.example;
  JsonObject object;
  object.add("event", entry.event).add("name", entry.name);
  object.add("level", level_names[static_cast<int>(finding.level)]);
  object.add("state", finding.repaired ? "repaired" : finding.needs_attention() ? "open" : "noted");
  const std::pair<const char*, const std::string&> optional[] = {
      {"cause", entry.cause},   {"fix", entry.fix},   {"requester", entry.requester},
      {"target", entry.target}, {"rule", entry.rule}, {"verdict", entry.verdict},
      {"smoke", entry.smoke},   {"time", entry.time}};
  for (const auto& [key, value] : optional)
    if (!value.empty())
      object.add(key, value);
  if (!entry.chain.empty())
    object.add("chain", entry.chain);
  object.add("message", entry.message).add("records", static_cast<long>(finding.records));
  object.add("processes", static_cast<long>(finding.reach.processes.size()));
  add_reach(object, fold, finding.reach.ranks, finding.reach.hosts);
  return object;
}

JsonObject to_json(const Fold& fold, const Difference& difference) {
  std::vector<JsonObject> groups;
  for (const Difference::Group& group : difference.groups)
    add_reach(groups.emplace_back().add("files", group.files), fold, group.ranks,
              hosts_of(fold, group.ranks));
  JsonObject object;
  object.add("library", difference.library);
  return object.add("odd_ranks", join(difference.odd_ranks.ranges(), ",")).add("groups", groups);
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
