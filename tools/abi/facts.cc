// The text is first indexed by name, which is quick. A definition is parsed when it is asked for,
// with every type that it reaches. The result serves all releases in which none of those changes.
#include "abi/facts.h"

#include <charconv>
#include <stdexcept>

extern "C" const cudashim::abi::FactTexts cudashim_fact_texts[];

namespace cudashim::abi {
namespace {

constexpr Span always{{0, 0}, {9999, 0}};

[[noreturn]] void malformed(std::string_view what) {
  throw std::runtime_error(phrase("the ABI facts are malformed at '{}'", what));
}

// Removes and returns the text up to the separator.
std::string_view take(std::string_view& text, char separator) {
  std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

int64_t number(std::string_view text) {
  int64_t value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    malformed(text);
  return value;
}

Release parse_release(std::string_view text) {
  int major = number(take(text, '.'));
  return {major, static_cast<int>(number(text))};
}

Span parse_span(std::string_view text) {
  Release first = parse_release(take(text, '-'));
  return {first, text.empty() ? first : parse_release(text)};
}

bool is_scalar(std::string_view name, std::string_view letters) {
  return name.size() > 1 && letters.find(name[0]) != letters.npos &&
         std::all_of(name.begin() + 1, name.end(), is_digit);
}

} // namespace

const FactTexts* find_facts(std::string_view family) {
  for (const FactTexts* row = cudashim_fact_texts; row->family; ++row)
    if (row->family == family)
      return row;
  return nullptr;
}

const Member* Type::find(std::string_view member) const {
  return first_with(members, &Member::name, member);
}

Facts::Facts(std::string_view generated, std::string_view published, std::string_view exports,
             std::string_view library) {
  index(generated, library, with_headers);
  index(published, library, with_published);
  index(exports, library, measured);
}

void Facts::index(std::string_view text, std::string_view library, Releases& releases) {
  while (!text.empty()) {
    std::string_view line = take(text, '\n');
    if (line.empty() || line[0] == '#')
      continue;
    std::string_view file = take(line, ' '), kind = take(file, ':');
    if (!file.empty() && !library.empty() && file != library)
      continue;
    if (kind == "releases") {
      while (!line.empty())
        releases.push_back(parse_release(take(line, ' ')));
      continue;
    }
    if (kind == "version") {
      std::string_view version = take(line, ' ');
      versions.emplace_back(version, parse_span(line));
      continue;
    }
    Entries& entries = kind == "function"     ? functions_
                       : kind == "undeclared" ? undeclared_
                       : kind == "unexported" ? unexported_
                                              : types_;
    std::string_view names = take(line, ' '), all_spans = take(line, ' ');
    while (!names.empty()) {
      Entry& entry = entries[take(names, ',')];
      for (std::string_view spans = all_spans; !spans.empty();)
        entry.definitions.push_back({kind, line, parse_span(take(spans, ','))});
    }
  }
}

const Type* Facts::function(std::string_view name, Release release) {
  auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : resolve(found->second, found->first, release);
}

const Type* Facts::type(std::string_view name, Release release) {
  auto found = types_.find(name);
  return found == types_.end() ? nullptr : resolve(found->second, found->first, release);
}

const Type* Facts::resolve(Entry& entry, std::string_view name, Release release) {
  for (const Type* type : entry.built)
    if (covers(type->valid, release))
      return type;
  std::optional<Type> parsed;
  if (entry.definitions.empty())
    parsed = parse_unnamed(name, release);
  for (const Definition& definition : entry.definitions)
    if (covers(definition.span, release))
      parsed = parse_definition(definition, name, release);
  if (!parsed)
    return nullptr;
  return entry.built.emplace_back(&built_.emplace_back(std::move(*parsed)));
}

const Type* Facts::reach(Type& from, std::string_view name, Release release) {
  const Type* reached = resolve(types_[name], name, release);
  if (!reached)
    malformed(name);
  from.valid = from.valid.narrowed(reached->valid);
  return reached;
}

std::optional<Type> Facts::parse_unnamed(std::string_view name, Release release) {
  Type type{.name = name, .valid = always};
  if (name.starts_with('*') || name.starts_with('&')) {
    type.kind = Kind::pointer;
    type.size = 8;
    type.points_to_const = name[0] == '&';
    type.element = reach(type, name.substr(1), release);
  } else if (name.starts_with('[')) {
    std::string_view element = name.substr(1);
    size_t count = number(take(element, ']'));
    type.kind = Kind::array;
    type.element = reach(type, element, release);
    type.size = count * type.element->size;
  } else if (name.starts_with("bits") && contains(name, "+")) {
    std::string_view width = name.substr(4);
    int64_t first_bit = number(take(width, '+'));
    type.kind = Kind::bits;
    type.size = (first_bit + number(width) + 7) / 8;
  } else if (is_scalar(name, "iuf")) {
    type.kind = name[0] == 'f' ? Kind::floating : Kind::integer;
    type.size = number(name.substr(1)) / 8;
  } else if (name != "void") {
    return std::nullopt;
  }
  return type;
}

Type Facts::parse_definition(const Definition& definition, std::string_view name, Release release) {
  Type type{.name = name, .valid = definition.span};
  std::string_view words = definition.rest;
  if (definition.kind == "function" || definition.kind == "callback") {
    type.kind = Kind::function;
    type.element = reach(type, take(words, ' '), release);
  } else {
    type.kind = definition.kind == "enum" ? Kind::enumeration : Kind::record;
    type.is_union = definition.kind == "union";
    type.size = number(take(words, ' '));
  }
  type.members.reserve(ranges::count(words, ' ') + 1);
  while (!words.empty()) {
    std::string_view word = take(words, ' ');
    Member member{take(word, type.kind == Kind::enumeration ? '=' : ':')};
    if (type.kind != Kind::function)
      member.value = number(take(word, ':'));
    if (type.kind != Kind::enumeration)
      member.type = reach(type, word, release);
    type.members.push_back(member);
  }
  return type;
}

std::vector<std::string_view> Facts::functions(const Releases& releases) const {
  auto held = [&releases](const Definition& definition) {
    return ranges::any_of(
        releases, [&definition](Release release) { return covers(definition.span, release); });
  };
  std::vector<std::string_view> names;
  for (const auto& [name, entry] : functions_)
    if (ranges::any_of(entry.definitions, held))
      names.push_back(name);
  ranges::sort(names);
  return names;
}

std::vector<std::string_view> Facts::types(std::string_view glob) const {
  std::vector<std::string_view> names;
  for (const auto& [name, entry] : types_)
    if (!entry.definitions.empty() && matches(glob, name))
      names.push_back(name);
  ranges::sort(names);
  return names;
}

Releases Facts::holding(const Entries& entries, std::string_view name, const Releases& releases) {
  Releases held;
  if (auto found = entries.find(name); found != entries.end())
    for (Release release : releases)
      if (ranges::any_of(found->second.definitions,
                         [release](const Definition& each) { return covers(each.span, release); }))
        held.push_back(release);
  return held;
}

Releases Facts::declaring(std::string_view name, const Releases& releases) const {
  return holding(functions_, name, releases);
}

Releases Facts::measured_in(Span span) const {
  Releases releases = measured;
  std::erase_if(releases,
                [&span](Release release) { return !covers(span.whole_majors(), release); });
  return releases;
}

bool Facts::exports_undeclared(std::string_view name, Span span) const {
  return !holding(undeclared_, name, measured_in(span)).empty();
}

std::vector<std::string_view> Facts::undeclared_exports(Span span) const {
  std::vector<std::string_view> names;
  for (const auto& [name, entry] : undeclared_)
    if (exports_undeclared(name, span))
      names.push_back(name);
  ranges::sort(names);
  return names;
}

bool Facts::is_unexported(std::string_view name, Span span) const {
  Releases releases = measured_in(span), lacking = holding(unexported_, name, releases);
  return !lacking.empty() && lacking == declaring(name, releases);
}

std::vector<std::string_view> Facts::other_versions(std::string_view name) const {
  auto [stem, stream] = without_version(name);
  std::vector<std::string_view> names;
  for (int version = 1; version <= 9; ++version) {
    auto found =
        functions_.find(version == 1 ? cat(stem, stream) : cat(stem, "_v", version, stream));
    if (found != functions_.end() && found->first != name)
      names.push_back(found->first);
  }
  return names;
}

std::pair<std::string_view, std::string_view> without_version(std::string_view function) {
  std::string_view stream;
  if (function.ends_with("_ptsz") || function.ends_with("_ptds"))
    stream = function.substr(function.size() - 5);
  function.remove_suffix(stream.size());
  if (size_t size = function.size();
      size > 3 && is_digit(function.back()) && function.substr(size - 3, 2) == "_v")
    function.remove_suffix(3);
  return {function, stream};
}

} // namespace cudashim::abi
