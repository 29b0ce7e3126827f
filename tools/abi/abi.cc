#include "abi/abi.h"

#include "abi/handed_out.h"
#include "abi/judge.h"
#include "abi/known.h"
#include "catalog/families.h"

namespace cudashim::abi {
namespace {

Releases all_releases(const Facts& facts) {
  Releases releases = facts.with_published;
  append(releases, facts.with_headers);
  ranges::sort(releases);
  return releases;
}

int not_supported(const Family& family, Facts& facts, Span built_for) {
  Releases releases = all_releases(facts);
  Release nearest = *std::lower_bound(releases.begin(), releases.end() - 1, built_for.first);
  const Type* statuses = facts.type(family.status.first, nearest);
  const Member* status = statuses ? statuses->find(family.status.second) : nullptr;
  return status ? static_cast<int>(status->value) : family.not_supported;
}

// Says so where the releases that were read are not the ends of the span.
std::string witnesses_text(const Releases& witnesses, Span span) {
  Span read{witnesses.front(), witnesses.back()};
  bool exact =
      read.first == span.first && (read.last == span.last || span.last.minor == Release::any);
  return exact ? to_string(read) : phrase("{} (standing for {})", to_string(read), to_string(span));
}

// Empty unless it has all of four numbers.
std::vector<long> numbers_of(std::string_view version) {
  std::vector<long> numbers;
  for (const std::string& part : split(version, '.'))
    numbers.push_back(parse_number(part).value_or(-1));
  return numbers.size() == 4 && ranges::min(numbers) >= 0 ? numbers : std::vector<long>{};
}

} // namespace

Comparison compare(std::string_view name, Span built_for, Span offered, const Strings& functions,
                   std::string_view library) {
  const FactTexts* texts = find_facts(name);
  Comparison result{false, phrase("no ABI facts for {}", name)};
  if (!texts) {
    for (const std::string& function : functions)
      result.functions.push_back({function, Fit::unknown, result.evidence, function});
    return result;
  }

  const Family& family = *family_named(name);
  std::string product = family.versioning == Versioning::toolkit ? "CUDA" : family.title;
  Facts facts(texts->generated, texts->published, texts->exports, stem_of(library));
  Releases consumer = witnesses_of_consumer(facts.with_headers, built_for);
  Releases target = witnesses_of_target(facts.with_headers, offered);
  result.from_headers = !consumer.empty() && !target.empty();
  std::string lack =
      phrase("no headers for {} {}", product, to_string(consumer.empty() ? built_for : offered));
  std::vector<std::string_view> published;
  if (result.from_headers) {
    result.evidence = phrase("the headers of {} {} against those of {}", product,
                             witnesses_text(consumer, built_for), witnesses_text(target, offered));
  } else {
    // A layout that was published for one release says nothing of an earlier one.
    consumer = witnesses_of_target(all_releases(facts), built_for);
    target = witnesses_of_target(all_releases(facts), offered);
    if (!consumer.empty() && !target.empty())
      published = facts.functions(facts.with_published);
    result.evidence = phrase("{}the table of known changes ({})",
                             published.empty() ? "" : "published struct layouts and ", lack);
  }

  Judge judge(facts, consumer, target, offered, not_supported(family, facts, built_for));
  HandedOut handed_out(facts, consumer, target);
  for (const std::string& function : functions) {
    bool has_facts = result.from_headers || ranges::binary_search(published, function);
    FunctionFit fit =
        has_facts ? judge.judge(function) : FunctionFit{function, Fit::unknown, lack, function};
    if (fit.fit <= Fit::adapted && !fit.is_new)
      if (std::string change = handed_out.change(function); !change.empty())
        fit = {function, Fit::changed, change, function};
    // The adapter that passes the caller's release makes up for that function's known change.
    bool passes_release = fit.fit == Fit::adapted && fit.target == by_release(function);
    if (std::string_view change = known_change(function, built_for, offered);
        !change.empty() && !passes_release)
      fit = {.name = function,
             .fit = Fit::changed,
             .reason = std::string(change),
             .target = function,
             .is_new = fit.is_new};
    else if (std::string differs = behaviour_change(function, built_for, offered);
             !fit.is_new && !differs.empty())
      fit.behaviour = fit.behaviour.empty() ? differs : cat(differs, "; ", fit.behaviour);
    result.functions.push_back(std::move(fit));
  }
  return result;
}

Strings api(std::string_view name, Span built_for, std::string_view library) {
  const FactTexts* texts = find_facts(name);
  if (!texts)
    return {};
  Facts facts(texts->generated, "", texts->exports, stem_of(library));
  auto names = facts.functions(witnesses_of_consumer(facts.with_headers, built_for));
  std::erase_if(names, [&](std::string_view each) { return facts.is_unexported(each, built_for); });
  return {names.begin(), names.end()};
}

Strings undeclared_exports(std::string_view name, Span built_for, std::string_view library) {
  const FactTexts* texts = find_facts(name);
  if (!texts || built_for == Span{})
    return {};
  auto names = Facts("", "", texts->exports, stem_of(library)).undeclared_exports(built_for);
  return {names.begin(), names.end()};
}

Span releases_with(std::string_view name, Span releases, std::string_view version) {
  const FactTexts* texts = find_facts(name);
  std::vector<long> own = numbers_of(version);
  if (!texts || own.empty())
    return releases;
  // The lines with versions are the last ones.
  std::string_view text = texts->generated;
  Facts facts(text.substr(std::min(text.find("\nversion "), text.size())));
  Span between;
  bool has_major = false;
  std::optional<Release> first_of_minor;
  for (const auto& [text_of_known, span] : facts.versions) {
    std::vector<long> known = numbers_of(text_of_known);
    if (known.empty())
      continue;
    if (known <= own)
      between.first = std::max(between.first, span.first);
    if (known >= own)
      between.last = std::min(between.last, span.last);
    has_major = has_major || known[0] == own[0];
    if (known[0] == own[0] && known[1] == own[1])
      first_of_minor = std::min(first_of_minor.value_or(span.first), span.first);
  }
  // One patch release stands for the earlier ones of its minor, as cuBLAS 12.9.2 does for 12.9.1.
  between.first = std::max(between.first, first_of_minor.value_or(between.first));
  return has_major ? releases.narrowed(between) : releases;
}

int not_supported(std::string_view name, Span built_for) {
  const FactTexts* texts = find_facts(name);
  const Family* family = family_named(name);
  if (!texts)
    return family ? family->not_supported : 1; // Any status but 0 is a failure.
  // A status is the main library's business, so the other files' functions need no index.
  Facts facts(texts->generated, texts->published, "", family->stems[0]);
  return not_supported(*family, facts, built_for);
}

} // namespace cudashim::abi
