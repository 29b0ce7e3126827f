// The order is packages, downloads, rules, enabling, and then the check. Until the rules are
// written, no job notices a download. Whole entries of the store stay after a failure, so that the
// next run need not fetch them again.
#include "fix/apply.h"

#include "compat/guides.h"
#include "finding/print.h"
#include "fix/enable.h"

#include <unistd.h>

namespace cudashim::fix {
namespace {

// A library that was downloaded may need another, and that one a third.
constexpr int most_rounds = 4;

Settings sound_settings(const Environment& environment) {
  Environment own = environment;
  own.erase("CUDASHIM_ENABLED");
  Settings settings = read_settings(own, "");
  if (!settings.problem.empty())
    throw BadRequest(settings.problem);
  return settings;
}

Strings requirements_in(const Repairs& repairs, bool with_foreseen) {
  Strings all;
  for (const Download& download : repairs.downloads)
    append(all, download.requirements(with_foreseen));
  return all;
}

// A package may show a second fault once its first is mended. That is no worse than before.
const Finding* new_problem(const Findings& before, const Findings& after) {
  auto found = ranges::find_if(after, [&before](const Finding& now) {
    return ranges::none_of(before, [&now](const Finding& then) {
      return then.name == now.name ||
             (!now.asker.package.empty() && then.asker.package == now.asker.package);
    });
  });
  return found == after.end() ? nullptr : &*found;
}

} // namespace

Job::Job(Request asked)
    : request(std::move(asked)), environment(current_environment()),
      store(sound_settings(environment), environment), home(request, store, environment) {}

Journal Job::journal() const {
  return Journal(
      real_path(home.enabling ? prefix_of_packages(home.enabling->site) : home.python.bare_prefix));
}

void Job::take_turn() {
  if (home.enabling) {
    lock_ = lock(home.enabling->site);
    home = Home(request, store, environment);
  }
}

Strings Job::cut_off_steps() const {
  std::vector<Journal::Record> all = journal().records();
  return all.empty() || all[0].is_finished ? Strings{} : all[0].steps;
}

void Job::take_back_cut_off() const {
  journal().take_back(journal().records().at(0));
}

void Job::write_pins(const std::vector<Pin>& pins) {
  std::string text =
      text_with_pins(home.rules_file, pins,
                     home.enabling ? real_path(prefix_of_packages(home.enabling->site)) : "");
  if (!home.enabling || contains(text, store.folder()))
    store.open();
  write_or_fail(home.rules_file, text);
  store.note_user(home.rules_file);
}

// The survey has the rules that a job will have, and each repair gets its kernel.
Checked Job::check(const Findings& before) {
  Checked checked;
  Survey survey(request, home);
  Examiner& examiner = survey.examiner;
  Gate& gate = survey.machine.gate;
  examiner.repair = [&](const subject::Load& load,
                        const Findings&) -> std::optional<loader::LinkMap> {
    Diagnosis found =
        examiner.own_rules.empty() ? Diagnosis{} : examiner.under(examiner.own_rules, load);
    if (!found.plan || !found.plan->works() || !store_aliases(*found.plan, survey.machine.cache))
      return std::nullopt;
    for (const Step& step : found.plan->steps) {
      SmokeJob job =
          step.decision < 0 ? SmokeJob{} : smoke_job(*found.plan, *found.inventory, step);
      if (!job.family.empty() &&
          ranges::count(checked.kernels, step.library.path(), &Checked::Kernel::target) == 0)
        checked.kernels.push_back({step.library.soname, step.library.path(), gate.check(job)});
    }
    return found.plan->map;
  };
  checked.left = problems_in(survey);
  stop_if_interrupted();
  for (const Checked::Kernel& kernel : checked.kernels)
    if (std::string refusal = gate.refusal(kernel.smoke); !refusal.empty())
      throw Failure(
          phrase("{} is refused: {}: {}", kernel.target, refusal, kernel.smoke.reason.text));
  if (const Finding* worse = new_problem(before, checked.left))
    throw Failure(
        phrase("that would cause a new problem: {}: {}", worse->headline, worse->cause.why.text));
  return checked;
}

Checked Job::apply(Repairs repairs, const std::function<bool(const Repairs&)>& agrees) {
  const Findings before = repairs.before;
  size_t earlier_records = journal().records().size();
  std::optional<std::string> earlier_pins = read_file(home.rules_file, 16 << 20);
  std::optional<SavedEnabling> saved;
  if (home.enabling)
    saved.emplace(*home.enabling);
  try {
    Strings agreed = requirements_in(repairs, true), fetched;
    for (const PackageChange& change : repairs.changes)
      make_change(change, journal(), environment);
    Request rest = request;
    rest.may_change_packages = false;
    if (!repairs.changes.empty())
      repairs = plan_repairs(rest, home, store);
    for (int round = 0; !repairs.downloads.empty(); ++round) {
      Strings needed = requirements_in(repairs, false);
      auto is_among = [](const Strings& list) {
        return [&list](const std::string& it) { return has(list, it); };
      };
      if (ranges::all_of(needed, is_among(fetched)) || round == most_rounds)
        throw Failure(phrase("the download of {} does not give a {} that works", join(needed, " "),
                             repairs.downloads[0].libraries[0]));
      if (!ranges::all_of(needed, is_among(agreed)) && !agrees(repairs))
        throw Failure("more is needed than was agreed to");
      append(agreed, requirements_in(repairs, true));
      for (const Download& download : repairs.downloads)
        fetch(download, store, environment);
      append(fetched, needed);
      repairs = plan_repairs(rest, home, store);
    }
    stop_if_interrupted();
    if (!repairs.pins.empty() || repairs.enables_again) {
      write_pins(repairs.pins);
      if (const std::optional<Enabling>& place = home.enabling)
        enable(*place, place->is_on ? place->settings : Environment{{"by", "fix"}}, home.python,
               environment);
    }
    Checked checked = check(before);
    // The plan knows why it has left a problem.
    for (Finding& finding : checked.left)
      if (auto known = ranges::find(repairs.left, finding.name, &Finding::name);
          known != repairs.left.end())
        finding.note = known->note;
    return checked;
  } catch (const Failure& failure) {
    if (saved)
      saved->restore();
    else if (earlier_pins)
      write_or_fail(home.rules_file, *earlier_pins);
    else
      remove_tree(home.rules_file);
    for (std::vector<Journal::Record> all; (all = journal().records()).size() > earlier_records;)
      journal().take_back(all.front());
    throw Failure(cat(failure.what(), "; the environment is as it was"));
  }
}

Strings Job::undo_steps() const {
  Strings steps;
  if (is_file(home.rules_file))
    steps.push_back("remove " + home.rules_file);
  if (home.enabling && value_of(home.enabling->settings, "by") == "fix")
    steps.push_back(phrase("start {} without the shim", home.program));
  for (const Journal::Record& record : journal().records())
    append(steps, record.steps);
  return steps;
}

// The packages go first, since only they can refuse.
void Job::undo() {
  for (const Journal::Record& record : journal().records())
    journal().take_back(record);
  if (home.enabling && value_of(home.enabling->settings, "by") != "user")
    disable(*home.enabling);
  remove_or_fail(home.rules_file);
  if (home.enabling)
    rmdir(home.enabling->folder().c_str());
  store.note_user(home.rules_file);
}

} // namespace cudashim::fix
