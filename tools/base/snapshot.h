// A diagnosis asks about the same few files again and again. While a Snapshot exists, each such
// question is answered only once. That is quicker, and its parts cannot see different files.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace cudashim {

class Snapshot {
public:
  Snapshot() {
    std::lock_guard held(state().lock);
    ++state().depth;
  }
  ~Snapshot() {
    std::lock_guard held(state().lock);
    if (--state().depth == 0)
      state().answers.clear();
  }
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  // What `ask` gives for `path`. Any thread may call this, and none waits for another's disk.
  template <auto Ask>
  static auto answer(const std::string& path) {
    using Answer = decltype(Ask(path));
    static const char question = 0; // Its address tells the kinds of question apart.
    State& shared = state();
    std::unique_lock held(shared.lock);
    if (auto known = shared.answers[&question].find(path); known != shared.answers[&question].end())
      return *static_cast<const Answer*>(known->second.get());
    held.unlock();
    Answer fresh = Ask(path);
    held.lock();
    if (shared.depth > 0)
      shared.answers[&question].emplace(path, std::make_shared<Answer>(fresh));
    return fresh;
  }

private:
  struct State {
    std::mutex lock;
    int depth = 0;
    std::map<const void*, std::map<std::string, std::shared_ptr<const void>>> answers;
  };
  // It is never destroyed, since a thread may still wait for a dead mount when the process ends.
  static State& state() {
    static auto* one = new State;
    return *one;
  }
};

} // namespace cudashim
