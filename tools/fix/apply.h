// Puts a plan into effect, checks the result, and takes it back.
#pragma once

#include "fix/plan.h"

namespace cudashim::fix {

struct Checked {
  struct Kernel {
    std::string name, target;
    Smoke smoke;
  };
  Findings left;
  std::vector<Kernel> kernels;
};

class Job {
public:
  // Throws BadRequest or Failure.
  explicit Job(Request asked);

  // These throw Failure. This waits for any other cudashim that is changing the environment.
  void take_turn();
  // The way back from a change of packages that was cut off. Empty if there is none.
  Strings cut_off_steps() const;
  void take_back_cut_off() const;
  // If it throws, or the result is worse than before, the environment is as it was. A download may
  // show that more is needed, and `agrees` is then asked about the rest.
  Checked apply(Repairs repairs, const std::function<bool(const Repairs&)>& agrees);

  // What `undo` would do, one line for each thing.
  Strings undo_steps() const;
  void undo();

  Request request;
  Environment environment;
  Store store;
  Home home;

private:
  Journal journal() const;
  void write_pins(const std::vector<Pin>& pins);
  Checked check(const Findings& before);

  Fd lock_;
};

} // namespace cudashim::fix
