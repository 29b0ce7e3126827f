// A limit on the time that the search may take. A call into a dead network mount never returns and
// no signal breaks it off, so such calls are made by a thread that can be left behind.
#pragma once

#include "base/strings.h"

#include <chrono>
#include <functional>
#include <memory>

namespace cudashim {

class Budget {
public:
  // `heartbeat`, if there is one, is called a few times a second during a wait.
  Budget(std::chrono::milliseconds total, std::function<void()> heartbeat)
      : left_(total), patience_(total / 4), heartbeat_(std::move(heartbeat)) {}

  template <typename Result>
  struct Visit {
    std::string place;
    std::function<Result()> work; // It may outlive its caller, and so must own all that it uses.
  };

  // The results, in order, of the visits that ended in time.
  template <typename Result>
  std::vector<Result> run(std::vector<Visit<Result>> visits) {
    Strings places;
    for (const auto& visit : visits)
      places.push_back(visit.place);
    auto slots = std::make_shared<std::vector<Result>>(visits.size());
    auto work = [slots, visits = std::move(visits)](size_t at) {
      (*slots)[at] = visits[at].work();
    };
    std::vector<Result> results;
    for (size_t at : run_each(places, std::move(work)))
      results.push_back(std::move((*slots)[at]));
    return results;
  }

  // What was left out for want of time, as a sentence, or "".
  std::string complaint() const;

private:
  std::vector<size_t> run_each(const Strings& places, std::function<void(size_t)> work);

  std::chrono::steady_clock::duration left_, patience_;
  std::function<void()> heartbeat_;
  Strings silent_, doubtful_mounts_;
  size_t unvisited_ = 0;
};

} // namespace cudashim
