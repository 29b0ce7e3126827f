#include "finding/print.h"

#include "base/files.h"
#include "base/terminal.h"

namespace cudashim {
namespace {

// "torch 2.5.1 (libtorch_cuda.so)", or without a package "libfw.so <- ext.so <- python3".
std::string who_asked(const Asker& asker, bool whole) {
  Strings names;
  for (const std::string& path : asker.chain)
    names.push_back(base_name(path));
  std::string files =
      whole || asker.package.empty() ? join(names, " <- ") : base_name(asker.requester);
  if (asker.is_through_python && !whole)
    return cat(asker.package, ' ', asker.package_version);
  return asker.package.empty() ? files
                               : phrase("{} {} ({})", asker.package, asker.package_version, files);
}

std::string with_comment(const Fix& fix, std::string_view gap) {
  std::string command = fix.command();
  return command.empty()    ? fix.description()
         : fix.text.empty() ? command
                            : cat(command, gap, "# ", printable(fix.text));
}

} // namespace

bool shows_places(const Finding& finding) {
  CauseId cause = finding.cause.id;
  return cause == CauseId::unknown ||
         (finding.event == Event::launch_failed && !contains(finding.name, "/") &&
          (cause == CauseId::not_installed || cause == CauseId::not_on_path));
}

Rows describe(const Fixes& fixes) {
  Rows rows;
  for (const Fix& fix : fixes)
    rows.emplace_back(rows.empty() ? "fix" : "or", with_comment(fix, "    "));
  return rows;
}

Section describe(const Finding& finding, Level detail) {
  if (finding.is_repeat)
    return {finding.headline + " (again)"};
  Section section{finding.headline};
  auto row = [&section](const std::string& label, const std::string& text) {
    if (!text.empty())
      section.rows.emplace_back(label, text);
  };
  bool whole = detail >= Level::debug;
  if (Relation relation = finding.asker.relation; relation != Relation::none)
    row(cat(relation_names[static_cast<int>(relation)], " by"), who_asked(finding.asker, whole));
  row("missing", finding.also_missing.empty() ? "" : "also " + join(finding.also_missing, ", "));
  if (whole || shows_places(finding))
    row("tried", join_some(finding.tried, whole ? 200 : 12));
  row("cause", finding.cause.why.text);
  row("note", finding.note);
  row("harmless", finding.harmless);
  if (const std::optional<Redirect>& it = finding.redirect) {
    if (it->refusal.text != it->evidence.text)
      row("because", it->refusal.text);
    if (!it->evidence.empty())
      row("verdict",
          phrase("{}: {}", to_string(it->verdict), whole ? it->evidence.text : it->summary));
    if (it->forced && it->refusal.empty())
      row("warning", "forced against the verdict; results may be wrong");
    if (!it->trapped.empty())
      row("trapped", phrase("{}; a call returns \"not supported\", and is logged",
                            join_some(it->trapped, whole ? 1000 : 4)));
    if (it->smoke)
      row("smoke", phrase("{}: {}", to_string(it->smoke->result), it->smoke->reason.text));
  }
  bool is_open = !finding.repaired && finding.event != Event::probe;
  row("matters", is_open ? finding.matters : "");
  for (const Rows& more : {finding.rows, is_open ? describe(finding.cause.fixes) : Rows{}})
    append(section.rows, more);
  return section;
}

std::string as_text(const Section& section, bool colour) {
  std::string text = paint(colour ? Colour::bold : Colour::plain, section.title) + '\n';
  for (const auto& [label, line] : section.rows)
    text += phrase("  {} {}\n", paint(colour ? Colour::faint : Colour::plain, padded(label, 10)),
                   printable(line));
  return text;
}

std::string as_one_line(const Section& section) {
  std::string line = section.title;
  for (const auto& [label, text] : section.rows)
    line += phrase("; {}: {}", label, text);
  return line;
}

std::string as_one_line(const Fixes& fixes) {
  std::string line = fixes.empty() ? "" : with_comment(fixes[0], " ");
  for (size_t at = 1; at < fixes.size(); ++at)
    line += (at == 1 && fixes[0].text.empty() ? " # or " : ", or ") +
            printable(with_comment(fixes[at], " "));
  return line;
}

} // namespace cudashim
