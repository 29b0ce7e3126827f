#include "compat/routes.h"

#include "abi/abi.h"
#include "base/files.h"

namespace cudashim {

using Fit = Route::Fit;

namespace {

constexpr std::string abi::FunctionFit::*texts_of_fit[] = {
    &abi::FunctionFit::name,   &abi::FunctionFit::reason, &abi::FunctionFit::target,
    &abi::FunctionFit::recipe, &abi::FunctionFit::helper, &abi::FunctionFit::behaviour};

// Each text follows its length, since a recipe may hold any byte.
std::string encode(const abi::Comparison& comparison) {
  std::string bytes;
  auto put = [&bytes](const std::string& text) { bytes += cat(text.size(), ' ', text); };
  put(cat(comparison.from_headers ? '1' : '0', comparison.evidence));
  for (const abi::FunctionFit& it : comparison.functions) {
    put(cat(static_cast<int>(it.fit), it.is_new ? '1' : '0', it.has_two_meanings ? '1' : '0'));
    for (auto text : texts_of_fit)
      put(it.*text);
  }
  return bytes;
}

abi::Comparison decode(std::string_view bytes) {
  auto take = [&bytes] {
    size_t start = bytes.find(' ') + 1;
    std::string text(bytes.substr(start, parse_number(bytes.substr(0, start - 1)).value_or(0)));
    bytes.remove_prefix(start + text.size());
    return text;
  };
  std::string head = take();
  abi::Comparison comparison{head.at(0) == '1', head.substr(1)};
  while (!bytes.empty()) {
    std::string flags = take();
    abi::FunctionFit& it = comparison.functions.emplace_back();
    it.fit = abi::Fit(flags.at(0) - '0');
    it.is_new = flags.at(1) == '1';
    it.has_two_meanings = flags.at(2) == '1';
    for (auto text : texts_of_fit)
      it.*text = take();
  }
  return comparison;
}

// To compare headers takes half of a redirect's time. The answer depends only on the question and
// on the facts, for which the tool's own file stands.
abi::Comparison compare_once(const RequiredSymbols& required, const std::string& family,
                             const Span& offered, const Strings& names) {
  auto compare = [&] {
    return abi::compare(family, required.releases, offered, names, required.wanted);
  };
  if (family.empty() || !required.around || !required.around->store)
    return compare();
  static const std::string tool = file_identity(own_file("bin/cudashim"));
  return decode(required.around->store(cat("comparison\n", tool, '\n', required.wanted, ' ',
                                           to_string(required.releases), ' ', to_string(offered),
                                           '\n', join(names, " ")),
                                       [&] { return encode(compare()); }));
}

} // namespace

const char* to_string(Fit fit) {
  constexpr const char* names[] = {"same", "presumed", "adapted", "unknown", "changed", "missing"};
  return names[static_cast<int>(fit)];
}

Routes find_routes(const RequiredSymbols& required, const Library& target, const Exports& exports,
                   const Strings& names) {
  bool comparable = required.family && required.releases.known() && target.releases.known();
  std::string family = comparable ? required.family->id : "";
  Span wanted = required.releases,
       offered = abi::releases_with(family, target.releases, target.full_version);
  abi::Comparison comparison = compare_once(required, family, offered, names);
  bool is_newer_minor = wanted.known() && offered.known() && wanted.first < offered.first &&
                        wanted.last.major == offered.first.major &&
                        wanted.first.major == offered.last.major;
  Fit without_facts = is_newer_minor && !comparison.from_headers ? Fit::presumed : Fit::unknown;
  Routes routes{{}, comparison.from_headers, comparable ? comparison.evidence : ""};
  for (abi::FunctionFit& function : comparison.functions) {
    Fit fit = function.fit == abi::Fit::same      ? Fit::same
              : function.fit == abi::Fit::adapted ? Fit::adapted
              : function.fit == abi::Fit::changed ? Fit::changed
                                                  : without_facts;
    const std::string& reason = fit == Fit::same ? function.behaviour : function.reason;
    Route route{function.name,
                fit,
                reason,
                function.target,
                function.recipe,
                function.helper,
                function.is_new,
                function.has_two_meanings,
                function.behaviour};
    const elf::Symbol* defined = exports.find(function.target);
    if (!defined)
      route = {route.name, Fit::missing, "the target does not have it"};
    else if (!defined->is_function && !defined->version.empty())
      route = {route.name, Fit::changed, "it is data, which an alias cannot pass on"};
    else if (!route.helper.empty() && !exports.find(route.helper))
      route = {route.name, Fit::changed,
               phrase("its adapter needs {}, which the target lacks", route.helper)};
    // An adapter needs a target function with another symbol version, or it would call itself.
    else if (route.fit == Fit::adapted &&
             (defined->version.empty() || defined->version == required.wanted))
      route = {route.name, Fit::changed,
               route.reason + ", and this target leaves no room for an adapter"};
    routes.functions.push_back(std::move(route));
  }
  return routes;
}

Strings whole_api(const RequiredSymbols& required, const Exports& exports) {
  Strings names = required.family
                      ? abi::api(required.family->id, required.releases, required.wanted)
                      : Strings{};
  if (!names.empty())
    return names;
  names = exports.functions();
  std::erase_if(names, [&required](const std::string& name) {
    return required.family && family_of_function(name) != required.family;
  });
  return names;
}

} // namespace cudashim
