// What `cudashim report` knows once it has read the logs, and the forms in which it can say so.
#pragma once

#include "finding/print.h"
#include "report/fold.h"

#include <cstdio>

namespace cudashim::report {

// A library that was not the same file in every rank. For processes without ranks, on every host.
struct Difference {
  struct Group {
    std::vector<UsedFile> files; // With a size only where that is what differs.
    NumberSet ranks, hosts;
  };
  bool has_ranks() const { return !groups[0].ranks.empty(); }

  std::string library;
  std::vector<Group> groups; // The largest first.
  size_t groups_left_out = 0;
  // The ranks outside the largest group, or none if no group is the largest.
  NumberSet odd_ranks;
  // The hosts that have nothing in the largest group, or none if no group is the largest.
  NumberSet odd_hosts;
};
std::vector<Difference> find_differences(const Fold& fold);

struct Report {
  explicit Report(const Strings& logs);
  bool needs_attention() const;

  Fold fold;
  Reading reading;
  std::vector<Difference> differences;
};

// The words that text, Markdown and HTML share.
std::string overview(const Report& report);
Section describe(const Report& report, const Tally& tally);
Section describe(const Report& report, const Difference& difference);
// What the reader should know about gaps in the report.
Strings notes(const Report& report);
// "ranks 0-2, 5".
std::string describe_ranks(const NumberSet& ranks);
Strings host_names(const Fold& fold, const NumberSet& hosts);
// " on node1 and node2", or "".
std::string describe_hosts(const Fold& fold, const NumberSet& hosts);
// "ranks", "hosts" or "ranks and hosts": what the report's differences are between.
const char* compared(const Report& report);

void write_text(const Report& report, FILE* out);
void write_json(const Report& report, FILE* out);
void write_html(const Report& report, FILE* out);
// Masks `home`, `user`, and the owner of any other home folder that the report names.
void write_markdown(const Report& report, const std::string& home, const std::string& user,
                    FILE* out);

inline void put(FILE* out, std::string_view text) {
  fwrite(text.data(), 1, text.size(), out);
}

// Writes the redirects as rules. Returns what keeps them from being the whole story.
Strings write_pins(const Report& report, FILE* out);

} // namespace cudashim::report
