#include "compat/store.h"

#include "base/files.h"
#include "base/own_files.h"
#include "cache/cache.h"
#include "compat/alias_design.h"

namespace cudashim {
namespace {

constexpr size_t largest_alias = 64 << 20;

// All that an alias's bytes depend on. The tool's own file stands for its facts and its place.
std::string key_of(const Step& step, const Decision* decision) {
  std::string key = cat("alias\n", file_identity(own_file("bin/cudashim")), '\n', step.alias_name,
                        '\n', step.library.path(), '\n', file_identity(step.library.path()), '\n',
                        to_string(step.library.releases));
  if (!decision)
    return key;
  const Use& use = decision->use;
  std::string symbols;
  for (const elf::Symbol& symbol : use.symbols)
    symbols += cat(symbol.name, '@', symbol.version, symbol.weak ? "?" : " ");
  return cat(key, '\n', to_string(decision->judgement.verdict), '\n', to_string(use.releases), '\n',
             join(use.versions, " "), '\n', digest(symbols));
}

} // namespace

bool store_aliases(Plan& plan, Cache& cache) {
  for (Step& step : plan.steps) {
    if (step.alias_name.empty())
      continue;
    const Decision* decision = step.decision >= 0 ? &plan.decisions[step.decision] : nullptr;
    auto store = [&] {
      return cache.store_alias(step.alias_name,
                               write_alias(decision ? design_alias(decision->use, step.library,
                                                                   decision->judgement.verdict)
                                                    : plain_alias(step.alias_name, step.library)));
    };
    // Comparing a whole API takes most of a redirect's time, so the alias that came of it is noted.
    std::string noted = cache.result(
        key_of(step, decision), std::chrono::seconds(1), [] {},
        [&] {
          return Cache::Result{store(), std::chrono::hours(24 * 30)};
        });
    // Its name has the digest of its bytes. Storing them again checks that the file is ours alone.
    std::string bytes = read_file(noted, largest_alias).value_or("");
    bool is_whole = base_name(noted).starts_with(digest(bytes));
    step.alias_path = is_whole ? cache.store_alias(step.alias_name, bytes) : store();
    if (step.alias_path.empty())
      return false;
  }
  return true;
}

} // namespace cudashim
