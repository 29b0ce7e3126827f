// What is known of the process that a diagnosis is about, be it running or only imagined.
#pragma once

#include "cache/cache.h"
#include "compat/judge.h"
#include "config/settings.h"
#include "inventory/inventory.h"

namespace cudashim {

struct Context {
  // `folder` is where the process started, or "" for the current one.
  explicit Context(Environment variables, const std::string& folder = "");

  // The process before it has any library.
  loader::LinkMap map_of(const std::string& program) const;
  // Where to look, for a process whose objects are those of `map`.
  Inventory inventory_for(const loader::LinkMap& map) const;

  Environment environment;      // With the LD_LIBRARY_PATH that the process started with.
  std::string library_path_now; // The program may have changed it since.
  Settings settings;
  std::string started_as; // The path that the program was started by. May be "".
  std::string caller;     // The object that called dlopen. May be "".

  // A diagnosis starts and writes nothing. Whoever wants more than the files tell lends it these.
  std::function<Limits(const loader::LinkMap&)> limits;
  Cache* cache = nullptr; // Remembers the scan of the other packages.
  std::function<void()> while_waiting = [] {};

  Strings failed_targets;                   // Their smoke run has failed.
  std::map<std::string, std::string> unfit; // As in Surroundings.
};

} // namespace cudashim
