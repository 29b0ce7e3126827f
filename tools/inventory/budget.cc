#include "inventory/budget.h"

#include "base/files.h"
#include "base/process.h"

#include <atomic>
#include <pthread.h>
#include <utility>

namespace cudashim {
namespace {

using Clock = std::chrono::steady_clock;
constexpr long beat_nanoseconds = 50'000'000;
constexpr long second = 1'000'000'000;

// One thread's walk through the places.
struct Walk {
  std::function<void(size_t)> work;
  std::vector<size_t> route;
  std::atomic<size_t> done = 0;
  std::atomic<bool> abandoned = false;
};

void* walk_on(void* argument) {
  std::unique_ptr<std::shared_ptr<Walk>> owner(static_cast<std::shared_ptr<Walk>*>(argument));
  for (Walk& walk = **owner; walk.done < walk.route.size() && !walk.abandoned; ++walk.done)
    walk.work(walk.route[walk.done]);
  return nullptr;
}

bool ends_within_a_beat(pthread_t thread) {
  timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += (until.tv_nsec + beat_nanoseconds) / second;
  until.tv_nsec = (until.tv_nsec + beat_nanoseconds) % second;
  return pthread_timedjoin_np(thread, nullptr, &until) == 0;
}

// The mount point that `path` begins with, other than the root. The mount itself is not asked.
std::string mount_of(const std::string& path) {
  std::string longest;
  for (const std::string& line : split(text_in("/proc/self/mounts", 4 << 20), '\n'))
    if (Strings fields = split(line, ' '); fields.size() > 1 && fields[1].size() > longest.size() &&
                                           (path + "/").starts_with(fields[1] + "/"))
      longest = fields[1];
  return longest;
}

} // namespace

std::vector<size_t> Budget::run_each(const Strings& places, std::function<void(size_t)> work) {
  auto shared_work = std::make_shared<std::function<void(size_t)>>(std::move(work));
  auto is_silent = [this](const std::string& place) {
    return ranges::any_of(silent_, [&place](const std::string& silent) {
      return place == silent || place.starts_with(silent + "/");
    });
  };
  // Some time is kept back, so that what this round finds can still be read in the next.
  Clock::duration reserve = left_ / 3;
  std::vector<size_t> visited;
  for (size_t next = 0; next < places.size();) {
    auto walk = std::make_shared<Walk>();
    walk->work = [shared_work](size_t at) { (*shared_work)(at); };
    for (; next < places.size(); ++next)
      if (!is_silent(places[next]))
        walk->route.push_back(next);
    if (left_ <= std::max(reserve, Clock::duration::zero())) {
      unvisited_ += walk->route.size();
      break;
    }

    Stopwatch stopwatch;
    Clock::duration progress{};
    pthread_t thread;
    auto* owner = new std::shared_ptr<Walk>(walk);
    // At the limit on threads, a search without a time limit is better than none.
    bool ended = pthread_create(&thread, nullptr, walk_on, owner) != 0 && !walk_on(owner);
    for (size_t seen = 0; !ended && !ends_within_a_beat(thread);) {
      Clock::duration now = stopwatch.read();
      if (size_t done = walk->done; std::exchange(seen, done) != done)
        progress = now;
      // A mount that has timed out once gets less time, because it often has several places.
      const std::string& place = places[walk->route[std::min(seen, walk->route.size() - 1)]];
      bool is_doubtful = !doubtful_mounts_.empty() && has(doubtful_mounts_, mount_of(place));
      if (now - progress > patience_ / (is_doubtful ? 10 : 1) || now > left_ - reserve) {
        ended = walk->abandoned = true;
        pthread_detach(thread);
      } else if (heartbeat_) {
        heartbeat_();
      }
    }
    left_ -= stopwatch.read();

    size_t done = walk->done;
    visited.insert(visited.end(), walk->route.begin(), walk->route.begin() + done);
    if (done < walk->route.size()) {
      silent_.push_back(places[walk->route[done]]);
      if (std::string mount = mount_of(silent_.back()); !mount.empty())
        add_unique(doubtful_mounts_, mount);
      next = walk->route[done] + 1;
    }
  }
  return visited;
}

std::string Budget::complaint() const {
  if (silent_.empty() && unvisited_ == 0)
    return "";
  Strings parts;
  if (!silent_.empty())
    parts.push_back(phrase("no answer in time from {}", join_some(silent_, 3)));
  if (unvisited_ > 0)
    parts.push_back(phrase("{} left unread", counted(unvisited_, "place")));
  return phrase("the search ran out of time (CUDASHIM_SEARCH_TIMEOUT): {}", join(parts, "; "));
}

} // namespace cudashim
