// The report as one page. It has no script and fetches nothing, and its policy forbids both.
#include "base/files.h"
#include "report/report.h"

namespace cudashim::report {
namespace {

// Browsers flatten deeper nesting.
constexpr size_t deepest = 100;
constexpr size_t most_tags = 4;
constexpr size_t most_open_hosts = 4;

constexpr char head[] = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cudashim report</title>
<style>
:root { color-scheme: light dark; --line: #8885; --dim: #666; --open: #b3261e; --fine: #17703a; }
@media (prefers-color-scheme: dark) { :root { --dim: #aaa; --open: #ff8a80; --fine: #7bd88f; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin-bottom: 0; } h2 { font-size: 1.15rem; margin-top: 2rem; }
h3 { font-size: 1rem; margin: 0 0 .4rem; }
section { border: 1px solid var(--line); border-left: 4px solid var(--fine); border-radius: 4px;
  padding: .7rem 1rem; margin: .8rem 0; }
section.open { border-left-color: var(--open); } section:target { outline: 2px solid Highlight; }
dl { display: grid; grid-template-columns: 6.5rem 1fr; gap: .1rem .5rem; margin: 0; }
dt, .dim { color: var(--dim); } dd { margin: 0; }
code { font: .9em ui-monospace, monospace; } summary { cursor: pointer; }
ul { list-style: none; margin: 0; padding: 0; }
li > ul, details > ul { margin-left: .4rem; padding-left: 1rem; border-left: 1px solid var(--line); }
a { color: var(--fine); margin-left: .5rem; display: inline-block; }
a.open { color: var(--open); }
</style></head><body>
<h1>cudashim report</h1>
)";

std::string escape(std::string_view text) {
  std::string result;
  for (char c : printable(text)) {
    if (contains("&<>\"'", {&c, 1}))
      result += cat("&#", int{c}, ';');
    else
      result += c;
  }
  return result;
}

// From the program down to the name that it could not get.
std::string chain_row(const Record& record) {
  if (record.finding.asker.chain.empty())
    return "";
  size_t depth = std::min(record.finding.asker.chain.size(), deepest);
  std::string html = "<dt>chain</dt><dd>";
  for (size_t link = depth; link-- > 0;)
    html += cat("<ul><li><code>", escape(record.finding.asker.chain[link]), "</code>");
  html += cat("<ul><li><code><b>", escape(record.finding.name), "</b></code>");
  for (size_t link = 0; link <= depth; ++link)
    html += "</li></ul>";
  return html + "</dd>";
}

void write_section(FILE* out, const std::string& id, bool open, const Section& section,
                   const std::string& more_rows = "") {
  put(out, phrase("<section id=\"{}{}\"><h3>{}</h3><dl>", id, open ? "\" class=\"open" : "",
                  escape(section.title)));
  for (const auto& [label, text] : section.rows)
    put(out, cat("<dt>", escape(label), "</dt><dd>", escape(text), "</dd>"));
  put(out, more_rows + "</dl></section>\n");
}

class ProcessTree {
public:
  ProcessTree(const Fold& fold, FILE* out)
      : fold_(fold), out_(out), nodes_(fold.processes.size()), on_host_(fold.hosts.size()) {
    for (size_t index = 0; index < fold.findings.size(); ++index)
      for (long process : fold.findings[index].seen.processes.numbers())
        if (Node& node = nodes_[process]; node.findings++ < most_tags)
          node.tags[node.findings - 1] = static_cast<int32_t>(index);
    std::vector<int32_t> order(nodes_.size());
    for (size_t index = 0; index < order.size(); ++index)
      order[index] = static_cast<int32_t>(index);
    ranges::sort(order, [&all = fold.processes](int32_t a, int32_t b) {
      return std::tie(all[a].rank, all[a].pid) < std::tie(all[b].rank, all[b].pid);
    });
    for (int32_t index : order) {
      on_host_[fold.processes[index].host].push_back(index);
      if (long parent = fold.parent_of(fold.processes[index]); parent != absent) {
        nodes_[parent].children.push_back(index);
        nodes_[index].has_parent = true;
      }
    }
  }

  void write() {
    std::map<std::pair<size_t, std::string_view>, size_t> hosts;
    for (size_t host = 0; host < on_host_.size(); ++host)
      hosts[{fold_.hosts[host].size(), fold_.hosts[host]}] = host;
    for (const auto& [name, host] : hosts)
      write_host(name.second, on_host_[host]);
  }

private:
  struct Node {
    std::vector<int32_t> children;
    int32_t tags[most_tags] = {};
    uint32_t findings = 0;
    bool has_parent = false, written = false;
  };

  void write_host(std::string_view name, const std::vector<int32_t>& members) {
    NumberSet ranks;
    for (int32_t index : members)
      if (fold_.processes[index].rank != absent)
        ranks.insert(fold_.processes[index].rank);
    put(out_, phrase("<details{}><summary><b>{}</b> <span class=\"dim\">{}</span></summary><ul>",
                     on_host_.size() <= most_open_hosts ? " open" : "",
                     name.empty() ? "unnamed host" : escape(name),
                     ranks.empty() ? "" : describe_ranks(ranks)));
    // The second round takes what lies too deep, or in a cycle of reused pids.
    for (bool roots_only : {true, false})
      for (int32_t index : members)
        if (!roots_only || !nodes_[index].has_parent)
          write_process(index, 0);
    put(out_, "</ul></details>\n");
  }

  void write_process(int32_t index, size_t depth) {
    Node& node = nodes_[index];
    if (depth > deepest || std::exchange(node.written, true))
      return;
    const Process& process = fold_.processes[index];
    std::string program = process.program == absent ? "process" : fold_.programs[process.program];
    put(out_, phrase("<li><code title=\"{}\">{}</code> <span class=\"dim\">{}{}</span>",
                     escape(program), escape(base_name(program)),
                     process.pid == absent ? "" : phrase("pid {}", process.pid),
                     process.rank == absent ? "" : phrase(", rank {}", process.rank)));
    Strings started;
    for (int32_t name : process.started)
      if (name != absent)
        started.push_back(fold_.programs[name].substr(0, 80));
    if (!started.empty())
      put(out_, phrase(" started <code>{}</code>", escape(join(started, ", "))));
    for (size_t tag = 0; tag < std::min<size_t>(node.findings, most_tags); ++tag) {
      const Tally& tally = fold_.findings[node.tags[tag]];
      put(out_, phrase(" <a href=\"#f{}{}\">{}</a>", node.tags[tag],
                       tally.needs_attention() ? "\" class=\"open" : "",
                       escape(cat(tally.example.event, ' ', base_name(tally.example.finding.name))
                                  .substr(0, 80))));
    }
    if (node.findings > most_tags)
      put(out_, phrase(" and {} more", node.findings - most_tags));
    if (!node.children.empty()) {
      put(out_, "<ul>");
      for (int32_t child : node.children)
        write_process(child, depth + 1);
      put(out_, "</ul>");
    }
    put(out_, "</li>\n");
  }

  const Fold& fold_;
  FILE* out_;
  std::vector<Node> nodes_;
  std::vector<std::vector<int32_t>> on_host_;
};

} // namespace

void write_html(const Report& report, FILE* out) {
  put(out, cat(head, "<p>", escape(overview(report)), "</p>\n"));
  for (const std::string& note : notes(report))
    put(out, phrase("<p class=\"dim\">{}</p>\n", escape(note)));
  if (!report.differences.empty())
    put(out, phrase("<h2>Differences between {}</h2>\n", compared(report)));
  for (size_t index = 0; const Difference& difference : report.differences)
    write_section(out, cat('d', index++), true, describe(report, difference));
  if (!report.fold.findings.empty())
    put(out, "<h2>Findings</h2>\n");
  for (size_t index = 0; const Tally& tally : report.fold.findings)
    write_section(out, cat('f', index++), tally.needs_attention(), describe(report, tally),
                  chain_row(tally.example));
  put(out, "<h2>Processes</h2>\n");
  ProcessTree(report.fold, out).write();
  put(out, "</body></html>\n");
}

} // namespace cudashim::report
