// A log is only a pointer to what failed. Each failure is made again on the model of the loader, so
// the plan rests on today's files, and takes no package, path or command from the log.
#include "fix/survey.h"

#include "fix/enable.h"
#include "fix/pins.h"
#include "health/checks.h"
#include "report/fold.h"

namespace cudashim::fix {
namespace {

using loader::LinkMap;

constexpr size_t most_logged_failures = 500;

Findings failures_in(const Strings& logs) {
  Findings failures;
  report::Reading reading = report::read_logs(logs, [&failures](const Record& record) {
    const Finding& it = record.finding;
    if (!it.is_failure() || !it.is_problem() || failures.size() >= most_logged_failures)
      return;
    Finding kept{it.event, it.name, it.headline.empty() ? it.name + " has failed" : it.headline};
    kept.asker.chain = it.asker.chain.empty() ? Strings{record.program} : it.asker.chain;
    kept.asker.requester = kept.asker.chain.front();
    add_new(failures, {kept});
  });
  if (reading.failed)
    throw BadRequest("fix needs a JSON log, a program, or a name such as libcudnn.so.8 or ptxas; "
                     "it installs no driver");
  return failures;
}

// A log names the real interpreter, which a virtual environment shares with others.
std::string python_behind(const Finding& failure) {
  const Strings& chain = failure.asker.chain;
  for (const std::string& file : chain)
    if (std::string owner = python_owning(file); !owner.empty())
      return owner;
  return "";
}

bool is_python(const std::string& program) {
  return base_name(program).starts_with("python");
}

} // namespace

Request::Request(const std::string& named_python, const Strings& words) {
  Strings logs, pythons;
  for (const std::string& word : words) {
    if (!contains(word, "/") && is_plain_cuda_name(word))
      add_unique(names, word);
    else if (elf::File file = elf::read(word); file.ok() && file.is_program)
      program = real_path(word);
    else
      logs.push_back(word);
  }
  is_from_logs = !logs.empty() || !program.empty();
  logged = logs.empty() ? Findings{} : failures_in(logs);
  Python usual = find_python(named_python, current_environment());
  python = usual.path.empty() ? usual.bare_prefix : usual.path;
  if (!named_python.empty() && python.empty())
    throw BadRequest(named_python + " is neither a Python interpreter nor an environment with one");
  if (!program.empty())
    return;

  auto is_for = [](const std::string& a, const std::string& b) {
    return same_file(dir_name(a), dir_name(b));
  };
  for (const Finding& failure : logged)
    if (std::string owner = python_behind(failure); !owner.empty())
      add_unique(pythons, owner);
  if (!named_python.empty() || logged.empty()) {
    std::erase_if(logged, [&](const Finding& it) {
      return !python_behind(it).empty() && !is_for(python_behind(it), python);
    });
  } else if (pythons.size() > 1) {
    throw BadRequest(phrase("the logs are of several environments: {}; name one with --python",
                            join_some(pythons, 3)));
  } else if (!pythons.empty()) {
    python = pythons[0];
  } else if (auto of_python = ranges::find_if(
                 logged, [](const Finding& it) { return is_python(it.asker.chain.back()); });
             of_python == logged.end()) {
    auto first =
        ranges::find_if(logged, [](auto& it) { return is_plain_cuda_name(base_name(it.name)); });
    program = (first == logged.end() ? logged.front() : *first).asker.chain.back();
  } else if (!same_file(of_python->asker.chain.back(), python)) {
    throw BadRequest("the logs do not tell which environment failed; name it with --python");
  }
  if (python.empty() && program.empty())
    throw BadRequest(
        "there is no python on PATH; name one with --python, or give a log or a program");
}

Home::Home(const Request& request, const Store& store, const Environment& environment)
    : python(find_python(request.python, environment)), program(request.program) {
  if (program.empty() && !python.path.empty()) {
    enabling = place_to_enable(python, environment);
    read_only = why_read_only(*enabling);
  }
  if (program.empty())
    program = request.python;
  if (!read_only.empty())
    enabling.reset();
  rules_file = enabling ? enabling->pins_file() : store.rules_file_for(program);
}

Survey::Survey(const Request& request, const Home& home)
    : examiner(request.python), machine(examiner, request.capability, request.driver),
      request_(request), names_(request.names) {
  // What a log or a name has led to is no less needed because its file is gone.
  for (const Pin& pin : pins_in(home.rules_file))
    if (!pin.asker.empty() && is_dead(pin) && is_plain_cuda_name(pin.name))
      add_unique(names_, pin.name);
  if (!request.program.empty()) {
    examiner.context.started_as = request.program;
    examiner.own_rules = {};
  }
  if (!home.enabling && is_file(home.rules_file))
    examiner.own_rules = read_settings({{"CUDASHIM_RULES", home.rules_file}}, "").rules;
  repair_launch = [this](const subject::Launch& launch) {
    Context context = examiner.context;
    context.settings.rules = examiner.own_rules;
    return ranges::any_of(diagnose(context, launch).programs, &Program::executable);
  };
}

// As in `doctor`, the package's own code is trusted to find what is not CUDA's.
Findings Survey::examine(const loader::Load& load, loader::Loaded loaded) {
  std::erase_if(loaded.missing,
                [](const loader::Missing& it) { return !is_cuda_library(it.name); });
  return diagnose_load(examiner, load, loaded);
}

Findings Survey::open(const LinkMap& map, const std::string& name, int caller) {
  loader::Load load{map, name, caller, {}, name};
  return examine(load, load.make());
}

Findings Survey::launch(const LinkMap& map, const std::string& name) {
  const Environment& environment = examiner.context.environment;
  if (contains(name, "/") ? is_executable(name) : !find_on_path(name, environment).empty())
    return {};
  subject::Launch subject{
      map, {name, ENOENT, value_of(environment, "PATH"), map.chain(std::ssize(map.objects()) - 1)}};
  return repair_launch(subject) ? Findings{} : examiner.findings(subject);
}

// The chain is loaded from the program down, until a load fails as the log says.
Findings Survey::replay(const Finding& logged) {
  const Strings& chain = logged.asker.chain;
  const std::string& name = logged.name;
  if (!is_plain_cuda_name(base_name(name)))
    return {logged};
  const Context& context = examiner.context;
  loader::Load load{context.map_of(chain.back()), "", LinkMap::program,
                    other_preloads(context.environment)};
  loader::Loaded loaded = load.make();
  for (size_t at = chain.size() - 1;;) {
    auto is_it = [&name](const loader::Missing& it) { return it.name == name; };
    if (ranges::any_of(loaded.missing, is_it) ||
        (logged.event == Event::load_failed && loaded.map.find(name) != loader::nobody))
      return examine(load, loaded);
    if (at-- == 0)
      break;
    load = {loaded.map, chain[at], LinkMap::program, {}, chain[at]};
    loaded = load.make();
  }
  return logged.event == Event::launch_failed
             ? launch(loaded.map, name)
             : open(loaded.map, name,
                    std::max(loaded.map.find_file(chain.front()), LinkMap::program));
}

Findings Survey::run() {
  Findings found = request_.is_from_logs ? Findings{} : doctor(examiner).findings;
  if (const std::string& program = request_.program; elf::read(program).ok()) {
    loader::Load start{examiner.context.map_of(program), "", LinkMap::program};
    add_new(found, examine(start, start.make()));
  }
  for (const Finding& failure : request_.logged)
    add_new(found, replay(failure));
  LinkMap map =
      examiner.started(request_.program.empty() ? examiner.python.path : request_.program);
  for (const std::string& name : names_) {
    for (Finding& finding : found)
      if (finding.name == name && finding.is_failure())
        finding.level = Level::warn;
    if (ranges::count(found, name, &Finding::name) == 0)
      add_new(found, tool_of(name) ? launch(map, name) : open(map, name, LinkMap::program));
  }
  examiner.progress.clear();
  return found;
}

} // namespace cudashim::fix
