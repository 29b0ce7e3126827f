// The process that a question is about, and the means to answer it.
#pragma once

#include "finding/record.h"
#include "helper/protocol.h"
#include "inventory/inventory.h"
#include "loader/link_map.h"
#include "smoke/gate.h"

namespace cudashim {

// What every question has. `environment` is the process's as it is now, with the CUDASHIM_*
// variables and LD_LIBRARY_PATH that it started with.
struct Scene {
  Scene(const Question& asked, Environment now, std::function<void()> heartbeat);

  // The objects that the question lists as loaded.
  loader::LinkMap loaded_objects() const;
  // Where to look, for a process whose objects are those of `map`.
  Inventory inventory_for(const loader::LinkMap& map) const;
  Gate gate() { return {settings, environment, &cache, while_waiting, announce}; }
  // Adds a record, at debug if the user asked to ignore its name.
  void report(Record record);
  // The failures reported so far are harmless, unless a rule or an installed copy says otherwise.
  void demote_to_probe(const std::string& why);

  const Question& question;
  std::string library_path_now;
  Environment environment;
  Settings settings;
  Cache cache;
  std::function<void()> while_waiting;
  Announce announce; // May be empty.
  Answer answer;
  std::map<std::string, std::string> unfit; // As in Surroundings.
};

Record waiting_record(const std::string& family, std::chrono::seconds limit);

// The fields that every question has, for a question about this very process.
Question own_question(const std::string& kind, const Environment& environment);

} // namespace cudashim
