// Runs the smoke runner, in a process of its own, and decides what its result means.
#pragma once

#include "cache/cache.h"
#include "compat/plan.h"
#include "config/settings.h"

namespace cudashim {

// How many targets get a smoke run before the search ends. Each can cost a time-out.
constexpr size_t most_smoke_targets = 3;

struct SmokeJob {
  std::string family;
  std::string path;   // An alias, a library or a tool.
  std::string driver; // The libcuda.so.1 that the program would get, or "".
  Strings loads;      // What `path` needs, each after its own needs.
  Strings parts;      // Files that it may open by itself.
};

// The job that runs the kernel of a step's library, through its alias if it has one, with the very
// files that the program will have after `plan`. Its family is "" if there is no kernel for it.
SmokeJob smoke_job(const Plan& plan, Inventory& inventory, const Step& step);
// The job for a tool.
SmokeJob smoke_job(const loader::LinkMap& map, const std::string& wanted,
                   const std::string& program);

// Called with the job's family while the user is still waiting for the driver to compile PTX.
using Announce = std::function<void(const std::string&)>;

class Gate {
public:
  // `environment` is the program's. Without a cache, every job is run afresh.
  Gate(const Settings& settings, Environment environment, Cache* cache,
       std::function<void()> while_waiting, Announce announce = {});

  // Obeys CUDASHIM_VERIFY=off.
  Smoke check(const SmokeJob& job);
  Smoke run(const SmokeJob& job);
  // What the process's driver says of itself and of the visible GPUs. With CUDASHIM_VERIFY=off it
  // is not started, and only its file can tell.
  Limits limits(const loader::LinkMap& map);
  // Why a redirect with this result is refused, or "".
  std::string refusal(const Smoke& smoke) const;

private:
  struct DriverAnswer {
    Limits limits;
    std::string identity; // Differs for another driver or GPU.
  };

  Smoke execute(const SmokeJob& job);
  std::string run_once(const std::string& key, const SmokeJob& job,
                       std::chrono::seconds pass_lifetime);
  const DriverAnswer& ask_driver(const std::string& driver);

  const Settings& settings_;
  Environment environment_;
  Cache* cache_;
  std::function<void()> while_waiting_;
  Announce announce_;
  std::map<std::string, DriverAnswer> drivers_;
};

} // namespace cudashim
