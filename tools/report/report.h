// What `cudashim report` knows once it has read the logs, and the forms in which it can say so.
#pragma once

#include "finding/print.h"
#include "report/fold.h"

#include <cstdio>

namespace cudashim::report {

// A library that was not the same file in every rank.
struct Difference {
  struct Group {
    Strings files;
    NumberSet ranks;
  };
  std::string library;
  std::vector<Group> groups; // The largest first.
  size_t groups_left_out = 0;
  // The ranks outside the largest group, or none if no group is the largest.
  NumberSet odd_ranks;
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
NumberSet hosts_of(const Fold& fold, const NumberSet& ranks);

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
