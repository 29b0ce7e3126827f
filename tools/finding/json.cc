#include "finding/print.h"

namespace cudashim {
namespace {

// The value that has this name, or else `otherwise`.
template <typename Enum, size_t Count>
Enum named(const char* const (&names)[Count], std::string_view name, Enum otherwise) {
  auto found = ranges::find(names, name);
  return found == std::end(names) ? otherwise : static_cast<Enum>(found - names);
}

constexpr char no_smoke_run[] = "it was refused before that";

} // namespace

std::vector<JsonObject> to_json(const Fixes& fixes) {
  std::vector<JsonObject> objects;
  for (const Fix& fix : fixes)
    objects.emplace_back(JsonObject({{"kind", fix.kind()}, {"text", fix.description()}}))
        .add_if_any("command", fix.command())
        .add_if_any("comment", fix.command().empty() ? "" : fix.text);
  return objects;
}

JsonObject to_json(const Finding& it, Level detail, JsonObject object) {
  Message all = it.cause.why;
  object.add("level", to_string(it.level)).add("event", to_string(it.event)).add("name", it.name);
  object.add_if_any("requester", it.asker.requester).add_if_any("target", it.target);
  if (it.target_size)
    object.add("target_size", *it.target_size);
  if (!it.asker.package.empty())
    object.object(
        "package",
        JsonObject().add("name", it.asker.package).add("version", it.asker.package_version));
  if (it.cause.id != CauseId::none) {
    object.add("requester", it.asker.requester).add("chain", it.asker.chain);
    object.add_if_any("relation", relation_names[static_cast<int>(it.asker.relation)]);
    object.add("cause", to_string(it.cause.id)).add("why", it.cause.why.text);
    object.add("fix", as_one_line(it.cause.fixes)).add("fixes", to_json(it.cause.fixes));
    object.add("tried", it.tried).add("installed", it.installed);
  }
  if (const std::optional<Redirect>& redirect = it.redirect) {
    Smoke smoke = redirect->smoke.value_or(Smoke{Smoke::Result::skipped, no_smoke_run});
    object.add("rule", redirect->rule).add("verdict", to_string(redirect->verdict));
    object.add("evidence", redirect->evidence.text).add("evidence_summary", redirect->summary);
    object.add("smoke", to_string(smoke.result)).add("smoke_reason", smoke.reason.text);
    object.add_if_any("refusal", redirect->refusal.text);
    if (!redirect->trapped.empty())
      object.add("trapped", redirect->trapped);
    if (!it.cause.fixes.empty())
      object.add("fix", as_one_line(it.cause.fixes)).add("fixes", to_json(it.cause.fixes));
    all.add(redirect->refusal).add(redirect->evidence).add(smoke.reason);
  }
  object.add_if_any("root", it.root);
  object.add_if_any("matters", it.matters)
      .add_if_any("note", it.note)
      .add_if_any("harmless", it.harmless);
  if (it.exit_status)
    object.add("exit_status", *it.exit_status);
  for (const auto& [name, list] : it.lists)
    object.add(name, list);
  object.details_of(all).add("headline", it.headline);
  return object.add("message", as_one_line(describe(it, detail)));
}

std::vector<JsonObject> to_json(const Findings& findings) {
  std::vector<JsonObject> objects(findings.size());
  ranges::transform(findings, objects.begin(), [](const Finding& one) { return to_json(one); });
  return objects;
}

std::optional<Record> read_record(std::string_view line) {
  constexpr size_t longest_list = 200; // A damaged or hostile line must not take much memory.
  Record record{.finding = {.level = Level::info}};
  Finding& it = record.finding;
  Fixes& fixes = it.cause.fixes;
  Redirect redirect;
  Smoke smoke;
  // clang-format off
  const std::pair<std::string_view, std::string*> texts[] = {
      {"time", &record.time}, {"host", &record.host}, {"program", &record.program},
      {"event", &record.event}, {"name", &it.name}, {"message", &record.message},
      {"requester", &it.asker.requester}, {"target", &it.target}, {"headline", &it.headline},
      {"cause", &record.cause}, {"why", &it.cause.why.text}, {"fix", &record.fix},
      {"matters", &it.matters}, {"note", &it.note}, {"harmless", &it.harmless},
      {"package.name", &it.asker.package}, {"package.version", &it.asker.package_version},
      {"rule", &redirect.rule}, {"verdict", &record.verdict}, {"evidence", &redirect.evidence.text},
      {"evidence_summary", &redirect.summary}, {"refusal", &redirect.refusal.text},
      {"root", &it.root}, {"smoke", &record.smoke}, {"smoke_reason", &smoke.reason.text}};
  // clang-format on
  auto take = [&](std::string_view name, JsonType type, std::string_view value) {
    if (type == JsonType::number) {
      long* number = name == "schema" ? &record.schema
                     : name == "pid"  ? &record.pid
                     : name == "ppid" ? &record.ppid
                     : name == "rank" ? &record.rank
                                      : nullptr;
      if (long given = parse_number(value).value_or(-1); number && given >= 0 && given <= INT32_MAX)
        *number = given;
      else if (name == "target_size" && given >= 0)
        it.target_size = given;
    } else if (type == JsonType::object) {
      if (name == "fixes" && fixes.size() < longest_list)
        fixes.emplace_back(action::Logged{});
    } else if (auto text = ranges::find(texts, name, [](const auto& row) { return row.first; });
               text != std::end(texts)) {
      record.bytes += (*text->second = value).size() + 16;
    } else if (name == "level") {
      parse_level(value, it.level);
    } else if (name == "relation") {
      it.asker.relation = named(relation_names, value, Relation::none);
    } else if (name == "chain" || name == "tried") {
      if (Strings& list = name == "chain" ? it.asker.chain : it.tried; list.size() < longest_list)
        list.emplace_back(value);
    } else if (name == "trapped" && redirect.trapped.size() < longest_list) {
      record.bytes += redirect.trapped.emplace_back(value).size() + sizeof(std::string);
    } else if (name.starts_with("fixes.") && !fixes.empty()) {
      auto& fix = std::get<action::Logged>(fixes.back().actions[0]);
      if (std::string* part = name == "fixes.kind"      ? &fix.kind
                              : name == "fixes.command" ? &fix.command
                              : name == "fixes.text"    ? &fix.text
                              : name == "fixes.comment" ? &fixes.back().text
                                                        : nullptr)
        record.bytes += (*part = value).size() + sizeof(Action) / 2;
    }
  };
  if (!line.starts_with('{') || !read_json(line, take) || record.event.empty())
    return std::nullopt;
  it.event = named(event_names, record.event, Event::other);
  it.cause.id = named(cause_names, record.cause, CauseId::unknown);
  if (!shows_places(it))
    it.tried = {};
  if (it.event == Event::redirect || it.event == Event::redirect_refused) {
    redirect.verdict = named(verdict_names, record.verdict, Verdict::unknown);
    redirect.forced = it.event == Event::redirect && it.is_problem() &&
                      !is_word(redirect.rule.substr(0, redirect.rule.find(':')), "try");
    smoke.result = named(smoke_names, record.smoke, Smoke::Result::skipped);
    if (!record.smoke.empty() && smoke.reason.text != no_smoke_run)
      redirect.smoke = std::move(smoke);
    it.redirect = std::move(redirect);
  }
  return record;
}

} // namespace cudashim
