// Three kinds of evidence bear on a job that has failed, and they are ranked in this order:
// failures in a process that then failed, failures that their process survived, and suspects, which
// were never seen to fail. Within a kind the latest comes first, since a job goes on until it meets
// what it cannot do without. After a success, only what may have cost the job its GPU is left.
#include "helper/verdict.h"

#include "base/files.h"
#include "helper/gpu_code.h"
#include "shim/shared/trail.h"

#include <set>

namespace cudashim {
namespace {

using Seen = RunState::Seen;

// A process that lives this long after a failed dlsym has done without the function.
constexpr long lookup_outlived_ms = 60000;
constexpr size_t most_examined = 8;

struct Evidence {
  std::vector<Seen> problems, probes;

  void add(Helper& helper, const Findings& findings, long pid, long time) {
    // The run's state leaves out what the user has asked to ignore.
    for (const Finding& finding : findings) {
      helper.report({finding});
      if (helper.answer.findings.back().is_problem())
        problems.push_back({finding, pid, time, true});
    }
  }
};

// One that a signal from outside has stopped has not.
bool may_have_failed(const Trail& trail) {
  return trail.ending.failed() || !trail.ending.known();
}

// A process that is gone without a word was either killed, or ended by the loader.
void look_for_death(Helper& helper, const Trail& trail, Ending job, Evidence& evidence) {
  bool is_certain = trail.ending.status == trail::loader_status;
  Context context = trail.context_in(helper.context);
  for (const Finding& finding :
       diagnose(context, subject::Died{trail.map_in(context), is_certain}).findings) {
    if (is_certain || job.failed() || finding.cause.id == CauseId::shadowed)
      evidence.add(helper, {finding}, trail.pid, is_certain ? trail_time() : 0);
    else if (!job.known())
      evidence.probes.push_back({finding, trail.pid});
  }
}

// Programs ask for many functions that they can do without, so only the last one can be the cause.
void look_at_lookups(Helper& helper, const Trail& trail, Evidence& evidence) {
  const Trail::Failure& last = trail.lookups.back();
  Context context = trail.context_in(helper.context);
  Findings findings = diagnose(context, subject::FailedLookup{trail.map_in(context), last.caller,
                                                              parse_load_error(last.error)})
                          .findings;
  long end = trail.end_time ? trail.end_time : trail_time();
  if (!last.is_outlived && end - last.time < lookup_outlived_ms) {
    evidence.add(helper, findings, trail.pid, last.time);
    return;
  }
  for (const Finding& finding : findings)
    evidence.probes.push_back({finding, trail.pid, last.time});
}

// The shim has logged this one itself.
Seen uncured(const Trail& trail, const Trail::Failure& it) {
  return {
      {.event = Event::load_failed,
       .name = it.name,
       .headline = it.name + " fails to load even with the redirect",
       .cause = {CauseId::unknown, it.error, {phrase("see to what the loader says: {}", it.error)}},
       .asker = it.caller},
      trail.pid,
      it.time};
}

void follow_trails(Helper& helper, const std::vector<Trail>& trails, Ending job,
                   Evidence& evidence) {
  std::set<std::string> examined; // The ranks of a job leave the same trail many times.
  auto is_new = [&examined](const std::string& what) {
    return examined.size() < most_examined && examined.insert(what).second;
  };
  for (const Trail& trail : trails) {
    for (const Trail::Failure& refusal : trail.refusals)
      if (!is_ignored(helper.context.settings.ignore, refusal.name.c_str()))
        evidence.problems.push_back(uncured(trail, refusal));
    // A child that its parent has seen end was examined then.
    bool may_have_died = !trail.ending.known() ||
                         (trail.pid == helper.pid && trail.ending.status == trail::loader_status);
    if (!trail.ended_itself && may_have_died && is_new(trail.program))
      look_for_death(helper, trail, job, evidence);
    if (job.failed() && may_have_failed(trail) && !trail.lookups.empty() &&
        is_new(trail.lookups.back().error))
      look_at_lookups(helper, trail, evidence);
  }
}

// A shell or a launcher fails only because its worker has. The worker has the most libraries.
const Trail* worker_among(const std::vector<Trail>& trails) {
  auto worker = ranges::max_element(trails, {}, [](const Trail& it) { return it.loaded.size(); });
  return worker == trails.end() ? nullptr : &*worker;
}

// What the files alone tell of a job that has failed.
Findings suspects_of(Helper& helper, const std::vector<Trail>& trails, const Strings& used,
                     const std::vector<Seen>& problems) {
  std::set<std::string> files(used.begin(), used.end());
  for (const Trail& trail : trails)
    files.insert(trail.loaded.begin(), trail.loaded.end());
  Findings seen(problems.size());
  ranges::transform(problems, seen.begin(), &Seen::finding);
  const Trail* worker = worker_among(trails);
  Context context = worker ? worker->context_in(helper.context) : helper.context;
  context.cache = &helper.cache;
  context.settings.smoke_timeout = std::min(context.settings.smoke_timeout, wait_after_failure);
  Gate gate(context.settings, context.environment, &helper.cache, context.while_waiting);
  context.limits = [&gate](const loader::LinkMap& map) { return gate.limits(map); };
  loader::LinkMap map = worker ? worker->map_in(context) : context.map_of("/bin/sh");
  return diagnose(context,
                  subject::FailedJob{std::move(map), used, {files.begin(), files.end()}, seen})
      .findings;
}

// A suspect adds nothing to a failure that was seen, and that is mended in the same way.
bool has_same_cure(const Finding& seen, const Finding& suspect) {
  const Fixes &first = seen.cause.fixes, &second = suspect.cause.fixes;
  return !first.empty() && !second.empty() && first[0].command() == second[0].command() &&
         first[0].description() == second[0].description();
}

// Without such a file, a job that goes on may be on the CPU.
bool bears_on_gpu(const Finding& it) {
  auto is_for_gpu = [](const std::string& path) {
    std::string name = lower(base_name(path));
    return family_of(path) || tool_of(path) || contains(name, "cuda") || contains(name, "gpu");
  };
  return !it.matters.empty() || is_for_gpu(it.name) || ranges::any_of(it.asker.chain, is_for_gpu);
}

// The file that failed is one of several numbered builds, and its process has loaded another.
bool has_other_build(const Seen& it, const std::vector<Trail>& trails) {
  auto trail = ranges::find(trails, it.pid, &Trail::pid);
  return it.finding.event == Event::load_failed && !it.is_fatal && trail != trails.end() &&
         ranges::any_of(trail->loaded, [&](const std::string& path) {
           return are_numbered_builds(path, it.finding.asker.requester) &&
                  !has(trail->loaded, it.finding.asker.requester);
         });
}

void rank(std::vector<Seen>& all, const std::set<long>& failed_processes) {
  ranges::stable_sort(all, {}, [&failed_processes](const Seen& it) {
    bool was_seen = it.finding.event != Event::suspect || it.is_fatal;
    bool has_ended = it.is_fatal || failed_processes.contains(it.pid);
    // Whatever fails after the driver was missed is likely to follow from that.
    bool is_driver =
        has({"no-driver", "stub-driver", "driver-mismatch"}, to_string(it.finding.cause.id)) &&
        stem_of(it.finding.name) == "libcuda";
    return std::tuple(!was_seen && !is_driver ? 2 : !has_ended, !is_driver, -it.time, it.order);
  });
}

// With no failure to explain, the driver comes first, and then the rest of CUDA.
void sort_by_kind(std::vector<Seen>& all) {
  ranges::stable_sort(all, {}, [](const Seen& it) {
    const Finding& finding = it.finding;
    return std::tuple(finding.cause.id != CauseId::no_driver,
                      !family_of(finding.name) && !tool_of(finding.name), it.time, it.order);
  });
}

// One for each fact, whoever asked.
Findings distinct(const std::vector<Seen>& all) {
  Findings findings;
  std::set<std::string> keys;
  for (const Seen& it : all) {
    Finding finding = it.finding;
    bool lacks_driver = finding.cause.id == CauseId::no_driver;
    if (lacks_driver)
      finding.headline = "the NVIDIA driver was not found";
    if (keys.insert(lacks_driver ? ""
                                 : cat(to_string(finding.event), ' ', to_string(finding.cause.id),
                                       ' ', finding.name))
            .second)
      findings.push_back(finding);
  }
  return findings;
}

} // namespace

void examine_death(Helper& helper, long child) {
  if (std::optional<Trail> trail = read_failed_trail(helper.context.environment, child)) {
    Context context = trail->context_in(helper.context);
    helper.run.take_failures_as_fatal();
    helper.report(diagnose(context, subject::Died{trail->map_in(context), true}).findings);
  }
}

JobVerdict weigh_job(Helper& helper, Ending ending, std::vector<Trail> trails,
                     const Strings& used) {
  std::set<long> failed_processes{helper.pid};
  for (Trail& trail : trails) {
    trail.ending = trail.pid == helper.pid ? ending : trail.ending;
    if (may_have_failed(trail))
      failed_processes.insert(trail.pid);
  }
  if (const Trail* worker = ending.failed() ? worker_among(trails) : nullptr)
    report_gpu_code(helper, *worker);
  Evidence evidence{helper.run.problems(), helper.run.probes()};
  follow_trails(helper, trails, ending, evidence);
  for (const Finding& finding :
       ending.failed() ? suspects_of(helper, trails, used, evidence.problems) : Findings{}) {
    if (ranges::any_of(evidence.problems,
                       [&](const Seen& it) { return has_same_cure(it.finding, finding); }))
      continue;
    helper.report({finding});
    if (helper.answer.findings.back().is_problem())
      evidence.problems.push_back(
          {finding, 0, finding.explains_failure ? trail_time() : 0, finding.explains_failure});
  }

  // A pipe or a launcher can hide that a worker has failed.
  auto has_failed = [&trails](long pid) {
    return ranges::any_of(trails,
                          [pid](const Trail& it) { return it.pid == pid && it.ending.failed(); });
  };
  JobVerdict verdict;
  std::erase_if(evidence.problems, [&](const Seen& it) {
    bool is_unneeded = has_other_build(it, trails) ||
                       (ending.succeeded() && it.finding.is_failure() && !it.is_fatal &&
                        !has_failed(it.pid) && (it.has_alternative || !bears_on_gpu(it.finding)));
    if (is_unneeded && ending.succeeded())
      add_unique(verdict.unneeded, it.finding.name);
    return is_unneeded;
  });
  if (ending.failed())
    rank(evidence.problems, failed_processes);
  else
    sort_by_kind(evidence.problems);
  verdict.problems = distinct(evidence.problems);

  bool is_explained = ranges::any_of(evidence.problems, [&](const Seen& it) {
    return it.is_fatal || (it.finding.is_failure() && failed_processes.contains(it.pid));
  });
  std::erase_if(evidence.probes, [&](const Seen& it) {
    return is_explained || is_for_other_system(it.finding.name) ||
           (!ending.failed() && it.finding.event == Event::probe);
  });
  rank(evidence.probes, failed_processes);
  verdict.perhaps = distinct(evidence.probes);
  return verdict;
}

} // namespace cudashim
