#include "explain/finding.h"

#include "base/files.h"

#include <unistd.h>

namespace cudashim {
namespace {

// Words after a command would become its arguments when the line is pasted.
const char* before_alternative(const std::string& fix) {
  static const Strings commands{"chmod",  "conda", "export", "ln",  "mamba", "micromamba", "mkdir",
                                "module", "pip",   "rm",     "sed", "unset", "uv"};
  bool is_command =
      fix.starts_with('/') || fix.starts_with("'/") || has(commands, fix.substr(0, fix.find(' ')));
  return fix.empty() ? "" : is_command && !contains(fix, " # ") ? " # or " : ", or ";
}

} // namespace

Record to_record(const Finding& finding, Level log_level) {
  const Prospect& prospect = finding.prospect;
  std::string fix = finding.cause.fix;
  if (!prospect.rule.empty())
    fix += phrase("{}set CUDASHIM_REDIRECT={}{}", before_alternative(fix), prospect.rule,
                  prospect.evidence.empty() ? "" : cat(" (", prospect.evidence, ")"));

  Record record{Level::warn, finding.event, finding.name, finding.headline};
  if (!finding.relation.empty())
    record.line(finding.relation, describe_chain(finding.chain));
  if (finding.show_tried || log_level >= Level::debug)
    record.line("tried", join_some(finding.tried, log_level >= Level::debug ? 200 : 12));
  record.line("cause", finding.cause.why);
  record.line("note", finding.note);
  if (!prospect.repaired)
    record.line("matters", finding.matters).line("fix", fix);
  record.field("requester", finding.chain.empty() ? "" : finding.chain.front())
      .field("chain", finding.chain);
  record.field("cause", finding.cause.id).field("fix", fix);
  return record.field("tried", finding.tried).field("installed", finding.installed);
}

Finding suspect(const std::string& name, const std::string& headline, Cause cause, Strings chain) {
  return {"suspect", name, headline, std::move(chain), "loaded by", std::move(cause)};
}

std::string describe_chain(const Strings& chain) {
  Strings names;
  for (const std::string& path : chain)
    names.push_back(base_name(path));
  return join(names, " <- ");
}

std::string export_first(const std::string& variable, const std::string& folder) {
  return phrase("export {}={}\"${{{}:+:${}}}\"", variable, shell_quote(folder), variable, variable);
}

std::string export_preload(const std::string& path) {
  // LD_PRELOAD splits at blanks, and LD_LIBRARY_PATH does not.
  return phrase("{} # and put no LD_PRELOAD= before the command",
                contains(path, " ") ? cat(export_first("LD_LIBRARY_PATH", dir_name(path)), " && ",
                                          export_first("LD_PRELOAD", base_name(path)))
                                    : export_first("LD_PRELOAD", path));
}

std::string folder_for_links(const std::string& wanted, const std::string& purpose,
                             const Environment& environment) {
  std::string home = value_of(environment, "HOME");
  return access(wanted.c_str(), W_OK) == 0 || !home.starts_with('/')
             ? wanted
             : cat(home, "/.local/lib/", purpose);
}

std::string export_without(const std::string& variable, Strings entries,
                           const std::string& folder) {
  std::erase_if(entries, [&folder](const std::string& entry) { return same_file(entry, folder); });
  return entries.empty() ? "unset " + variable
                         : phrase("export {}={}", variable, shell_quote(join(entries, ":")));
}

} // namespace cudashim
